"""The SQL of an answer gives that answer: every row, in every column that both have, in every project."""

import copy
import pickle

import pytest
from support import records, rows, run

import typeindex
from typeindex import Answer, Scope

CORE = """
    from typing import Callable, Literal, TypeVar
    class Base:
        size: int
        def run(self) -> "Base": return self
    class Child(Base):
        def run(self) -> "Base": return self
    class _Hidden(Child):
        def run(self) -> "Base": return self
    T = TypeVar("T", bound=Base)
    def make(first: Base, second: Base) -> Base: return first
    def same(value: T) -> T: return value
    def many(value: Child) -> list[Base]: return []
    def quoted() -> Literal["it's"]: return "it's"
    def größe() -> int: return 1
    hook: Callable[[Base], Base]
"""
OLD = {
    "lib/__init__.py": "from lib import core as core\nfrom lib.core import Base as Base, make as make\n",
    "lib/core.py": CORE + "    class Mover(Base): ...\n    def moved(value: Mover) -> Mover: return value\n",
    "user.py": "import lib.core\nfrom lib import Base\nclass Own(Base):\n    def run(self) -> Base: return self\n",
}
NEW = OLD | {"lib/core.py": CORE + "    class Mover: ...\n    def moved(value: Mover) -> Mover: return value\n"}
SCOPES = [
    Scope(),
    Scope(projects=["b"]),
    Scope(snapshots=["a@old"]),
    Scope(snapshots=["a@old", "b"], modules=["*.c*", "lib"]),
    Scope(modules=["lib*"]),
    Scope(origins=["first_party"]),
    Scope(public=True),
    Scope(projects=["a"], modules=["lib*"], origins=["first_party"], public=True),
]
HIT = "fullname public_name kind signature"
QUESTIONS = [
    ("returns", "lib.Base", {"match": "nested"}, HIT),
    ("returns", "lib.Base", {"match": "hierarchy"}, HIT),
    ("returns", 'Literal["it\'s"]', {}, HIT),
    ("accepts", "lib.core.Mover", {"match": "hierarchy"}, HIT),
    ("find", "ak", {"kinds": "function"}, "fullname public_name kind"),
    ("find", "lib.c*", {}, "fullname public_name kind"),
    ("find", "GRÖ", {}, "fullname public_name kind"),
    ("mro", "lib.core.Mover", {}, "position fullname"),
    ("subclasses", "lib.Base", {}, "fullname public_name"),
    ("members", "lib.core.Child", {}, "name kind defined_in"),
    ("overrides", "lib.Base.run", {}, "fullname public_name kind"),
    ("refs", "lib.Base", {}, "relation fullname"),
    ("refs", "lib.core", {}, "relation fullname"),
]


@pytest.fixture
def fleet_db(seeded_db, checked):
    def fill(index):
        index.ingest(checked(OLD), project="a", label="old")
        index.ingest(checked(OLD), project="a", label="new")
        index.ingest(checked(NEW), project="b")

    return seeded_db("shown_sql", fill)


@pytest.fixture
def fleet(fleet_db):
    with typeindex.open(fleet_db) as index:
        yield index


def per_project(answer, fields):
    assert answer
    assert " ti_" not in answer.sql
    return {(*(getattr(found, name) for name in fields.split()), p) for found in answer for p in found.projects}


@pytest.mark.parametrize(("question", "text", "options", "fields"), QUESTIONS)
def test_the_sql_gives_the_whole_answer(fleet, question, text, options, fields):
    for scope in SCOPES:
        answer = getattr(fleet, question)(text, scope=scope, **options)
        found = set(rows(fleet, answer.sql))
        assert found == per_project(answer, fields), scope


def test_the_sql_of_show_gives_the_definition(fleet):
    for scope in SCOPES:
        answer = fleet.show("lib.make", scope=scope)
        found = {(*named, project) for *named, _type, _value, project in rows(fleet, answer.sql)}
        assert found == per_project(answer, "fullname public_name kind"), scope


def test_the_sql_of_search_lists_the_functions_found(fleet):
    for scope in SCOPES:
        answer = fleet.search("lib.core.Mover -> _", scope=scope)
        found = {(fullname, project) for fullname, *_, project in rows(fleet, answer.sql)}
        assert found == per_project(answer, "fullname")


def test_the_command_prints_sql_that_runs(fleet_db):
    sql = run("subclasses", "lib.core.Child", "--project", "b", "--show-sql", db=fleet_db).stdout
    assert records("sql", stdin=sql, db=fleet_db) == [
        {"fullname": "lib.core._Hidden", "public_name": None, "project": "b"}
    ]


def test_the_sql_outlives_the_index(fleet_db):
    for question, text, options, _ in QUESTIONS:
        with typeindex.open(fleet_db) as index:
            answer = getattr(index, question)(text, **options)
        for twin in (pickle.loads(pickle.dumps(answer)), copy.copy(answer), copy.deepcopy(answer)):
            assert (twin, twin.notes, twin.sql) == (answer, answer.notes, answer.sql)
        assert answer.sql.startswith("SELECT")


def test_the_sql_is_built_once_and_only_if_read():
    calls = []
    answer = Answer([1], sql=lambda: calls.append(1) or "built")
    assert not calls
    assert (answer.sql, answer.sql, calls) == ("built", "built", [1])
    assert Answer([], [], sql="text").sql == "text"


def test_a_string_is_one_name(fleet):
    scope = Scope(projects="b", snapshots="a@old", modules="use*", origins="first_party")
    assert [(found.fullname, found.projects) for found in fleet.find("run", scope=scope)] == [
        ("user.Own.run", ("a", "b"))
    ]
    for options in ({"packages": "lib"}, {"modules": "lib.c*"}):
        assert {change.path for change in fleet.diff("a", "b", **options)} >= {"lib.core.Mover"}
    assert fleet.diff("a", "b", modules="use*") == []
    assert fleet.check(examples="private-import").rules == ("private-import",)
