"""Refuses the types that can be read but that no code can have, since a question about one would just find nothing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.errors import InputError
from typeindex.model import types
from typeindex.model.nodes import SymbolKind
from typeindex.model.parse import parse_type
from typeindex.model.types import Type
from typeindex.query.scope.selection import Selection


class _TypeParameter(NamedTuple):
    """What a class or an alias declares in its brackets."""

    name: str
    kind: str
    default: str | None


def require_type(written: Type) -> None:
    """Refuses a list of parameters, or `...`, in a place where only a type can stand."""
    if written == types.ELLIPSIS:
        raise InputError(
            "`...` is no type: it stands only in tuple[int, ...] and Callable[..., int]. Write _ for any type."
        )
    if written.kind == types.PARAMETERS:
        items = written.text[1:-1]
        corrected = f"tuple[{items}]" if len(written.args) > 1 else f"list[{items or '_'}]"
        raise InputError(f"{written.text} is no type. Write {corrected}.")


def is_parameter_list(type_: Type) -> bool:
    is_open = type_ == types.ELLIPSIS or type_.is_wrapped_in("Concatenate")
    return is_open or type_.kind in (types.PARAMETERS, types.VARIABLE)


def require_parts(written: Type, args: Sequence[Type]) -> None:
    """Refuses wrong parts in a type that is no class or alias. `args` are the parts, with their names resolved."""
    parts = written.args
    if written.kind == types.CALLABLE and parts:
        if not is_parameter_list(args[0]):
            first, result = (part.text for part in parts)
            raise InputError(f"{written.text} needs its parameters in a list. Write Callable[[{first}], {result}].")
        parts = parts[1:]
    elif written.is_wrapped_in("Concatenate"):
        parts = parts[:-1]
    for part in parts:
        require_type(part)


def type_arguments(selection: Selection, written: Type, fullname: str, args: Sequence[Type]) -> Sequence[Type]:
    """Completes the arguments of a class or an alias with their defaults. They must suit some version of it."""
    versions = _type_parameters(selection, fullname)
    suited = [declared for declared in versions if _takes(declared, len(args))]
    if versions and not suited:
        raise InputError(_wrong_count(written, versions[0]))
    if not suited:
        return args
    declared = min(suited, key=len)
    if not any(parameter.kind == "param_spec" for parameter in declared):
        for part in written.args:
            require_type(part)
    if _is_variadic(declared):
        return args
    values: dict[str, Type] = {}
    for place, parameter in enumerate(declared):
        if place >= len(args):
            values[parameter.name] = types.substitute(parse_type(parameter.default or "_"), values)
        elif parameter.kind == "param_spec" and args[place].kind != types.ANY and not is_parameter_list(args[place]):
            given = written.args[place].text
            raise InputError(f"{written.text} needs a list of parameters for {parameter.name}. Write [{given}] there.")
        else:
            values[parameter.name] = args[place]
    return list(values.values())


def _type_parameters(selection: Selection, fullname: str) -> list[list[_TypeParameter]]:
    """Reads the type parameters of each stored version of a class or an alias.

    An alias that declares none may yet pass its arguments on, so it is left out.
    """
    symbol, own = t.symbol.c, t.type_parameter.c
    query = select(symbol.id, symbol.kind, own.name, own.kind, own.default_type)
    query = query.outerjoin(t.type_parameter, own.symbol_id == symbol.id).order_by(symbol.id, own.number)
    versions: dict[int, list[_TypeParameter]] = defaultdict(list)
    for symbol_id, kind, *parameter in selection.rows(
        query.where(symbol.fullname == fullname, selection.holds(symbol.module_id))
    ):
        if parameter[0] is not None:
            versions[symbol_id].append(_TypeParameter(*parameter))
        elif kind == SymbolKind.CLASS:
            versions[symbol_id] = []
    return list(versions.values())


def _is_variadic(declared: Sequence[_TypeParameter]) -> bool:
    return any(parameter.kind == "type_var_tuple" for parameter in declared)


def _takes(declared: Sequence[_TypeParameter], count: int) -> bool:
    return _is_variadic(declared) or sum(parameter.default is None for parameter in declared) <= count <= len(declared)


def _wrong_count(written: Type, declared: Sequence[_TypeParameter]) -> str:
    name = written.name.removeprefix("builtins.")
    if not declared:
        return f"{name} takes no type arguments. Write {name} alone."
    given = [arg.text for arg in written.args]
    start = f"{name} takes {len(declared)} type argument{'s' * (len(declared) > 1)}, not {len(given)}."
    if len(given) < len(declared):
        return f"{start} Write _ for any type, as in {name}[{', '.join(given + ['_'] * (len(declared) - len(given)))}]."
    corrected = " | ".join(given) if len(declared) == 1 else ", ".join(given[: len(declared)])
    return f"{start} Write {name}[{corrected}]."
