"""Stored definitions with their signatures, loaded in bulk and shared by all the snapshots that hold them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import signatures, types
from typeindex.model.nodes import FUNCTION_KINDS
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type
from typeindex.query.resolve.catalog import Catalog

_symbol, _signature, _argument = t.symbol.c, t.signature.c, t.argument.c


class Overload(NamedTuple):
    """One signature, as callers get it from the decorators."""

    parameters: list[Parameter]
    returns: Type | None
    has_self: bool = False
    is_async: bool = False
    is_certain: bool = True
    """False if a decorator hides it, so that it is only the declared one."""

    @property
    def text(self) -> str:
        return signatures.signature_text(self.parameters, self.returns)

    def bound(self) -> "Overload":
        return self._replace(parameters=self.parameters[self.has_self :], has_self=False)


@dataclass(slots=True)
class Stored:
    """A stored definition."""

    id: int
    name: str
    fullname: str
    kind: str
    is_final: bool
    is_abstract: bool
    is_read_only: bool
    is_generated: bool
    metaclass: str | None
    type: Type | None
    setter_type: Type | None
    overloads: list[Overload] = field(default_factory=list)

    @property
    def is_function(self) -> bool:
        return self.kind in FUNCTION_KINDS and self.kind != "property"

    @property
    def value_type(self) -> Type | None:
        """What a read gives, unless it is a function, a class or an alias."""
        if self.kind == "property" and self.overloads:
            return self.overloads[0].returns
        return self.type if self.kind in ("variable", "attribute", "property") else None

    @property
    def text(self) -> str:
        if self.is_function and self.overloads:
            return f"{self.kind} {self.overloads[0].text}"
        return f"{self.kind}: {self.value_type.text}" if self.value_type else self.kind


class Definitions:
    """The first miss also loads all that is `expected`."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[int, Stored] = {}
        self.expected: set[int] = set()

    def __getitem__(self, symbol_id: int) -> Stored:
        if symbol_id not in self._known:
            ids, self.expected = (self.expected | {symbol_id}) - self._known.keys(), set()
            self._load(ids)
        return self._known[symbol_id]

    def _load(self, ids: set[int]) -> None:
        rows = self._catalog.selection.rows
        flags = (_symbol.is_final, _symbol.is_abstract, _symbol.is_read_only, _symbol.is_generated)
        query = select(_symbol.id, _symbol.name, _symbol.fullname, _symbol.kind, *flags, t.class_.c.metaclass)
        query = query.add_columns(_symbol.type_id, _symbol.setter_type_id)
        symbols = rows(query.outerjoin(t.class_, t.class_.c.id == _symbol.id).where(among(_symbol.id, ids)))
        of_defs = select(_signature.id, _signature.symbol_id, _signature.is_async)
        of_defs = of_defs.add_columns(_signature.return_type_id, _signature.decorated_type_id)
        defs = rows(of_defs.where(among(_signature.symbol_id, ids)).order_by(_signature.id))
        of_arguments = select(t.argument).where(among(_argument.signature_id, (row.id for row in defs)))
        arguments = rows(of_arguments.order_by(_argument.position))
        type_ids = [type_id for row in (*symbols, *defs) for type_id in row[-2:]]
        known = self._catalog.types([*type_ids, *(row.type_id for row in arguments)])
        parameters = defaultdict(list)
        for row in arguments:
            parameters[row.signature_id].append(Parameter(row.name, row.kind, row.has_default, known.get(row.type_id)))
        with_self = {row.signature_id for row in arguments if row.is_self and row.kind in signatures.POSITIONAL}
        for row in symbols:
            *facts, type_id, setter_id = row
            self._known[row.id] = Stored(*facts, type=known.get(type_id), setter_type=known.get(setter_id))  # type: ignore[misc]
        for id_, symbol_id, is_async, result_id, decorated_id in defs:
            declared = Overload(parameters[id_], known.get(result_id), id_ in with_self, is_async)
            self._known[symbol_id].overloads.append(_decorated(declared, known.get(decorated_id)))


def _decorated(declared: Overload, type_: Type | None) -> Overload:
    if type_ is None:
        return declared
    if type_.kind != types.CALLABLE:
        return declared._replace(returns=None, is_certain=False)
    seen = signatures.signature_of(type_)
    if seen.parameters and all(parameter.kind in signatures.VARIADIC for parameter in seen.parameters):
        return declared._replace(returns=seen.returns, is_certain=False)
    has_self = declared.has_self and bool(seen.parameters)
    is_async = bool(seen.returns and seen.returns.name == signatures.COROUTINE_CLASS)
    return Overload(seen.parameters, seen.returns, has_self, is_async)
