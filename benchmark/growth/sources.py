"""The code in the growing indexes: a library, its next release, and an application that uses it.

Each name that ends in `_0000` is a mark, which `copies.py` replaces with another number to make a distinct copy.
"""

from pathlib import Path
from typing import Final

from benchmark.places import built

PACKAGE: Final = "app"
"""The mark in the name of the application's package."""
EDIT: Final = "own"
"""The mark in each module of the application."""
RELEASE: Final = "rev"
"""The mark in the library's module of classes."""

_CLASSES: Final = 30
_OWN_CLASSES: Final = 5

_LIBRARY: Final = """
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, overload

from typing_extensions import deprecated

T = TypeVar("T")


class Sized(Protocol):
    def area(self) -> float: ...


class Point(NamedTuple):
    x: int
    y: int


class Box(Generic[T]):
    def __init__(self, item: T) -> None:
        self.item = item


class Base:
    name: str = ""

    def area(self) -> float:
        return 0.0

    def scaled(self, by: float{scaled}) -> "Base":
        return self

    def rev_0000(self) -> None: ...


class Router:
    def get(self, path: str) -> Any: ...


def make(name: str, {size}: int = 1, timeout: float | None = None) -> Base:
    return Base()


def load(text: str) -> Any: ...


@deprecated("Use make.")
def build(name: str) -> Base:
    return Base()


@overload
@deprecated("Pass a str.")
def parse(value: int) -> Base: ...
@overload
def parse(value: str) -> Base: ...
def parse(value: int | str) -> Base:
    return Base()
"""
_SHAPE: Final = """

class Shape{number}({base}):
    def area(self) -> float:
        return {number}.0

    def part{number}(self, other: Base, count: int = {number}) -> Base:
        return other
"""
_MODELS: Final = """
import shapes
from shapes import _util
from shapes.core import Point, build

import app_0000.views


class Corner(Point): ...


class Failure(Exception): ...


class _Hidden: ...


def hidden() -> _Hidden:
    return _Hidden()


def own_0000(flag: bool, untyped, a: int, b: int, c: int, d: str) -> shapes.Base:
    _util.helper()
    shapes.parse(1)
    return build(d)
"""
_MODEL: Final = """

class Model{number}(shapes.core.Shape{number}):
    label: str = "{number}"

    def area(self) -> float:
        return shapes.make("model", size={number}).area()

    def scaled(self, by: float) -> shapes.Base:
        return shapes.make(self.label, timeout=by).scaled(2)
"""
_VIEWS: Final = """
import absent
import shapes

import app_0000.models

router = shapes.core.Router()
wrong: int = "text"


@router.get("/own_0000")
def index(box: shapes.core.Box[str]) -> float:
    shapes.core.load(box.item).anything()
    return app_0000.models.Model1().scaled(3).area()


def own_0000(value: absent.Thing) -> absent.Thing:
    return value
"""


def folder() -> Path:
    """It holds `old` and `new`, the library's releases; `app`; and `site-packages`, which refers to `old`."""
    return built("growth", _build)


def _build(top: Path) -> None:
    shapes = [_SHAPE.format(number=n, base=f"Shape{n // 3}" if n > 2 else "Base") for n in range(1, _CLASSES)]
    files = {
        "old/shapes/core.py": _LIBRARY.format(scaled="", size="size") + "".join(shapes),
        "new/shapes/core.py": _LIBRARY.format(scaled=", around: Point", size="extent") + "".join(shapes[:-1]),
        "app/app_0000/__init__.py": "",
        "app/app_0000/models.py": _MODELS + "".join(_MODEL.format(number=n + 1) for n in range(_OWN_CLASSES)),
        "app/app_0000/views.py": _VIEWS,
        "site-packages/shapes.pth": f"{top.resolve() / 'old'}\n",
    }
    for release in ("old", "new"):
        files[f"{release}/shapes/__init__.py"] = (
            "from shapes import core as core\nfrom shapes.core import Base as Base, make as make, parse as parse\n"
        )
        files[f"{release}/shapes/_util.py"] = "def helper() -> None: ...\n"
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text, encoding="utf-8")
