"""What names mean in one snapshot, and how to see through aliases and base classes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple, Protocol

from typeindex.model import types
from typeindex.model.types import Type

WILDCARD: Final = Type(types.VARIABLE, "_")
"""Matches any type."""


class Declared(NamedTuple):
    """A type parameter of a class or an alias."""

    name: str
    kind: str
    variance: str


class AliasInfo(NamedTuple):
    """What a type alias stands for."""

    target: Type
    parameters: tuple[Declared, ...] = ()


class ClassInfo(NamedTuple):
    """What comparing types needs to know of a class."""

    ancestors: tuple[str, ...]
    bases: tuple[Type, ...]
    parameters: tuple[Declared, ...]
    is_protocol: bool
    is_typed_dict: bool
    is_tuple: bool
    has_unknown_base: bool


class TypeEnvironment(Protocol):
    """Tells what the names inside types mean."""

    def alias(self, name: str) -> AliasInfo | None:
        """A re-export counts as an alias of its target."""

    def class_(self, name: str) -> ClassInfo | None: ...

    def members(self, name: str) -> Mapping[str, str | None]:
        """What a class itself defines, each with the text of its value's or its result's type."""


def arguments_for(parameters: Sequence[Declared], args: Sequence[Type]) -> dict[str, Type]:
    """Missing arguments are wildcards, so that a bare generic stands for all its forms."""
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
            type_ = types.substitute(alias.target, arguments_for(alias.parameters, type_.args))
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
    """`list[int]` as a `Sequence` is `Sequence[int]`. None if it is no such thing by inheritance."""
    for _ in range(types.MAX_DEPTH):
        if instance.name == ancestor:
            return instance
        info = environment.class_(instance.name)
        if info is None or ancestor not in info.ancestors:
            return None
        for base in info.bases:
            base_info = environment.class_(base.name)
            if base.name == ancestor or (base_info and ancestor in base_info.ancestors):
                instance = types.substitute(base, arguments_for(info.parameters, instance.args))
                break
        else:
            break
    # The MRO vouches for it, but a class on the way is not in the snapshot.
    return types.named(ancestor)
