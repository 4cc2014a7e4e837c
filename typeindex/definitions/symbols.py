"""Stored symbols with their signatures, and the one loader that reads them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, select

from typeindex.analysis.environment import LOST, MemberInfo, overloaded
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.stored_types import TypeLoader
from typeindex.definitions.variants import HeldModules
from typeindex.model import signatures, types
from typeindex.model.nodes import FUNCTION_KINDS, VARIABLE_KINDS, SymbolKind
from typeindex.model.signatures import Parameter, Signature
from typeindex.model.types import Type

_symbol, _signature, _argument = t.symbol.c, t.signature.c, t.argument.c


class StoredSignature(NamedTuple):
    """One `def` as it is declared. `StoredSymbol.parameters` gives its parameters, which are loaded apart."""

    id: int
    text: str
    return_type_id: int | None
    decorated_type_id: int | None
    type_params: str | None
    is_async: bool
    deprecation: str | None


class StoredParameter(NamedTuple):
    """A parameter of a stored signature."""

    parameter: Parameter
    is_self: bool


class Overload(NamedTuple):
    """One signature as callers get it, after the work of the decorators."""

    parameters: list[Parameter]
    returns: Type | None
    has_self: bool = False
    is_async: bool = False
    is_certain: bool = True
    """False if a decorator hides the signature, so that this is only the declared one."""

    @property
    def text(self) -> str:
        return signatures.signature_text(self.parameters, self.returns)

    def bound(self) -> "Overload":
        """The same without `self` or `cls`."""
        return self._replace(parameters=self.parameters[self.has_self :], has_self=False)


@dataclass(slots=True, eq=False)
class StoredSymbol:
    """A function, class, variable or other definition of a stored module. A loader makes one object for each."""

    _loader: "SymbolLoader"
    id: int
    module_id: int
    class_id: int | None
    name: str
    fullname: str
    kind: str
    type_id: int | None
    type_text: str | None
    value: str | None
    setter_type_id: int | None
    deprecation: str | None
    is_final: bool
    is_abstract: bool
    is_read_only: bool
    is_generated: bool
    is_listed: bool
    is_classvar: bool
    is_instance_attribute: bool
    is_inferred: bool
    signatures: list[StoredSignature] = field(default_factory=list)
    _overloads: list[Overload] | None = None

    @property
    def type(self) -> Type | None:
        return self._loader.types.get(self.type_id)

    @property
    def setter_type(self) -> Type | None:
        return self._loader.types.get(self.setter_type_id)

    @property
    def members(self) -> Mapping[str, "StoredSymbol"]:
        """What a class itself defines, by name. This loads all of its module."""
        return self._loader.scope(self.module_id, self.id)

    @property
    def is_function(self) -> bool:
        return self.kind in FUNCTION_KINDS and self.kind != SymbolKind.PROPERTY

    def parameters(self, signature: StoredSignature) -> list[StoredParameter]:
        return self._loader.parameters(self, signature)

    @property
    def overloads(self) -> list[Overload]:
        if self._overloads is None:
            self._overloads = [self._overload(signature) for signature in self.signatures]
        return self._overloads

    def _overload(self, signature: StoredSignature) -> Overload:
        stored, type_of = self.parameters(signature), self._loader.types.get
        has_self = any(is_self and parameter.kind in signatures.POSITIONAL for parameter, is_self in stored)
        parameters = [each.parameter for each in stored]
        declared = Overload(parameters, type_of(signature.return_type_id), has_self, signature.is_async)
        return _decorated(declared, type_of(signature.decorated_type_id))

    @property
    def value_type(self) -> Type | None:
        """The type that reading it gives. None for a function, a class or an alias."""
        if self.kind == SymbolKind.PROPERTY and self.overloads:
            return self.overloads[0].returns
        return self.type if self.kind in (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE, SymbolKind.PROPERTY) else None

    @property
    def declared_type(self) -> Type | None:
        """Its `value_type`, unless mypy only inferred that."""
        return None if self.is_inferred else self.value_type

    @property
    def text(self) -> str:
        """Its kind, with its first overload or its type."""
        if self.is_function and self.overloads:
            return f"{self.kind} {self.overloads[0].text}"
        return f"{self.kind}: {self.value_type.text}" if self.value_type else self.kind

    def as_member(self) -> MemberInfo:
        """What comparing types needs to know of it, as a member of its class."""
        is_settable = (
            self.kind in (SymbolKind.ATTRIBUTE, SymbolKind.PROPERTY) and not self.is_read_only and not self.is_final
        )
        flags = self.is_classvar, self.is_instance_attribute
        return MemberInfo(self.kind, self._member_type(), is_settable, self.setter_type, *flags)

    def _member_type(self) -> Type:
        if self.kind in VARIABLE_KINDS:
            return self.type or types.OTHER_ANY
        if self.kind == SymbolKind.CLASS:
            return types.wrapped("type", types.named(self.fullname))
        if not (forms := [self._callable_type(signature) for signature in self.signatures]):
            return LOST
        if self.kind == SymbolKind.PROPERTY:
            return forms[0].args[1] if forms[0].kind == types.CALLABLE else self.type or LOST
        return overloaded(forms)

    def _callable_type(self, signature: StoredSignature) -> Type:
        if decorated := self._loader.types.get(signature.decorated_type_id):
            return decorated
        returns = self._loader.types.get(signature.return_type_id)
        if signature.is_async:
            any_ = types.OTHER_ANY
            coroutine = types.named(signatures.COROUTINE_CLASS, any_, any_, returns or any_)
            # An async generator gives its result without an `await`, which only the symbol's text tells.
            if returns is None or self.kind == SymbolKind.PROPERTY or coroutine.text in (self.type_text or ""):
                returns = coroutine
        return Signature([each.parameter for each in self.parameters(signature)], returns).as_type()


def _decorated(declared: Overload, decorated_type: Type | None) -> Overload:
    if decorated_type is None:
        return declared
    if decorated_type.kind != types.CALLABLE:
        return declared._replace(returns=None, is_certain=False)
    seen = signatures.signature_of(decorated_type)
    if seen.parameters and all(parameter.kind in signatures.VARIADIC for parameter in seen.parameters):
        return declared._replace(returns=seen.returns, is_certain=False)
    has_self = declared.has_self and bool(seen.parameters)
    is_async = bool(seen.returns and seen.returns.name == signatures.COROUTINE_CLASS)
    return Overload(seen.parameters, seen.returns, has_self, is_async)


_SYMBOL_COLUMNS: Final = _symbol[
    *("id", "module_id", "class_id", "name", "fullname", "kind", "type_id", "type", "value", "setter_type_id"),
    *("deprecation_message", "is_final", "is_abstract", "is_read_only", "is_generated", "is_listed", "is_classvar"),
    *("is_instance_attribute", "is_inferred"),
]
"""In the order of `StoredSymbol`'s fields, as the next are in that of `StoredSignature`'s."""
_SIGNATURE_COLUMNS: Final = _signature[
    "id", "signature", "return_type_id", "decorated_type_id", "type_params", "is_async", "deprecation_message"
]


class SymbolLoader:
    """Loads symbols by id, by full name or by module.

    Those that are asked for by id or name come with their parameters and types. Of whole modules few symbols need
    those, so there they are loaded on first use.
    """

    def __init__(self, held: HeldModules, type_loader: TypeLoader) -> None:
        self._held, self.types = held, type_loader
        self.expected: set[int] = set()
        """The ids of symbols that are loaded along with the next one that is asked for by id."""
        self._symbols: dict[int, StoredSymbol] = {}
        self._parameters: dict[int, list[StoredParameter]] = {}
        self._scopes: dict[int, dict[int | None, dict[str, StoredSymbol]]] = {}
        """For each module that is loaded whole: the symbols of each class, and under None its own."""

    def __getitem__(self, symbol_id: int) -> StoredSymbol:
        if symbol_id not in self._symbols:
            ids, self.expected = (self.expected | {symbol_id}) - self._symbols.keys(), set()
            self._load_details(self._load(among(_symbol.id, ids)))
        return self._symbols[symbol_id]

    def named(self, fullnames: Collection[str]) -> list[StoredSymbol]:
        """The symbols with these full names, in any of the snapshots."""
        found = self._load(among(_symbol.fullname, fullnames) & self._held.holds(_symbol.module_id))
        self._load_details(found)
        return found

    def load_modules(self, module_ids: Iterable[int]) -> list[StoredSymbol]:
        """Loads the modules that are not yet loaded whole, and gives their symbols."""
        new = set(module_ids) - self._scopes.keys()
        self._scopes |= {module_id: defaultdict(dict) for module_id in new}
        found = self._load(among(_symbol.module_id, new), among(_signature.module_id, new)) if new else []
        for symbol in found:
            self._scopes[symbol.module_id][symbol.class_id][symbol.name] = symbol
        return found

    def scope(self, module_id: int, class_id: int | None = None) -> Mapping[str, StoredSymbol]:
        """What a module, or a class in it, itself defines, by name."""
        if module_id not in self._scopes:
            self.load_modules([module_id])
        return self._scopes[module_id][class_id]

    def parameters(self, symbol: StoredSymbol, signature: StoredSignature) -> list[StoredParameter]:
        if signature.id not in self._parameters:
            neighbours = (each for scope in self._scopes[symbol.module_id].values() for each in scope.values())
            self.load_parameters(_signature_ids([symbol, *neighbours]))
        return self._parameters[signature.id]

    def _load(
        self, is_wanted: ColumnElement[bool], has_wanted: ColumnElement[bool] | None = None
    ) -> list[StoredSymbol]:
        """Loads symbols with their signatures. `has_wanted` is a quicker way than their ids to find those."""
        rows = self._held.rows(select(*_SYMBOL_COLUMNS).where(is_wanted).order_by(_symbol.id))
        new = {row[0]: StoredSymbol(self, *row) for row in rows if row[0] not in self._symbols}
        self._symbols |= new
        if new:
            query = select(_signature.symbol_id, *_SIGNATURE_COLUMNS).order_by(_signature.id)
            query = query.where(among(_signature.symbol_id, new) if has_wanted is None else has_wanted)
            for symbol_id, *fields in self._held.rows(query):
                if symbol_id in new:
                    new[symbol_id].signatures.append(StoredSignature(*fields))
        return [self._symbols[row[0]] for row in rows]

    def _load_details(self, symbols: Sequence[StoredSymbol]) -> None:
        type_ids = [type_id for symbol in symbols for type_id in (symbol.type_id, symbol.setter_type_id)]
        for signature in (signature for symbol in symbols for signature in symbol.signatures):
            type_ids += [signature.return_type_id, signature.decorated_type_id]
        self.load_parameters(_signature_ids(symbols), type_ids)

    def load_parameters(
        self, signature_ids: Iterable[int], other_type_ids: Iterable[int | None] = ()
    ) -> Mapping[int, list[StoredParameter]]:
        """Loads these signatures' parameters, and gives all that are loaded so far, by the signature's id."""
        ids = {signature_id for signature_id in signature_ids if signature_id not in self._parameters}
        query = select(*_argument["signature_id", "name", "kind", "has_default", "is_self", "type_id"])
        query = query.where(among(_argument.signature_id, ids)).order_by(_argument.position)
        rows = self._held.rows(query) if ids else []
        known = self.types.load([*other_type_ids, *(row.type_id for row in rows)])
        self._parameters |= {signature_id: [] for signature_id in ids}
        for signature_id, name, kind, has_default, is_self, type_id in rows:
            parameter = Parameter(name, kind, has_default, known.get(type_id))
            self._parameters[signature_id].append(StoredParameter(parameter, is_self))
        return self._parameters


def _signature_ids(symbols: Iterable[StoredSymbol]) -> list[int]:
    return [signature.id for symbol in symbols for signature in symbol.signatures]
