"""What `diff` makes of a type that becomes another."""

from support.databases import only_sqlite

pytestmark = only_sqlite

HEADER = """
import enum
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, Literal, NamedTuple, NotRequired, ParamSpec, Protocol, TypedDict, TypeIs
P = ParamSpec("P")
class Reader(Protocol):
    def read(self, n: int) -> bytes: ...
class File:
    def read(self, n: int = -1) -> bytes: ...
class TakesNothing:
    def read(self) -> bytes: ...
class TakesText:
    def read(self, n: str) -> bytes: ...
class Awaits:
    async def read(self, n: int) -> bytes: ...
class Flag:
    read: str
class Dynamic:
    def __getattr__(self, name: str) -> Any: ...
class HasX(Protocol):
    x: float
class IntX:
    x: int
class FixedX:
    @property
    def x(self) -> float: ...
class Callback(Protocol):
    def __call__(self, n: int) -> int: ...
class OtherCall:
    def __call__(self, n: int, m: int) -> int: ...
class Color(enum.Enum):
    RED = 1
    BLUE = 2
class Point(NamedTuple):
    x: int
    y: int
class Movie(TypedDict):
    name: str
class Film(Movie):
    year: int
class Draft(TypedDict):
    name: NotRequired[str]
class Made:
    def __init__(self, n: int) -> None: ...
class Shaped(tuple[int, str]): ...
"""


def literal(start, end):
    return f"Literal[{', '.join(map(str, range(start, end)))}]"


# A function's old result, its new one, and the verdict.
RESULTS = [
    ("Reader", "File", "compatible"),
    *(("Reader", new, "breaking") for new in ("TakesNothing", "TakesText", "Awaits", "Flag")),
    ("Reader", "Dynamic", "compatible"),
    ("HasX", "IntX", "breaking"),
    ("HasX", "FixedX", "breaking"),
    ("Callback", "OtherCall", "breaking"),
    ("Callable[P, int]", "Callable[Concatenate[int, P], int]", "breaking"),
    ("TypeIs[int]", "TypeIs[bool]", "breaking"),
    ("Literal[Color.RED, Color.BLUE]", "Color", "compatible"),
    ("Literal[Color.RED] | None", "Color", "breaking"),
    ("Hashable", "Callable[[], int]", "compatible"),
    ("Hashable", "list[int]", "breaking"),
    ("tuple[int, int]", "Point", "compatible"),
    ("tuple[int, str]", "Point", "breaking"),
    ("tuple[int, str]", "Shaped", "unknown"),
    ("Movie", "Film", "compatible"),
    ("Movie", "Draft", "breaking"),
    ("Callable[[int], Made]", "type[Made]", "compatible"),
    ("Callable[[int], str]", "type[Made]", "breaking"),
    ("Callable[[], Made]", "type[Made]", "unknown"),
]
PARAMETERS = [
    (literal(0, 110), literal(1, 110), "breaking"),
    (literal(0, 110), literal(0, 111), "compatible"),
    (literal(0, 1_500), literal(0, 1_499), "breaking"),
    (literal(0, 1_500), literal(-1, 1_500), "compatible"),
]


def verdicts(indexed, old, new):
    indexed(old, project="p", label="old")
    return {change.path: change.severity for change in indexed(new, project="p", label="new").diff("p@old", "p@new")}


def test_changed_types(indexed):
    def source(side):
        results = [f"def r{n}(f: Callable[P, str]) -> {case[side]}: ..." for n, case in enumerate(RESULTS)]
        parameters = [f"def p{n}(x: {case[side]}) -> None: ..." for n, case in enumerate(PARAMETERS)]
        return {"m.pyi": "\n".join([HEADER, *results, *parameters])}

    expected = {f"m.r{n}": case[2] for n, case in enumerate(RESULTS)}
    expected |= {f"m.p{n}": case[2] for n, case in enumerate(PARAMETERS)}
    assert verdicts(indexed, source(0), source(1)) == expected


def test_self_is_the_same_in_a_copy_of_a_class(indexed):
    model = """
        from typing import Self, TypeVar
        M = TypeVar("M", bound="Model")
        class Model:
            @classmethod
            def parse(cls: type[M], text: str) -> M: ...
            def copies(self) -> list[Self]: ...
    """
    old = {"lib/__init__.pyi": model, "lib/v1.pyi": "from lib import Model as Model"}
    found = verdicts(indexed, old, {**old, "lib/v1.pyi": model})
    assert [path for path in found if path.startswith("lib.v1.Model.")] == []
