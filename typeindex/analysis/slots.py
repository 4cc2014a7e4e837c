"""Slots: the places that can hold a type. They are a function's parameters and result, and variables."""

from collections.abc import Container, Iterator, Sequence
from typing import Final, NamedTuple

from typeindex.model import signatures, types
from typeindex.model.nodes import Declaration, Variable
from typeindex.model.types import Type

TYPED: Final = "typed"
UNANNOTATED: Final = "unannotated"
DECORATOR: Final = "decorator"
MISSING_IMPORT: Final = "missing_import"

_DIRECTIVES: Final = frozenset({"__all__", "__slots__", "__match_args__"})


class Slot(NamedTuple):
    state: str
    """`typed`, `unannotated`, `decorator`, or the cause of its first Any."""
    overload: int | None = None
    """Which `def` gives it that state; None for a variable."""
    position: int | None = None
    """None unless it is a parameter."""


def of_variable(name: str, variable: Variable) -> list[Slot]:
    return [] if variable.is_enum_member or name in _DIRECTIVES else [Slot(_state(variable.type))]


def of_function(declarations: Sequence[Declaration], has_self: bool) -> list[Slot]:
    """Overloads share their slots, and each slot is as weak as in the weakest of them."""
    if len(declarations) == 1:
        return [slot for slot, _ in _declared(0, declarations[0], has_self)]
    slots: list[Slot] = []
    places: dict[str | int, int] = {}
    for overload, declaration in enumerate(declarations):
        declared = list(_declared(overload, declaration, has_self))
        taken = {places[keys[0]] for _, keys in declared if keys[0] in places}
        for slot, keys in declared:
            place = places.get(keys[0])
            if place is None:  # A parameter of another name may be the one that stands at its position.
                place = places.get(keys[-1])
                if place is None or place in taken:
                    place = len(slots)
                    slots.append(slot)
                taken.add(place)
            for key in keys:
                places.setdefault(key, place)
            slots[place] = max(slots[place], slot, key=_weakness)
    return slots


def parents(name: str) -> list[str]:
    """Outermost first."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts))]


def missing_package(imported: str, modules: Container[str]) -> str:
    """What to blame for a missing import: `yaml` for `yaml.nodes`, but `shop.native` if `shop` is there."""
    return next((parent for parent in parents(imported) if parent not in modules), imported)


def _declared(overload: int, declaration: Declaration, has_self: bool) -> Iterator[tuple[Slot, tuple[str | int, ...]]]:
    """Each with the keys by which it is known in other overloads: its name, then its position."""
    loses_parameters, loses_result = _erased(declaration)
    for position, parameter in enumerate(declaration.signature.parameters):
        keys: tuple[str | int, ...]
        if parameter.kind in signatures.POSITIONAL:
            if has_self and position == 0:
                continue
            keys = (parameter.name, position) if parameter.name else (position,)
        else:
            keys = (f"*{parameter.kind}" if parameter.kind in signatures.VARIADIC else parameter.name or "",)
        yield Slot(_state(parameter.type, loses_parameters), overload, position), keys
    yield Slot(_state(declaration.written_return, loses_result), overload), ("return",)


def _erased(declaration: Declaration) -> tuple[bool, bool]:
    """Whether decorators hide the parameters' types from callers, and whether the result's."""
    decorated = declaration.decorated_type
    if decorated is None:
        return False, False
    if decorated.kind != types.CALLABLE:
        return decorated.kind == types.ANY, decorated.kind == types.ANY
    shape, result = decorated.args
    is_open = shape == types.ELLIPSIS or [part.text for part in shape.args] == ["VarArg(Any)", "KwArg(Any)"]
    return is_open, result.kind == types.ANY


def _state(type_: Type | None, is_erased: bool = False) -> str:
    """A decorator is blamed only for what would be typed without it."""
    if type_ is None:
        return UNANNOTATED
    return type_.any_cause or (DECORATOR if is_erased else TYPED)


def _weakness(slot: Slot) -> int:
    return {TYPED: 0, UNANNOTATED: 2}.get(slot.state, 1)
