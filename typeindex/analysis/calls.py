"""Whether a function can be called with some values, in any order, and how well they fit."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple

from typeindex.analysis.assignability import Fit, Judge, has_solvable, is_solvable
from typeindex.analysis.environment import WILDCARD, TypeEnvironment, expand, inside
from typeindex.model import signatures, types
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type

MAX_VALUES: Final = 8
_MAX_ORDERS: Final = 720


class Score(NamedTuple):
    """Sorts best first."""

    worst: int
    """How far the worst fit is from exact."""
    vague: int
    """Parameters that would take anything."""
    total: int
    spare: int
    """Parameters that get no value."""

    @property
    def fit(self) -> Fit:
        return Fit(Fit.EXACT - self.worst)


def parameter_fit(environment: TypeEnvironment, value: Type, declared: Type | None) -> Fit:
    """For one parameter alone, whatever the others make of its type variables."""
    declared = declared or types.OTHER_ANY
    class_ = expand(environment, value)
    # A snapshot without the class has no such value to pass, unless the parameter itself names the class.
    is_foreign = class_.kind == types.NAMED and environment.class_(class_.name) is None
    if is_foreign and not any(expand(environment, part).name == class_.name for part in inside(environment, declared)):
        return Fit.NO
    return Judge(environment).fit(value, declared)


def result_fit(judge: Judge, declared: Type, wanted: Type) -> Fit:
    """Any, Never, and a variable that no argument decides would fit every search, so they fit none."""
    if wanted == WILDCARD:
        return Fit.EXACT
    declared = expand(judge.environment, declared)
    if declared.kind == types.ANY or declared == types.NEVER:
        return Fit.EXACT if declared.text == wanted.text else Fit.NO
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
    """`result` is the declared type and the wanted one. `alone` gives `parameter_fit` for the nth value."""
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
    is_generic = [bool(p.type and has_solvable(p.type)) for p in parameters]
    best = None
    for order in itertools.islice(_orders(open_to, parameters, required, ()), _MAX_ORDERS):
        judge = Judge(environment)
        declared = [parameters[n].type for n in order]
        # In the order of the parameters, so that `self` decides a class's variables.
        fits = [
            judge.fit(values[v], parameters[n].type or types.OTHER_ANY)
            if is_generic[n]
            else alone(v, parameters[n].type)
            for n, v in sorted(zip(order, range(len(order)), strict=True))
        ]
        if result and all(fits):
            fits.append(result_fit(judge, *result))
        if all(fits):
            vague = sum(map(_takes_anything, declared))
            spare = len(parameters) - len(set(order))
            score = Score(Fit.EXACT - min(fits, default=Fit.EXACT), vague, sum(Fit.EXACT - fit for fit in fits), spare)
            best = min(best or score, score)
            if not best.total:
                break
    return best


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
