"""`check`, its baselines and the example rules."""

import pytest
from support import records, run
from support.databases import only_sqlite
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from typeindex.quality.examples import example_names

INSTALLED = {
    "lib/py.typed": "",
    "lib/__init__.py": """
        from typing_extensions import deprecated
        from lib._inner import new as new
        @deprecated("use new")
        def old(why: str = "") -> None: ...
    """,
    "lib/_inner.py": "def new() -> None: ...\n",
}
CLEAN = {
    "shop/__init__.py": "from shop._impl import Cart as Cart\n",
    "shop/_impl.py": "class Cart:\n    def size(self) -> int: return 0\nclass Hidden: ...\n",
    "shop/dbx.py": "import shop.web\n",
    "shop/web.py": "import shop.db\n",
    "shop/db.py": """
        import lib
        from shop._impl import Cart, Hidden
        def cart(a: Hidden) -> Cart: return Cart()
        def _own(a) -> Hidden:
            lib.new()
            return Hidden()
    """,
}
DIRTY = CLEAN | {
    "shop/db.py": """
        import lib._inner
        import shop.web
        from shop._impl import Hidden
        def leak() -> list[Hidden]: return []
        def loose(a) -> None: ...
        def stale(): lib.old()
        def _enter(password: str = "x") -> None: ...
    """
}
LAYERS = {"lower": "shop.db", "upper": "shop.web", "function": "lib.old", "parameter": "why"}
FOUND = {
    "deprecated-use": [("shop.db.stale", "lib.old")],
    "deprecated-occurrence": [("shop/db.py", 6, 18, "shop.db.stale", "lib.old", "use new")],
    "missing-argument": [("shop/db.py", 6, 18, "shop.db.stale", "lib.old")],
    "hard-coded-credential": [("shop/db.py", 7, "shop.db._enter(password)")],
    "layering": [("shop.db", "shop.web", 2)],
    "private-import": [("shop.db", "lib._inner", 1)],
    "private-return-type": [("shop.db.leak", "shop._impl.Hidden", 4)],
    "unannotated-public-function": [("shop.db.loose", 5), ("shop.db.stale", 6)],
}
UNTYPED = """
    -- Say what it
    -- returns.
    --
    -- This is no part of the message.
    SELECT fullname, is_async, line, symbol_id, snapshot_id FROM functions
    WHERE origin = 'first_party' AND return_type IS NULL;
"""
BEFORE = "def a(): ...\nasync def b(): ...\n"


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with (
        scanned(tmp_path_factory.mktemp("clean"), CLEAN, INSTALLED) as clean,
        scanned(tmp_path_factory.mktemp("dirty"), DIRTY, INSTALLED) as dirty,
    ):
        yield {"clean": clean, "dirty": dirty}


@pytest.fixture
def dirty_db(seeded_db, scans):
    return seeded_db("dirty", scans["dirty"])


@pytest.mark.parametrize("name", example_names())
def test_an_example_fires_only_when_it_should(seeded_db, scans, dirty_db, name):
    with typeindex.open(dirty_db) as index:
        report = index.check(examples=[name], parameters=LAYERS)
    assert [tuple(found.row.values()) for found in report.violations] == [("app", *row) for row in FOUND[name]]
    assert report.violations[0].message.endswith(".")
    with typeindex.open(seeded_db("clean", scans["clean"])) as index:
        assert index.check(examples=[name], parameters=LAYERS) == typeindex.CheckReport((name,), (), 0, ())


def test_an_example_does_not_pass_for_a_name_that_the_views_lack(dirty_db):
    with typeindex.open(dirty_db) as index:
        (typo,) = index.check(examples=["layering"], parameters=LAYERS | {"lower": "shop.bd"}).violations
        assert typo.row["module"] == "no module is in shop.bd"
        (typo,) = index.check(examples=["layering"], parameters=LAYERS | {"upper": "shop.wbe"}).violations
        assert typo.row["module"] == "no module is in shop.wbe"
        (typo,) = index.check(examples=["missing-argument"], parameters=LAYERS | {"function": "lib.odl"}).violations
        assert typo.row["target"] == "its module has no lib.odl"

        def targets(function):
            report = index.check(examples=["missing-argument"], parameters=LAYERS | {"function": function})
            return [found.row["target"] for found in report.violations]

        assert targets("shop.Cart.sise") == ["its class has no shop.Cart.sise"]
        assert targets("shop.Cart.size") == targets("shop.Cart.__repr__") == []
        for name in ("layering", "missing-argument"):
            assert not index.check(
                examples=[name], parameters=LAYERS | {"upper": "yaml", "function": "yaml.load"}
            ).violations
        by_last_name = index.check(examples=["missing-argument"], parameters=LAYERS | {"function": "old"})
        assert [found.row["target"] for found in by_last_name.violations] == ["lib.old"]


@only_sqlite
def test_files_folders_and_messages(dirty_db, tmp_path):
    write(
        tmp_path, {"rules/deep/untyped.sql": UNTYPED, "rules/notes.txt": "?", "rules/none.sql": "SELECT 1 WHERE 1 = 0"}
    )
    (tmp_path / "wide.sql").write_text("/* Naïve.\n */\r\nSELECT :word AS word", encoding="utf-16")
    arguments = ("check", "rules", "rules/none.sql", "wide.sql", "-p", "word=hi")
    found = records(*arguments, db=dirty_db, status=1)
    assert [(row["rule"], row["message"]) for row in found] == [("untyped", "Say what it returns."), ("wide", "Naïve.")]
    assert found[1]["row"] == {"word": "hi"}
    result = run(*arguments, db=dirty_db, status=1)
    assert "fullname=shop.db.stale" in result.stdout
    assert result.stderr == "3 rules: 2 violations.\n"
    assert run("check", "rules/none.sql", db=dirty_db).stdout == ""
    (tmp_path / "copy.sql").write_text(run("check", "--example", "private-import", "--show-sql").stdout)
    assert "lib._inner" in run("check", "copy.sql", db=dirty_db, status=1).stdout


def test_a_baseline_outlives_ids_and_lines(indexed, db, tmp_path):
    write(tmp_path, {"untyped.sql": UNTYPED})
    arguments = ("check", "untyped.sql", "--baseline", "known.jsonl")
    indexed(BEFORE, source=True)
    assert "--update-baseline" in run(*arguments, db=db, status=2).stderr
    run(*arguments, "--update-baseline", db=db)
    assert (tmp_path / "known.jsonl").read_text().splitlines() == [
        '{"rule": "untyped", "row": {"fullname": "m.a", "is_async": 0}}',
        '{"rule": "untyped", "row": {"fullname": "m.b", "is_async": 1}}',
    ]
    assert "0 new violations, and 2 in known.jsonl" in run(*arguments, db=db).stderr
    indexed("def a() -> None: ...\n\ndef added(): ...\nasync def b(): ...\n", project="app", source=True)
    assert [found["row"]["fullname"] for found in records(*arguments, db=db, status=1)] == ["m.added"]
    assert "has 1 violation no longer found" in run(*arguments, db=db, status=1).stderr


@only_sqlite
def test_runs_of_a_rule_with_other_parameters_share_a_baseline(dirty_db, tmp_path):
    """The first entry has no parameters, as an earlier release wrote it."""
    query = "SELECT :name AS name"
    write(tmp_path, {"r.sql": query, "known.jsonl": '{"rule": "r", "row": {"name": "a"}}\n'})

    def check(name, *options, status=0):
        arguments = ("check", "r.sql", "-p", f"name={name}", "-p", "unused=1", "--baseline", "known.jsonl")
        return run(*arguments, *options, db=dirty_db, status=status).stderr

    check("a")
    check("a", "--update-baseline")
    assert "no longer found" not in check("b", status=1)
    assert "keeps 1 violation" in check("b", "--update-baseline")
    check("a")
    check("b")
    write(tmp_path, {"r.sql": f"{query} WHERE 1 = 0"})
    check("a", "--update-baseline")
    left = '{"rule": "r", "parameters": {"name": "b"}, "row": {"name": "b"}}\n'
    assert (tmp_path / "known.jsonl").read_text() == left


def test_a_baseline_counts_equal_rows(dirty_db, tmp_path):
    arguments = ("check", "r.sql", "--baseline", "known.jsonl")
    first = "SELECT 1 AS line, avg(1.5), sum(2) AS total"
    write(tmp_path, {"r.sql": first, "known.jsonl": '{"rule": "r", "row": {"mean": 1.5, "total": 2}}\n'})
    run(*arguments, db=dirty_db)
    write(tmp_path, {"r.sql": f"{first} UNION ALL SELECT 2, 1.5, 2"})
    assert len(records(*arguments, db=dirty_db, status=1)) == 1


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [
        ({"r.sql": "SELECT nope FROM functions"}, ["r.sql"], "r.sql: "),
        ({"r.sql": "-- Only words.\n"}, ["r.sql"], "r.sql: the query is empty"),
        ({"r.sql": "DELETE FROM ti_use"}, ["r.sql"], "r.sql: only one statement that reads"),
        ({"r.sql": "SELECT 1 AS a, 2 AS a"}, ["r.sql"], "r.sql: two of its columns"),
        ({}, ["--example", "layering"], "layering.sql: the query needs a value for the parameter :lower"),
        ({}, ["--example", "typo"], "Use one of: deprecated-occurrence, deprecated-use"),
        ({}, ["absent.sql"], "absent.sql: No such file"),
        ({}, [], "needs a rule"),
        ({"rules/a.txt": ""}, ["rules"], "rules: it holds no .sql file"),
        ({"a/r.sql": "SELECT 1", "b/r.sql": "SELECT 1"}, ["a", "b"], "has the same name"),
        ({"r.sql": "SELECT 1"}, ["r.sql", "--update-baseline"], "needs --baseline"),
        ({"r.sql": "SELECT 1 AS line"}, ["r.sql", "--baseline", "b", "--update-baseline"], "only ids and lines"),
        ({"r.sql": "SELECT 1"}, ["r.sql", "--baseline", "r.sql", "--update-baseline"], "r.sql: line 1 is not a"),
        ({"r.sql": "SELECT 1"}, ["r.sql", "--baseline", "no/b", "--update-baseline"], "no/b: No such file"),
    ],
)
def test_bad_input(dirty_db, tmp_path, files, arguments, said):
    write(tmp_path, files)
    result = run("check", *arguments, db=dirty_db, status=2)
    assert said in result.stderr
    assert result.stdout == ""
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_gate_says_what_it_cannot_see(index, indexed, db):
    assert "nothing to check" in run("check", "--example", "deprecated-use", db=db, status=2).stderr
    indexed(BEFORE)
    assert "uses of 1 module (app) are unknown" in run("check", "--example", "deprecated-use", db=db, status=3).stderr


@pytest.mark.parametrize("view", ["occurrences", "calls", "call_arguments", "decorators"])
def test_a_note_when_a_rule_reads_code_that_was_not_scanned(indexed, tmp_path, view):
    (rule := tmp_path / "rule.sql").write_text(f"SELECT line FROM {view}")
    (note,) = indexed(BEFORE).check(rule).notes
    assert "occurrences of 1 module (app) are unknown" in note
