"""Uses, from a real scan. Each expectation is read off the sources here."""

import pytest
from support import column, one, records, rows, run
from support.databases import execute
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from typeindex import Scope

INSTALLED = {
    "lib/py.typed": "",
    "lib/__init__.py": "from lib._core import Base as Base, Child as Child, New as New, helper as helper\n",
    "lib/_core.py": """
        class Base:
            size: int
            def __init__(self) -> None: ...
            def run(self) -> int: return helper()
            def stop(self) -> None: ...
            def __add__(self, other: int) -> int: return 1
        class Child(Base):
            def stop(self) -> None: ...
        class New:
            def __new__(cls) -> "New": return object.__new__(cls)
        def helper() -> int: return 1
        Alias = Child
    """,
}
FILES = {
    "main.py": """
        import lib
        from absent import thing as renamed
        from lib import Child, New, helper as h
        from lib._core import Alias
        def calls() -> None: Child().run()
        def aliased(): Alias()
        def creates(): New()
        def annotated(child: Child) -> None: ...
        def reads(child: Child): return child.size, child + 1, len([])
        def reexported(): lib.helper()
        def broken(child: Child): lib.gone(), child.nope, renamed(), __file__
        def _hidden(): h()
        class Sub(Child):
            def run(self) -> int: return 2
            def stop(self) -> None: super().stop()
            def fresh(self) -> None:
                def inner(): h()
    """,
    "top.py": """
        import enum, functools
        class Mode(enum.Enum):
            FAST = 1
        def pick(): return Mode.FAST
        UNREAD = 1
        READ = 2
        @functools.cache
        def idle() -> None: ...
        @functools.cache
        def start(n: int) -> None: ...
        start(READ)
    """,
    "quiet.py": "X = 1\n",
    "skipped.py": "# mypy: ignore-errors\nimport lib\ndef f(): lib.helper()\n",
    "ignored.py": "# type: ignore\nimport lib\ndef f(): lib.helper()\n",
    "stubbed.py": "import lib\ndef f(): lib.helper()\n",
    "stubbed.pyi": "def f() -> None: ...\n",
}
CORE = "lib._core"


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("uses"), FILES, INSTALLED) as add:
        yield add


@pytest.fixture
def uses_db(seeded_db, add):
    return seeded_db("uses", lambda index: [add(index, project) for project in ("one", "two")])


@pytest.fixture
def both(uses_db):
    with typeindex.open(uses_db) as index:
        yield index


def used_by(index, user):
    return set(column(index, "SELECT used FROM uses WHERE project = 'one' AND user_fullname = :user", user=user))


def test_uses_name_definitions(both):
    expected = {
        "calls": {f"{CORE}.Child", f"{CORE}.Base.__init__", f"{CORE}.Base.run"},
        "aliased": {f"{CORE}.Alias", f"{CORE}.Child", f"{CORE}.Base.__init__"},
        "creates": {f"{CORE}.New", f"{CORE}.New.__new__"},
        "annotated": {f"{CORE}.Child"},
        "reads": {f"{CORE}.Child", f"{CORE}.Base.size", f"{CORE}.Base.__add__"},
        "reexported": {"lib", f"{CORE}.helper"},
        "broken": {"lib", "lib.gone", f"{CORE}.Child", f"{CORE}.Child.nope", "absent.thing"},
        "Sub": {f"{CORE}.Child"},
        "Sub.run": set(),
        "Sub.stop": {f"{CORE}.Child.stop"},
        "Sub.fresh": {f"{CORE}.helper"},
    }
    assert {name: used_by(both, f"main.{name}") for name in expected} == expected


def test_defining_a_name_is_no_use_of_it(both):
    assert {name for name in used_by(both, "top") if name.startswith("top")} == {"top.READ", "top.start"}


def test_a_member_of_a_class_is_none_of_its_metaclass(both):
    assert used_by(both, "top.pick") == {"top.Mode", "top.Mode.FAST"}


def test_uses_are_known_also_where_plain_mypy_would_not_look(both):
    known = column(both, "SELECT module FROM modules WHERE project = 'one' AND has_uses ORDER BY module")
    assert known == ["ignored", "main", "quiet", "skipped", "stubbed", "top"]
    assert set(column(both, "SELECT module FROM uses")) == set(known) - {"quiet"}
    assert both.uses("lib.helper").notes == ()
    assert both.uses("lib.gone", outgoing=True) == []
    assert "`uses` leaves out what builtins defines. `refs --lines` lists it." in both.uses("len").notes


def test_the_command(uses_db, both):
    assert records("uses", "lib.Child.run", db=uses_db) == [
        {"user_fullname": "main.calls", "used": f"{CORE}.Base.run", "projects": ["one", "two"], "location": "main.py:5"}
    ]
    users = ["ignored.f", "main", "main.Sub.fresh", "main._hidden", "main.reexported", "skipped.f", "stubbed.f"]
    assert [found.user_fullname for found in both.uses("lib.helper")] == users
    public = both.uses("lib.helper", scope=Scope(projects=["two"], public=True))
    functions = [user for user in users if user not in ("main", "main._hidden")]
    assert [(found.user_fullname, found.projects) for found in public] == [(user, ("two",)) for user in functions]
    assert [found.user_fullname for found in both.uses("lib.gone")] == ["main.broken"]
    outgoing = records("uses", "main.Sub", "--outgoing", db=uses_db)
    assert [found["used"] for found in outgoing] == [f"{CORE}.Child", f"{CORE}.helper", f"{CORE}.Child.stop"]
    assert "knows no name" in run("uses", "lib.nowhere", db=uses_db, status=2).stderr


@pytest.mark.parametrize(
    ("name", "outgoing", "scope"),
    [
        ("lib.Child", False, Scope()),
        ("lib.helper", False, Scope(projects=["one"], public=True)),
        ("main.Sub", True, Scope()),
        ("top", True, Scope(snapshots=["two"])),
    ],
)
def test_the_sql_gives_the_answer(both, name, outgoing, scope):
    answer = both.uses(name, outgoing=outgoing, scope=scope)
    assert answer
    assert sorted(rows(both, answer.sql)) == [(u.user_fullname, u.used, p) for u in answer for p in u.projects]


def test_refs_include_uses(both):
    answer = both.refs("lib.Base.run")
    assert [(found.relation, found.fullname) for found in answer] == [("uses", "main.calls")]
    assert sorted(rows(both, answer.sql)) == [("uses", "main.calls", "one"), ("uses", "main.calls", "two")]


def test_sets_are_shared_checked_and_freed(index, db, add):
    add(index, "one")
    counts = "SELECT count(*), (SELECT count(*) FROM ti_occurrence WHERE is_use) FROM ti_use"
    ((stored, marked),) = rows(index, counts)
    add(index, "one", label="again")
    assert rows(index, counts) == [(stored, marked)]
    assert marked > stored > 0
    assert one(index, "SELECT count(*) FROM uses_history") == 2 * (stored + marked)
    assert [found.user_fullname for found in index.uses("lib.Base.run", scope=Scope(snapshots=["@1"]))] == [
        "main.calls"
    ]
    assert index.verify() == []
    for table in ("ti_use", "ti_occurrence"):
        execute(db, f"UPDATE {table} SET user_fullname = 'x' || user_fullname")
    execute(db, "UPDATE ti_snapshot_module SET use_set_id = 7 WHERE use_set_id = 0")
    broken = {
        "a link's set of rows is in ti_use",
        *(f"a link's uses in ti_{it} are by its own module" for it in ("use", "occurrence")),
    }
    assert {breach.invariant for breach in index.verify()} == broken
    index.remove("one")
    for table in ("ti_use", "ti_any_slot", "ti_public_slots", "ti_source_missing"):
        assert one(index, f"SELECT count(*) FROM {table}") == 0, table


def test_only_a_scan_has_uses(indexed):
    index = indexed("def f(): g()\ndef g(): ...\n", source=True)
    assert one(index, "SELECT count(*) FROM modules WHERE module = 'm' AND NOT has_uses AND NOT has_occurrences") == 1
    assert rows(index, "SELECT * FROM uses") == []


def test_a_configuration_that_ignores_errors_costs_no_use(tmp_path):
    files = {"m.py": "def f(): g()\ndef g(): ...\n", "mypy.ini": "[mypy]\n[mypy-m]\nignore_errors = True\n"}
    with typeindex.open(tmp_path / "index.db") as index:
        index.scan(write(tmp_path / "app", files), trust_config=True)
        assert column(index, "SELECT module FROM modules WHERE has_uses") == ["m"]
        assert rows(index, "SELECT user_fullname, used FROM uses") == [("m.f", "m.g")]
