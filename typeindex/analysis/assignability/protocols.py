"""Targets that are protocols: each member by its whole type, and by whether it can be assigned to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from typeindex.analysis.assignability import callables, tuples
from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import (
    BoundMember,
    as_instance,
    bound_member,
    constructor,
    dynamic_member,
    instance_of_class_object,
)
from typeindex.analysis.assignability.variables import is_marked, variables_in
from typeindex.analysis.environment import LOST, MemberInfo, TypeEnvironment, expand, overloads
from typeindex.analysis.inheritance import find_member, is_fully_known
from typeindex.model import signatures, types
from typeindex.model.nodes import SymbolKind
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge

_NEVER_REQUIRED: Final = frozenset(
    {"__init__", "__new__", "__slots__", "__class_getitem__", "__subclasshook__", "__abstractmethods__"}
    | {"__annotations__", "__dict__", "__doc__", "__module__", "__weakref__"}
)
_OF_CLASSES: Final = (SymbolKind.CLASSMETHOD, SymbolKind.STATICMETHOD)
_MAX_UNFOLDINGS: Final = 3


def required_members(environment: TypeEnvironment, protocol: str) -> list[str]:
    info = environment.class_(protocol)
    names = {
        name
        for ancestor in (info.ancestors if info else ())
        if (found := environment.class_(ancestor)) and found.is_protocol
        for name, kind in environment.own_members(ancestor).items()
        if kind not in (SymbolKind.ALIAS, SymbolKind.TYPE_VARIABLE)
    }
    return sorted(names - _NEVER_REQUIRED)


def fit_protocol(judge: "Judge", value: Type, target: Type) -> Fit:
    environment = judge.environment
    names = required_members(environment, target.name)
    if value == types.NONE:
        return Fit.WIDENED if set(names) <= {"__hash__", "__str__"} else Fit.NO
    pair = judge.resolved(value), judge.resolved(target)
    if pair in judge.open_protocols:
        return Fit.WIDENED
    unfoldings = sum((v.name, t.name) == (value.name, target.name) for v, t in judge.open_protocols)
    # mypy often fails to solve a method's own variable through the protocol that it is checking, sound or not.
    if unfoldings >= _MAX_UNFOLDINGS or (unfoldings and any(map(is_marked, variables_in(value)))):
        return Fit.UNKNOWN
    judge.open_protocols.append(pair)
    try:
        at_most = Fit.WIDENED if is_fully_known(environment, target.name) else Fit.UNKNOWN
        if value.is_wrapped_in("type"):
            return min(_fit_class_object(judge, value, target, names), at_most)
        return worst(_fit_members(judge, value, target, names), at_most)
    finally:
        judge.open_protocols.pop()


def _fit_class_object(judge: "Judge", value: Type, target: Type, names: list[str]) -> Fit:
    """How well a class object fits a protocol, by what the class defines or else by its metaclass."""
    own = worst(_fit_class_members(judge, value, target, names))
    metaclass = as_instance(judge.environment, value)
    if own >= Fit.WIDENED or metaclass is None:
        return own
    fit = worst(_fit_members(judge, value, target, names))
    if fit == Fit.NO:
        # mypy asks only whether some class of that metaclass would fit.
        fit = min(worst(_fit_members(judge, metaclass, target, names)), Fit.UNKNOWN)
    # mypy gives the members of `type` to a class itself, but not to a declared `type[C]`, and the two are stored alike.
    return max(own, min(fit, Fit.UNKNOWN) if metaclass.name == "builtins.type" else fit)


def _fit_members(judge: "Judge", value: Type, target: Type, names: list[str]) -> Iterator[Fit]:
    environment = judge.environment
    instance = as_instance(environment, value)
    info = environment.class_(instance.name) if instance else None
    if instance is None or info is None:
        yield Fit.UNKNOWN
        return
    if info.is_protocol and not set(names) <= set(required_members(environment, instance.name)):
        yield Fit.NO if is_fully_known(environment, instance.name) else Fit.UNKNOWN
    is_function = callables.is_function(value)
    if "__call__" in names and "builtins.type" in info.ancestors:
        # What a class takes is for its constructor to say, and not for its metaclass.
        yield Fit.NO
    # Most values lack some member, and names are cheaper to look up than types.
    lacking = {
        name
        for name in names
        if not find_member(environment, instance.name, name) and not (is_function and name == "__call__")
    }
    dynamic = dynamic_member(judge, instance, value) if lacking else None
    if lacking and not dynamic:
        yield Fit.NO if is_fully_known(environment, instance.name) else Fit.UNKNOWN
    as_tuple = tuples.as_homogeneous(environment, value)
    for name in names:
        if name in lacking:
            offered = dynamic or BoundMember(LOST, LOST, MemberInfo("imported", LOST))
        elif is_function and name == "__call__":
            offered = BoundMember(value, None, MemberInfo(SymbolKind.METHOD, value))
        else:
            is_of_tuple = as_tuple and find_member(environment, instance.name, name) == (types.TUPLE_CLASS, name)
            found = bound_member(judge, as_tuple if as_tuple and is_of_tuple else instance, name, value)
            if found is None:
                yield Fit.NO
                return
            offered = found
        wanted = bound_member(judge, target, name, value, is_required=True)
        if wanted is None or offered.type == LOST:
            yield Fit.UNKNOWN
            continue
        is_classvar, needs_classvar = offered.info.is_classvar, wanted.info.is_classvar
        if (needs_classvar and not is_classvar) or (wanted.written and is_classvar and not needs_classvar):
            yield Fit.NO
        yield _fit_member(judge, name, offered, wanted)


def _fit_class_members(judge: "Judge", value: Type, target: Type, names: list[str]) -> Iterator[Fit]:
    """Compares a protocol's members with those of a class's body, whose methods still take `self`."""
    instance = instance_of_class_object(judge.environment, value)
    if instance is None:
        yield Fit.ANY if expand(judge.environment, value.args[0]).kind == types.ANY else Fit.UNKNOWN
        return
    for name in names:
        if name == "__call__":
            call = constructor(judge, instance) or LOST
            offered: BoundMember | None = BoundMember(call, None, MemberInfo(SymbolKind.METHOD, call))
        else:
            offered = bound_member(judge, instance, name, on_class=True)
        wanted = bound_member(judge, target, name, value, is_required=True)
        if offered is None or wanted is None:
            yield Fit.NO if wanted and is_fully_known(judge.environment, instance.name) else Fit.UNKNOWN
            continue
        if wanted.info.is_classvar or offered.info.is_instance_attribute:
            yield Fit.NO
        if wanted.info.kind in (SymbolKind.ATTRIBUTE, SymbolKind.PROPERTY) and not offered.info.is_classvar:
            # mypy takes `x = 1` for a variable of the class, but not `x: int = 1`, and a cache does not say which.
            yield Fit.UNKNOWN if offered.info.kind in (SymbolKind.ATTRIBUTE, SymbolKind.ENUM_MEMBER) else Fit.NO
        yield Fit.NO if offered.info.kind == SymbolKind.PROPERTY else _fit_member(judge, name, offered, wanted)


def _fit_member(judge: "Judge", name: str, offered: BoundMember, wanted: BoundMember) -> Fit:
    if wanted.written and not offered.written:
        return Fit.NO
    if wanted.info.kind in _OF_CLASSES and offered.info.kind not in _OF_CLASSES:
        return Fit.NO
    if name != "__call__" and callables.is_function(wanted.type) and callables.is_function(offered.type):
        # mypy lets a method name its positional parameters as it likes.
        fit = callables.fit_function(judge, offered.type, wanted.type, names_matter=False)
    else:
        fit = judge.fit(offered.type, wanted.type)
    if fit and wanted.written and offered.written:
        fit = min(fit, judge.fit(wanted.written, offered.written))
    return Fit.WIDENED if fit == Fit.ANY and not _gives_any(offered.type) else fit


def _gives_any(member: Type) -> bool:
    """Whether reading or calling a member gives Any.

    An Any among the parameters, or in what the protocol asks, takes nothing from how well a member fits.
    """
    results = (
        signatures.signature_of(form).returns if form.kind == types.CALLABLE else form for form in overloads(member)
    )
    return any(result is None or signatures.awaited(result).any_cause for result in results)
