"""What names mean in one snapshot, and how to see through aliases and base classes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple, Protocol

from typeindex.model import signatures, types
from typeindex.model.signatures import Signature
from typeindex.model.types import Type

WILDCARD: Final = Type(types.VARIABLE, "_")
"""Matches any type."""
LOST: Final = Type(types.ANY, "error")
"""Stands for a type that the index does not have. Whatever is compared with it is unknown."""
OBJECT: Final = types.named(types.OBJECT_CLASS)


class Declared(NamedTuple):
    """A type parameter of a class or an alias."""

    name: str
    kind: str
    variance: str


class AliasInfo(NamedTuple):
    """What a type alias stands for."""

    target: Type
    parameters: tuple[Declared, ...] = ()


class FieldInfo(NamedTuple):
    """A key of a TypedDict, or an item of a NamedTuple."""

    name: str
    type: Type
    is_required: bool
    is_read_only: bool


class MemberInfo(NamedTuple):
    """A member as its class declares it."""

    kind: str
    type: Type
    """A method's has `self`, its decorators' work and the Coroutine of an `async def`. A property's is its value's."""
    is_settable: bool = False
    setter_type: Type | None = None
    is_classvar: bool = False
    is_instance_attribute: bool = False


class ClassInfo(NamedTuple):
    """What comparing types needs to know of a class."""

    ancestors: tuple[str, ...]
    bases: tuple[Type, ...]
    parameters: tuple[Declared, ...]
    is_protocol: bool
    is_typed_dict: bool
    is_tuple: bool
    has_unknown_base: bool
    is_enum: bool = False
    is_named_tuple: bool = False
    is_closed: bool = False
    metaclass: str | None = None
    fields: tuple[FieldInfo, ...] = ()
    """Only of a TypedDict or a NamedTuple."""


class TypeEnvironment(Protocol):
    """Tells what the names inside types mean."""

    def alias(self, name: str) -> AliasInfo | None:
        """A re-export counts as an alias of its target."""

    def class_(self, name: str) -> ClassInfo | None: ...

    def own_members(self, name: str) -> Mapping[str, str]:
        """What a class itself defines, each with its kind."""

    def own_member(self, class_name: str, name: str) -> MemberInfo | None:
        """One of the members that `own_members` lists."""


def overloads(function: Type) -> tuple[Type, ...]:
    return function.args if function.is_wrapped_in("Overload") else (function,)


def overloaded(forms: Sequence[Type]) -> Type:
    return forms[0] if len(forms) == 1 else types.wrapped("Overload", *forms)


def call_signatures(environment: TypeEnvironment, type_: Type) -> list[Signature]:
    """The ways to call a value of this type. Class objects and unions of callables are left out."""
    items = overloads(expand(environment, type_))
    return [signatures.signature_of(item) for item in items if item.kind == types.CALLABLE]


def filled(type_: Type, values: Mapping[str, Type]) -> Type:
    """Replace type variables. The items of a `*args: *Ts` become parameters of their own."""
    return types.substitute(_with_bare_stars(type_), values)


def _with_bare_stars(type_: Type) -> Type:
    if "VarArg(*" not in type_.text:
        return type_
    if type_.kind == "VarArg" and type_.args[0].kind == types.STAR:
        return type_.args[0]
    return types.rebuilt(type_, [_with_bare_stars(arg) for arg in type_.args])


def arguments_for(parameters: Sequence[Declared], args: Sequence[Type]) -> dict[str, Type]:
    """The value of each type parameter. A missing one is a wildcard: a bare generic stands for all its forms."""
    star = next((n for n, parameter in enumerate(parameters) if parameter.kind == "type_var_tuple"), None)
    if star is not None and args:
        end = len(args) - (len(parameters) - star - 1)
        args = [*args[:star], Type(types.TUPLE, "", tuple(args[star:end])), *args[end:]]
    return {parameter.name: args[n] if n < len(args) else WILDCARD for n, parameter in enumerate(parameters)}


def expand(environment: TypeEnvironment, type_: Type) -> Type:
    """Replace an alias at the top, until there is none. Those inside stay, since an alias can be recursive."""
    for _ in range(types.MAX_DEPTH):
        alias = environment.alias(type_.name) if type_.kind == types.NAMED else None
        if alias is None:
            break
        if alias.parameters:
            type_ = filled(alias.target, arguments_for(alias.parameters, type_.args))
        elif type_.args and alias.target.kind == types.NAMED:
            type_ = types.named(alias.target.name, *type_.args)
        else:
            type_ = alias.target
    return type_


def alternatives(environment: TypeEnvironment, type_: Type) -> list[Type]:
    """The members of a union, seen through aliases; or the type itself."""
    found: dict[str, Type] = {}
    seen = set()
    pending = [type_]
    while pending:
        current = pending.pop()
        if current.key not in seen:
            seen.add(current.key)
            expanded = expand(environment, current)
            if expanded.kind == types.UNION:
                pending += reversed(expanded.args)
            else:
                found[expanded.text] = expanded
    return list(found.values())


def inside(environment: TypeEnvironment, type_: Type) -> Iterator[Type]:
    """The type, and each distinct type within it, through aliases and bounds."""
    seen = set()
    pending = [type_]
    while pending:
        current = pending.pop()
        if current.key in seen:
            continue
        seen.add(current.key)
        yield current
        alias = environment.alias(current.name) if current.kind == types.NAMED else None
        if alias and len(seen) > 2_000:
            # Generic aliases can multiply at each step. Unfilled, each is visited once.
            pending += [alias.target, *current.args]
        elif (expanded := expand(environment, current)).kind != types.LITERAL:
            pending += expanded.args


def as_ancestor(environment: TypeEnvironment, instance: Type, ancestor: str) -> Type | None:
    """An instance seen as one of its ancestors, or None if it has no such ancestor.

    `list[int]` as a `Sequence` is `Sequence[int]`.
    """
    for _ in range(types.MAX_DEPTH):
        if instance.name == ancestor:
            return instance
        info = environment.class_(instance.name)
        if info is None or ancestor not in info.ancestors:
            return None
        for base in info.bases:
            base_info = environment.class_(base.name)
            if base.name == ancestor or (base_info and ancestor in base_info.ancestors):
                instance = filled(base, arguments_for(info.parameters, instance.args))
                break
        else:
            break
    # The MRO vouches for it, but a class on the way is not in the snapshot.
    return types.named(ancestor)
