"""The names inside a type, and how close to its surface each one is."""

from typing import Final

from typeindex.model import types
from typeindex.model.types import Type

EXACT: Final = "exact"
UNION: Final = "union"
NESTED: Final = "nested"
IMPLIED: Final = "implied"
"""Not a name in the text, yet a search must find the type by it: a bound, a literal's class, `None`."""

_CLOSENESS: Final = {EXACT: 0, UNION: 1, NESTED: 2, IMPLIED: 3}
_AT_BEST: Final = {
    nearest: {relation: max(relation, nearest, key=_CLOSENESS.__getitem__) for relation in _CLOSENESS}
    for nearest in _CLOSENESS
}
"""By how near a child can be, what each of the child's relations becomes."""


def head(type_: Type) -> str | None:
    """The name under which the outermost node is filed. A union or a fragment has none."""
    kind = type_.kind
    if kind in _FILED_BY_NAME:
        return type_.name
    if kind == types.LITERAL:
        return type_.args[0].name
    return _HEADS.get(kind)


_FILED_BY_NAME: Final = frozenset({types.NAMED, types.SPECIAL, types.VARIABLE, types.WRAPPER})
_HEADS: Final = {
    types.ANY: "Any",
    types.TUPLE: types.TUPLE_CLASS,
    types.CALLABLE: "Callable",
    types.TYPED_DICT: "TypedDict",
}


def mentions(type_: Type, of_args: list[dict[str, str]]) -> dict[str, str]:
    """Each name with its closest relation, given the same for the type's children."""
    kind = type_.kind
    result: dict[str, str] = {}
    nearest = UNION if kind == types.UNION else NESTED
    # An enum's literal spells its class; `Literal[1]` does not.
    if kind == types.VARIABLE or (kind == types.LITERAL and not type_.name.startswith(type_.args[0].name)):
        nearest = IMPLIED
    at_best = _AT_BEST[nearest]
    for found in of_args:
        for name, relation in found.items():
            relation = at_best[relation]
            if name not in result or _CLOSENESS[relation] < _CLOSENESS[result[name]]:
                result[name] = relation
    if kind == types.NAMED or kind == types.TUPLE:
        result[type_.name or types.TUPLE_CLASS] = EXACT
    elif name_ := head(type_):
        result.setdefault(name_, IMPLIED)
    return result
