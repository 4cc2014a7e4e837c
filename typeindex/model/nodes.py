"""A module's content, the same whichever format and version of mypy wrote it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Final

from typeindex.model.signatures import Signature, TypeParameter, awaited
from typeindex.model.types import Type


class SymbolKind(StrEnum):
    """The values of `symbols.kind`.

    Rows hold the plain string, which equals its member here. An ingest writes plain strings too, since its rows pass
    between processes through `marshal`, which takes no enum.
    """

    CLASS = auto()
    FUNCTION = auto()
    METHOD = auto()
    CLASSMETHOD = auto()
    STATICMETHOD = auto()
    PROPERTY = auto()
    VARIABLE = auto()
    ATTRIBUTE = auto()
    ENUM_MEMBER = auto()
    ALIAS = auto()
    TYPE_VARIABLE = auto()


FUNCTION_KINDS: Final = (
    SymbolKind.FUNCTION,
    SymbolKind.METHOD,
    SymbolKind.CLASSMETHOD,
    SymbolKind.STATICMETHOD,
    SymbolKind.PROPERTY,
)
VARIABLE_KINDS: Final = (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE, SymbolKind.ENUM_MEMBER)
SYMBOL_KINDS: Final = tuple(kind.value for kind in SymbolKind)


@dataclass(slots=True)
class Declaration:
    """One `def`."""

    signature: Signature
    is_async: bool
    is_async_generator: bool
    is_abstract: bool
    deprecation: str | None
    decorated_type: Type | None = None
    """What callers get, if decorators change it."""

    @property
    def written_return(self) -> Type | None:
        """The return type as written, without the wrappers that mypy adds for `async def` and `@types.coroutine`."""
        returns = self.signature.returns
        if returns and returns.name == "typing.AwaitableGenerator" and len(returns.args) == 4:
            return returns.args[3]
        return awaited(returns) if returns and self.is_async and not self.is_async_generator else returns


@dataclass(slots=True)
class Function:
    """A function, method or property, with all its overloads."""

    declarations: list[Declaration]
    """The overloads without their implementation, or the one `def`, or a property's getter."""
    binding: str | None
    """`classmethod`, `staticmethod`, `property`, or None."""
    is_final: bool
    deprecation: str | None
    is_overloaded: bool = False
    is_settable: bool = False
    setter_type: Type | None = None


@dataclass(slots=True)
class Variable:
    """A variable, attribute, enum member or TypedDict key."""

    type: Type | None
    value: str | None = None
    is_final: bool = False
    is_classvar: bool = False
    is_abstract: bool = False
    is_read_only: bool = False
    is_enum_member: bool = False
    is_copy: bool = False
    """Its `value` is a string that it takes from a constant of another module or of a class."""
    is_inferred: bool = False
    """It has no annotation, so its type is only what mypy made of its value."""


@dataclass(slots=True)
class Field:
    """A field of a dataclass, attrs class, pydantic model, NamedTuple or TypedDict."""

    name: str
    position: int | None
    type: Type | None
    is_required: bool
    is_keyword_only: bool = False
    is_in_init: bool = True
    alias: str | None = None
    """The name by which the constructor takes it, if that is not `name`."""


@dataclass(slots=True)
class Class:
    """A class, with its own members."""

    names: dict[str, Binding]
    bases: list[Type]
    ancestors: list[str]
    """The MRO, starting with the class itself."""
    type_parameters: Sequence[TypeParameter]
    fields: list[Field]
    metaclass: str | None
    deprecation: str | None
    is_protocol: bool
    is_abstract: bool
    is_final: bool
    is_enum: bool
    is_dataclass: bool
    is_named_tuple: bool
    is_tuple: bool
    """It has a fixed tuple shape, as every NamedTuple and every subclass of one does."""
    is_typed_dict: bool
    is_new_type: bool
    has_unknown_base: bool
    is_closed: bool = False
    """It is a TypedDict that admits no other keys."""
    transforms_subclasses: bool = False
    """Its subclasses, or the classes that it is the metaclass of, work like dataclasses with no decorator."""


@dataclass(slots=True)
class Alias:
    """A type alias."""

    target: Type
    type_parameters: Sequence[TypeParameter]


@dataclass(slots=True)
class CrossRef:
    """A name bound to a definition elsewhere."""

    target: str | None
    """The full name of the definition. None for a name from an import that mypy could not find."""


Node = Function | Variable | Class | Alias | TypeParameter | CrossRef


@dataclass(slots=True)
class Binding:
    """An entry of a module's or a class's namespace."""

    node: Node
    is_starred: bool = True
    """`import *` takes it. In a module that has `__all__`, it is listed there."""
    is_hidden: bool = False
    """An import that is not re-exported."""
    is_set_on_self: bool = False
    is_generated: bool = False


@dataclass(slots=True)
class Module:
    """A module, with the names that it binds."""

    name: str
    is_stub: bool
    names: dict[str, Binding]


def is_invented(name: str) -> bool:
    """Whether mypy made up a class's name, because it is local to a function or has no definition."""
    return "@" in name or name.startswith("<")
