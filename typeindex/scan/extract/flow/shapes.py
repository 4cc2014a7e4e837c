"""How much mypy's type of a value says about its classes."""

from enum import Enum, auto
from typing import Final, NamedTuple

from mypy.types import (
    Instance,
    LiteralType,
    NoneType,
    ProperType,
    TupleType,
    Type,
    TypedDictType,
    get_proper_type,
)

from typeindex.model import types
from typeindex.model.flow import Shape
from typeindex.scan.extract.walk.members import alternatives, denoted_class

_ANY: Final = (types.ANY, "other", ())
_NONE: Final = (types.SPECIAL, "None", ())
_DEEPEST: Final = 4


class Knowledge(Enum):
    """How much of a value its type tells."""

    ALL = auto()
    CLASS = auto()
    """Its class, and not all that it holds, as `list[Any]` does."""
    SOME = auto()
    """Some of the classes that it may have, as `str | Any` does."""
    NOTHING = auto()


class Known(NamedTuple):
    knowledge: Knowledge
    shape: Shape


_UNKNOWN: Final = Known(Knowledge.NOTHING, _ANY)


class Shapes:
    """Turns the types of one module into shapes, each once."""

    def __init__(self) -> None:
        self._known: dict[object, Known] = {}

    def of(self, type_: Type | None) -> Known:
        if type_ is None:
            return _UNKNOWN
        key = type_.type if type(type_) is Instance and not type_.args else type_
        if (found := self._known.get(key)) is None:
            found = self._known[key] = _known(type_)
        return found

    def says_all(self, type_: Type | None) -> bool:
        return self.of(type_).knowledge is Knowledge.ALL


def _known(type_: Type) -> Known:
    # mypy gives the type None to a variable that starts as None, and gets its real value elsewhere.
    shapes = [_shape(item, 0) for item in alternatives(type_) if not isinstance(item, NoneType)]
    classes = tuple(shape for shape in shapes if shape is not _ANY)
    if not classes:
        return _UNKNOWN
    shape = _union(classes)
    if len(classes) < len(shapes):
        return Known(Knowledge.SOME, shape)
    return Known(Knowledge.CLASS if _has_any(shape) else Knowledge.ALL, shape)


def _shape(type_: ProperType, depth: int) -> Shape:
    """The shape of one alternative. A function, `object` and a type variable without a bound count as Any."""
    if depth > _DEEPEST:
        return _ANY
    if isinstance(type_, LiteralType | TypedDictType):
        type_ = type_.fallback
    if isinstance(type_, TupleType):
        if type_.partial_fallback.type.fullname == types.TUPLE_CLASS:
            return types.TUPLE, "", tuple(_inner(item, depth) for item in type_.items)
        type_ = type_.partial_fallback
    if isinstance(type_, Instance):
        if type_.type.fullname == types.OBJECT_CLASS or type_.type.is_intersection:
            return _ANY
        return types.NAMED, type_.type.fullname, tuple(_inner(argument, depth) for argument in type_.args)
    if (info := denoted_class(type_)) and info.fullname != types.OBJECT_CLASS:
        return types.WRAPPER, "type", ((types.NAMED, info.fullname, ()),)
    return _NONE if isinstance(type_, NoneType) else _ANY


def _inner(type_: Type, depth: int) -> Shape:
    return _union(tuple(_shape(item, depth + 1) for item in alternatives(get_proper_type(type_))))


def _union(shapes: tuple[Shape, ...]) -> Shape:
    distinct = tuple(dict.fromkeys(shapes))
    return distinct[0] if len(distinct) == 1 else (types.UNION, "", distinct)


def _has_any(shape: Shape) -> bool:
    return shape is _ANY or any(map(_has_any, shape[2]))
