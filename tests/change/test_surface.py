"""What a package offers at run time, where mypy does not follow it. Each case runs with and without its source."""

from typing import NamedTuple

import pytest
from support.databases import only_sqlite
from support.mypy_runs import write


class Case(NamedTuple):
    """The files of a package, in which `<<old|new>>` marks what changes, and the changes that `diff` must give."""

    files: dict[str, str] | str
    with_source: list[str]
    from_cache: list[str] | None = None
    """None if they are the same."""


def unknown(changes):
    return [change.replace("breaking", "unknown") for change in changes]


CORE = "__all__ = ['keep'<<, 'drop'|>>]\ndef keep(): ...\n<<def drop(): ...|>>"
STAR = "from . import _core\nfrom ._core import *\ndef own(): ...\n"
DROP = ["breaking name_removed drop"]
PURE = "def pack(data: bytes<<, level: int|>>) -> None: ..."
TRY = "try:\n  from ._speedups import pack\nexcept ImportError:\n  "
PACK = ["breaking parameter_removed pack"]
ABSENT = "try:\n  from absent import pack\nexcept ImportError:\n  "
BOTH = "def keep(): ...\ndef drop(): ..."
LOSES = "def keep(): ...\n<<def drop(): ...|>>"
MAIN = "if __name__ == '__main__':\n  "
FACADE = ["breaking name_removed plots.drop"]
FIELD = ["unknown default_changed C.__init__"]
DEFAULT = ["unknown default_changed f"]
LAZY = "def __getattr__(name: str) -> int: return 1\n"
DATA = "import dataclasses\n@dataclasses.dataclass({})\nclass C:\n  x: int\n"
ORDER = [f"breaking name_removed C.__{name}__" for name in ("lt", "le", "gt", "ge")]
ACCESSORS = "class C:\n  def _get(self) -> {}: ...\n  def _set(self, value: int) -> None: ...\n"
PROPERTY = "@property\n  def x(self) -> int: ..."
DESCRIPTOR = """from typing import Any, Callable, Generic, TypeVar, overload
_T = TypeVar("_T")
class _Field(Generic[_T]):
  def __init__(self, get: Callable[[Any], _T] | None = None) -> None: ...
  @overload
  def __get__(self, instance: None, owner: type) -> "_Field[_T]": ...
  @overload
  def __get__(self, instance: object, owner: type) -> _T: ...
  def __get__(self, instance, owner): ...
  def __set__(self, instance: object, value: _T) -> None: ...
class C:
  """

COMPUTED = {
    "add": "__all__ = ['own']\n__all__ += _core.__all__",
    "extend": "__all__ = ['own']\n__all__.extend(_core.__all__)",
    "sum": "__all__ = ['own'] + _core.__all__",
    "star": "__all__ = ['own', *_core.__all__]",
    "comprehension": "__all__ = ['own']\n__all__ += [name for name in _core.__all__]",
    "dir": "__all__ = [name for name in dir() if not name.startswith('_')]",
    "dir_of": "__all__ = ['own'] + [name for name in dir(_core) if not name.startswith('_')]",
    "imported": "from ._core import __all__ as _more\n__all__ = ['own']\n__all__ += _more",
    "variable": "_more = sorted(_core.__all__)\n__all__ = ['own'] + _more",
}
UNFOLLOWED = {
    "loop": "__all__ = ['own']\nfor _name in _core.__all__:\n  __all__.append(_name)",
    "function": "__all__ = ['own']\ndef _add(names): __all__.extend(names)\n_add(_core.__all__)",
    "passed": "__all__ = ['own']\ndef _add(names): names += _core.__all__\n_add(__all__)",
    "filter": "__all__ = ['own'] + [name for name in _core.__all__ if len(name) > 1]",
}
CASES = {
    **{n: Case({"__init__.py": STAR + code, "_core.py": CORE}, DROP, unknown(DROP)) for n, code in COMPUTED.items()},
    **{n: Case({"__init__.py": STAR + code, "_core.py": CORE}, unknown(DROP)) for n, code in UNFOLLOWED.items()},
    "append": Case("__all__ = []\n<<__all__.append('drop')\ndef drop(): ...|>>", DROP),
    "whole": Case(
        "__all__ = ['own']\ndef own(): ...\n<<def drop(): ...|>>", ["compatible name_removed drop"], unknown(DROP)
    ),
    "plain_module": Case(
        {"__init__.py": "", "api.py": STAR + COMPUTED["add"], "_core.py": "__all__ = ['pack']\n" + PURE},
        ["breaking parameter_removed api.pack"],
        ["unknown parameter_removed api.pack"],
    ),
    "star_of_computed": Case(
        {"__init__.py": "from ._api import *", "_api.py": STAR + COMPUTED["add"], "_core.py": CORE}, DROP, []
    ),
    "circle": Case(
        {
            "__init__.py": STAR + COMPUTED["add"],
            "_core.py": "from . import __all__ as _top\n" + CORE + "\n__all__ += _top",
        },
        DROP,
        unknown(DROP),
    ),
    "fallback": Case({"__init__.py": TRY + "from ._pure import pack", "_pure.py": PURE}, PACK, unknown(PACK)),
    "fallback_star": Case({"__init__.py": TRY + "from ._pure import *", "_pure.py": PURE}, PACK, unknown(PACK)),
    "fallback_passed_on": Case(
        {"__init__.py": "from ._c import pack", "_c.py": TRY + "from ._pure import pack", "_pure.py": PURE},
        PACK,
        unknown(PACK),
    ),
    "fallback_gained": Case({"__init__.py": f"<<|{TRY}>>from ._pure import pack", "_pure.py": "def pack(): ..."}, []),
    "missing_import": Case("<<from absent import gone|>>\n__all__ = [<<'gone'|>>]", ["breaking export_removed gone"]),
    "missing_import_stays": Case("from absent import a\n__all__ = ['a']\n<<|_x = 1>>", []),
    "served": Case(LAZY + "__all__ = ['a'<<, 'gone'|>>]", ["breaking export_removed gone"], []),
    "served_and_defined": Case(
        f"__all__ = ['a']\n<<{LAZY}|a = 1>>", [], ["unknown name_removed __getattr__", "compatible name_added a"]
    ),
    "served_unseen": Case(
        f"import typing\nif not typing.TYPE_CHECKING:\n  {LAZY}__all__ = ['a'<<, 'gone'|>>]",
        ["unknown export_removed gone"],
        [],
    ),
    "still_listed": Case(
        "<<from absent import a|>>\n__all__ = ['a']", ["unknown export_removed a"], ["breaking export_removed a"]
    ),
    "fallback_assigned": Case(
        PURE.replace("pack", "_slow") + "\n" + TRY + "pack = _slow\n__all__ = ['pack']", PACK, []
    ),
    "lazy_stub": Case(
        {
            "__init__.py": LAZY,
            "__init__.pyi": "from ._ops import blur<<, crop|>>",
            "_ops.py": "def blur(): ...\ndef crop(): ...",
        },
        ["breaking name_removed crop"],
    ),
    "ordinary_stub": Case({"__init__.pyi": "<<from ._ops import A|>>\nx: int", "_ops.py": "class A: ..."}, []),
    "order": Case(DATA.format("<<order=True|>>"), ORDER),
    "order_by_hand": Case(
        DATA.format("<<order=True|>>") + "<<|  def __lt__(self, other: 'C') -> bool: return True>>", ORDER[1:]
    ),
    "total_ordering": Case(
        "import functools\n<<@functools.total_ordering|>>\nclass C:\n  def __lt__(self, other: 'C') -> bool: ...",
        ORDER[1:],
    ),
    "eq_off": Case(DATA.format("<<|eq=False>>"), ["breaking equality_removed C"], []),
    "eq_on": Case(DATA.format("<<eq=False|>>") + "class Heir(C): ...", ["breaking hash_removed C"], []),
    "thawed": Case(
        DATA.format("<<frozen=True|>>"),
        ["breaking hash_removed C", "compatible setter_changed C.x"],
        ["unknown hash_removed C", "compatible setter_changed C.x"],
    ),
    "thawed_with_hash": Case(
        DATA.format("<<frozen=True|unsafe_hash=True>>"),
        ["compatible setter_changed C.x"],
        ["unknown hash_removed C", "compatible setter_changed C.x"],
    ),
    "eq_written": Case(
        "class C:\n  x = 1\n<<|  def __eq__(self, other: object) -> bool: ...>>", ["breaking hash_removed C"]
    ),
    "match_args_off": Case(DATA.format("<<|match_args=False>>"), ["breaking match_args_changed C"]),
    "match_args_swapped": Case(
        "class C:\n  __match_args__ = (<<'a', 'b'|'b', 'a'>>)", ["breaking match_args_changed C"], []
    ),
    "match_args_fewer": Case("class C:\n  __match_args__ = ('a', <<'b'|>>)", ["breaking match_args_changed C"]),
    "match_args_more": Case("class C:\n  __match_args__ = ('a', <<|'b'>>)", []),
    "called_property": Case(
        ACCESSORS.format("int") + f"  <<{PROPERTY}|x = property(_get, _set)>>",
        ["compatible kind_changed C.x", "compatible setter_changed C.x"],
        ["compatible kind_changed C.x", "unknown type_changed C.x"],
    ),
    "getter_changed": Case(ACCESSORS.format("<<int|str>>") + "  x = property(_get)", ["breaking type_changed C.x"], []),
    "setter_lost": Case(
        ACCESSORS.format("int") + "  x = property(_get<<, fset=_set|>>)", ["breaking setter_changed C.x"], []
    ),
    "property_of_itself": Case(
        "class C:\n  <<|@property>>\n  def x(self) -> int: ...\n  <<x = property(x)|>>",
        ["compatible kind_changed C.x"],
        ["breaking kind_changed C.x"],
    ),
    "facade": Case({"__init__.py": "", "plots.py": "from ._w import *", "_w.py": LOSES}, FACADE, unknown(FACADE)),
    "facade_by_name": Case(
        {"__init__.py": "", "plots.py": "from ._w import keep<<, drop|>>", "_w.py": BOTH}, FACADE, unknown(FACADE)
    ),
    "facade_changed": Case(
        {"__init__.py": "", "plots.py": "from ._w import *", "_w.py": PURE},
        ["breaking parameter_removed plots.pack"],
        ["unknown parameter_removed plots.pack"],
    ),
    "facade_of_public": Case(
        {"__init__.py": "", "plots.py": "<<from .w import *|from .w import keep>>", "w.py": BOTH}, FACADE, []
    ),
    "star_beside_own": Case(
        {"__init__.py": "", "plots.py": "from ._w import *\ndef own(): ...", "_w.py": LOSES}, FACADE, []
    ),
    "import_for_own_use": Case(
        {"__init__.py": "", "plots.py": "from ._w import keep<<, drop|>>\ndef own(): ...", "_w.py": BOTH}, []
    ),
    "script": Case({"__init__.py": "", "admin.py": "from .w import keep<<, drop|>>\nkeep()", "w.py": BOTH}, []),
    "script_of_private": Case(
        {"__init__.py": "", "admin.py": f"from ._w import keep<<, drop|>>\n{MAIN}keep()<<; drop()|>>", "_w.py": BOTH},
        [],
        ["unknown name_removed admin.drop"],
    ),
    "script_with_star": Case(
        {"__init__.py": "", "admin.py": f"from .w import <<*|keep>>\n{MAIN}keep()<<; drop()|>>", "w.py": BOTH}, []
    ),
    "only_fallback": Case({"__init__.py": "", "m.py": ABSENT + PURE}, ["unknown fallback_changed m.pack"], []),
    "only_fallback_in_package": Case(ABSENT + PURE, ["unknown fallback_changed pack"], []),
    "only_fallback_gone": Case(f"<<{ABSENT}def pack(): ...|>>", ["breaking export_removed pack"], []),
    "fallback_made_plain": Case(
        f"<<{ABSENT}|>>{PURE}", ["unknown fallback_changed pack"], ["compatible name_added pack"]
    ),
    "fallback_made_plain_alike": Case(f"<<{ABSENT}|>>def pack(a, *, b=1): ...", [], ["compatible name_added pack"]),
    **{
        f"fallback_made_{name}": Case(
            f"<<{ABSENT}|>>def pack(<<{old}|{new}>>): ...", changes, ["compatible name_added pack"]
        )
        for name, old, new, changes in (
            ("keyword_only", "a, b=1", "a, *, b=1", ["unknown fallback_changed pack"]),
            ("not_variadic", "a, *args", "a, *, args", ["unknown fallback_changed pack"]),
            ("positional_only", "a, b", "a, /, b", ["unknown fallback_changed pack"]),
            ("plain_with_each_kind", "a, /, b, *c, d, **e", "a, /, b, *c, d, **e", []),
        )
    },
    "private_fallback": Case((ABSENT + PURE).replace("pack", "_pack"), []),
    "field_default": Case(DATA.format("") + "  on: bool = <<True|False>>", FIELD, []),
    "field_default_by_call": Case(
        DATA.format("") + "  on: bool = dataclasses.field(default=<<True|False>>)", FIELD, []
    ),
    "field_factory": Case(
        DATA.format("") + "  on: object = dataclasses.field(default_factory=<<list|dict>>)", FIELD, []
    ),
    "field_respelled": Case(DATA.format("") + "  on: int = <<5|dataclasses.field(default=5, repr=False)>>", []),
    "factory_respelled": Case(
        DATA.format("") + "  on: object = dataclasses.field(default_factory=<<list|lambda: []>>)", []
    ),
    "factory_of_attrs": Case(
        "import attr\n@attr.define\nclass C:\n  on: object = <<attr.field(factory=set)|attr.Factory(set)>>", []
    ),
    "field_constant": Case("_N = <<1|2>>\n" + DATA.format("") + "  on: int = _N", FIELD, []),
    "field_inherited": Case(
        DATA.format("").replace("C:", "_B:") + "  on: int = <<1|2>>\n@dataclasses.dataclass\nclass C(_B): ...",
        FIELD,
        [],
    ),
    "tuple_default": Case("import typing\nclass C(typing.NamedTuple):\n  on: str = <<'a'|'b'>>", FIELD, []),
    "constant": Case("limit = <<500|600>>\ndef f(n=limit): ...", DEFAULT, []),
    "constant_elsewhere": Case(
        {"__init__.py": "from . import _c\ndef f(n=_c.B + 1): ...", "_c.py": "A = <<1|2>>\nB = A * 2"}, DEFAULT, []
    ),
    "constant_imported": Case(
        {"__init__.py": "from ._c import _A as _B\ndef f(n=_B): ...", "_c.py": "_A = <<1|2>>"}, DEFAULT, []
    ),
    "constant_of_class": Case(
        "_N = 0\nclass C:\n  _N = <<1|2>>\n  def f(self, n=_N): ...", ["unknown default_changed C.f"], []
    ),
    "constant_named": Case("import typing\n<<|_N: typing.Final = 500>>\ndef f(n=<<500|_N>>): ...", []),
    "constant_renamed": Case("<<_A|_B>> = 'a'\ndef f(n=<<_A|_B>>): ...", []),
    "constant_named_and_changed": Case("<<|_N = 600>>\ndef f(n=<<500|_N>>): ...", DEFAULT, []),
    "constant_reassigned": Case("_N = <<1|2>>\n_N = 3\ndef f(n=_N): ...", []),
    "constants_in_a_circle": Case("_A: int = _B\n_B: int = _A\n<<|_C = 1>>\ndef f(n=_A): ...", []),
    "version_gone": Case("<<__version__ = '1'|>>", ["breaking name_removed __version__"]),
    "version_not_imported": Case("<<from absent import __version__|>>", ["breaking name_removed __version__"]),
    "version_raised": Case("import typing\n__version__: typing.Final = '<<1|2>>'", []),
    "version_served": Case(f"<<__version__ = '1'|{LAZY}>>", ["unknown name_removed __version__"]),
    "module_for_own_use": Case({"__init__.py": "<<from .a import b|>>", "a/__init__.py": "", "a/b.py": ""}, []),
    "module_listed": Case(
        {"__init__.py": "<<from .a import b|>>\n__all__ = [<<'b'|>>]", "a/__init__.py": "", "a/b.py": ""},
        ["breaking export_removed b"],
    ),
    "equal_by_base": Case("class C<<(str)|>>: ...", ["breaking base_removed C"]),
    "descriptor": Case(DESCRIPTOR + "<<x: int|x = _Field[int]()>>", []),
    "other_descriptor": Case(
        DESCRIPTOR + "<<x: int|x = _Field[str]()>>", ["breaking type_changed C.x", "breaking setter_changed C.x"]
    ),
    "descriptor_gone": Case(DESCRIPTOR + "<<x = _Field[int]()|x: int>>", ["unknown type_changed C.x"]),
    "descriptor_as_decorator": Case(
        DESCRIPTOR + "@<<property|_Field>>\n  def x(self) -> int: ...",
        ["compatible kind_changed C.x", "compatible setter_changed C.x"],
    ),
}


def sources(side):
    def version(text):
        first, *changes = text.split("<<")
        return first + "".join(part.split(">>")[0].split("|")[side] + part.split(">>")[1] for part in changes)

    return {
        f"p_{name}/{path}": version(text)
        for name, case in CASES.items()
        for path, text in ({"__init__.py": case.files} if isinstance(case.files, str) else case.files).items()
    }


@pytest.mark.parametrize("source", [True, False])
def test_each_case(index, checked, source):
    for side in (0, 1):
        index.ingest(checked(sources(side)), project="p", label=str(side), source=source)
    changes = index.diff("p@0", "p@1")
    wrong = []
    for name, case in CASES.items():
        own = (change for change in changes if change.path.startswith(f"p_{name}."))
        found = sorted(f"{change.severity} {change.rule} {change.path.partition('.')[2]}" for change in own)
        if found != sorted(case.with_source if source or case.from_cache is None else case.from_cache):
            wrong.append(f"{name}: {found}")
    assert not wrong, "\n".join(wrong)
    assert any("__getattr__ serves were not compared in p_served" in note for note in changes.notes) != source
    with index.sql("SELECT public_name FROM symbols WHERE fullname = 'p_lazy_stub._ops.blur'") as named:
        assert [row[0] for row in named] == ["p_lazy_stub.blur"]


@only_sqlite
def test_a_scan_reads_the_same(index, tmp_path, start_cold):
    start_cold()  # So that modules are stored while mypy runs, as in a user's first scan.
    for side in (0, 1):
        chosen = {path: text for path, text in sources(side).items() if path.startswith(("p_add/", "p_fallback/"))}
        index.scan(write(tmp_path / str(side), chosen), project="p", label=str(side), jobs=2)
    assert [(change.severity, change.path) for change in index.diff("p@0", "p@1")] == [
        ("breaking", "p_add.drop"),
        ("breaking", "p_fallback.pack"),
    ]
