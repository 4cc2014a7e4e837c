"""The commands on a real pseudo-terminal."""

import re
import shlex
import subprocess
import sys

import pytest
from support import run
from support.databases import only_sqlite
from support.terminals import on_terminal, spawned_on_terminal, terminal

pytestmark = only_sqlite

QUESTIONS = [
    "search 'int -> int' --limit 80",
    "returns str --limit 80",
    "accepts Tensor",
    "find e --origin first_party",
    "show zoo.Tensor",
    "show builtins.dict",
    "members builtins.str",
    "subclasses Exception",
    "subclasses Exception --tree",
    "mro zoo.Tensor",
    "refs zoo.Tensor",
    "coverage --by module",
    "coverage --blame",
    "snapshots",
    "cookbook",
    "check --example unannotated-public-function",
    "sql 'SELECT * FROM functions LIMIT 3'",
    "sql 'SELECT fullname, signature FROM functions LIMIT 80'",
]
MANY_ROWS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r"


@pytest.mark.parametrize("columns", [80, 120])
def test_no_line_of_an_answer_is_wider_than_the_terminal(zoo_db, columns):
    for line in QUESTIONS:
        shown = on_terminal(*shlex.split(line), "--db", zoo_db, columns=columns)
        assert shown.status == line.startswith("check"), shown.text
        assert len(shown.lines) > 2, line
        assert shown.width <= columns, shown.text
        assert line.startswith(("sql", "cookbook")) or not re.search(r"(?m)^(?!#).*builtins\.", shown.text), line


def test_check_says_a_rules_message_once_above_its_rows(zoo_db, tmp_path):
    (tmp_path / "few.sql").write_text("-- Not these.\nSELECT 'a' AS name, 1 AS size UNION ALL SELECT 'b', 20")
    shown = on_terminal("check", "few.sql", "--db", zoo_db)
    assert shown.lines == [
        "few: Not these.",
        "name  size",
        "────  ────",
        "a        1",
        "b       20",
        "",
        "1 rule: 2 violations.",
    ]
    assert shown.status == 1


def test_a_diff_fits(shop_db):
    for columns in (40, 80, 120):
        shown = on_terminal("diff", "shop@v1", "shop@v2", "--fail-on", "breaking", "--db", shop_db, columns=columns)
        assert "shop.stock.count" in shown.text
        assert (shown.status, shown.width <= columns) == (1, True)


def test_notes_and_errors_wrap_and_keep_their_words(zoo_db):
    for arguments in (["mro", "no" * 50], ["find", "--kind", "wrong"], ["--" + "wrong" * 20], ["wrong" * 20]):
        shown = on_terminal(*arguments, "--db", zoo_db, columns=50)
        assert (shown.status, shown.width <= 50) == (2, True)
        piped = run(*arguments, db=zoo_db, status=2).stderr
        assert "".join(shown.text.split()) == "".join(piped.split())
        assert max(map(len, piped.splitlines())) > 50


def test_colour_is_used_unless_it_is_unwanted(zoo_db):
    question = ("mro", "zoo.Tensor", "--db", zoo_db)
    coloured = on_terminal(*question)
    assert "\x1b[1mzoo.Tensor" in coloured.raw
    assert on_terminal(*question, NO_COLOR="1").raw == on_terminal(*question, TERM="dumb").raw == coloured.text


def test_values_of_sql_stay_as_they_are_and_stay_text(zoo_db):
    query = (
        "SELECT 'builtins.int' AS a, '[red]x[/] :+1:' AS b, char(27) || '[2J' AS c, '张量' AS d, 1 AS e FROM modules"
    )
    assert on_terminal("sql", f"{query} LIMIT 2", "--db", zoo_db, NO_COLOR="1").raw.splitlines() == [
        "a             b               c        d     e",
        "────────────  ──────────────  ───────  ────  ─",
        *["builtins.int  [red]x[/] :+1:  \\x1b[2J  张量  1"] * 2,
    ]
    narrow = on_terminal("sql", f"SELECT '{'张' * 30}' AS a", "--db", zoo_db, columns=40, encoding="ascii")
    assert (narrow.width, "".join(narrow.lines[2:])) == (40, "\\u5f20" * 30)


@pytest.mark.parametrize("flags", ["--format json", "--format csv", "--format markdown", "--show-sql"])
def test_other_formats_are_what_a_pipe_gets(zoo_db, flags):
    question = ("members", "zoo.Tensor", *flags.split(), "--db", zoo_db)
    assert on_terminal(*question, columns=40).raw == run(*question).stdout


def test_a_long_answer_is_paged_and_its_notes_and_status_follow(zoo_db, tmp_path):
    question = ("coverage", "--by", "module", "--origin", "stdlib", "--fail-under", "100", "--db", zoo_db)
    shown = spawned_on_terminal(*question, lines=8, PAGER="sed 's/^/paged: /'")
    table, notes = shown.text.split("\n\n")
    assert table.replace("paged: ", "") == on_terminal(*question).text.split("\n\n")[0]
    assert table.count("paged: ") > 8
    assert ("which is under 100%" in notes, "paged" in notes, shown.status) == (True, False, 1)


def test_leaving_the_pager_ends_an_endless_answer_quietly(zoo_db):
    shown = spawned_on_terminal("sql", MANY_ROWS, "--db", zoo_db, PAGER="head -n 3")
    assert (shown.text.split(), shown.status) == (["n", "────", "1"], 0)


def test_when_there_is_no_pager(zoo_db, tmp_path):
    pager = {"PAGER": "touch paged", "LINES": "10"}
    for arguments, variables in (
        (("sql", f"{MANY_ROWS} LIMIT 5"), pager),
        (("sql", f"{MANY_ROWS} LIMIT 50", "--no-pager"), pager),
        (("--no-pager", "sql", f"{MANY_ROWS} LIMIT 50"), pager),
        (("sql", f"{MANY_ROWS} LIMIT 50"), pager | {"PAGER": ""}),
        (("sql", f"{MANY_ROWS} LIMIT 50"), pager | {"PAGER": "no-such-pager"}),
    ):
        assert on_terminal(*arguments, "--db", zoo_db, **variables).lines[-1].strip() in ("5", "50")
    assert not (tmp_path / "paged").exists()


def test_rich_is_not_imported_for_a_pipe_though_notes_wrap(zoo_db):
    program = (
        "import atexit, runpy, sys; atexit.register(lambda: print('rich' in sys.modules))\n"
        "runpy.run_module('typeindex', run_name='__main__')"
    )
    question = ["members", "Tensor", "--limit", "2", "--db", str(zoo_db)]
    with terminal(30, 24) as (stream, received):
        command = [sys.executable, "-c", program, *question]
        piped = subprocess.run(command, stdout=subprocess.PIPE, stderr=stream, text=True, env={}, check=True)
    assert piped.stdout == run(*question).stdout + "False\n"
    assert 20 < max(map(len, received().splitlines())) <= 30
