"""Which overload a call takes. mypy does not keep its choice, so the call is checked again."""

from itertools import product
from math import prod
from typing import Final, NamedTuple

from mypy.checker import TypeChecker
from mypy.nodes import ArgKind, Context, Expression, TempNode
from mypy.subtypes import has_any_type, is_equivalent
from mypy.types import CallableType, Overloaded, Type, UnionType, get_proper_type

_MAX_COMBINATIONS: Final = 16


class Actuals(NamedTuple):
    """The arguments of a call, as mypy's checker takes them."""

    types: tuple[Type, ...]
    kinds: tuple[ArgKind, ...]
    names: tuple[str | None, ...]


class Choice(NamedTuple):
    """The overload to bind the arguments to."""

    position: int
    is_chosen: bool
    """Whether it is certain: not if none fits, or if a union or an Any among the arguments leaves several."""


class Overloads:
    """Chooses for the calls of one module."""

    def __init__(self, checker: TypeChecker) -> None:
        self._checker = checker
        self._choices: dict[tuple[Overloaded, Actuals, Type | None], Choice] = {}

    def choose(self, callee: Overloaded, actuals: Actuals, result: Type | None) -> Choice:
        key = (callee, actuals, result)
        if (choice := self._choices.get(key)) is None:
            choice = self._choices[key] = self._choose(callee.with_unpacked_kwargs(), actuals, result)
        return choice

    def _choose(self, callee: Overloaded, actuals: Actuals, result: Type | None) -> Choice:
        types, kinds, names = actuals
        plausible = self._checker.expr_checker.plausible_overload_call_targets(list(types), list(kinds), names, callee)
        if not plausible:
            # The arguments still bind, to the overload that knows the most of their keywords.
            known = [sum(name in item.arg_names for name in names if name) for item in callee.items]
            return Choice(known.index(max(known)), False)
        if len(plausible) == 1 and result is not None and not has_any_type(result):
            return Choice(plausible[0][0], True)
        fitting = self._fitting(plausible, actuals, find_all=any(map(has_any_type, types)))
        parts = [proper.items if isinstance(proper := get_proper_type(t), UnionType) else [t] for t in types]
        # mypy takes a union apart, and prefers that unless one overload gives the same result.
        if 1 < prod(map(len, parts)) <= _MAX_COMBINATIONS and not (fitting and _gives(fitting[0][1], result)):
            split = [self._fitting(plausible, Actuals(each, kinds, names), False) for each in product(*parts)]
            if all(split):
                positions = {found[0][0] for found in split}
                return Choice(min(positions), len(positions) == 1)
        if not fitting:
            return Choice(plausible[0][0], False)
        position, returned = fitting[0]
        is_ambiguous = any(other != returned for _, other in fitting) and result != returned
        return Choice(position, not (is_ambiguous and (result is None or has_any_type(result))))

    def _fitting(
        self, candidates: list[tuple[int, CallableType]], actuals: Actuals, find_all: bool
    ) -> list[tuple[int, Type]]:
        checker = self._checker
        arguments: list[Expression] = [TempNode(type_) for type_ in actuals.types]
        found = []
        for position, item in candidates:
            with checker.msg.filter_errors() as errors, checker.local_type_map:
                returned, _ = checker.expr_checker.check_call(
                    item, arguments, list(actuals.kinds), Context(), actuals.names
                )
            if not errors.has_new_errors():
                found.append((position, returned))
                if not find_all:
                    break
        return found


def _gives(returned: Type, result: Type | None) -> bool:
    return result is None or (not has_any_type(returned) and is_equivalent(returned, result))
