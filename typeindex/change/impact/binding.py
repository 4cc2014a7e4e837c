"""Binds arguments to a signature, and says what does not fit."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from typeindex.analysis.assignability import Fit, Judge
from typeindex.analysis.environment import alternatives, as_ancestor, expand, inside
from typeindex.change.impact.definitions import Overload
from typeindex.change.impact.sides import Side
from typeindex.errors import InputError
from typeindex.model import signatures, types
from typeindex.model.parse import parse_type
from typeindex.model.secrets import is_hidden
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type
from typeindex.query.references.occurrences import RecordedCall

_DISPLAYS: Final = ("builtins.list", "builtins.set", "builtins.dict")
_LITERAL_STARTS: Final = tuple("'\"-0123456789")
_MAX_SPLITS: Final = 32


class Argument(NamedTuple):
    """An argument, as a scan records it."""

    kind: str
    keyword: str | None
    type: Type
    is_constant: bool = False


class Misfit(NamedTuple):
    """What is wrong with one argument, or with one parameter that gets none."""

    kind: str
    """`unexpected`, `twice`, `missing`, `type`, or `unsure` for a type that may not fit."""
    position: int | None
    parameter: Parameter | None = None


class Bound(NamedTuple):
    """A call's arguments, given to one signature."""

    overload: Overload
    parameters: dict[int, Parameter]
    """By the position of the argument."""
    misfits: list[Misfit]

    @property
    def badness(self) -> tuple[int, int, int]:
        kinds = [misfit.kind for misfit in self.misfits]
        return len(kinds) - kinds.count("type") - kinds.count("unsure"), kinds.count("type"), kinds.count("unsure")

    @property
    def fails(self) -> bool:
        return any(misfit.kind != "unsure" for misfit in self.misfits)


def erased(type_: Type) -> Type:
    """With Any for its type variables."""
    return types.substitute(type_, {part.name: types.OTHER_ANY for part in type_.walk() if part.kind == types.VARIABLE})


@lru_cache(maxsize=10_000)
def recorded_type(text: str | None, value: str | None = None) -> Type:
    """A constant has its literal type. The text of a type variable lacks its bound, so it is Any."""
    try:
        type_ = erased(parse_type(text or "Any"))
        if value and type_.kind == types.NAMED and not type_.args:
            is_literal = value.startswith((*_LITERAL_STARTS, "b'", 'b"', "True", "False", f"{type_.name}."))
            literal = parse_type(f"Literal[{value}]") if is_literal and type_.name != "builtins.float" else type_
            return literal if literal.args == (type_,) else type_
    except InputError:
        return recorded_type(text) if value else types.OTHER_ANY
    return type_


def arguments_of(call: RecordedCall) -> tuple[Argument, ...]:
    return tuple(
        Argument(each.kind, each.keyword, recorded_type(each.type, each.value), each.value is not None)
        for each in call.arguments
    )


def fit(side: Side, value: Type | None, target: Type | None) -> Fit:
    """Most arguments are settled at a glance, without a look at any class."""
    if not value or not target or (target.kind == types.ANY and target.name not in ("missing_import", "error")):
        return Fit.ANY
    if value == target or (value.kind == types.LITERAL and value.args[0] in target.members):
        return Fit.WIDENED
    return Judge(side).fit(value, target)


def best_binding(side: Side, overloads: Sequence[Overload], arguments: Sequence[Argument]) -> Bound:
    """To the first overload that takes the arguments, or else to the one that comes closest."""
    options = []
    for overload in overloads:
        options.append(bind(side, overload, arguments))
        if not options[-1].misfits:
            return options[-1]
    best = min(options, key=lambda bound: bound.badness)
    if len(overloads) > 1 and best.fails and _fits_when_split(side, overloads, arguments, _MAX_SPLITS):
        return best._replace(misfits=[])
    return best


def _fits_when_split(side: Side, overloads: Sequence[Overload], arguments: Sequence[Argument], budget: int) -> bool:
    """Overloads may each take a part of a union."""
    if not all(bind(side, overload, arguments).fails for overload in overloads):
        return True
    for place, argument in enumerate(arguments):
        if 1 < len(parts := alternatives(side, argument.type)) <= budget:
            calls = ([*arguments[:place], argument._replace(type=part), *arguments[place + 1 :]] for part in parts)
            return all(_fits_when_split(side, overloads, call, budget // len(parts)) for call in calls)
    return False


def bind(side: Side, overload: Overload, arguments: Sequence[Argument]) -> Bound:
    overload = overload._replace(parameters=list(_unpacked(side, overload.parameters)))
    declared = overload.parameters
    positional = [p for p in declared if p.kind in signatures.POSITIONAL]
    named = {p.name: p for p in declared if p.kind in (signatures.POSITIONAL_OR_KEYWORD, signatures.KEYWORD_ONLY)}
    stars = {p.kind: p for p in declared if p.kind in signatures.VARIADIC}
    bound = Bound(overload, {}, [])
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
            bound.misfits.append(Misfit("unexpected", place))
        elif parameter.kind not in signatures.VARIADIC and any(parameter is p for p in bound.parameters.values()):
            bound.misfits.append(Misfit("twice", place, parameter))
        else:
            bound.parameters[place] = parameter
            if kind := _type_misfit(side, argument, parameter):
                bound.misfits.append(Misfit(kind, place, parameter))
    for parameter in declared:
        is_open = "star" in kinds and parameter.kind in signatures.POSITIONAL
        is_open |= "double_star" in kinds and parameter.name in named
        if parameter.is_required and not is_open and not any(parameter is p for p in bound.parameters.values()):
            bound.misfits.append(Misfit("missing", None, parameter))
    return bound


def _unpacked(side: Side, parameters: Sequence[Parameter]) -> Iterator[Parameter]:
    """`**kwargs: Unpack[Keys]` stands for a parameter for each key."""
    for parameter in parameters:
        type_ = parameter.type
        if parameter.kind not in signatures.VARIADIC or type_ is None:
            yield parameter
        elif type_.is_wrapped_in("Unpack") and (ancestors := side.ancestors(expand(side, type_.args[0]).name)):
            own = [name for name in ancestors if (info := side.class_(name)) and info.is_typed_dict]
            keys = {name: key for class_ in reversed(own) for name, key in side.body(class_).items()}
            side.expect(keys.values())
            for key in filter(None, map(side.stored, keys.values())):
                yield Parameter(key.name, signatures.KEYWORD_ONLY, True, key.type)
        elif type_.kind == types.STAR or type_.is_wrapped_in("Unpack") or type_.name.endswith((".args", ".kwargs")):
            yield Parameter(parameter.name, parameter.kind, False, None)
        else:
            yield parameter


def _type_misfit(side: Side, argument: Argument, parameter: Parameter) -> str | None:
    found = fit(side, argument.type, parameter.type)
    if found == Fit.NO and parameter.type and _may_fit_as_display(side, argument.type, parameter.type):
        return None if argument.is_constant else "unsure"
    if found == Fit.NO and parameter.type and is_hidden(argument.type.text):  # It may be one of the choices.
        return "unsure" if any(part.kind == types.LITERAL for part in inside(side, parameter.type)) else "type"
    return {Fit.NO: "type", Fit.UNKNOWN: "unsure"}.get(found)


def _may_fit_as_display(side: Side, value: Type, target: Type) -> bool:
    """`[1]` takes its type from the parameter, and nothing records whether an argument is written like that."""
    if value.name not in _DISPLAYS:
        return bool(fit(side, value, target))
    for wanted in alternatives(side, target):
        if value.name == "builtins.dict" and (info := side.class_(wanted.name)) and info.is_typed_dict:
            return True
        seen = as_ancestor(side, value, wanted.name) if wanted.kind == types.NAMED else None
        if seen and all(_may_fit_as_display(side, *pair) for pair in zip(seen.args, wanted.args, strict=False)):
            return True
    return False
