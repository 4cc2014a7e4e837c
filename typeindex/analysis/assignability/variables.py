"""Type variables come in two sorts: those that may be solved to suit, and rigid ones, which stand for some one type."""

from typing import Final

from typeindex.analysis.environment import WILDCARD
from typeindex.model import types
from typeindex.model.types import Type

_RIGID: Final = "!"


def rigid(type_: Type) -> Type:
    """The type with its variables fixed: each stands for some one type, and cannot be solved for."""
    if type_.key is type_.text or type_ == WILDCARD:
        return type_
    if type_.kind == types.VARIABLE:
        return type_ if type_.name.endswith(_RIGID) else Type(types.VARIABLE, type_.name + _RIGID, type_.args)
    return types.rebuilt(type_, [rigid(arg) for arg in type_.args])


def is_solvable(type_: Type) -> bool:
    return type_.kind == types.VARIABLE and not type_.name.endswith(_RIGID) and type_ != WILDCARD


def has_solvable(type_: Type) -> bool:
    return type_.key is not type_.text and (is_solvable(type_) or any(map(has_solvable, type_.parts)))


def variables_in(type_: Type) -> dict[str, Type]:
    if type_.key is type_.text:
        return {}
    return {part.name: part for part in type_.walk() if is_solvable(part)}


def marked(variable: Type, mark: str) -> Type:
    """Another variable with the same bound. Two definitions can each have a `T` of their own."""
    return Type(types.VARIABLE, f"{variable.name}#{mark}", variable.args)


def is_marked(name: str) -> bool:
    return "#" in name
