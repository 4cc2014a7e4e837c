"""Ordinary questions in SQL, over the projects of tests/support/ledger.py."""

import re
from pathlib import Path

import pytest
from sqlalchemy import Column
from sqlalchemy.sql import visitors
from support import ROOT, VIEWS, column, ledger, records, rows, run
from support.databases import execute, only_sqlite
from support.mypy_runs import write

import typeindex
from typeindex.db import user_joins
from typeindex.db.facts import SOURCES
from typeindex.query.cookbook import recipes
from typeindex.query.unknown_facts import SOURCE_COLUMNS


@pytest.fixture
def asked(ledger_db):
    with typeindex.open(ledger_db) as index:
        yield index


def said(target, query, status=0):
    return run("sql", query, db=target, status=status).stderr


@pytest.mark.parametrize("arguments", ledger.ANSWERS)
def test_a_recipe_gives_its_answer_also_when_it_is_pasted(ledger_db, arguments):
    found = records("sql", "--named", *arguments.split(), db=ledger_db)
    assert [tuple(row.values()) for row in found] == ledger.ANSWERS[arguments]
    assert records("sql", stdin=run("cookbook", *arguments.split()).stdout, db=ledger_db) == found


def test_every_printed_recipe_runs_in_another_client_and_a_value_stays_text(ledger_db):
    for recipe in recipes():
        assert isinstance(execute(ledger_db, recipe.filled()), list), recipe.name
    printed = run("cookbook", "changed-annotations", "-p", "project=it's :old; --", "-p", "old=v2").stdout
    assert execute(ledger_db, printed)[0][0] == "no snapshot of it's :old; -- has the label v2"
    assert "Did you mean module?" in run("cookbook", "importers-of", "-p", "modul=os", status=2).stderr


def test_the_schemas_examples_are_right_and_get_no_hint(ledger_db):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/schema.md").read_text("utf-8"), re.DOTALL)
    share, unannotated, opened, raised, returns, history = (
        sorted(tuple(row.values()) for row in records("sql", query, db=ledger_db)) for query in queries
    )
    assert share == [("ledger", 7, 5)]
    assert unannotated == [("ledger.Book.__init__", "shelf")]
    assert [row[:2] for row in opened] == [("ledger/books.py", 33)]
    assert raised == [("ledger", "ledger/books.py", 36, 15), ("ledger", "tests/test_books.py", 2, 11)]
    assert [name.rpartition(".")[2] for _, name in returns] == ["__init__", "_load", "test_book"]
    assert history == [("ledger", f"2024-0{month}-01T00:00:00Z", 42, 68.75) for month in (1, 6)]
    assert [said(ledger_db, query) for query in queries] == [""] * len(queries)


def test_tests_and_libraries_are_flagged_in_every_view(asked):
    for view in (view for view in VIEWS if "origin" in view.query.selected_columns):
        query = f"SELECT DISTINCT project, module, is_test_code, is_library_code FROM {view.name}"
        found = rows(asked, f"{query} WHERE top_package IN ('abacus', 'ledger', 'test_books', 'dataclasses')")
        for project, module, is_test, is_library in found:
            is_own = module.startswith(("ledger", "test_"))
            assert (is_test, is_library) == (module == "test_books", not is_own), (view.name, project, module)


def test_annotations_are_as_written(asked):
    query = "SELECT name, annotation FROM {} WHERE module = 'ledger.books' AND annotation IS NOT NULL"
    assert dict(rows(asked, query.format("symbols"))) == {
        "LIMIT": "int",
        "note": "Any",
        "amount": "int | None",
        "entries": "list[Entry]",
        "size": "int",
    }
    assert set(rows(asked, query.format("arguments"))) == {
        *(("name", "'str'"), ("key", "int"), ("key", "bytes"), ("extra", "dict[str, Any]"), ("other", "Book"))
    }


def test_contexts_and_implied_imports(asked, ledger_db):
    query = (
        "SELECT name, context FROM occurrences WHERE module = 'ledger.books' AND context IS NOT NULL ORDER BY line, col"
    )
    assert rows(asked, query) == [
        *(("open", "with"), ("OSError", "except"), ("Lost", "except"), ("ValueError", "raise"), ("wait", "await"))
    ]
    implied = "SELECT imported FROM imports WHERE module = 'ledger.books' AND is_implied ORDER BY 1"
    assert column(asked, implied) == ["ledger", "os"]
    assert records("sql", "--named", "import-cycles", db=ledger_db) == []


@only_sqlite
def test_an_import_has_the_line_and_the_kind_of_one_statement(index, tmp_path):
    source = """
        from typing import TYPE_CHECKING
        from app import other
        if TYPE_CHECKING:
            import json
            from app import VERSION
        import json
    """
    index.scan(
        write(
            tmp_path / "app", {"app/__init__.py": "import app.m\nVERSION = 1", "app/other.py": "", "app/m.py": source}
        )
    )
    query = (
        "SELECT imported, line, kind, is_implied FROM imports WHERE module = 'app.m' AND imported IN ('app', 'json')"
    )
    assert sorted(rows(index, query)) == [("app", 5, "type_checking", False), ("json", 6, "top_level", False)]
    edges = "SELECT callee, line FROM call_edges WHERE caller = 'app.m' AND callee LIKE 'app%' AND kind = 'import'"
    assert sorted(rows(index, edges)) == [("app", 2), ("app.other", 2)]


def test_metrics_leave_out_the_tests(asked):
    # `self.entries` twice, `abacus.add`, `os.path` and `errors.Lost` are written; only the first two have a receiver.
    query = "SELECT modules, members, resolved_members FROM metrics WHERE project = 'ledger'"
    assert rows(asked, query) == [(3, 2, 2)]


@only_sqlite
@pytest.mark.parametrize("way", ["scan", "ingest"])
def test_what_is_written_in_odd_places(index, checked, tmp_path, way):
    source = '''
        # mypy: disable-error-code="misc, no-redef", allow-untyped-defs, disallow-any-generics
        # pyright: reportAny=false, reportUnused=true
        # ruff: noqa: F401
        from typing import Annotated, Literal
        def make(password: Literal["hunter2-s3cret"], token: "Token", a: Annotated[int, dict(secret="hunter2-s3cret")]):
            class Local:
                def size(self) -> "int": return 1  # pyright: ignore[reportReturnType] # NOQA
            return """
            # type: ignore[in-a-string]
            """
        class Token: ...  # type: ignore [misc] because of a type: ignore[other]  # mypy: ignore-errors
    '''
    if way == "scan":
        index.scan(write(tmp_path / "app", {"m.py": source}))
        assert column(index, "SELECT return_annotation FROM functions WHERE module = 'm' AND name = 'size'") == [
            "'int'"
        ]
    else:
        index.ingest(checked(source), source=True)
    assert set(rows(index, "SELECT line, tool, code FROM suppressions")) == {
        *((1, "mypy", code) for code in ("misc", "no-redef", "allow-untyped-defs")),
        *((2, "pyright", "reportAny"), (3, "noqa", "F401"), (11, "type", "misc")),
        *((7, "pyright", "reportReturnType"), (7, "noqa", None)),
    }
    assert column(index, "SELECT annotation FROM arguments WHERE function_fullname = 'm.make' ORDER BY position") == [
        *("Literal['<hidden>']", "'Token'", "Annotated[int, dict(secret='<hidden>')]")
    ]
    assert column(index, "SELECT lines FROM metrics") == [11]


@only_sqlite
def test_no_annotation_of_a_credential_gives_its_default_away(index, tmp_path):
    statements = [
        """token: "Annotated[str, Field(default='hunter2')]\"""",
        'class Login:\n    password: Annotated[str, Field("hunter2")]',
        'password: Annotated[str,\n    Field("hunter2")]',
        'def enter(\n    password: Annotated[str, Field("hunter2")],\n): ...',
        'def password() -> Annotated[str, Field("hunter2")]: return ""',
        'def enter(\n    password: None\n    | Annotated[str, Field("hunter2")],\n): ...',
        'password: Annotated[str, Form("hunter2")] = ""',
        'def enter(password=Option("hunter2", "/pw")): ...',
        'def enter(password=Form("hunter2", "--password", "-p")): ...',
        'password: Annotated[str, print(1, Field("hunter2"))] = ""',
        'Password = Annotated[str, Field(default="hunter2")]',
        'ApiKey: TypeAlias = Optional[Annotated[str, Field(default="hunter2")]]',
        """from typing import TypeAlias\nSecret: TypeAlias = "Annotated[str, Field(default='hunter2')]\"""",
        'Other = DbPassword = Annotated[str, Field(default="hunter2")]',
    ]
    assert stored_defaults(index, tmp_path, statements) == ["'<hidden>'"] * len(statements)


@only_sqlite
def test_nor_does_a_file_that_is_too_new_for_the_running_python(index, tmp_path):
    statements = [
        '\ufefftype Secret = Annotated[str, Field("hunter2")]',
        'type Password[T] = Annotated[T, Field("hunter2")]',
        'type Password[\n    T,  # (0, 1]\n] = Annotated[T, Field(default="hunter2")]',
        'type Password[\n    T,\n\n    U,\n] = Annotated[dict[T, U], Field("hunter2")]',
        'type ApiKey[T: list[int] = list[int]] = Annotated[T, Field("hunter2")]',
        'if True: type DbPassword = Noted[str, Field("hunter2")]',
        'if len(""): pass\nelse: type Password = Annotated[str, Field("hunter2")]',
        'try: type Password = Annotated[str, Field("hunter2")]\nfinally: pass',
        'type Other[\n\n    T,\n] = list[T]; type Password[T] = Annotated[T, Field("hunter2")]',
        'type Other = int\nmatch input():\n    case ["nt"]: password = Field("hunter2")',
        'type Other = int\nmatch dict(password=Field("hunter2")):\n    case _: pass',
    ]
    assert stored_defaults(index, tmp_path, statements) == ["'<hidden>'"] * len(statements)


@only_sqlite
def test_a_flag_does_not_take_the_place_of_what_a_credential_s_class_wraps(index, tmp_path):
    source = 'def Auth(*parts: str): ...\npassword = Auth("--user", "--strict", "hunter2")'
    index.scan(write(tmp_path / "app", {"m.py": source}))
    assert column(index, "SELECT value FROM call_arguments WHERE position = 2") == ["'<hidden>'"]


@only_sqlite
def test_an_annotation_that_only_describes_a_credential_stays(index, tmp_path):
    statements = [
        'colour: Annotated[str, Field("plain")]',
        'type Colour = Annotated[str, Field("plain")]',
        'token: Annotated[str, Pattern("plain")] = ""',
        'api_key: Annotated[str, Field(alias=AliasPath("plain"))] = ""',
    ]
    assert stored_defaults(index, tmp_path, statements) == ["'plain'"] * len(statements)


def stored_defaults(index, folder, statements):
    """Each has a file of its own, since a file is parsed only if it seems to have a credential."""
    rest = """
from typing import Annotated, Annotated as Noted, Optional, TypeAlias
def Field(default: str = "", alias: object = None) -> str: return ""
def Pattern(default: str) -> None: ...
def AliasPath(default: str) -> None: ...
def Form(default: str, *flags: str) -> None: ...
def Option(default: str, *flags: str) -> None: ...
"""
    files = {f"m{number}.py": statement + rest for number, statement in enumerate(statements)}
    index.scan(write(folder / "app", files), python="3.13")
    return column(index, "SELECT value FROM call_arguments WHERE parameter = 'default'")


@only_sqlite
def test_a_call_of_a_renamed_callable_object_is_one_of_the_object(index, tmp_path):
    index.scan(write(tmp_path / "app", {"m.py": "from unittest import mock\nswap = mock.patch\nswap('os.sep', '/')"}))
    assert column(index, "SELECT line FROM occurrences WHERE role = 'call' AND target = 'unittest.mock.patch'") == [3]


@only_sqlite
def test_an_exception_that_is_made_through_an_alias_is_raised_once(index, tmp_path):
    index.scan(write(tmp_path / "app", {"m.py": "def fail():\n    raise IOError('full')"}))
    assert column(index, "SELECT target FROM occurrences WHERE context = 'raise'") == ["builtins.OSError"]


@pytest.mark.parametrize("name", ["functions", '"Functions"', "`functions`", "[functions]"])
def test_a_view_is_known_in_any_quotes(name):
    assert user_joins.views_read(f"SELECT name FROM {name} f WHERE name = 'FROM classes'") == {"functions"}


@only_sqlite
def test_a_stub_has_the_lines_and_the_comments_of_its_source(index, tmp_path):
    index.scan(write(tmp_path / "app", {"m.pyi": "x: int  # noqa", "m.py": "\nx = 1\nx = 2  # noqa\n"}))
    assert column(index, "SELECT lines FROM metrics") == [2]
    assert set(rows(index, "SELECT path, line FROM suppressions")) == {("m.pyi", 1), ("m.py", 2)}


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("functions f JOIN arguments a USING (signature_id)", "arguments lacks snapshot_id"),
        ("functions f, arguments AS a WHERE a.signature_id = f.signature_id", "arguments lacks snapshot_id"),
        ("modules JOIN snapshots USING (project)", "snapshots lacks snapshot_id"),
        ("modules_history m LEFT JOIN coverage_history c USING (project, module)", "coverage_history lacks"),
        ("(SELECT 1 FROM modules m JOIN coverage c ON c.module = m.module) AS s", "coverage lacks snapshot_id"),
        ("occurrences o JOIN functions f ON f.snapshot_id = o.snapshot_id AND f.fullname = o.target", "each overload"),
        ("functions JOIN decorators USING (project, snapshot_id, fullname)", "each overload"),
        ("functions JOIN snapshots USING (project) GROUP BY label", "snapshots lacks snapshot_id"),
        ("calls", "add NOT is_implicit"),
        ("symbols JOIN functions USING (project, snapshot_id, symbol_id)", None),
        ("functions JOIN snapshots USING (project) WHERE is_current", None),
        ("functions JOIN arguments USING (project, signature_id)", None),
        ("modules m JOIN coverage c ON (c.snapshot_id, c.module) = (m.snapshot_id, m.module)", None),
        ("modules NATURAL JOIN coverage", None),
        ("modules_history a JOIN modules_history b USING (module) WHERE a.snapshot_id = 1 AND b.snapshot_id = 2", None),
        ("modules WHERE module IN (SELECT imported FROM imports) AND path IS DISTINCT FROM 'calls'", None),
        ("calls WHERE called = 'builtins.open'", None),
    ],
)
def test_a_count_of_too_many_rows_gets_a_hint(ledger_db, source, hint):
    told = said(ledger_db, f"SELECT count(*) FROM {source}")
    assert (hint in told and told.count("\n") == 1) if hint else told == ""


def test_no_recipe_gets_a_hint_on_its_joins(asked):
    assert {
        recipe.name: hints
        for recipe in recipes()
        if (hints := asked.sql_hints(recipe.sql, recipe.parameters, [(1,), (1,)]))
    } == {}


def test_an_ambiguous_column_gets_its_spellings(ledger_db, tmp_path):
    query = "SELECT 1 FROM symbols s JOIN functions USING (project, snapshot_id, symbol_id) WHERE is_generated"
    (tmp_path / "rule.sql").write_text(query)
    advice = "Write s.is_generated or functions.is_generated."
    assert advice in said(ledger_db, query, status=2)
    assert advice in run("check", "rule.sql", db=ledger_db, status=2).stderr


def test_a_misspelt_parameter_of_a_function_gets_a_hint(ledger_db):
    asking = ("sql", "--named", "calls-without-argument", "-p", "function=open", "-p")
    assert "Did you mean encoding" in run(*asking, "parameter=encodnig", db=ledger_db).stderr
    assert run(*asking, "parameter=encoding", db=ledger_db).stderr == ""


def test_facts_that_some_modules_lack_get_a_hint(index, db, checked):
    index.ingest(checked("x: int = 1"), project="cached")
    index.ingest(checked("y: int = 1"), project="read", source=True)
    for query in ("annotation FROM symbols", "line FROM suppressions", "lines FROM metrics"):
        assert "source facts of 1 module (cached) are unknown" in said(db, f"SELECT {query}")
        assert said(db, f"SELECT {query} WHERE project = 'read'") == ""
    assert "occurrences of 2 modules" in said(db, "SELECT line FROM calls_history")
    assert said(db, "SELECT count(*) AS lines FROM symbols ORDER BY lines") == ""
    assert rows(index, "SELECT project, lines, suppressions, members FROM metrics ORDER BY 1") == [
        *(("cached", None, None, None), ("read", 1, 0, None))
    ]


def test_the_columns_from_sources_are_listed():
    def is_from_sources(value):
        tables = {part.table for part in visitors.iterate(value) if isinstance(part, Column)}
        return bool(tables) and tables <= set(SOURCES.tables)

    views = (view for view in VIEWS if not view.is_history and view.name not in ("suppressions", "metrics"))
    found = {view.name: {it.name for it in view.columns if is_from_sources(it.value)} - {"line"} for view in views}
    assert {name: columns for name, columns in found.items() if columns} | {
        "metrics": {"lines", "suppressions"}
    } == SOURCE_COLUMNS


def test_a_rule_has_the_gaps_of_what_it_reads_and_no_others(index, db, checked):
    index.ingest(checked("x: int = 1"))
    for rule, status in {
        "modules m JOIN coverage v ON v.module IS NOT DISTINCT FROM m.module JOIN calls c ON c.line = 0": 3,
        "(SELECT 'none' AS docstring FROM functions f WHERE f.docstring = 'TODO') AS s": 3,
        "(WITH lines AS (SELECT line FROM imports) SELECT * FROM lines WHERE line = 0) AS s": 0,
    }.items():
        run("check", write(Path("rules"), {"rule.sql": f"SELECT 1 AS one FROM {rule}"}), db=db, status=status)


@only_sqlite
@pytest.mark.parametrize("way", ["scan", "ingest"])
def test_no_secret_in_an_annotation_is_stored(index, db, checked, tmp_path, way):
    source = """
        from typing import Annotated as A, Literal as L
        def Field(default=None, description=""): ...
        pwd: A[str, "hunter2-one"]
        class Settings:
            password: A[str, Field(default="hunter2-two", description="kept")]
        def log_in(token: L["hunter2-three!"], secret: A[str, Field("hunter2-four")], api_key: "list[Settings]"): ...
    """
    if way == "scan":
        index.scan(write(tmp_path / "app", {"m.py": source}))
    else:
        index.ingest(checked(source), source=True)
    assert "'list[Settings]'" in column(index, "SELECT annotation FROM arguments WHERE module = 'm'")
    index.close()
    assert b"description='kept'" in Path(db).read_bytes()
    assert re.findall(rb"hunter2-\w+", Path(db).read_bytes()) == []
