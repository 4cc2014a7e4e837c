"""Old and new stubs, each pair with the changes that it must give, as `severity rule name`."""

HEADER = """\
import abc, contextlib, dataclasses, enum, functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, Generic, NamedTuple, NotRequired, Optional, Protocol, Self, TypedDict, TypeVar
from typing import Concatenate, final, overload
from warnings import deprecated
from absent import Missing
_T = TypeVar("_T")
_U = TypeVar("_U")
"""


def f(signature):
    return f"def f{signature}: ..."


def c(*body, head="C"):
    return f"class {head}:\n" + "".join(f"  {line}\n" for lines in body or ["..."] for line in lines.split("\n"))


def overloads(*signatures):
    return "".join(f"@overload\n{f(signature)}\n" for signature in signatures)


M = "def m(self) -> int: ..."
PROPERTY = "@property\ndef x(self) -> int: ..."
SETTER = PROPERTY + "\n@x.setter\ndef x(self, value: {}) -> None: ..."
ABSTRACT, PROTOCOL, ENUM, DICT = "C(abc.ABC)", "C(Protocol)", "C(enum.Enum)", "C(TypedDict)"

CASES = [
    # Names
    (f("()"), "", "breaking name_removed f"),
    ("", f("()"), "compatible name_added f"),
    ("def _f(): ...", "def _g(): ..."),
    (c(M), c(), "breaking name_removed C.m"),
    (f("()"), "def __getattr__(name: str) -> Any: ...", "unknown name_removed f"),
    (c(M), c(head="C(Missing)"), "unknown name_removed C.m"),
    ("T = TypeVar('T')", "", "compatible name_removed T"),
    ("__all__ = ['a']\na: int\nb: int", "__all__ = ['a']\na: int", "compatible name_removed b"),
    (c(M), c(M, head="_B") + c(head="C(_B)")),
    (c(M, head="B") + c(head="C(B)"), c(head="B") + c(head="C(B)"), "breaking name_removed B.m"),
    (c(M) + f("() -> C"), c(M, head="_D") + "C = _D\n" + f("() -> _D")),
    # Kinds
    (c(), "def C() -> int: ...", "breaking kind_changed C"),
    (c(M), c("@property\n" + M), "breaking kind_changed C.m"),
    (c("@staticmethod\ndef m() -> int: ..."), c(M), "breaking kind_changed C.m"),
    (f("(x: int, /) -> int"), "f: Callable[[int], int]", "compatible kind_changed f"),
    (f("()"), "f: Any", "unknown kind_changed f"),
    (f("() -> int"), "@functools.cache\n" + f("() -> int"), "unknown decorators_changed f"),
    (
        f("() -> Iterator[int]"),
        "@contextlib.contextmanager\n" + f("() -> Iterator[int]"),
        "breaking return_type_changed f",
    ),
    # Parameters
    (f("(a, b)"), f("(a)"), "breaking parameter_removed f"),
    (f("(a, *, b=1)"), f("(a, **rest)"), "unknown parameter_removed f", "compatible parameter_added f"),
    (f("(a, b, **rest)"), f("(a, **rest)"), "breaking parameter_removed f"),
    (f("(a, b, *rest)"), f("(a, *rest)"), "breaking parameter_removed f"),
    (f("(a, b, /, *rest)"), f("(a, /, *rest)"), "unknown parameter_removed f"),
    (f("(a, b, *rest, **more)"), f("(a, *rest, **more)"), "unknown parameter_removed f"),
    (f("(a, _internal=1)"), f("(a)"), "unknown parameter_removed f"),
    (f("(*rest)"), f("(*rest, key)"), "breaking parameter_added f"),
    (f("(**rest)"), f("(a, /, **rest)"), "breaking parameter_added f"),
    (f("(**rest)"), f("(*, key, **rest)"), "unknown parameter_added f"),
    (f("(*rest)"), f("(a, *rest)"), "unknown parameter_added f"),
    (f("(a)"), f("(a, b)"), "breaking parameter_added f"),
    (f("(a)"), f("(a, b=1)"), "compatible parameter_added f"),
    (f("(a, *rest)"), f("(a, b=1, *rest)"), "unknown parameter_added f"),
    (f("(a, *rest)"), f("(a, *rest, b=1)"), "compatible parameter_added f"),
    (f("(a)"), f("(b)"), "breaking parameter_renamed f"),
    (f("(a, /, *args, **kwargs)"), f("(b, /, *rest, **attrs)")),
    (
        "f: Callable[Concatenate[int, ...], int]",
        "f: Callable[Concatenate[int, ...], bool]",
        "compatible return_type_changed f",
    ),
    (f("(__a: int)"), f("(a: int, /)")),
    (f("(a, b=1)"), f("(a, c=0, b=1)"), "breaking parameter_moved f", "compatible parameter_added f"),
    (f("(*, a, b)"), f("(*, b, a)")),
    (f("(a)"), f("(*, a)"), "breaking parameter_kind_changed f"),
    (f("(a)"), f("(a, /)"), "breaking parameter_kind_changed f"),
    (f("(*, a)"), f("(a)"), "compatible parameter_kind_changed f"),
    (f("(a=1)"), f("(a)"), "breaking parameter_required f"),
    (f("(a)"), f("(a=1)"), "compatible default_changed f"),
    (f("(a=1)"), f("(a=2)"), "unknown default_changed f"),
    (f("() -> int"), "async " + f("() -> int"), "breaking async_changed f"),
    (c(), c("def __init__(self, a: int) -> None: ..."), "breaking parameter_added C.__init__"),
    (c("def __init__(self, a: int) -> None: ..."), c("def __new__(cls, a: int) -> Self: ...")),
    # Types
    (f("() -> int"), f("() -> str"), "breaking return_type_changed f"),
    (f("() -> int"), f("() -> int | None"), "breaking return_type_changed f"),
    (f("() -> int | None"), f("() -> int"), "compatible return_type_changed f"),
    (f("() -> list[bool]"), f("() -> list[int]"), "breaking return_type_changed f"),
    (f("() -> int"), f("() -> Missing"), "unknown return_type_changed f"),
    (f("(x: int | str)"), f("(x: int)"), "breaking parameter_type_changed f"),
    (f("(x: list[int])"), f("(x: Sequence[int])"), "compatible parameter_type_changed f"),
    (f("(x: int)"), f("(x: Any)"), "compatible parameter_type_changed f"),
    (f("(x)"), f("(x: int)"), "unknown parameter_type_changed f"),
    (f("(x: Missing)"), f("(x: int)"), "unknown parameter_type_changed f"),
    (f("(x: Callable[[int], int])"), f("(x: Callable[[object], int])"), "breaking parameter_type_changed f"),
    (f("(x: Optional[int])"), f("(x: int | None)")),
    (f("(x: list[int])"), "_A = list[int]\n" + f("(x: _A)")),
    ("_A = list[int]\n" + f("(x: _A)"), "_B = list[int]\n" + f("(x: _B)")),
    ("_A = int | str\n" + f("(x: _A)"), "_A = int | bytes\n" + f("(x: _A)"), "breaking parameter_type_changed f"),
    (f("(x: list[_T]) -> _T"), f("(x: list[_U]) -> _U")),
    (
        f("(x: _T) -> _T"),
        "_B = TypeVar('_B', bound=int)\n" + f("(x: _B) -> _B"),
        "breaking parameter_type_changed f",
        "compatible return_type_changed f",
    ),
    (c("def m(self) -> _T: ...", head="C(Generic[_T])"), c("def m(self) -> _U: ...", head="C(Generic[_U])")),
    (c(M), c("def m(self) -> _T: ...", head="_B(Generic[_T])") + c(head="C(_B[int])")),
    (c("def m(self) -> C: ..."), c("def m(self) -> Self: ...")),
    ("A = int | str", "A = int | str | None", "unknown alias_changed A"),
    ("A = list[int]", "A = list[str]", "breaking alias_changed A"),
    # Overloads
    (overloads("(x: int) -> int", "(x: str) -> str"), f("(x: int) -> int"), "breaking overload_removed f"),
    (f("(x: int) -> int"), overloads("(x: int) -> int", "(x: str) -> str"), "compatible overload_added f"),
    (overloads("(x: int) -> int", "(x: str) -> str"), overloads("(x: str) -> str", "(x: int) -> int")),
    (f("(x: int | str) -> int"), overloads("(x: int) -> int", "(x: str) -> int"), "compatible overload_added f"),
    # Values
    ("x: int", "x: str", "breaking type_changed x"),
    ("x: int | None", "x: int", "compatible type_changed x"),
    (c("x: int | None"), c("x: int"), "unknown type_changed C.x"),
    (c("x: int"), c(PROPERTY), "breaking setter_changed C.x", "compatible kind_changed C.x"),
    (c(SETTER.format("int | str")), c(SETTER.format("int")), "breaking setter_changed C.x"),
    ("X: Final = 1", "X: Final = 2", "compatible value_changed X"),
    (f("()"), "@deprecated('no')\n" + f("()"), "compatible deprecated f"),
    # Classes
    (c(head="C(Exception)"), c(), "breaking base_removed C"),
    (c(head="_B") + c(head="C(_B)"), c()),
    (c(head="C(Exception)"), c(head="C(ValueError)"), "compatible base_added C"),
    (c(head="C(list[int])"), c(head="C(list[str])"), "breaking base_type_changed C"),
    (c(head="C(Generic[_T])"), c(), "breaking type_parameters_changed C"),
    (c(), "@final\n" + c(), "breaking made_final C"),
    (c(M), c("@final\n" + M), "breaking made_final C.m"),
    (c(head=ABSTRACT), c("@abc.abstractmethod\n" + M, head=ABSTRACT), "breaking abstract_member_added C.m"),
    (c(M, head=ABSTRACT), c("@abc.abstractmethod\n" + M, head=ABSTRACT), "breaking made_abstract C.m"),
    (c(head=PROTOCOL), c(M, head=PROTOCOL), "breaking protocol_member_added C.m"),
    (c(M, head=PROTOCOL), c(M), "breaking protocol_changed C"),
    (
        c("A = 1", head=ENUM),
        c("B = 2", head=ENUM),
        "breaking enum_member_removed C.A",
        "compatible enum_member_added C.B",
    ),
    (c("A = 1", head=ENUM), c("A = 2", head=ENUM), "breaking value_changed C.A"),
    (
        c("a: int", head=DICT),
        c("b: NotRequired[int]", head=DICT),
        "breaking key_removed C.a",
        "compatible key_added C.b",
    ),
    (c(head=DICT), c("a: int", head=DICT), "breaking key_added C.a"),
    (c("a: NotRequired[int]", head=DICT), c("a: int", head=DICT), "breaking key_required_changed C"),
    (
        c("a: int", "b: int", head="C(NamedTuple)"),
        c("b: int", "a: int", head="C(NamedTuple)"),
        "breaking parameter_moved C.__init__",
    ),
    (
        c("a: int", head="C(NamedTuple)") + c(head="D(C)"),
        c("a: int", "b: int = 0", head="C(NamedTuple)") + c(head="D(C)"),
        "breaking tuple_grew C",
        "compatible name_added C.b",
        "compatible parameter_added C.__init__",
    ),
    (
        c("a: int", head="_B(NamedTuple)") + c(head="C(_B)"),
        c("a: int", "b: int = 0", head="_B(NamedTuple)") + c(head="C(_B)"),
        "breaking tuple_grew C",
        "compatible name_added C.b",
        "compatible parameter_added C.__init__",
    ),
    (
        "@dataclasses.dataclass\n" + c("a: int"),
        "@dataclasses.dataclass(frozen=True)\n" + c("a: int"),
        "breaking setter_changed C.a",
    ),
]


def sources(side):
    """One module for each case: 0 is the old side, 1 the new."""
    return {f"case{number}.pyi": HEADER + case[side] + "\n" for number, case in enumerate(CASES)}
