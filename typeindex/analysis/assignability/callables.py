"""Targets that are functions: overloads, results, and whatever else can be called."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import (
    as_instance,
    bound_member,
    constructor,
    instance_of_class_object,
)
from typeindex.analysis.assignability.parameters import fit_parameters
from typeindex.analysis.assignability.variables import is_marked, is_solvable
from typeindex.analysis.environment import WILDCARD, expand, overloaded, overloads
from typeindex.analysis.inheritance import is_fully_known
from typeindex.model import signatures, types
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge

_GUARDS: Final = ("TypeGuard", "TypeIs")


def is_function(type_: Type) -> bool:
    return type_.kind == types.CALLABLE or type_.is_wrapped_in("Overload")


def _halves(function: Type) -> tuple[Type, Type]:
    """The parameters and the result."""
    return (function.args[0], function.args[1]) if function.args else (types.ELLIPSIS, types.EXPLICIT_ANY)


def fit_callable(judge: "Judge", value: Type, target: Type) -> Fit:
    if value.is_wrapped_in("type"):
        return _fit_class_object(judge, value, target)
    if not is_function(value):
        instance = None if value == types.NONE else as_instance(judge.environment, value)
        if instance is None:
            return Fit.NO
        if call := bound_member(judge, instance, "__call__", value):
            return min(judge.fit(call.type, target), Fit.WIDENED)
        return Fit.NO if is_fully_known(judge.environment, instance.name) else Fit.UNKNOWN
    return fit_function(judge, value, target)


def fit_function(judge: "Judge", value: Type, target: Type, names_matter: bool = True) -> Fit:
    """How well one function fits another. `names_matter` is about what can be passed by position."""

    def best(*pairs: tuple[Type, Type]) -> Fit:
        return judge.best(pairs, lambda offered, wanted: _fit_signature(judge, offered, wanted, names_matter))

    if target.kind != types.CALLABLE:
        if value.kind == types.CALLABLE:
            return worst((_tentatively(judge, best, (value, item)) for item in target.args), Fit.WIDENED)
        return _fit_overloads(judge, value, target, best)
    if value.kind == types.CALLABLE:
        return best((value, target))
    fit = best(*((item, target) for item in value.args))
    if fit == Fit.NO and (merged := _merged(value)):
        fit = best((merged, target))
    return min(fit, Fit.WIDENED)


def _tentatively(judge: "Judge", compare: Callable[..., Fit], *pairs: tuple[Type, Type]) -> Fit:
    """Compares without keeping the solutions of a generic function's own variables.

    It may be solved in another way for each overload that it stands for.
    """
    before = judge.solved
    fit = compare(*pairs)
    judge.solved = {name: found for name, found in judge.solved.items() if name in before or not is_marked(name)}
    return fit


def _fit_signature(judge: "Judge", value: Type, target: Type, names_matter: bool) -> Fit:
    if value.kind != types.CALLABLE or target.kind != types.CALLABLE:
        return judge.fit(value, target)
    (offered, result), (wanted, wanted_result) = _halves(value), _halves(target)
    if wanted_result.kind == types.WRAPPER and wanted_result.name in _GUARDS and result.name != wanted_result.name:
        return Fit.NO
    fit = fit_parameters(judge, offered, wanted, names_matter)
    return fit and min(fit, judge.fit(result, wanted_result))


def fit_parameter_list(judge: "Judge", value: Type, target: Type) -> Fit:
    """How well one list of parameters fits another, as the arguments of a ParamSpec."""
    if types.ANY in (value.kind, target.kind):
        return Fit.ANY
    tail, wanted_tail = (side.args[-1] if side.is_wrapped_in("Concatenate") else side for side in (value, target))
    is_fixed = tail.kind == types.VARIABLE and tail != WILDCARD and not is_solvable(tail)
    if is_fixed and wanted_tail.kind != types.VARIABLE and target != types.ELLIPSIS:
        return Fit.NO
    return fit_parameters(judge, value, target)


def _fit_class_object(judge: "Judge", value: Type, target: Type) -> Fit:
    item = value.args[0]
    if expand(judge.environment, item).kind == types.ANY:
        return Fit.ANY
    if target.kind != types.CALLABLE:
        gives = Fit.UNKNOWN
    elif not (gives := judge.fit(item, _halves(target)[1])):
        return Fit.NO
    instance = instance_of_class_object(judge.environment, value)
    call = instance and constructor(judge, instance)
    if call and item.kind == types.VARIABLE:
        call = overloaded([Type(types.CALLABLE, "", (form.args[0], item)) for form in overloads(call)])
    if call and (fit := judge.fit(call, target)):
        return min(fit, Fit.WIDENED)
    if _halves(target)[0] == types.ELLIPSIS:
        return min(gives, Fit.WIDENED)
    # mypy refuses the class itself here, but takes a declared `type[C]`, and the two are stored alike.
    return Fit.UNKNOWN


def _fit_overloads(judge: "Judge", value: Type, target: Type, compare: Callable[..., Fit]) -> Fit:
    """How well one overloaded function fits another.

    Each wanted overload needs its match, in the same order, and no other overload may take its calls first.
    """
    fits = []
    matched: list[int] = []
    for wanted in target.args:
        for number, offered in enumerate(value.args):
            if number >= max(matched, default=0) and (fit := _tentatively(judge, compare, (offered, wanted))):
                matched.append(number)
                fits.append(fit)
                break
            if number not in matched and _overlap(judge, compare, offered, wanted):
                return Fit.NO
        else:
            return Fit.NO
    return worst(fits, Fit.WIDENED)


def _overlap(judge: "Judge", compare: Callable[..., Fit], one: Type, other: Type) -> bool:
    one, other = (Type(types.CALLABLE, "", (_halves(side)[0], types.NONE)) for side in (one, other))
    before = judge.solved
    fit = compare((one, other), (other, one))
    judge.solved = before
    return fit > Fit.UNKNOWN


def _merged(function: Type) -> Type | None:
    """Overloads of one shape as one function over unions, which is how mypy calls them with a union."""
    if any(item.kind != types.CALLABLE or _halves(item)[0].kind != types.PARAMETERS for item in function.args):
        return None
    forms = [signatures.signature_of(item) for item in function.args]
    if len({len(form.parameters) for form in forms}) > 1:
        return None
    parameters = []
    for column in zip(*(form.parameters for form in forms), strict=True):
        merged = replace(column[0], type=types.union(p.type or types.OTHER_ANY for p in column))
        if any((p.kind, p.name, p.has_default) != (merged.kind, merged.name, merged.has_default) for p in column):
            if any(p.kind not in signatures.POSITIONAL for p in column):
                return None
            merged.has_default = all(p.has_default for p in column)
            if any(p.name != merged.name for p in column):
                merged.name, merged.kind = None, signatures.POSITIONAL_ONLY
        parameters.append(merged)
    return signatures.Signature(parameters, types.union(_halves(item)[1] for item in function.args)).as_type()
