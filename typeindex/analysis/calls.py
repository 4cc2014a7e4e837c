"""Whether a function can be called with some values, in any order, and how well they fit."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from typeindex.analysis.assignability import Fit, Judge, has_solvable, is_solvable
from typeindex.analysis.assignability.variables import variables_in
from typeindex.analysis.environment import WILDCARD, TypeEnvironment, expand, inside
from typeindex.model import signatures, types
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type

MAX_VALUES: Final = 8
_MAX_ORDERS: Final = 720


class Score(NamedTuple):
    """How well a function fits a search. Its fields make the best one sort first."""

    worst: int
    """How far the worst fit is from exact."""
    is_bounded: bool
    """It fits only if a type variable of the search is within a bound that the function sets."""
    vague: int
    """Parameters that would take anything."""
    total: int
    spare: int
    """Parameters that get no value."""

    @property
    def fit(self) -> Fit:
        return Fit(Fit.EXACT - self.worst)


def parameter_fit(environment: TypeEnvironment, value: Type, declared: Type | None) -> Fit:
    """How well a value fits one parameter, whatever the others make of its type variables.

    If the value has type variables too, this is the best that it can do.
    """
    declared = declared or types.OTHER_ANY
    class_ = expand(environment, value)
    # A snapshot without the class has no such value to pass, unless the parameter itself names the class.
    is_foreign = class_.kind == types.NAMED and environment.class_(class_.name) is None
    if is_foreign and not any(expand(environment, part).name == class_.name for part in inside(environment, declared)):
        return Fit.NO
    return Judge(environment).fit(value, without_bounds(declared) if is_open(value) else declared)


def is_open(asked: Type) -> bool:
    """Whether a type in a search has a type variable."""
    return asked.key is not asked.text and any(
        part.kind == types.VARIABLE and part != WILDCARD for part in asked.walk()
    )


def without_bounds(declared: Type) -> Type:
    return types.substitute(declared, {name: Type(types.VARIABLE, name) for name in _bounds([declared])})


def _bounds(declared: Iterable[Type | None]) -> dict[str, Type]:
    """The bounds of the type variables in some types, by name.

    That of `Self` is left out, or every method that returns it would answer a search for `T -> T`.
    """
    variables = (variable for type_ in declared if type_ for variable in variables_in(type_).values())
    return {variable.name: variable.args[0] for variable in variables if variable.args and variable.name != "Self"}


def result_fit(judge: Judge, declared: Type, wanted: Type) -> Fit:
    """How well a declared result fits the wanted one.

    Any, Never, and a variable that no argument decides would fit every search, so they fit none. Nor does a
    function that returns only None answer a search for an optional result.
    """
    if wanted == WILDCARD:
        return Fit.EXACT
    declared = expand(judge.environment, declared)
    if declared.kind == types.ANY or declared == types.NEVER:
        return Fit.EXACT if declared.text == wanted.text else Fit.NO
    if declared == types.NONE and expand(judge.environment, wanted).kind == types.UNION:
        return Fit.NO
    if is_solvable(declared) and declared.name not in judge.solved:
        if not declared.args:
            return Fit.NO
        declared = declared.args[0]
    fit = judge.fit(declared, wanted)
    return fit if fit > Fit.UNKNOWN else Fit.NO


def score_call(
    environment: TypeEnvironment,
    values: Sequence[Type],
    parameters: Sequence[Parameter],
    result: tuple[Type, Type] | None,
    alone: Callable[[int, Type | None], Fit],
) -> Score | None:
    """Scores the best way to pass the values to the parameters, or gives None if there is no way.

    `result` is the declared type and the wanted one. `alone` gives `parameter_fit` for the nth value.
    """
    # `**kwargs` takes any value under some name, which tells nothing.
    open_to = [
        [n for n, p in enumerate(parameters) if p.kind != signatures.VAR_KEYWORD and alone(v, p.type)]
        for v in range(len(values))
    ]
    required = {n for n, p in enumerate(parameters) if p.is_required}
    if not all(open_to) or not required <= {n for places in open_to for n in places}:
        return None
    for number, places in enumerate(open_to):
        places.sort(key=lambda n: (n not in required, -alone(number, parameters[n].type)))

    def orders() -> Iterator[tuple[int, ...]]:
        return itertools.islice(_orders(open_to, parameters, required, ()), _MAX_ORDERS)

    declared = [p.type for p in parameters]
    best = _best(_Call(environment, values, declared, result, alone, {}), orders())
    if best is None and any(map(is_open, values)) and (bounds := _bounds(declared)):
        declared = [type_ and without_bounds(type_) for type_ in declared]
        result = result and (without_bounds(result[0]), result[1])
        best = _best(_Call(environment, values, declared, result, alone, bounds), orders())
    return best


class _Call(NamedTuple):
    """Values, and the signature that they are tried on."""

    environment: TypeEnvironment
    values: Sequence[Type]
    declared: Sequence[Type | None]
    result: tuple[Type, Type] | None
    alone: Callable[[int, Type | None], Fit]
    lifted_bounds: Mapping[str, Type]
    """Those that were taken off the signature's variables. They hold for all but the variables of the search."""


def _best(call: _Call, orders: Iterable[tuple[int, ...]]) -> Score | None:
    is_generic = [bool(type_ and has_solvable(type_)) for type_ in call.declared]
    is_bounded = bool(call.lifted_bounds)
    best = None
    for order in orders:
        judge = Judge(call.environment)
        # In the order of the parameters, so that `self` decides a class's variables.
        fits = [
            judge.fit(call.values[v], call.declared[n] or types.OTHER_ANY)
            if is_generic[n]
            else call.alone(v, call.declared[n])
            for n, v in sorted(zip(order, range(len(order)), strict=True))
        ]
        if call.result and all(fits):
            fits.append(result_fit(judge, *call.result))
        if all(fits) and _keeps_bounds(judge, call.lifted_bounds):
            worst = min([*fits, Fit.WIDENED if is_bounded else Fit.EXACT])
            vague = sum(_takes_anything(call.declared[n]) for n in order)
            spare = len(call.declared) - len(set(order))
            score = Score(Fit.EXACT - worst, is_bounded, vague, sum(Fit.EXACT - fit for fit in fits), spare)
            best = min(best or score, score)
            if not best.total:
                break
    return best


def _keeps_bounds(judge: Judge, bounds: Mapping[str, Type]) -> bool:
    solved = [(judge.solved[name][0], bound) for name, bound in bounds.items() if name in judge.solved]
    return all(
        member.kind == types.VARIABLE or judge.fit(member, bound) for value, bound in solved for member in value.members
    )


def _takes_anything(declared: Type | None) -> bool:
    return declared is None or declared.kind == types.ANY or declared.name == types.OBJECT_CLASS


def _orders(
    open_to: Sequence[Sequence[int]], parameters: Sequence[Parameter], required: set[int], chosen: tuple[int, ...]
) -> Iterator[tuple[int, ...]]:
    """Each way to give every value a parameter, with every required one filled."""
    if len(required.difference(chosen)) > len(open_to) - len(chosen):
        return
    if len(chosen) < len(open_to):
        for place in open_to[len(chosen)]:
            if place not in chosen or parameters[place].kind == signatures.VAR_POSITIONAL:
                yield from _orders(open_to, parameters, required, (*chosen, place))
        return
    # What can be passed only by position needs all the positions before it filled.
    by_position = [n for n in chosen if parameters[n].kind in (signatures.POSITIONAL_ONLY, signatures.VAR_POSITIONAL)]
    if set(range(max(by_position, default=0))) <= set(chosen):
        yield chosen
