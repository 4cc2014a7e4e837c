"""Which way a type argument may differ, as declared, or as inferred from what the class does with it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import bound_member
from typeindex.analysis.assignability.variables import marked, rigid
from typeindex.analysis.environment import LOST, OBJECT, ClassInfo, arguments_for, filled
from typeindex.analysis.visibility import is_dunder
from typeindex.model import types
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge

_NOT_ON_INSTANCES: Final = frozenset({*CONSTRUCTORS, "__replace__"})


def fit_argument(judge: "Judge", given: Type, wanted: Type, variance: str | None) -> Fit:
    """How well a type argument fits. Where the variance is not known, only what holds for all three is sure."""
    if variance == "covariant":
        return judge.fit(given, wanted)
    if variance == "contravariant":
        return judge.fit(wanted, given)
    if variance == "invariant":
        return judge.equivalent(given, wanted)
    forward, backward = judge.fit(given, wanted), judge.fit(wanted, given)
    return Fit.UNKNOWN if bool(forward) != bool(backward) else min(forward, backward)


def inferred(judge: "Judge", class_name: str, position: int) -> str | None:
    """Infers the variance of a class's type parameter. None if it rests on something that the snapshot lacks."""
    key = (class_name, position)
    info = judge.environment.class_(class_name)
    if key not in judge.variances and info:
        # The members can name the class again, so each variance is assumed while it is tried.
        for variance in ("covariant", "contravariant"):
            judge.variances[key] = variance
            if fit := worst(_uses(judge, class_name, info, position, variance)):
                judge.variances[key] = variance if fit > Fit.UNKNOWN else None
                break
        else:
            judge.variances[key] = "invariant"
    return judge.variances.get(key)


def _uses(judge: "Judge", class_name: str, info: ClassInfo, position: int, variance: str) -> Iterator[Fit]:
    """Whether each base and member keeps to the variance, when the argument widens to `object`."""
    variables = [rigid(marked(Type(types.VARIABLE, parameter.name), class_name)) for parameter in info.parameters]
    widening = {variables[position].name: OBJECT}
    arguments = [
        Type(types.STAR, "", (variable,)) if parameter.kind == "type_var_tuple" else variable
        for parameter, variable in zip(info.parameters, variables, strict=True)
    ]
    instance = types.named(class_name, *arguments)

    def keeps_to_it(type_: Type, is_settable: bool = False) -> Fit:
        narrow, wide = rigid(type_), rigid(filled(type_, widening))
        if variance == "contravariant":
            return judge.fit(wide, narrow)
        return judge.equivalent(narrow, wide) if is_settable else judge.fit(narrow, wide)

    for base in info.bases:
        yield keeps_to_it(filled(base, arguments_for(info.parameters, arguments)))
    for name in sorted(judge.environment.own_members(class_name).keys() - _NOT_ON_INSTANCES):
        if member := bound_member(judge, instance, name):
            is_private = name.startswith("_") and not is_dunder(name)
            yield keeps_to_it(member.type, member.written not in (None, LOST) and not is_private)
