"""Slots: the places that can hold a type. They are a function's parameters and result, and variables."""

from collections.abc import Container, Sequence
from typing import Final

from typeindex.model import signatures, types
from typeindex.model.nodes import Declaration, Variable
from typeindex.model.paths import parents
from typeindex.model.types import Type

TYPED: Final = "typed"
UNANNOTATED: Final = "unannotated"
ALIAS: Final = "alias"
DECORATOR: Final = "decorator"
MISSING_IMPORT: Final = "missing_import"

_DIRECTIVES: Final = frozenset({"__all__", "__slots__", "__match_args__"})
_WEAKNESS: Final = {TYPED: 0, UNANNOTATED: 2}
"""Every Any lies between the two."""


Slot = tuple[str, int | None, int | None]
"""Its state: `typed`, `unannotated`, `decorator`, or the cause of its first Any. Then which `def` gives it that state
(None for a variable), and its position (None unless it is a parameter). A plain tuple, as torch has 150,000."""


def of_variable(name: str, variable: Variable) -> list[Slot]:
    return [] if variable.is_enum_member or name in _DIRECTIVES else [(_state(variable.type), None, None)]


def of_function(declarations: Sequence[Declaration], has_self: bool) -> list[Slot]:
    """The slots of a function. Overloads share theirs, and each is as weak as in the weakest overload."""
    if len(declarations) == 1:
        return _declared(0, declarations[0], has_self)
    return [max(shared, key=lambda slot: _WEAKNESS.get(slot[0], 1)) for shared in shared_slots(declarations, has_self)]


def shared_slots(declarations: Sequence[Declaration], has_self: bool) -> list[list[Slot]]:
    """Each of a function's slots, as every overload that has it declares it."""
    slots: list[list[Slot]] = []
    places: dict[str | int, int] = {}
    for overload, declaration in enumerate(declarations):
        declared = [(slot, _keys(declaration, slot[2])) for slot in _declared(overload, declaration, has_self)]
        taken = {places[keys[0]] for _, keys in declared if keys[0] in places}
        for slot, keys in declared:
            place = places.get(keys[0])
            if place is None:  # A parameter of another name may be the one that stands at its position.
                place = places.get(keys[-1])
                if place is None or place in taken:
                    place = len(slots)
                    slots.append([])
                taken.add(place)
            for key in keys:
                places.setdefault(key, place)
            slots[place].append(slot)
    return slots


def missing_package(imported: str, modules: Container[str]) -> str:
    """What to blame for a missing import: `yaml` for `yaml.nodes`, but `shop.native` if `shop` is there."""
    return next((parent for parent in parents(imported) if parent not in modules), imported)


def _declared(overload: int, declaration: Declaration, has_self: bool) -> list[Slot]:
    decorated = declaration.decorated_type
    loses_parameters, loses_result = _erased(decorated) if decorated else (False, False)
    slots: list[Slot] = []
    for position, parameter in enumerate(declaration.signature.parameters):
        if position or not has_self or parameter.kind not in signatures.POSITIONAL:
            slots.append((_state(parameter.type, loses_parameters), overload, position))
    slots.append((_state(declaration.written_return, loses_result), overload, None))
    return slots


def _keys(declaration: Declaration, position: int | None) -> tuple[str | int, ...]:
    """The keys by which a slot is found in other overloads: its name, then its position."""
    if position is None:
        return ("return",)
    parameter = declaration.signature.parameters[position]
    if parameter.kind in signatures.POSITIONAL:
        return (parameter.name, position) if parameter.name else (position,)
    return (f"*{parameter.kind}" if parameter.kind in signatures.VARIADIC else parameter.name or "",)


def _erased(decorated: Type) -> tuple[bool, bool]:
    """Whether decorators hide the parameters' types from callers, and whether the result's."""
    if decorated.kind != types.CALLABLE:
        return decorated.kind == types.ANY, decorated.kind == types.ANY
    shape, result = decorated.args
    is_open = shape == types.ELLIPSIS or [part.text for part in shape.args] == ["VarArg(Any)", "KwArg(Any)"]
    return is_open, result.kind == types.ANY


def _state(type_: Type | None, is_erased: bool = False) -> str:
    """The state of a slot with this type. A decorator is blamed only for what would be typed without it."""
    if type_ is None:
        return UNANNOTATED
    return type_.any_cause or (DECORATOR if is_erased else TYPED)
