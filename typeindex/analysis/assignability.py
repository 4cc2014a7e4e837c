"""Whether a value of one type can stand where another is expected, solving type variables on the way.

This is a fair approximation of a type checker's rules, not a copy. Where it cannot tell, it says UNKNOWN.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Final

from typeindex.analysis.environment import (
    WILDCARD,
    ClassInfo,
    TypeEnvironment,
    alternatives,
    arguments_for,
    as_ancestor,
    expand,
)
from typeindex.analysis.sameness import Sameness
from typeindex.errors import InputError
from typeindex.model import signatures, types
from typeindex.model.parse import parse_type
from typeindex.model.types import Type


class Fit(IntEnum):
    """How well a value's type fits a declared type."""

    NO = 0
    UNKNOWN = 1
    """It depends on something that the snapshot lacks."""
    ANY = 2
    """Only because one side is Any."""
    WIDENED = 3
    GENERIC = 4
    """Exact, once type variables are filled in."""
    EXACT = 5


_RIGID: Final = "!"
_MAX_STEPS: Final = 5_000
PROMOTIONS: Final = {"builtins.float": ("builtins.int",), "builtins.complex": ("builtins.int", "builtins.float")}
_BOOLEANS: Final = frozenset({"Literal[True]", "Literal[False]"})
_NOT_REQUIRED_BY_PROTOCOLS: Final = frozenset({"__init__", "__new__", "__slots__", "__class_getitem__"})
_OBJECT: Final = types.named(types.OBJECT_CLASS)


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


def _worst(fits: Iterable[Fit], at_most: Fit = Fit.EXACT) -> Fit:
    for fit in fits:
        if fit == Fit.NO:
            return fit
        at_most = min(at_most, fit)
    return at_most


class Judge:
    """Judges the parts of one call, which share their type variables. `by_mro` leaves out protocols and promotions."""

    def __init__(self, environment: TypeEnvironment, *, by_mro: bool = False) -> None:
        self.environment = environment
        self.by_mro = by_mro
        self.solved: dict[str, tuple[Type, bool]] = {}
        """Each variable's value, and whether it may still widen."""
        self._sameness = Sameness(environment)
        self._assumed: set[tuple[str, str]] = set()
        self._steps = 0

    def fit(self, value: Type, target: Type) -> Fit:
        """A failed attempt leaves no solutions behind."""
        if not self._assumed:
            self._steps = 0
        self._steps += 1
        pair = (value.key, target.key)
        if pair in self._assumed:
            return Fit.EXACT
        if self._steps > _MAX_STEPS or len(self._assumed) > types.MAX_DEPTH // 2:
            return Fit.UNKNOWN
        before = dict(self.solved)
        self._assumed.add(pair)
        try:
            result = self._fit(expand(self.environment, value), expand(self.environment, target))
        finally:
            self._assumed.discard(pair)
        if result == Fit.NO:
            self.solved = before
        return result

    def _fit(self, value: Type, target: Type) -> Fit:
        if WILDCARD in (value, target):
            return Fit.EXACT
        if is_solvable(target):
            return self._solve_from_below(target, value)
        if is_solvable(value):
            return self._solve_from_above(value, target)
        if not has_solvable(value) and not has_solvable(target) and self._sameness.matches(value, target):
            return Fit.EXACT
        if target.name == types.OBJECT_CLASS or value == types.NEVER:
            return Fit.WIDENED
        if types.ANY in (value.kind, target.kind):
            is_lost = {"missing_import", "error"} & {side.name for side in (value, target) if side.kind == types.ANY}
            return Fit.UNKNOWN if is_lost else Fit.ANY
        if value.kind == types.UNION:
            return self._fit_union(value, target)
        if value.kind == types.VARIABLE and value.text not in [member.text for member in target.members]:
            has_solvable_member = any(map(is_solvable, target.members))
            if not has_solvable_member:
                return min(self.fit(value.args[0] if value.args else _OBJECT, target), Fit.WIDENED)
        if target.kind == types.UNION:
            members = alternatives(self.environment, target)
            if value.name == "builtins.bool" and {member.text for member in members} >= _BOOLEANS:
                return Fit.WIDENED
            # A bare variable takes whatever no other member does.
            concrete = self._best((value, member) for member in members if not is_solvable(member))
            if concrete < Fit.WIDENED:
                concrete = max(concrete, self._best((value, member) for member in members if is_solvable(member)))
            return min(concrete, Fit.WIDENED)
        return self._fit_shape(value, target)

    def _fit_union(self, value: Type, target: Type) -> Fit:
        members = alternatives(self.environment, value)
        targets = alternatives(self.environment, target)
        worst = _worst(self.fit(member, target) for member in members)
        return (
            Fit.GENERIC
            if worst >= Fit.WIDENED and self._is_same_when_solved(members, targets)
            else min(worst, Fit.WIDENED)
        )

    def _is_same_when_solved(self, left: Sequence[Type], right: Sequence[Type]) -> bool:
        values = {name: value for name, (value, _) in self.solved.items()}
        return self._sameness.matches(*(types.substitute(types.union(side), values) for side in (left, right)))

    def _best(self, pairs: Iterable[tuple[Type, Type]]) -> Fit:
        before = self.solved
        best, solved = Fit.NO, before
        for value, target in pairs:
            self.solved = dict(before)
            if (fit := self.fit(value, target)) > best:
                best, solved = fit, self.solved
            if best == Fit.EXACT:
                break
        self.solved = solved
        return best

    def _within_bound(self, variable: Type, value: Type) -> Fit:
        fit = self.fit(value, variable.args[0]) if variable.args else Fit.GENERIC
        return Fit.GENERIC if fit >= Fit.WIDENED else fit

    def _solve_from_below(self, variable: Type, value: Type) -> Fit:
        if variable.name not in self.solved:
            fit = self._within_bound(variable, value)
            self.solved[variable.name] = (value, True)
            return fit
        current, may_widen = self.solved[variable.name]
        if fit := min(self.fit(value, current), Fit.GENERIC):
            return fit
        if may_widen and (fit := min(self.fit(current, value), self._within_bound(variable, value), Fit.WIDENED)):
            self.solved[variable.name] = (value, True)
        return fit

    def _solve_from_above(self, variable: Type, target: Type) -> Fit:
        if variable.name in self.solved:
            current, _ = self.solved[variable.name]
            self.solved[variable.name] = (current, False)
            return min(self.fit(current, target), Fit.GENERIC)
        self.solved[variable.name] = (target, False)
        if (fit := self._within_bound(variable, target)) or not variable.args:
            return fit
        self.solved[variable.name] = (variable.args[0], False)
        return min(self.fit(variable.args[0], target), Fit.WIDENED)

    def _fit_shape(self, value: Type, target: Type) -> Fit:
        if target.kind == types.NAMED:
            return self._fit_class(value, target)
        if target.kind == types.CALLABLE:
            return self._fit_callable(value, target)
        if target.is_wrapped_in("Overload"):
            return _worst((self.fit(value, item) for item in target.args), Fit.WIDENED)
        if target.kind == types.TUPLE:
            return self._fit_tuple(value, target)
        if target.kind == value.kind and target.name == value.name and target.parts:
            return _worst(map(self.fit, value.args, target.args)) if len(value.args) == len(target.args) else Fit.NO
        if target.is_wrapped_in("type") and value.kind == types.NAMED:
            return Fit.ANY if as_ancestor(self.environment, value, "builtins.type") else self._no_unless_unknown(value)
        if target.kind in (types.TYPED_DICT, types.PARAMETERS, types.STAR) or target.is_wrapped_in("TypeForm"):
            return Fit.UNKNOWN
        return Fit.NO

    def _no_unless_unknown(self, instance: Type) -> Fit:
        info = self.environment.class_(instance.name)
        return Fit.UNKNOWN if info is None or info.has_unknown_base else Fit.NO

    def _fit_tuple(self, value: Type, target: Type) -> Fit:
        if value.kind == types.TUPLE:
            if any(item.kind == types.STAR for item in (*value.args, *target.args)):
                return Fit.UNKNOWN
            return _worst(map(self.fit, value.args, target.args)) if len(value.args) == len(target.args) else Fit.NO
        if value.name == types.TUPLE_CLASS:
            return Fit.ANY if not value.args or value.args[0].kind == types.ANY else Fit.NO
        if value.kind != types.NAMED:
            return Fit.NO
        info = self.environment.class_(value.name)
        return Fit.UNKNOWN if info and info.is_tuple else self._no_unless_unknown(value)

    def _fit_callable(self, value: Type, target: Type) -> Fit:
        if value.is_wrapped_in("Overload"):
            return min(self._best((item, target) for item in value.args), Fit.WIDENED)
        wanted = signatures.signature_of(target)
        assert wanted.returns
        if value.is_wrapped_in("type"):
            return min(self.fit(value.args[0], wanted.returns), Fit.ANY)
        if value.kind == types.NAMED:
            return Fit.UNKNOWN if self._member(value, "__call__") else self._no_unless_unknown(value)
        if value.kind != types.CALLABLE:
            return Fit.NO
        offered = signatures.signature_of(value)
        assert offered.returns
        is_open = any(not side.args or side.args[0].kind != types.PARAMETERS for side in (value, target))
        parameters = Fit.WIDENED if is_open else self._takes(offered.parameters, wanted.parameters)
        return _worst([parameters, self.fit(offered.returns, wanted.returns)])

    def _takes(self, offered: Sequence[signatures.Parameter], passed: Sequence[signatures.Parameter]) -> Fit:
        """Whether a function with the first parameters can be called as one with the second."""
        free = list(offered)
        fits = []
        for parameter in passed:
            is_keyword = parameter.kind in (signatures.KEYWORD_ONLY, signatures.VAR_KEYWORD)
            star = signatures.VAR_KEYWORD if is_keyword else signatures.VAR_POSITIONAL
            named = (p for p in free if (p.name == parameter.name if is_keyword else p.kind in signatures.POSITIONAL))
            partner = None if parameter.kind in signatures.VARIADIC else next(named, None)
            if partner:
                free.remove(partner)
            partner = partner or next((p for p in free if p.kind == star), None)
            if partner is None:
                return Fit.NO
            fits.append(self.fit(parameter.type or types.OTHER_ANY, partner.type or types.OTHER_ANY))
        if any(p.is_required for p in free):
            return Fit.NO
        return _worst(fits, Fit.EXACT if len(offered) == len(passed) else Fit.WIDENED)

    def _fit_class(self, value: Type, target: Type) -> Fit:
        instance = _as_instance(value)
        if instance is None:
            return Fit.NO
        if found := as_ancestor(self.environment, instance, target.name):
            return _worst(self._fit_arguments(found, target), Fit.EXACT if value.name == target.name else Fit.WIDENED)
        if self.by_mro:
            return Fit.NO
        if any(as_ancestor(self.environment, instance, name) for name in PROMOTIONS.get(target.name, ())):
            return Fit.WIDENED
        info, own = self.environment.class_(target.name), self.environment.class_(instance.name)
        if info is None:
            return Fit.UNKNOWN
        if info.is_protocol:
            return self._fit_protocol(value, instance, target, info)
        if info.is_typed_dict and (value.kind == types.TYPED_DICT or (own and own.is_typed_dict)):
            return Fit.UNKNOWN
        if value.is_wrapped_in("type") and "builtins.type" in info.ancestors:
            return Fit.UNKNOWN
        return self._no_unless_unknown(instance) if value.kind == types.NAMED else Fit.NO

    def _fit_arguments(self, value: Type, target: Type) -> Iterable[Fit]:
        if not value.args or not target.args:
            return
        info = self.environment.class_(target.name)
        if len(value.args) != len(target.args):
            yield Fit.UNKNOWN
            return
        declared = info.parameters if info and len(info.parameters) == len(target.args) else None
        for position, (given, wanted) in enumerate(zip(value.args, target.args, strict=True)):
            variance = declared[position].variance if declared else "inferred"
            if variance == "covariant":
                yield self.fit(given, wanted)
            elif variance == "contravariant":
                yield self.fit(wanted, given)
            else:
                forward = self.fit(given, wanted)
                backward = self.fit(wanted, given) if forward or variance == "inferred" else Fit.NO
                is_open = variance == "inferred" and bool(forward) != bool(backward)
                yield Fit.UNKNOWN if is_open else min(forward, backward)

    def _fit_protocol(self, value: Type, instance: Type, target: Type, info: ClassInfo) -> Fit:
        """By the members' names and result types. Their parameters are not compared."""
        if value.kind == types.CALLABLE or value.is_wrapped_in("type") or value.is_wrapped_in("Overload"):
            return Fit.UNKNOWN if self._member(target, "__call__") or value.name == "type" else Fit.NO
        if value == types.NONE:
            return Fit.WIDENED if target.name == "typing.Hashable" else Fit.NO
        fits = []
        for ancestor in info.ancestors[:-1]:
            for name in sorted(self.environment.members(ancestor).keys() - _NOT_REQUIRED_BY_PROTOCOLS):
                offered, wanted = self._member(instance, name), self._member(target, name)
                if offered is None:
                    return self._no_unless_unknown(instance)
                fits.append(self.fit(offered, wanted if wanted and wanted.kind != types.ANY else WILDCARD))
        return _worst(fits, Fit.WIDENED)

    def _member(self, instance: Type, name: str) -> Type | None:
        """The type of a member's value or result; None if there is no such member."""
        info = self.environment.class_(instance.name)
        for ancestor in info.ancestors if info else ():
            members = self.environment.members(ancestor)
            if name in members:
                owner, seen_as = (self.environment.class_(ancestor), as_ancestor(self.environment, instance, ancestor))
                try:
                    type_ = parse_type(members[name] or "Any")
                except InputError:
                    return types.OTHER_ANY
                values = {part.name: WILDCARD for part in type_.walk() if part.kind == types.VARIABLE}
                if owner and seen_as:
                    values |= arguments_for(owner.parameters, seen_as.args)
                return types.substitute(type_, values)
        return None


def _as_instance(value: Type) -> Type | None:
    """The class of which a value of this type is an instance."""
    if value.kind == types.NAMED:
        return value
    if value.kind == types.LITERAL:
        return value.args[0]
    if value.kind == types.TUPLE:
        items = [item if item.kind != types.STAR else (item.args[0].parts or (_OBJECT,))[0] for item in value.args]
        return types.named(types.TUPLE_CLASS, types.union(items))
    if value.kind == types.TYPED_DICT:
        return types.named("typing.Mapping", types.named("builtins.str"), _OBJECT)
    name = _CLASSES.get(value.name if value.kind in (types.WRAPPER, types.SPECIAL) else value.kind)
    return types.named(name) if name else None


_CLASSES: Final = {
    "type": "builtins.type",
    "TypeGuard": "builtins.bool",
    "TypeIs": "builtins.bool",
    "Overload": "builtins.function",
    types.CALLABLE: "builtins.function",
    "None": "types.NoneType",
}
