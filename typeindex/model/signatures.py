"""Signatures and type parameters, and their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from typeindex.model import types
from typeindex.model.types import Type

POSITIONAL_ONLY: Final = "positional_only"
POSITIONAL_OR_KEYWORD: Final = "positional_or_keyword"
VAR_POSITIONAL: Final = "var_positional"
KEYWORD_ONLY: Final = "keyword_only"
VAR_KEYWORD: Final = "var_keyword"
POSITIONAL: Final = (POSITIONAL_ONLY, POSITIONAL_OR_KEYWORD)
VARIADIC: Final = (VAR_POSITIONAL, VAR_KEYWORD)

CONSTRUCTORS: Final = ("__init__", "__new__")
COROUTINE_CLASS: Final = "typing.Coroutine"


@dataclass(slots=True)
class Parameter:
    """A parameter of a function or of a callable type."""

    name: str | None
    kind: str
    has_default: bool
    type: Type | None
    """None when it is not annotated."""

    @property
    def is_required(self) -> bool:
        return not self.has_default and self.kind not in VARIADIC


@dataclass(slots=True)
class TypeParameter:
    """The declaration of a type variable."""

    name: str
    kind: str
    """`type_var`, `param_spec` or `type_var_tuple`."""
    bound: Type | None = None
    constraints: tuple[Type, ...] = ()
    default: Type | None = None
    variance: str = "invariant"

    @property
    def text(self) -> str:
        text = {"param_spec": "**", "type_var_tuple": "*"}.get(self.kind, "") + self.name
        if self.constraints:
            text += f": ({', '.join(constraint.text for constraint in self.constraints)})"
        elif self.bound:
            text += f": {self.bound.text}"
        return f"{text} = {self.default.text}" if self.default else text


@dataclass(slots=True)
class Signature:
    """What a function takes and returns."""

    parameters: list[Parameter]
    returns: Type | None
    """What a call evaluates to, so a Coroutine for an `async def`. None when it is not annotated."""
    type_parameters: Sequence[TypeParameter] = ()
    ends_in_ellipsis: bool = False
    """The last two parameters stand for the `...` of `Callable[..., X]`."""

    def as_type(self) -> Type:
        shape = parameters_type(self.parameters, self.ends_in_ellipsis)
        return Type(types.CALLABLE, "", (shape, self.returns or types.OTHER_ANY))

    def type_text(self) -> str:
        """The text of `as_type`, without the cost of building it."""
        parts: list[str] = []
        for parameter in self.parameters:
            kind, type_ = parameter.kind, parameter.type
            text = "Any" if type_ is None else type_.text
            if kind == POSITIONAL_OR_KEYWORD and parameter.name:
                parts.append(f"{'DefaultArg' if parameter.has_default else 'Arg'}({text}, {parameter.name!r})")
            elif kind == POSITIONAL_ONLY:
                parts.append(f"DefaultArg({text})" if parameter.has_default else text)
            elif kind == VAR_KEYWORD and (self.ends_in_ellipsis or (parts and parts[-1].endswith(".args)"))):
                return self.as_type().text
            elif parameter.name and kind not in VARIADIC:
                parts.append(f"{_FORMS[kind, parameter.has_default]}({text}, {parameter.name!r})")
            else:
                parts.append(f"{_FORMS[kind, parameter.has_default]}({text})")
        return f"Callable[[{', '.join(parts)}], {self.returns.text if self.returns else 'Any'}]"


_FORMS: Final = {
    (POSITIONAL_OR_KEYWORD, False): "Arg",
    (POSITIONAL_OR_KEYWORD, True): "DefaultArg",
    (KEYWORD_ONLY, False): "NamedArg",
    (KEYWORD_ONLY, True): "DefaultNamedArg",
    (VAR_POSITIONAL, False): "VarArg",
    (VAR_KEYWORD, False): "KwArg",
}
_KINDS: Final = {form: kind for kind, form in _FORMS.items()}


def parameters_type(parameters: Sequence[Parameter], ends_in_ellipsis: bool) -> Type:
    """The first half of a `Callable[..., X]`."""
    rest = None
    if len(parameters) >= 2 and parameters[-2].kind == VAR_POSITIONAL and parameters[-1].kind == VAR_KEYWORD:
        star = parameters[-2].type
        if ends_in_ellipsis:
            rest = types.ELLIPSIS
        elif star and star.kind == types.VARIABLE and star.name.endswith(".args"):
            rest = Type(types.VARIABLE, star.name.removesuffix(".args"))
    if rest is None:
        return Type(types.PARAMETERS, "", tuple([_parameter_type(parameter) for parameter in parameters]))
    return concatenated(parameters[:-2], rest)


def concatenated(prefix: Sequence[Parameter], rest: Type) -> Type:
    return types.wrapped("Concatenate", *map(_parameter_type, prefix), rest) if prefix else rest


def _parameter_type(parameter: Parameter) -> Type:
    type_ = parameter.type or types.OTHER_ANY
    if parameter.kind == POSITIONAL_ONLY:
        return Type("DefaultArg", "", (type_,)) if parameter.has_default else type_
    name = "" if parameter.kind in VARIADIC else parameter.name or ""
    return Type(_FORMS[parameter.kind, parameter.has_default], name, (type_,))


def signature_of(callable_type: Type) -> Signature:
    """The inverse of `Signature.as_type`, as far as the type can tell."""
    shape, returns = callable_type.args or (types.ELLIPSIS, types.EXPLICIT_ANY)
    items, rest = shape.args, None
    if shape.is_wrapped_in("Concatenate"):
        items, rest = shape.args[:-1], shape.args[-1]
    elif shape.kind != types.PARAMETERS:
        items, rest = (), shape
    if rest and rest.kind == types.PARAMETERS:
        items, rest = items + rest.args, None
    parameters = [_parameter_of(item) for item in items]
    for name, kind in (("args", VAR_POSITIONAL), ("kwargs", VAR_KEYWORD)) if rest else ():
        is_variable = rest is not None and rest.kind == types.VARIABLE
        type_ = Type(types.VARIABLE, f"{rest.name}.{name}") if rest and is_variable else types.EXPLICIT_ANY
        parameters.append(Parameter(name, kind, False, type_))
    return Signature(parameters, returns, ends_in_ellipsis=rest is not None and rest.kind != types.VARIABLE)


def _parameter_of(item: Type) -> Parameter:
    if item.kind not in _KINDS:
        return Parameter(None, POSITIONAL_ONLY, False, item)
    kind, has_default = _KINDS[item.kind]
    if kind == POSITIONAL_OR_KEYWORD and not item.name:
        kind = POSITIONAL_ONLY
    return Parameter(item.name or None, kind, has_default, item.args[0])


def awaited(returns: Type) -> Type:
    """The `X` of `Coroutine[Any, Any, X]`; any other type as it is."""
    return returns.args[2] if returns.name == COROUTINE_CLASS and len(returns.args) == 3 else returns


def signature_text(parameters: Sequence[Parameter], returns: Type | None, defaults: Sequence[str | None] = ()) -> str:
    """A signature for people. A parameter whose name mypy dropped is called `_0`, `_1`... by position."""
    parts = []
    previous = None
    for position, parameter in enumerate(parameters):
        kind = parameter.kind
        if kind != previous:
            if previous == POSITIONAL_ONLY:
                parts.append("/")
            if kind == KEYWORD_ONLY and previous != VAR_POSITIONAL:
                parts.append("*")
            previous = kind
        if kind == VAR_POSITIONAL:
            part = f"*{parameter.name or 'args'}"
        elif kind == VAR_KEYWORD:
            part = f"**{parameter.name or 'kwargs'}"
        else:
            part = parameter.name or f"_{position}"
        if parameter.type:
            part = f"{part}: {parameter.type.text}"
        if parameter.has_default:
            default = (defaults and defaults[position]) or "..."
            part += f" = {default}" if parameter.type else f"={default}"
        parts.append(part)
    if previous == POSITIONAL_ONLY:
        parts.append("/")
    return f"({', '.join(parts)}) -> {returns.text}" if returns else f"({', '.join(parts)})"


def type_parameters_text(parameters: Sequence[TypeParameter]) -> str | None:
    return ", ".join([parameter.text for parameter in parameters]) if parameters else None
