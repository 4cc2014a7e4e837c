"""Targets that are classes: inheritance, promotions, type arguments, and `type[...]`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from typeindex.analysis.assignability import callables, protocols, tuples, variance
from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import as_instance, no_unless_unknown
from typeindex.analysis.environment import arguments_for, as_ancestor, expand
from typeindex.model import types
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge

PROMOTIONS: Final = {"builtins.float": ("builtins.int",), "builtins.complex": ("builtins.int", "builtins.float")}
NAMED_TUPLE_BASES: Final = ("typing.NamedTuple", "typing_extensions.NamedTuple")
"""The classes that take any named tuple, though it does not descend from them."""


def fit_class(judge: "Judge", value: Type, target: Type) -> Fit:
    environment = judge.environment
    instance = as_instance(environment, value)
    if instance is None:
        return Fit.NO
    if found := as_ancestor(environment, instance, target.name):
        if target.args and (as_tuple := tuples.as_homogeneous(environment, value)):
            found = as_ancestor(environment, as_tuple, target.name) or found
        return worst(_fit_arguments(judge, found, target), Fit.EXACT if value.name == target.name else Fit.WIDENED)
    if judge.by_mro:
        return Fit.NO
    if any(as_ancestor(environment, instance, name) for name in PROMOTIONS.get(target.name, ())):
        return Fit.WIDENED
    info = environment.class_(target.name)
    if info is None:
        return Fit.UNKNOWN
    if info.is_protocol:
        return protocols.fit_protocol(judge, value, target)
    if target.name in NAMED_TUPLE_BASES and tuples.fields_of(environment, instance) is not None:
        return Fit.WIDENED
    if value.is_wrapped_in("type"):
        return no_unless_unknown(environment, value.args[0]) if "builtins.type" in info.ancestors else Fit.NO
    return no_unless_unknown(environment, value)


def _fit_arguments(judge: "Judge", value: Type, target: Type) -> Iterator[Fit]:
    info = judge.environment.class_(target.name)
    is_variadic = info and any(parameter.kind == "type_var_tuple" for parameter in info.parameters)
    if not value.args or not target.args:
        # A bare generic stands for all its forms.
        return
    if info is None or not (is_variadic or len(value.args) == len(target.args) == len(info.parameters)):
        if len(value.args) != len(target.args):
            yield Fit.UNKNOWN
        for given, expected in zip(value.args, target.args, strict=False):
            yield variance.fit_argument(judge, given, expected, None)
        return
    offered, wanted = arguments_for(info.parameters, value.args), arguments_for(info.parameters, target.args)
    for position, parameter in enumerate(info.parameters):
        pair = offered[parameter.name], wanted[parameter.name]
        if parameter.kind == "param_spec":
            yield callables.fit_parameter_list(judge, *pair)
        elif parameter.kind == "type_var_tuple":
            yield judge.fit(*pair)
        else:
            declared: str | None = parameter.variance
            if declared == "inferred":
                declared = variance.inferred(judge, target.name, position)
            yield variance.fit_argument(judge, *pair, declared)


def fit_class_object(judge: "Judge", value: Type, target: Type) -> Fit:
    """How well a value fits a target that is `type[...]`."""
    wanted = expand(judge.environment, target.args[0])
    if value.is_wrapped_in("type"):
        return judge.fit(value.args[0], wanted)
    if value.kind != types.NAMED:
        return Fit.NO
    if value.name == "builtins.type":
        return Fit.ANY
    if as_ancestor(judge.environment, value, "builtins.type"):
        # Any class at all may have that metaclass.
        return min(judge.fit(types.named(types.OBJECT_CLASS), wanted), Fit.WIDENED)
    return no_unless_unknown(judge.environment, value)
