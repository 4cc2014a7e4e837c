"""The entry to the rules: aliases, Any, type variables and recursion."""

from collections.abc import Callable, Iterable
from typing import Final

from typeindex.analysis.assignability import callables, classes, tuples, typed_dicts, unions
from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import no_unless_unknown
from typeindex.analysis.assignability.variables import has_solvable, is_solvable
from typeindex.analysis.environment import OBJECT, WILDCARD, TypeEnvironment, alternatives, expand, filled
from typeindex.analysis.sameness import Sameness
from typeindex.model import types
from typeindex.model.types import Type

_MAX_STEPS: Final = 20_000
_MAX_DEPTH: Final = 40
_LOST: Final = ("missing_import", "error")


class Judge:
    """Judges the parts of one call, which share their type variables. `by_mro` leaves out protocols and promotions."""

    def __init__(self, environment: TypeEnvironment, *, by_mro: bool = False) -> None:
        self.environment = environment
        self.by_mro = by_mro
        self.sameness = Sameness(environment)
        self.solved: dict[str, tuple[Type, bool]] = {}
        """Each variable's value, and whether it may still widen. Replaced at each change, so that undoing is cheap."""
        self.variances: dict[tuple[str, int], str | None] = {}
        """Those that were inferred, by class and position."""
        self.open_protocols: list[tuple[Type, Type]] = []
        """The values and protocols whose members are being compared, outermost first."""
        self._floors: dict[str, Type] = {}
        """For a variable that was first given its widest value: what it must still hold if it narrows."""
        self._assumed: set[tuple[str, str]] = set()
        self._steps = 0
        self._marks = 0

    def fit(self, value: Type, target: Type) -> Fit:
        """How well a value's type fits a target type. A failed attempt leaves no solutions behind."""
        if not self._assumed:
            self._steps = 0
        self._steps += 1
        pair = (value.key, target.key)
        if pair in self._assumed:
            return Fit.EXACT
        if self._steps > _MAX_STEPS or len(self._assumed) > _MAX_DEPTH:
            return Fit.UNKNOWN
        before = self.solved, self._floors
        self._assumed.add(pair)
        try:
            result = self._fit(expand(self.environment, value), expand(self.environment, target))
        finally:
            self._assumed.discard(pair)
        if result == Fit.NO:
            self.solved, self._floors = before
        return result

    def equivalent(self, value: Type, target: Type) -> Fit:
        """How well each type fits the other, as they must for what can be both read and written."""
        forward = self.fit(value, target)
        return forward if forward in (Fit.NO, Fit.EXACT) else min(forward, self.fit(target, value))

    def best(self, pairs: Iterable[tuple[Type, Type]], compare: Callable[[Type, Type], Fit] | None = None) -> Fit:
        """The best fit among some pairs. It keeps the solutions of that pair."""
        before = kept = self.solved, self._floors
        best = Fit.NO
        for value, target in pairs:
            self.solved, self._floors = before
            if (fit := (compare or self.fit)(value, target)) > best:
                best, kept = fit, (self.solved, self._floors)
            if best == Fit.EXACT:
                break
        self.solved, self._floors = kept
        return best

    def solve(self, variable: Type, value: Type, may_widen: bool = False) -> None:
        self.solved = {**self.solved, variable.name: (value, may_widen)}

    def resolved(self, type_: Type) -> Type:
        """The type with what is solved so far filled in."""
        return filled(type_, {name: value for name, (value, _) in self.solved.items()}) if self.solved else type_

    def new_mark(self) -> str:
        self._marks += 1
        return str(self._marks)

    def allow_steps(self, count: int) -> None:
        """Raises the limit on steps, which is meant for types that unfold without end, and not for long ones."""
        self._steps -= count

    def _fit(self, value: Type, target: Type) -> Fit:
        if WILDCARD in (value, target):
            return Fit.EXACT
        if is_solvable(value) and is_solvable(target) and value.name in self.solved:
            return min(self.fit(self.solved[value.name][0], target), Fit.GENERIC)
        if is_solvable(target):
            return self._solve_from_below(target, value)
        if is_solvable(value):
            return self._solve_from_above(value, target)
        if not has_solvable(value) and not has_solvable(target):
            is_union = types.UNION in (value.kind, target.kind)
            if value.text == target.text or (not is_union and self.sameness.matches(value, target)):
                return Fit.EXACT
        if target.name == types.OBJECT_CLASS or value == types.NEVER:
            return Fit.WIDENED
        if types.ANY in (value.kind, target.kind):
            is_lost = any(side.kind == types.ANY and side.name in _LOST for side in (value, target))
            return Fit.UNKNOWN if is_lost else Fit.ANY
        if types.UNION in (value.kind, target.kind):
            return unions.fit_union(self, value, target)
        if value.kind == types.VARIABLE:
            return self.fit_bound(value, target)
        return self._fit_shape(value, target)

    def fit_bound(self, variable: Type, target: Type) -> Fit:
        return min(self.fit(variable.args[0] if variable.args else OBJECT, target), Fit.WIDENED)

    def _fit_shape(self, value: Type, target: Type) -> Fit:
        if typed_dicts.is_typed_dict(self.environment, target) and not self.by_mro:
            return typed_dicts.fit_typed_dict(self, value, target)
        if target.kind == types.NAMED:
            return classes.fit_class(self, value, target)
        if callables.is_function(target):
            return callables.fit_callable(self, value, target)
        if target.kind == types.TUPLE:
            return tuples.fit_tuple(self, value, target)
        if target.is_wrapped_in("type"):
            return classes.fit_class_object(self, value, target)
        if target.is_wrapped_in("TypeForm") and value.is_wrapped_in("type"):
            return min(self.fit(value.args[0], target.args[0]), Fit.WIDENED)
        if target.kind == types.PARAMETERS or target.is_wrapped_in("Concatenate"):
            return callables.fit_parameter_list(self, value, target)
        if (target.kind, target.name) == (value.kind, value.name) and len(target.parts) == len(value.parts) > 0:
            return worst(map(self.equivalent if target.name == "TypeIs" else self.fit, value.args, target.args))
        if target.kind == types.STAR or target.is_wrapped_in("TypeForm") or target.is_wrapped_in("Unpack"):
            return Fit.UNKNOWN
        return Fit.NO if target == types.NONE else no_unless_unknown(self.environment, value, if_absent=Fit.NO)

    def _within_bound(self, variable: Type, value: Type) -> Fit:
        fit = self.fit(value, variable.args[0]) if variable.args else Fit.GENERIC
        return Fit.GENERIC if fit >= Fit.WIDENED else fit

    def _solve_from_below(self, variable: Type, value: Type) -> Fit:
        if value == variable:
            return Fit.GENERIC
        if variable.name not in self.solved:
            fit = self._within_bound(variable, value)
            self.solve(variable, value, may_widen=True)
            return fit
        current, may_widen = self.solved[variable.name]
        if fit := min(self.fit(value, current), Fit.GENERIC):
            if variable.name in self._floors:
                self._floors = {**self._floors, variable.name: types.union([self._floors[variable.name], value])}
            return fit
        if not may_widen or not (bounded := min(self._within_bound(variable, value), Fit.WIDENED)):
            return Fit.NO
        if fit := self.fit(current, value):
            self.solve(variable, value, may_widen=True)
            return min(fit, bounded)
        both = types.union([current, value])
        self.solve(variable, both, may_widen=True)
        # Constraints are stored as a union, like a bound. They admit a mix only within one of them.
        limits = alternatives(self.environment, variable.args[0]) if variable.args else [OBJECT]
        return min(bounded, max(self.best((both, limit) for limit in limits), Fit.UNKNOWN))

    def _solve_from_above(self, variable: Type, target: Type) -> Fit:
        if variable.name in self.solved:
            current, _ = self.solved[variable.name]
            self.solve(variable, current)
            if (fit := min(self.fit(current, target), Fit.GENERIC)) or variable.name not in self._floors:
                return fit
            fit = worst(self.fit(*pair) for pair in ((target, current), (self._floors[variable.name], target)))
            self.solve(variable, target)
            return min(fit, Fit.WIDENED)
        self.solve(variable, target)
        self._floors = {**self._floors, variable.name: types.NEVER}
        if (fit := self._within_bound(variable, target)) or not variable.args:
            return fit
        self.solve(variable, variable.args[0])
        return self.fit_bound(variable, target)
