"""`unused` and `coverage --blame --uses`. A comment in the sources says what is reported at its line."""

import re
import textwrap

import pytest
from support import records, run
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from typeindex import Scope
from typeindex.scan.layout import find_entry_points, find_layout, installed_layout

INSTALLED = {
    "frame/py.typed": "",
    "frame/__init__.py": """
        def route(function): ...
        class View:
            def render(self) -> None: ...
    """,
}
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nscripts = {shop = "shop.main:main"}\n',
    "lib/__init__.py": "from lib._impl import offered as offered, wanted as wanted\n",
    "lib/_impl.py": """\
        def offered() -> None: ...  # low: it is imported and never used, but it is a library's public name
        def wanted() -> None: ...  # low: it is imported and never used, but it is a library's public name
        def hidden() -> None: ...  # high: nothing names it
    """,
    "native/__init__.pyi": "",
    "native/helper.py": "def _called_from_c() -> None: ...  # medium: nothing names it, but the code behind native/\n",
    "shop/__init__.py": "",
    "shop/main.py": """\
        from shop import codes, parts
        from shop.parts import exported
        __all__ = ["exported"]
        def main() -> None:
            parts.Square().area()
            parts.Page()
            parts.Row(1), parts.Colour, parts.Odd(), parts.Walker().walk("x")
            box = parts.Box()
            box.size = 1
            box.repo.count()
            box.repo.total
            getattr(box, "by_string")
            getattr(codes, input())
            parts.shut(parts.Door())
    """,
    "shop/codes.py": "OK = 1  # medium: nothing names it, but its module is searched with getattr\n",
    "shop/words.py": "_A = 1  # medium: nothing names it, but its module is searched\nprint(globals())\n",
    "shop/settings.py": "DEBUG = True  # medium: nothing names it, but nothing imports its module\n",
    "shop/parts.py": """\
        import dataclasses, enum, functools, typing
        import absent, frame
        LIMIT = 1  # high: nothing names it
        def dead() -> None: ...  # high: nothing names it
        def again() -> None: again()  # high: nothing names it
        def exported() -> None: ...  # high: it is imported and never used
        def tested() -> None: ...  # medium: only tests use it
        def count() -> None: ...  # low: nothing names it, but an unresolved name at shop/main.py:10 spells it
        def visitName() -> None: ...  # medium: nothing names it, but it is named like a hook
        @functools.cache
        def cached() -> None: ...  # high: nothing names it
        @frame.route
        def routed() -> None: ...
        @absent.task
        def queued() -> None: ...
        class Lonely:  # high: nothing names it
            def copy(self) -> "Lonely": return Lonely()
        class Shape:
            def area(self) -> int: return 0
            def edge(self) -> int: return 0  # high: nothing names it
        class Square(Shape):
            def area(self) -> int: return 1
            def edge(self) -> int: return 1
            def __len__(self) -> int: return 1
        class Mixin:
            def render(self) -> None: ...
        class Page(Mixin, frame.View):
            template = "x"
            class Meta:
                order = 1
            def on_load(self) -> None: ...  # medium: nothing names it, but the base frame.View may look it up
        class Plugin(frame.View): ...  # medium: nothing names it, but frame.View may register its subclasses
        class Odd(absent.Base):
            def maybe(self) -> None: ...
        @dataclasses.dataclass
        class Row:
            cell: int
        class Colour(enum.Enum):
            RED = 1
        class Closer(typing.Protocol):
            def latch(self) -> None: ...
        class Door:
            def latch(self) -> None: ...
        def shut(it: Closer) -> None: ...
        class Walker:
            def walk(self, kind: str) -> None: getattr(self, f"visit_{kind}")()
            def visit_x(self) -> None: ...  # medium: nothing names it, but its class is given to getattr
        class Box:
            def __init__(self) -> None:
                self._spare = 1  # high: it is set and never read
            @property
            def size(self) -> int: return 1
            @size.setter
            def size(self, value: int) -> None: ...
            @property
            def depth(self) -> int: return 1  # high: nothing names it
            @depth.setter
            def depth(self, value: int) -> None: ...
            @property
            def repo(self): ...
            def by_string(self) -> None: ...  # low: nothing names it, but a string at shop/main.py:12 spells it
    """,
    "tests/test_parts.py": "from shop.parts import tested\ndef test_it() -> None: tested()\n",
}
EXPECTED = {
    f"{path}:{number}": found.groups()
    for path, text in FILES.items()
    for number, line in enumerate(textwrap.dedent(text).split("\n"), 1)
    if (found := re.search(r"# (high|medium|low): (.*)", line))
}
CLIENT = {
    "client.py": "import lib\nimport shop.parts\nlib.wanted()\nshop.parts.dead()\n",
    "shop/__init__.py": "",
    "shop/parts.py": "def dead() -> None: ...\n",
}


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("unused"), FILES, INSTALLED) as add:
        yield add


@pytest.fixture(scope="module")
def add_client(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("client"), CLIENT) as add:
        yield add


@pytest.fixture
def app_db(seeded_db, add):
    return seeded_db("unused", add)


def test_what_is_reported_and_why(app_db):
    found = records("unused", db=app_db)
    assert {row["location"]: row["confidence"] for row in found} == {at: said[0] for at, said in EXPECTED.items()}
    for row in found:
        assert row["reason"].startswith(EXPECTED[row["location"]][1]), row
    levels = [row["confidence"] for row in found]
    assert levels == sorted(levels, key=["high", "medium", "low"].index)
    assert records("unused", "--confidence", "high", db=app_db) == found[: levels.count("high")]


def test_a_scope_narrows_the_rows_and_not_the_uses(app_db):
    with typeindex.open(app_db) as index:
        inside = [row for row in index.unused() if row.location.startswith("shop/parts.py")]
        assert index.unused(scope=Scope(modules="shop.parts", tests=False)) == inside
        public = index.unused(scope=Scope(modules="lib.*", public=True))
        assert [row.fullname for row in public] == ["lib._impl.offered", "lib._impl.wanted"]
        with pytest.raises(typeindex.InputError, match="not a confidence"):
            index.unused(confidence="sure")
    assert "only first-party" in run("unused", "--origin", "stdlib", db=app_db, status=2).stderr


def test_another_projects_use_counts_unless_it_means_its_own(index, add, add_client):
    add(index)
    add_client(index, "client")
    names = {row.fullname for row in index.unused(scope=Scope(projects="app"))}
    assert {"lib._impl.offered", "shop.parts.dead"} <= names
    assert "lib._impl.wanted" not in names
    index.remove("client")
    assert "lib._impl.wanted" in {row.fullname for row in index.unused()}
    index.remove("app")
    assert index.verify() == []


def test_a_project_without_occurrences_is_named(indexed):
    answer = indexed("def f(): ...").unused()
    assert answer == []
    assert "The occurrences of 1 module (app) are unknown" in answer.gaps[0].message
    assert answer.gaps[0].message in answer.notes


def test_definitions_are_ranked_by_the_uses_that_they_hide(app_db):
    line = textwrap.dedent(FILES["shop/parts.py"]).split("\n").index("    def repo(self): ...") + 1
    assert records("coverage", "--blame", "--uses", "--module", "shop.main", db=app_db) == [
        {
            "uses": 2,
            "culprit": "shop.parts.Box.repo",
            "location": f"shop/parts.py:{line}",
            "example": "shop/main.py:10",
            "projects": ["app"],
        }
    ]
    assert "only with --blame" in run("coverage", "--uses", db=app_db, status=2).stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project.gui-scripts]\na = "m:A.run [extra]"\nb = "other:run"'),
        ("pyproject.toml", '[project.entry-points."a.b"]\na = "m : A.run"'),
        ("pyproject.toml", '[tool.poetry.scripts]\na = {reference = "m:A.run", type = "console"}'),
        ("pyproject.toml", '[tool.poetry.plugins.group]\na = "m:A.run"'),
        ("setup.cfg", "[options.entry_points]\r\nconsole_scripts =\r\n  b = other:run\r\n  a = m:A.run\r\n"),
        ("setup.py", "import setuptools\nsetuptools.setup(entry_points={'console_scripts': ['a=m:A.run']})"),
    ],
)
def test_declared_entry_points(tmp_path, name, text):
    layout = find_layout(write(tmp_path, {"m.py": "", name: text}), (), ())
    assert find_entry_points(layout, is_installed=False) == ("m.A.run",)


def test_a_wheels_entry_points(tmp_path):
    write(tmp_path, {"m.py": "", "m-1.dist-info/entry_points.txt": "[console_scripts]\na = m:run\n[pytest11]\nb = m\n"})
    assert find_entry_points(installed_layout(tmp_path, ["m.py"]), is_installed=True) == ("m", "m.run")
