"""How a scan's occurrences, calls and decorators are stored. Each expectation is read off the sources here."""

from dataclasses import replace

import pytest
from support import column, one, rows
from support.databases import execute
from support.scans import scanned

import typeindex

FILES = {
    "lib.py": """\
        from typing import Callable, TypeVar, overload
        F = TypeVar("F")
        def route(path: str) -> Callable[[F], F]: ...
        def get(url: str, timeout: int = 1) -> bytes: ...
        class Client:
            def __init__(self, retries: int) -> None: ...
        @overload
        def pick(x: int) -> int: ...
        @overload
        def pick(x: str) -> str: ...
        @route("/pick")
        def pick(x): ...
    """,
    "main.py": """\
        import lib
        @lib.route("/x")
        def fetch() -> None:
            lib.get("u", timeout=3)
            lib.Client(2)
            @lib.route("/inner")
            def inner() -> None: ...
            class Local:
                @staticmethod
                def make() -> None: ...
    """,
    "space/quiet.py": "",
    "native.pyi": "def f() -> None: ...\n",
}
TABLES = ("ti_occurrence", "ti_call", "ti_call_argument", "ti_decorator")


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("code"), FILES) as add:
        yield add


@pytest.fixture
def app(seeded_db, add):
    with typeindex.open(seeded_db("code", add)) as index:
        yield index


def counts(index):
    return [one(index, f"SELECT count(*) FROM {table}") for table in TABLES]


def test_a_call_joins_its_occurrence_and_its_arguments(app):
    query = """
        SELECT c.path, c.line, c.col, o.target, c.target, a.line, a.parameter, a.value
        FROM calls c JOIN occurrences o USING (occurrence_id) JOIN call_arguments a USING (occurrence_id)
        WHERE c.module = 'main' AND o.role = 'call' ORDER BY c.line, a.position"""
    assert rows(app, query) == [
        ("main.py", 4, 9, "lib.get", "lib.get", 4, "url", "'u'"),
        ("main.py", 4, 9, "lib.get", "lib.get", 4, "timeout", "3"),
        ("main.py", 5, 9, "lib.Client", "lib.Client.__init__", 5, "retries", "2"),
    ]


def test_a_decorator_joins_its_definition_and_its_arguments(app):
    query = """
        SELECT d.line, s.fullname, f.line, a.value FROM decorators d
        LEFT JOIN symbols s ON s.symbol_id = d.symbol_id
        LEFT JOIN functions f ON f.signature_id = d.signature_id
        LEFT JOIN call_arguments a ON a.occurrence_id = d.occurrence_id
        ORDER BY d.module, d.line"""
    assert rows(app, query) == [
        (7, "lib.pick", 8, None),
        (9, "lib.pick", 10, None),
        (11, "lib.pick", None, "'/pick'"),
        (2, "main.fetch", 3, "'/x'"),
        (6, None, None, "'/inner'"),
        (9, "main.Local@8.make", 10, None),
    ]


def test_occurrences_are_known_where_mypy_saw_the_code(app):
    known = column(app, "SELECT module FROM modules WHERE has_occurrences ORDER BY module")
    assert known == ["lib", "main", "space", "space.quiet"]


def test_sets_are_shared_and_freed(index, add):
    add(index, "one")
    stored = counts(index)
    add(index, "one", label="again")
    add(index, "two")
    assert counts(index) == stored
    assert min(stored) > 0
    for view, count in zip(("occurrences", "calls", "call_arguments", "decorators"), stored, strict=True):
        assert one(index, f"SELECT count(*) FROM {view}") == 2 * count
        assert one(index, f"SELECT count(*) FROM {view}_history") == 3 * count
    index.remove("one")
    assert counts(index) == stored
    assert index.verify() == []
    index.remove("two")
    assert counts(index) == [0, 0, 0, 0]


def test_a_changed_module_alone_is_stored_again_under_new_ids(index, add, monkeypatch):
    add(index)
    code = add.workspace.code["main"]
    moved = [occurrence._replace(col=occurrence.col + 1) for occurrence in code.occurrences]
    changed = replace(code, occurrences=moved, unknown_nodes=["NovelExpr"])
    monkeypatch.setitem(vars(add.workspace), "code", {**add.workspace.code, "main": changed})
    add(index)
    query = "SELECT module, count(*) / count(DISTINCT occurrence_id) FROM occurrences_history GROUP BY 1 ORDER BY 1"
    assert rows(index, query) == [("lib", 2), ("main", 1)]
    module, reason = one(index, "SELECT module, reason FROM problems WHERE code = 'unknown_node'")
    assert module == "main"
    assert "NovelExpr" in reason
    assert index.verify() == []


@pytest.mark.parametrize(
    ("damage", "invariant"),
    [
        ("DELETE FROM ti_occurrence WHERE name = 'Client'", "numbered without a gap"),
        ("DELETE FROM ti_call", "ti_call_argument.occurrence_id refers to a row of ti_call"),
        ("UPDATE ti_call SET line = 0", "a call's copies of its set and line are true"),
        ("UPDATE ti_decorator SET occurrence_id = (SELECT min(id) FROM ti_occurrence)", "is in its own set"),
        ("UPDATE ti_decorator SET symbol_id = (SELECT min(id) FROM ti_symbol)", "its own module's definitions"),
        ("UPDATE ti_current_module SET code_set_id = NULL", "as they were stored"),
    ],
)
def test_verify_names_a_breach(index, db, add, damage, invariant):
    add(index)
    execute(db, damage)
    assert any(invariant in breach.invariant for breach in index.verify())
