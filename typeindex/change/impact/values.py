"""The types of values after an upgrade: what a definition gives, and what can be done with that."""

from typing import NamedTuple

from typeindex.analysis.environment import alternatives
from typeindex.definitions.lookup import Definitions
from typeindex.model import signatures, types
from typeindex.model.types import Type


class ChangedResult(NamedTuple):
    """A definition that gives another type than it did. `old` is Any if it was not annotated."""

    fullname: str
    rule: str
    old: Type
    new: Type


def changed_result(fullname: str, rule: str, old: Type | None, new: Type | None) -> ChangedResult | None:
    if new is None or old == new:
        return None
    was = signatures.awaited(old) if old else types.OTHER_ANY
    # A variable that stood for the caller's own type may do so still.
    now = at_bounds(signatures.awaited(new), is_erased=was.kind != types.ANY)
    return None if now.kind == types.ANY else ChangedResult(fullname, rule, was, now)


def at_bounds(type_: Type, *, is_erased: bool = False) -> Type:
    """With each type variable's bound in its place, or Any."""
    variables = (part for part in type_.walk() if part.kind == types.VARIABLE)
    return types.substitute(
        type_,
        {v.name: v.args[0] if v.args and v in type_.members and not is_erased else types.OTHER_ANY for v in variables},
    )


def class_of_value(type_: Type) -> str | None:
    if type_.kind == types.LITERAL:
        return type_.args[0].name
    others = {types.CALLABLE: "builtins.function", types.TUPLE: types.TUPLE_CLASS}
    return (
        types.OBJECT_CLASS
        if type_ == types.NONE
        else type_.name
        if type_.kind == types.NAMED
        else others.get(type_.kind)
    )


def lacks(side: Definitions, type_: Type, name: str) -> bool:
    """Whether a value of this type, which is no union, surely has no such member."""
    class_ = class_of_value(type_)
    return bool(class_ and not side.may_have_anything(class_) and not side.find_member(class_, name))


def member_value(side: Definitions, type_: Type, name: str) -> Type:
    """What it gives to read the member, or to call it if it is a method. Any if that is unknown."""
    found = []
    for option in alternatives(side, type_):
        class_ = class_of_value(option)
        if option == types.NONE:
            continue
        stored = side.symbol(side.find_member(class_, name)) if class_ else None
        results = {each.returns for each in stored.overloads} if stored and stored.is_function else None
        value = stored and stored.value_type if results is None else results.pop() if len(results) == 1 else None
        found.append(
            at_bounds(types.substitute(signatures.awaited(value), {"Self": option})) if value else types.OTHER_ANY
        )
    return types.union(found) if found else types.OTHER_ANY
