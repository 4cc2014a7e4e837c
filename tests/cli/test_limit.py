"""`--limit` prints the start of the whole answer, says so, and changes no exit status."""

import shlex

import pytest
from support import records, run
from support.databases import only_sqlite
from support.mypy_runs import write

from typeindex.cli.main import cli

LIB = """
    from typing import Any
    def mark(function): return function
    class Base:
        size: int
        def run(self) -> "Base": return self
    class Middle(Base):
        def run(self) -> "Base": return self
    class Early(Middle):
        def run(self) -> "Base": return self
    class Other(Base): ...
    def make(first: Base) -> Base: return first
    def spare(first: Base) -> Base: return first
    def loose(value: Any): return eval(value)
    def vague(): return eval("1")
    @mark
    def one(): return make(Base()), loose(1).a
    @mark
    def two(): return make(Early()), vague().b
"""
USER = "from lib import Base, make, spare\ndef own(base: Base) -> Base:\n    spare(base)\n    return make(first=base)\n"
NEW = LIB.replace("size: int", "size: str").replace("first", "only").replace("def spare", "def other")
FILES = {"a": {"lib.py": LIB, "a_typed.py": "x: int = 1"}, "b": {"lib.py": NEW}, "c": {"lib.py": LIB, "user.py": USER}}
QUESTIONS = [
    "returns lib.Base",
    "accepts lib.Base",
    "search 'lib.Base -> lib.Base'",
    "find lib.*e",
    "find --decorator lib.mark",
    "show lib.Base",
    "show user.py:2",
    "mro lib.Early",
    "subclasses lib.Base",
    "members lib.Early",
    "overrides lib.Base.run",
    "refs lib.Base",
    "refs lib.Base --lines",
    "uses lib.make",
    "calls lib.make",
    "reach lib.make --from lib",
    "coverage --by module",
    "coverage --blame",
    "coverage --blame --uses",
    "unused",
    "diff a b",
    "impact a b",
    "impact a b --by change",
    "sql 'SELECT project FROM snapshots ORDER BY 1'",
    "cookbook",
]


@pytest.fixture
def versions_db(seeded_db, tmp_path_factory):
    def fill(index):
        # One folder for all, so that mypy checks the standard library once.
        folder = tmp_path_factory.getbasetemp() / "limit flags"
        for project, files in FILES.items():
            for path in folder.glob("*.py"):
                path.unlink()
            index.scan(write(folder, files), project=project)

    return seeded_db("limit flags", fill)


def test_every_question_has_the_option():
    limited = {name for name, command in cli.commands.items() if any("--limit" in p.opts for p in command.params)}
    assert limited == {line.split()[0] for line in QUESTIONS} | {"check"}


@only_sqlite
@pytest.mark.parametrize("line", QUESTIONS)
def test_a_limit_gives_the_start_of_the_answer(versions_db, line):
    def ask(*limit):
        result = run(*shlex.split(line), *limit, "--format", "jsonl", db=versions_db)
        return result.stdout.splitlines(), result.stderr.splitlines()

    rows, notes = ask()
    start, said = ask("--limit", 1)
    assert len(rows) > 1
    assert start == rows[:1]
    (added,) = (note for note in said if note not in notes)
    assert "cut by --limit to 1 row" in added or f"the best 1 of {len(rows)}" in added
    assert [note for note in said if note != added] == notes
    assert ask("--limit", len(rows)) == (rows, notes)


def test_odd_numbers(versions_db):
    for number in ("0", "-1", "1.5"):
        assert "--limit" in run("find", "run", "--limit", number, db=versions_db, status=2).stderr
    for words in (["find", "run"], ["sql", "SELECT 1 AS one"]):
        assert records(*words, "--limit", 10**30, db=versions_db) == records(*words, db=versions_db)


def test_a_cut_tree_keeps_each_class_under_its_base(versions_db):
    drawn = run("subclasses", "lib.Base", "--tree", "--limit", 2, "--project", "a", db=versions_db)
    assert [line.split("  ")[0] for line in drawn.stdout.splitlines()] == [
        "lib.Base",
        "├── lib.Middle",
        "└── lib.Other",
    ]
    assert "to 2 rows, of 3" in drawn.stderr


def test_a_stub_is_never_cut(versions_db):
    whole, cut = (run("show", "lib.Base", *limit, db=versions_db).stdout for limit in ([], ["--limit", 1]))
    assert whole.startswith(f"{cut}\n# lib.Base")


def test_the_sql_is_limited_too(versions_db):
    def rows_of(*words):
        return records("sql", stdin=run(*words, "--show-sql", db=versions_db).stdout, db=versions_db)

    for words in (["returns", "lib.Base"], ["refs", "lib.Base"], ["coverage", "--by", "module"]):
        whole, cut = rows_of(*words), rows_of(*words, "--limit", 2)
        assert len(cut) == 2 < len(whole)
        assert all(row in whole for row in cut)
    search = ["search", "lib.Base -> lib.Base", "--limit", 1]
    (best,) = records(*search, db=versions_db)
    assert sorted((row["fullname"], row["project"]) for row in rows_of(*search)) == [
        (best["fullname"], project) for project in best["projects"]
    ]


def test_a_gate_judges_the_whole_answer(versions_db, tmp_path):
    gate = ["coverage", "--by", "module", "--project", "a", "--fail-under", 100, "--limit", 1]
    assert [(row["module"], row["percent"]) for row in records(*gate, db=versions_db, status=1)] == [("a_typed", 100)]
    for words in (["diff", "a", "b", "--fail-on", "breaking"], ["impact", "a", "b", "--fail-on", "breaks"]):
        whole, cut = (run(*words, *limit, db=versions_db, status=1) for limit in ([], ["--limit", 1]))
        assert cut.stderr.splitlines()[-1] == whole.stderr.splitlines()[-1]


def test_check_counts_and_accepts_what_it_does_not_print(versions_db, tmp_path):
    (tmp_path / "rule.sql").write_text("SELECT project FROM snapshots")
    cut = run("check", "rule.sql", "--limit", 1, "--format", "jsonl", db=versions_db, status=1)
    assert len(cut.stdout.splitlines()) == 1
    assert "to 1 row, of 3.\n1 rule: 3 violations." in cut.stderr
    run("check", "rule.sql", "--limit", 1, "--baseline", "accepted", "--update-baseline", db=versions_db)
    run("check", "rule.sql", "--baseline", "accepted", db=versions_db)


def test_a_pull_requests_comment_says_that_it_is_cut(versions_db):
    result = run("diff", "a", "b", "--format", "markdown", "--limit", 1, db=versions_db)
    assert "> The answer is cut by --limit to 1 row" in result.stdout
    assert result.stderr.splitlines()[-1] in result.stdout.splitlines()


def test_sql_stops_fetching(versions_db):
    endless = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up"
    assert records("sql", endless, "--limit", 2, db=versions_db) == [{"n": 1}, {"n": 2}]
