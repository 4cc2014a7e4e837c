"""Targets that are TypedDicts, which are compared by their keys, whatever their names."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import no_unless_unknown
from typeindex.analysis.environment import FieldInfo, TypeEnvironment, arguments_for, filled
from typeindex.model import types
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge


def is_typed_dict(environment: TypeEnvironment, type_: Type) -> bool:
    info = environment.class_(type_.name) if type_.kind == types.NAMED else None
    return info.is_typed_dict if info else type_.kind == types.TYPED_DICT


def keys_of(environment: TypeEnvironment, type_: Type) -> dict[str, FieldInfo] | None:
    """The keys of a TypedDict, or None if the type is no TypedDict."""
    if type_.kind == types.TYPED_DICT:
        return {key.name: _written_key(key) for key in type_.args}
    info = environment.class_(type_.name) if type_.kind == types.NAMED else None
    if info is None or not info.is_typed_dict:
        return None
    values = arguments_for(info.parameters, type_.args)
    return {key.name: key._replace(type=filled(key.type, values)) for key in info.fields}


def _written_key(key: Type) -> FieldInfo:
    type_ = key.args[0]
    if is_read_only := type_.is_wrapped_in("ReadOnly"):
        type_ = type_.args[0]
    if is_optional := type_.is_wrapped_in("NotRequired"):
        type_ = type_.args[0]
    return FieldInfo(key.name, type_, not is_optional, is_read_only)


def _is_closed(environment: TypeEnvironment, type_: Type) -> bool:
    info = environment.class_(type_.name) if type_.kind == types.NAMED else None
    return info is not None and info.is_closed


def fit_typed_dict(judge: "Judge", value: Type, target: Type) -> Fit:
    environment = judge.environment
    offered, wanted = keys_of(environment, value), keys_of(environment, target)
    if offered is None or wanted is None:
        return no_unless_unknown(environment, value)
    is_closed = _is_closed(environment, value)
    if _is_closed(environment, target):
        extra = (key for name, key in offered.items() if name not in wanted)
        if not is_closed or any(key.type != types.NEVER for key in extra):
            return Fit.NO
    judge.allow_steps(4 * len(wanted))
    return worst(_fit_keys(judge, offered, wanted, is_closed), Fit.EXACT if value.name == target.name else Fit.WIDENED)


def _fit_keys(
    judge: "Judge", offered: Mapping[str, FieldInfo], wanted: Mapping[str, FieldInfo], is_closed: bool
) -> Iterator[Fit]:
    for name, key in wanted.items():
        own = offered.get(name)
        if own is None:
            # An open TypedDict may hold anything under a key that it does not declare.
            yield Fit.WIDENED if is_closed and key.is_read_only and not key.is_required else Fit.NO
        elif key.is_read_only:
            yield Fit.NO if key.is_required and not own.is_required else judge.fit(own.type, key.type)
        elif own.is_read_only or own.is_required != key.is_required:
            yield Fit.NO
        else:
            yield judge.equivalent(own.type, key.type)
