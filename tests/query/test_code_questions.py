"""`calls`, `refs --lines`, `show PATH:LINE` and `find --decorator`. Each line that matters has a tag in a comment."""

import re

import pytest
from support import records, run
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from typeindex import AmbiguousNameError, InputError, Scope, UnknownNameError
from typeindex.db import tables as t
from typeindex.query.references.occurrences import calls_where
from typeindex.query.scope.selection import Selection

INSTALLED = {
    "lib/py.typed": "",
    "lib/__init__.py": "from lib._core import Base as Base, Router as Router, get as get, send as send, app as app\n",
    "lib/_core.py": """
        from typing import Any, Callable, TypeVar
        F = TypeVar("F")
        def get(url: str, params: Any = None, **kwargs: Any) -> int: return 1
        def send(body: object, retries: object = 0) -> None: ...
        class Base:
            def __init__(self, size: int = 0) -> None: ...
            def run(self, fast: bool = False) -> None: ...
        class Router:
            def get(self, path: str) -> Callable[[F], F]: return lambda f: f
        app = Router()
    """,
}
MAIN = """\
import enum
from typing import Any, Final, TypedDict
import absent
import lib
from lib import get as fetch  # imported
class Heir(lib.Base): ...  # heir
class Grandchild(Heir): ...
class Own(lib.Base):  # own
    def __init__(self) -> None:
        super().__init__(3)  # super
    def run(self, fast: bool = False) -> None: ...
Alias = Heir
class Color(enum.Enum):
    RED = 1
class Point(TypedDict, total=False):
    x: int
LIMIT: Final = 5
def scale(factor: int, offset: int = 0, /) -> int: return factor  # scale
def gets(options: dict[str, Any], items: list[str], n: int, unknown: Any) -> None:
    lib.get("a")  # bare
    fetch("b", timeout=5.0)  # five
    "é", lib.get(url="x", timeout=LIMIT)  # final
    lib.get("c", timeout=n)  # computed
    lib.get("d", **options)  # options
    lib.get(*items)  # items
    unknown.get("e")
def _others(options: dict[str, Any]) -> None:
    lib.send(Color.RED, 1)  # one
    lib.send("1", retries=True)  # true
    lib.send(1, **options)  # spread
    lib.Base(1)  # base
    Heir(size=2).run(True)  # inherited
    Alias()  # alias
    Grandchild()  # grandchild
    Own().run()  # override
    scale(2)  # short
    scale(2, 3)  # long
    absent.post("u", timeout=1)  # named
    absent.post("u")  # unbound
    Point(x=1)  # point
class Routes(lib.Router): ...
router = Routes()
@router.get("/a")  # route
def first() -> None:
    @lib.app.get("/b")  # nested
    def inner() -> None: ...
@absent.task  # task
class _Job: ...
"""
FILES = {
    "main.py": MAIN,
    "pkg/__init__.py": "",
    "pkg/util.py": "X = 1\n",
    "tests/util.py": "X = 1\n",
    "tests/test_it.py": "import lib\ndef test_it() -> None: lib.send(0)\n",
}
MOVED = {"main.py": "#\n#\nimport lib\ndef gets() -> None:\n    lib.send(9)\n"}
TAGS = {line.partition("  # ")[2]: number for number, line in enumerate(MAIN.split("\n"), 1)}
ONE = Scope(projects="one", tests=False)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with (
        scanned(tmp_path_factory.mktemp("code"), FILES, INSTALLED) as add,
        scanned(tmp_path_factory.mktemp("moved"), MOVED, INSTALLED) as add_moved,
    ):
        yield add, add_moved


@pytest.fixture
def code_db(seeded_db, scans, checked):
    def fill(index):
        add, add_moved = scans
        add(index, "one"), add(index, "two"), add(index, "moved", "old"), add_moved(index, "moved")
        index.ingest(checked({"plain.py": "X = 1\n"}), project="ingested")

    return seeded_db("code_questions", fill)


@pytest.fixture
def code(code_db):
    with typeindex.open(code_db) as index:
        yield index


def tags(answer):
    """With `?` after an uncertain one."""
    by_line = {str(line): tag for tag, line in TAGS.items()}
    return " ".join(by_line[row.location.split(":")[1]] + "?" * (not getattr(row, "is_certain", 1)) for row in answer)


def place(tag, word):
    return f"main.py:{TAGS[tag]}:{MAIN.splitlines()[TAGS[tag] - 1].index(word) + 1}"


CALLS = [
    ("lib.get", (), (), "bare five final computed options items"),
    ("lib.get", "timeout", (), "five final computed options?"),
    ("lib.get", (), "timeout", "bare options? items"),
    ("lib.get", "timeout=5", (), "five final options?"),
    ("lib.get", "url=x", (), "final items?"),
    ("lib.get", "url='a'", (), "bare items?"),
    ("lib.get", 'url="b"', (), "five items?"),
    ("lib.get", ["url", "timeout"], "params", "five final computed options?"),
    ("lib.send", "retries=1", (), "one spread?"),
    ("lib.send", "retries=True", (), "true spread?"),
    ("lib.send", "body=1", (), "spread"),
    ("lib.send", "body='1'", (), "true"),
    ("lib.send", "body=Color.RED", (), "one"),
    ("lib.send", (), "retries", "spread?"),
    ("lib.Base", (), (), "super base inherited alias grandchild"),
    ("lib.Base.__init__", "size", (), "super base inherited"),
    ("main.Heir", (), "size", "alias grandchild"),
    ("main.Alias", (), (), "inherited alias grandchild"),
    ("main.Own", (), (), "override"),
    ("lib.Base.run", (), (), "inherited"),
    ("main.Heir.run", "fast=True", (), "inherited"),
    ("main.scale", "offset=3", (), "long"),
    ("main.scale", (), "offset", "short"),
    ("absent.post", "timeout", (), "named unbound?"),
    ("absent.post", (), "timeout", "unbound?"),
    ("main.Point", "x=1", (), "point"),
    ("lib.app.get", "path=/b", (), "nested"),
]


def test_calls(code):
    for name, with_, without, expected in CALLS:
        assert tags(code.calls(name, with_=with_, without=without, scope=ONE)) == expected, (name, with_, without)


def test_a_call_shows_its_place_and_arguments(code_db):
    found = records("calls", "lib.get", "--with", "timeout", "--project", "one", db=code_db)
    assert [(row["location"], row["user_fullname"], row["arguments"]) for row in found] == [
        (place("five", "fetch"), "main.gets", "'b', timeout=5.0"),
        (place("final", "get"), "main.gets", "url='x', timeout=5"),
        (place("computed", "get"), "main.gets", "'c', timeout=<int>"),
        (place("options", "get"), "main.gets", "'d', **<dict[str, Any]>"),
    ]


def test_only_calls_at_the_same_place_are_merged(code):
    projects = {call.location: call.projects for call in code.calls("lib.send")}
    assert projects["main.py:5:9"] == ("moved",)
    assert projects[place("one", "send")] == projects["tests/test_it.py:2:28"] == ("one", "two")
    assert len(projects) == 5


def test_a_parameter_that_the_callee_lacks_is_refused(code, code_db):
    for name, typo, meant in (
        ("lib.send", "retrys", "retries"),
        ("main.Heir", "sise", "size"),
        ("main.Point", "y", "x"),
    ):
        with pytest.raises(UnknownNameError, match="has no parameter") as error:
            code.calls(name, without=typo)
        assert error.value.suggestions == (meant,)
    assert "Did you mean timeout?" in code.calls("lib.get", without="timout").notes[0]
    assert "--without takes" in run("calls", "lib.get", "--without", "url=1", db=code_db, status=2).stderr
    for name, with_ in (("lib", ()), ("lib.get", "=1")):
        with pytest.raises(InputError):
            code.calls(name, with_=with_)


def test_notes_say_what_is_missing(code):
    notes = " ".join(code.calls("lib.get", with_="timeout=5").notes)
    assert "1 call named get could not be resolved" in notes
    assert "1 call where the value is no constant" in notes
    assert "The occurrences of 1 module (ingested) are unknown" in notes
    assert code.calls("lib.send", scope=ONE).notes == ()
    assert "not listed: main.Own.run." in code.calls("lib.Base.run", scope=ONE).notes[0]
    assert "main.Heir.run is lib._core.Base.run" in code.calls("main.Heir.run", scope=ONE).notes[0]


def test_lines(code, code_db):
    found = records("refs", "lib.Base", "--lines", "--project", "one", db=code_db)
    assert [(row["location"], row["role"], row["user_fullname"]) for row in found] == [
        (place("heir", "Base"), "base", "main.Heir"),
        (place("own", "Base"), "base", "main.Own"),
        (place("base", "Base"), "call", "main._others"),
    ]
    assert tags(code.occurrences("lib.get", scope=ONE)) == "imported bare five final computed options items"
    assert tags(code.occurrences("absent.post", scope=ONE)) == "named unbound"
    constructions = code.occurrences("lib.Base.__init__", scope=ONE)
    assert tags(constructions) == "super base inherited alias grandchild"
    assert [row.is_implicit for row in constructions] == [False, True, True, True, True]


def test_decorators(code, code_db):
    found = records("find", "--decorator", "lib.Router.get", "--project", "one", db=code_db)
    assert [tuple(row.values())[:4] for row in found] == [
        (place("route", "get"), "main.first", "function", 'router.get("/a")'),
        (place("nested", "get"), "main.first.<locals>.inner", "local", 'lib.app.get("/b")'),
    ]
    assert tags(code.decorated("lib.Router.get", pattern="INN")) == "nested"
    assert tags(code.decorated("lib.Router.get", scope=Scope(public=True))) == "route"
    assert tags(code.decorated("absent.task", kinds="class")) == "task"
    assert code.decorated("absent.task", kinds="function") == []
    assert "Missing argument 'PATTERN'" in run("find", db=code_db, status=2).stderr


def test_a_place(code, code_db):
    found = records("show", f"main.py:{TAGS['scale']}", "--project", "one", db=code_db)
    assert [(row["role"], row["target"]) for row in found] == [
        ("definition", "main.scale"),
        *[("annotation", "builtins.int")] * 3,
    ]
    (called,) = code.named_at(place("long", "ale"))
    assert (called.location, called.defined_at) == (place("long", "scale"), f"main.py:{TAGS['scale']}")
    assert re.fullmatch(r"\(.*builtins.int.*\) -> builtins.int", called.type)
    assert called.projects == ("one", "two")
    assert [row.projects for row in code.named_at("main.py:5:9")] == [("moved",)]
    assert "Nothing is defined or named" in code.named_at("main.py:999").notes[0]
    assert "(ingested) are unknown" in code.named_at("plain.py:1").notes[0]


def test_the_ways_to_write_a_path(code, tmp_path):
    write(tmp_path / "checkout", {"pkg/util.py": FILES["pkg/util.py"]})
    for path in ("pkg/util.py", "./pkg/util.py", tmp_path / "checkout/pkg/util.py"):
        assert {row.target for row in code.named_at(f"{path}:1")} == {"pkg.util.X"}
    assert code.named_at("test_it.py:1")[0].location == "tests/test_it.py:1:8"
    with pytest.raises(AmbiguousNameError, match=r"pkg/util\.py, tests/util\.py"):
        code.named_at("util.py:1")
    with pytest.raises(UnknownNameError, match=r"Did you mean main\.py"):
        code.named_at("ain.py:1")
    for text in ("main.py:", "main.py:0", "main.py:1:0", "main.py:x", f"main.py:{10**30}"):
        with pytest.raises(InputError, match="is not a place"):
            code.named_at(text)


def test_recorded_calls_are_found_by_target_and_by_path(code):
    with code._database.reading() as connection:
        is_named = t.occurrence.c.target == "lib._core.send", t.occurrence.c.written_path == "absent.post"
        found = calls_where(Selection(connection, ONE), *is_named, t.call.c.target == "lib._core.send")
    shapes = {call.site.position.line: [(each.kind, each.keyword) for each in call.arguments] for call in found}
    assert set(shapes) == {TAGS[tag] for tag in ("one", "true", "spread", "named", "unbound")}
    assert shapes[TAGS["spread"]] == [("positional", None), ("double_star", None)]
    assert shapes[TAGS["named"]] == [("positional", None), ("keyword", "timeout")]


@pytest.mark.parametrize(
    "scope",
    [
        Scope(),
        Scope(snapshots=["moved@old", "moved"], tests=False),
        Scope(modules="ma*", origins="first_party", public=True),
    ],
    ids=["all", "history", "narrow"],
)
def test_the_shown_sql_gives_the_answer(code, scope):
    answers = [code.calls(name, with_=with_, without=without, scope=scope) for name, with_, without, _ in CALLS]
    answers += [code.occurrences(name, scope=scope) for name in ("lib.get", "lib", "absent.post", "lib.Base.__init__")]
    answers += [
        code.named_at(text, scope=scope) for text in ("main.py:5", place("scale", "scale"), place("five", "fetch"))
    ]
    answers += [
        code.decorated("lib.Router.get", scope=scope),
        code.decorated("lib.Router.get", pattern="fir", scope=scope),
        code.decorated("absent.task", kinds="class", scope=scope),
    ]
    assert sum(map(bool, answers)) > 12
    for answer in answers:
        with code.sql(answer.sql) as found:
            columns, shown = found.columns, {tuple(row) for row in found}
        assert columns[0] == "location"
        expected = {
            (*(getattr(row, name) for name in columns[:-1]), project) for row in answer for project in row.projects
        }
        assert shown == expected, answer.sql
