"""The names inside a type, and how close to its surface each one is."""

from typing import Final

from typeindex.model import types
from typeindex.model.types import Type

EXACT: Final = "exact"
UNION: Final = "union"
NESTED: Final = "nested"
IMPLIED: Final = "implied"
"""The relation of a name that is not in a type's text, and must still find it: a bound, a literal's class, `None`."""

_CLOSENESS: Final = {EXACT: 0, UNION: 1, NESTED: 2, IMPLIED: 3}
_AT_BEST: Final = {
    nearest: {relation: max(relation, nearest, key=_CLOSENESS.__getitem__) for relation in _CLOSENESS}
    for nearest in _CLOSENESS
}
"""What a child's relation becomes in its parent, keyed by the closest relation that the parent allows."""


def head(type_: Type) -> str | None:
    """Gives the name under which a type's outermost node is indexed. A union or a fragment has none."""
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
    """Gives each name in a type with its closest relation. `of_args` has the same for the type's children."""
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
