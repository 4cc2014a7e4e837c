"""Details of classes, type variables, errors and times, in both formats. Expected values are read off the sources."""

import os
import shutil

import pytest
from support import column, one, rows
from support.databases import only_sqlite
from support.mypy_runs import BINARY_STORE, JSON_FILES

from typeindex.cache.entries import list_folder
from typeindex.cache.silenced import known_diagnostics

pytestmark = [only_sqlite, pytest.mark.stdlib("binary", "json")]

VARIABLES = [
    "P = ParamSpec('P')",
    "Ts = TypeVarTuple('Ts')",
    "T = TypeVar('T')",
    "B = TypeVar('B', bound=builtins.int, covariant=True, default=builtins.bool)",
    "C = TypeVar('C', builtins.int, builtins.str, contravariant=True)",
]
SOURCE = """
import builtins, dataclasses, enum
import attr
from typing import Any, NotRequired, ParamSpec, ReadOnly, TypeVar, TypeVarTuple, dataclass_transform
from typing_extensions import TypedDict

class Closed(TypedDict, closed=True):
    a: int
    b: ReadOnly[NotRequired[str]]
class Heir(Closed): ...
class Open(TypedDict):
    a: int

def field(*, alias: str | None = None) -> Any: ...
@dataclass_transform(field_specifiers=(field,))
class Meta(type): ...
class Base(metaclass=Meta): ...
class Model(Base):
    plain: int
    renamed: int = field(alias="other")
@dataclasses.dataclass
class Data:
    _kept: int
@attr.s(auto_attribs=True)
class Attrs:
    _private: int
    _named: int = attr.ib(alias="given")

class Colour(enum.Enum):
    A = 1
    B = enum.nonmember(2)
    @enum.member
    def C(self) -> int: return 3
    @enum.member
    def D(self): ...
    @enum.nonmember
    def e(self) -> int: return 4
    def f(self) -> int: return 5
""" + "\n".join(VARIABLES)
HEADS = {
    "plain": "",
    "inline": "# mypy: ignore-errors\n",
    "listed": "import os\n# mypy: no-warn-no-return, ignore_errors=True\n",
    "off": "# mypy: ignore-errors=False\n",
    "indented": "if 1:\n    # mypy: ignore-errors\n    pass\n",
    "top": "#!/bin/python\n\n# type: ignore\n",
    "late": '"""Text."""\n# type: ignore\n',
}
FILES = {
    "m.py": SOURCE,
    # mypy's plugin knows attrs by these names.
    "attr.pyi": "from typing import Any\ndef s(auto_attribs: bool) -> Any: ...\ndef ib(alias: str) -> Any: ...",
    "clean.py": "x = 1",
} | {f"{name}.py": head + "x: int = ''" for name, head in HEADS.items()}


@pytest.fixture(params=[BINARY_STORE, JSON_FILES], ids=["binary", "json"])
def folder(request, checked):
    return checked(FILES, request.param)


def test_classes_and_type_variables_are_as_written(index, folder):
    (result,) = index.ingest(folder).snapshots
    assert [found.module for found in result.problems if found.severity == "error"] == ["top"]

    def stub(name):
        (found,) = index.show(f"m.{name}")
        return found.stub.splitlines()

    assert column(index, "SELECT name FROM classes WHERE module = 'm' AND is_closed ORDER BY 1") == ["Closed", "Heir"]
    assert stub("Closed") == [
        "class Closed(TypedDict, closed=True):",
        "    a: builtins.int",
        "    b: ReadOnly[NotRequired[builtins.str]]",
    ]
    assert stub("Open")[0] == "class Open(TypedDict):"
    aliases = rows(index, "SELECT name, alias FROM fields WHERE module = 'm' AND alias IS NOT NULL ORDER BY 1")
    assert aliases == [("_named", "given"), ("_private", "private"), ("renamed", "other")]
    assert stub("Model")[0] == "class Model(m.Base):"
    assert stub("Data")[:2] == ["@dataclass", "class Data:"]
    assert one(index, "SELECT is_dataclass FROM classes WHERE fullname = 'm.Model'")
    members = "SELECT name FROM symbols WHERE module = 'm' AND kind = 'enum_member' ORDER BY 1"
    assert column(index, members) == ["A", "C", "D"]
    assert [stub(line.split()[0]) for line in VARIABLES] == [[line] for line in VARIABLES]
    told = "SELECT module FROM modules WHERE has_diagnostics AND module IN ('clean', 'builtins')"
    assert column(index, told) == ["clean"]


def test_errors_are_unknown_exactly_where_mypy_dropped_them(folder):
    metas = {entry.module: entry.meta for entry in list_folder(folder / ".mypy_cache/3.13").entries}
    known = {name: known_diagnostics(metas[name], folder / f"{name}.py") for name in HEADS}
    # Each file has an error, so mypy silenced those for which it recorded none.
    assert {name for name in HEADS if not metas[name].diagnostics} == {"inline", "listed", "top"}
    assert {name for name in HEADS if known[name] is None} == {"inline", "listed", "top"}
    assert known_diagnostics(metas["clean"], folder / "clean.py") == ()
    assert known_diagnostics(metas["clean"], folder / "inline.py") == ()


def age(cache):
    """Makes JSON metas tell of an early time, while their files look as new as after a checkout."""
    for path in cache.rglob("*.meta.json"):
        path.write_text(path.read_text().replace('"data_mtime":1', '"data_mtime":'))
    for path in cache.rglob("*.json"):
        os.utime(path, (4e9, 4e9))


DAMAGE = pytest.mark.parametrize(
    "damage",
    [lambda path: path.write_text("<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> main\n"), lambda path: path.unlink()],
    ids=["conflict", "missing"],
)


@DAMAGE
def test_a_lost_meta_does_not_make_its_folder_the_newest(json_project, index, damage):
    cache = json_project("x = 1") / ".mypy_cache"
    older = shutil.copytree(cache / "3.13", cache / "3.14")
    damage(older / "m.meta.json")
    age(older)
    index.ingest(cache.parent)
    assert one(index, "SELECT python_version FROM snapshots") == "3.13"


@DAMAGE
def test_a_lost_meta_does_not_make_a_leftover_the_newest(json_project, checked, index, damage):
    cache = json_project("x = 1") / ".mypy_cache"
    damage(cache / "3.13/m.meta.json")
    age(cache)
    shutil.copytree(checked(FILES), cache.parent, dirs_exist_ok=True)
    index.ingest(cache.parent)
    assert column(index, "SELECT name FROM symbols WHERE fullname IN ('m.x', 'm.Model')") == ["Model"]
