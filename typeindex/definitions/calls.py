"""Finds the signatures that a call runs, binds its arguments to them, and says what does not fit."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Final, NamedTuple

from typeindex.analysis.assignability import Fit, Judge
from typeindex.analysis.environment import alternatives, as_ancestor, call_signatures, expand, inside
from typeindex.definitions.lookup import Definitions, Target
from typeindex.definitions.symbols import Overload, StoredSymbol
from typeindex.model import signatures, types
from typeindex.model.nodes import SymbolKind
from typeindex.model.secrets import is_hidden
from typeindex.model.signatures import Parameter, Signature
from typeindex.model.types import Type

_DISPLAYS: Final = ("builtins.list", "builtins.set", "builtins.dict")
_MAX_SPLITS: Final = 32


class Callee(NamedTuple):
    """What a call runs, with the signatures that take its arguments."""

    symbol: StoredSymbol
    overloads: list[Overload]


class Argument(NamedTuple):
    """An argument, as a scan records it."""

    kind: str
    keyword: str | None
    type: Type
    is_constant: bool = False


class MisfitKind(Enum):
    """What is wrong with an argument or a parameter."""

    UNEXPECTED = auto()
    """No parameter takes the argument."""
    TWICE = auto()
    """Its parameter has another argument already."""
    MISSING = auto()
    """A required parameter gets none."""
    TYPE = auto()
    """The argument's type does not fit."""
    UNSURE = auto()
    """Its type may not fit."""


class Misfit(NamedTuple):
    """What is wrong with one argument, or with one parameter that gets none."""

    kind: MisfitKind
    position: int | None
    parameter: Parameter | None = None


class BoundCall(NamedTuple):
    """A call's arguments, given to one signature."""

    overload: Overload
    parameters: dict[int, Parameter]
    """By the position of the argument."""
    misfits: list[Misfit]

    @property
    def badness(self) -> tuple[int, int, int]:
        kinds = [misfit.kind for misfit in self.misfits]
        wrong, unsure = kinds.count(MisfitKind.TYPE), kinds.count(MisfitKind.UNSURE)
        return len(kinds) - wrong - unsure, wrong, unsure

    @property
    def fails(self) -> bool:
        return any(misfit.kind != MisfitKind.UNSURE for misfit in self.misfits)


def callee_of(definitions: Definitions, target: Target, *, is_on_class: bool = False) -> Callee | None:
    """What a call of the target runs, or None if its signatures are unknown. On its class, a method takes `self`."""
    class_ = definitions.class_of(target)
    symbol = definitions.symbol(definitions.find_constructor(class_) if class_ else target)
    if symbol is None:
        return None
    if class_ or symbol.is_function:
        is_unbound = not class_ and (symbol.name == "__new__" or (is_on_class and symbol.kind == SymbolKind.METHOD))
        overloads = [each if is_unbound else each.bound() for each in symbol.overloads]
    else:
        found = call_signatures(definitions, symbol.value_type) if symbol.value_type else []
        # Whether a function that a class holds gets `self` is not recorded. One that names it so is a method's alias.
        is_attribute = symbol.kind == SymbolKind.ATTRIBUTE
        is_bound = is_attribute and not (is_on_class or symbol.is_instance_attribute)
        overloads = [
            Overload(s.parameters, s.returns, is_bound and _starts_with_self(s), is_certain=not is_attribute).bound()
            for s in found
        ]
    return Callee(symbol, overloads) if overloads else None


def _starts_with_self(signature: Signature) -> bool:
    return bool(signature.parameters) and signature.parameters[0].name == "self"


def erased(type_: Type) -> Type:
    """The type with Any for its type variables."""
    return types.substitute(type_, {part.name: types.OTHER_ANY for part in type_.walk() if part.kind == types.VARIABLE})


def fit(definitions: Definitions, value: Type | None, target: Type | None) -> Fit:
    """How well a value fits a type. Most arguments are settled at a glance, without a look at any class."""
    if not value or not target or (target.kind == types.ANY and target.name not in ("missing_import", "error")):
        return Fit.ANY
    if value == target or (value.kind == types.LITERAL and value.args[0] in target.members):
        return Fit.WIDENED
    return Judge(definitions).fit(value, target)


def best_binding(definitions: Definitions, overloads: Sequence[Overload], arguments: Sequence[Argument]) -> BoundCall:
    """Binds the arguments to the first overload that takes them, or else to the one that comes closest."""
    options = []
    for overload in overloads:
        options.append(bind(definitions, overload, arguments))
        if not options[-1].misfits:
            return options[-1]
    best = min(options, key=lambda bound: bound.badness)
    if len(overloads) > 1 and best.fails and _fits_when_split(definitions, overloads, arguments, _MAX_SPLITS):
        return best._replace(misfits=[])
    return best


def _fits_when_split(
    definitions: Definitions, overloads: Sequence[Overload], arguments: Sequence[Argument], budget: int
) -> bool:
    """Whether the overloads together take the arguments, each a part of a union."""
    if not all(bind(definitions, overload, arguments).fails for overload in overloads):
        return True
    for place, argument in enumerate(arguments):
        if 1 < len(parts := alternatives(definitions, argument.type)) <= budget:
            calls = ([*arguments[:place], argument._replace(type=part), *arguments[place + 1 :]] for part in parts)
            return all(_fits_when_split(definitions, overloads, call, budget // len(parts)) for call in calls)
    return False


def bind(definitions: Definitions, overload: Overload, arguments: Sequence[Argument]) -> BoundCall:
    overload = overload._replace(parameters=list(_unpacked(definitions, overload.parameters)))
    declared = overload.parameters
    positional = [p for p in declared if p.kind in signatures.POSITIONAL]
    named = {p.name: p for p in declared if p.kind in (signatures.POSITIONAL_OR_KEYWORD, signatures.KEYWORD_ONLY)}
    stars = {p.kind: p for p in declared if p.kind in signatures.VARIADIC}
    bound = BoundCall(overload, {}, [])
    kinds: set[str] = set()
    for place, argument in enumerate(arguments):
        kinds.add(argument.kind)
        if argument.kind == "keyword":
            parameter = named.get(argument.keyword) or stars.get(signatures.VAR_KEYWORD)
        elif argument.kind == "positional" and "star" not in kinds:
            parameter = positional.pop(0) if positional else stars.get(signatures.VAR_POSITIONAL)
        else:
            continue
        if parameter is None:
            bound.misfits.append(Misfit(MisfitKind.UNEXPECTED, place))
        elif parameter.kind not in signatures.VARIADIC and any(parameter is p for p in bound.parameters.values()):
            bound.misfits.append(Misfit(MisfitKind.TWICE, place, parameter))
        else:
            bound.parameters[place] = parameter
            if kind := _type_misfit(definitions, argument, parameter):
                bound.misfits.append(Misfit(kind, place, parameter))
    for parameter in declared:
        is_open = "star" in kinds and parameter.kind in signatures.POSITIONAL
        is_open |= "double_star" in kinds and parameter.name in named
        if parameter.is_required and not is_open and not any(parameter is p for p in bound.parameters.values()):
            bound.misfits.append(Misfit(MisfitKind.MISSING, None, parameter))
    return bound


def _unpacked(definitions: Definitions, parameters: Sequence[Parameter]) -> Iterator[Parameter]:
    """The parameters, with one for each key in the place of `**kwargs: Unpack[Keys]`."""
    for parameter in parameters:
        type_ = parameter.type
        if parameter.kind not in signatures.VARIADIC or type_ is None:
            yield parameter
        elif type_.is_wrapped_in("Unpack") and (
            ancestors := definitions.ancestors(expand(definitions, type_.args[0]).name)
        ):
            own = [name for name in ancestors if (info := definitions.class_(name)) and info.is_typed_dict]
            keys = {name: key for class_ in reversed(own) for name, key in definitions.body(class_).items()}
            definitions.expect_symbols(keys.values())
            for key in filter(None, map(definitions.symbol, keys.values())):
                yield Parameter(key.name, signatures.KEYWORD_ONLY, True, key.type)
        elif type_.kind == types.STAR or type_.is_wrapped_in("Unpack") or type_.name.endswith((".args", ".kwargs")):
            yield Parameter(parameter.name, parameter.kind, False, None)
        else:
            yield parameter


def _type_misfit(definitions: Definitions, argument: Argument, parameter: Parameter) -> MisfitKind | None:
    found = fit(definitions, argument.type, parameter.type)
    if found == Fit.NO and parameter.type and _may_fit_as_display(definitions, argument.type, parameter.type):
        return None if argument.is_constant else MisfitKind.UNSURE
    if found == Fit.NO and parameter.type and is_hidden(argument.type.text):  # It may be one of the choices.
        has_literals = any(part.kind == types.LITERAL for part in inside(definitions, parameter.type))
        return MisfitKind.UNSURE if has_literals else MisfitKind.TYPE
    return {Fit.NO: MisfitKind.TYPE, Fit.UNKNOWN: MisfitKind.UNSURE}.get(found)


def _may_fit_as_display(definitions: Definitions, value: Type, target: Type) -> bool:
    """Whether the value would fit if it were written as `[1]`, which takes its type from the parameter.

    Nothing records whether an argument is written like that.
    """
    if value.name not in _DISPLAYS:
        return bool(fit(definitions, value, target))
    for wanted in alternatives(definitions, target):
        if value.name == "builtins.dict" and (info := definitions.class_(wanted.name)) and info.is_typed_dict:
            return True
        seen = as_ancestor(definitions, value, wanted.name) if wanted.kind == types.NAMED else None
        if seen and all(_may_fit_as_display(definitions, *pair) for pair in zip(seen.args, wanted.args, strict=False)):
            return True
    return False
