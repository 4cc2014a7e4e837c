"""Reads back the slots that ingest counted, with their names, types and lines."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, func, select

from typeindex.analysis import slots
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import signatures, types
from typeindex.model.nodes import Declaration
from typeindex.query.scope.selection import Selection

_symbol, _signature, _argument, _link = t.symbol.c, t.signature.c, t.argument.c, t.snapshot_module.c
_STARS: Final = {signatures.VAR_POSITIONAL: "*", signatures.VAR_KEYWORD: "**"}

SlotKey = tuple[int, int | None, int | None]
"""The id of a symbol, the id of its `def` unless it is a variable, and the position of a parameter."""
_Stored = Row[*tuple[Any, ...]]


class StoredSlot(NamedTuple):
    """A `parameter`, `return` or `variable`. Its `type` is None if it is not annotated."""

    key: SlotKey
    module_id: int
    fullname: str
    kind: str
    parameter: str | None
    type: str | None
    line: int | None


def stored_slots(
    selection: Selection, module_ids: Sequence[int], symbols: ColumnElement[bool], with_any: Container[SlotKey]
) -> Iterator[StoredSlot]:
    """Reads all the slots of some `symbols` in one snapshot.

    `with_any` has the slots with an Any, and so tells which overload stands for a slot that several share.
    """

    def rows(query: Select[*tuple[Any, ...]]) -> Sequence[_Stored]:
        in_snapshot = _link.snapshot_id == selection.snapshots[0].snapshot_id
        return selection.rows(query.where(in_snapshot, among(_link.module_id, module_ids), symbols))

    defs: dict[int, list[_Stored]] = defaultdict(list)
    for row in rows(_defs()):
        defs[row.symbol_id].append(row)
    parameters: dict[int, list[_Stored]] = defaultdict(list)
    for row in rows(_parameters()):
        parameters[row.signature_id].append(row)
    for symbol_id, module_id, fullname, type_, line in rows(_symbols()):
        if symbol_id not in defs:
            yield StoredSlot((symbol_id, None, None), module_id, fullname, "variable", None, type_, line)
            continue
        for def_, position in _places(defs[symbol_id], parameters, with_any):
            key, def_line = (symbol_id, def_.id, position), def_.line or line
            if position is None:
                yield StoredSlot(key, module_id, fullname, "return", None, def_.return_type, def_line)
            else:
                parameter = parameters[def_.id][position]
                name = _STARS.get(parameter.kind, "") + (parameter.written_name or f"_{position}")
                yield StoredSlot(key, module_id, fullname, "parameter", name, parameter.type, def_line)


def _places(
    defs: Sequence[_Stored], parameters: Mapping[int, Sequence[_Stored]], with_any: Container[SlotKey]
) -> list[tuple[_Stored, int | None]]:
    """Finds a function's slots by the rule that ingest counted with, each as a `def` and a parameter's position.

    That rule only asks whether a type is missing or has an Any, so stand-ins do for the types.
    """

    def stand_in(def_: _Stored, position: int | None, text: str | None) -> types.Type | None:
        if text is None:
            return None
        return types.OTHER_ANY if (def_.symbol_id, def_.id, position) in with_any else types.NONE

    declarations = []
    for def_ in defs:
        taken = [
            signatures.Parameter(row.name, row.kind, False, stand_in(def_, position, row.type))
            for position, row in enumerate(parameters[def_.id])
        ]
        signature = signatures.Signature(taken, stand_in(def_, None, def_.return_type))
        declarations.append(Declaration(signature, False, False, False, None))
    has_self = any(row.is_self for def_ in defs for row in parameters[def_.id][:1])
    return [(defs[overload or 0], position) for _, overload, position in slots.of_function(declarations, has_self)]


def _of_symbols(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return select(*columns).join_from(t.snapshot_module, t.symbol, _symbol.module_id == _link.module_id)


def _symbols() -> Select[*tuple[Any, ...]]:
    source = t.source_symbol.c
    return (
        _of_symbols(_symbol.id, _symbol.module_id, _symbol.fullname, _symbol.type, source.line)
        .outerjoin(t.source_symbol, (source.set_id == _link.source_set_id) & (source.symbol_id == _symbol.id))
        .order_by(_symbol.id)
    )


def _defs() -> Select[*tuple[Any, ...]]:
    source = t.source_signature.c
    return (
        _of_symbols(_signature.symbol_id, _signature.id, _signature.return_type, source.line)
        .join(t.signature, _signature.symbol_id == _symbol.id)
        .outerjoin(t.source_signature, (source.set_id == _link.source_set_id) & (source.signature_id == _signature.id))
        .order_by(_signature.id)
    )


def _parameters() -> Select[*tuple[Any, ...]]:
    source = t.source_argument.c
    is_its_source = (source.signature_id == _argument.signature_id) & (source.position == _argument.position)
    written = (func.coalesce(source.name, _argument.name).label("written_name"), t.type_.c.text.label("type"))
    return (
        _of_symbols(_argument.signature_id, _argument.name, _argument.kind, _argument.is_self, *written)
        .join(t.signature, _signature.symbol_id == _symbol.id)
        .join(t.argument, _argument.signature_id == _signature.id)
        .outerjoin(t.type_, t.type_.c.id == _argument.type_id)
        .outerjoin(t.source_argument, (source.set_id == _link.source_set_id) & is_its_source)
        .order_by(_argument.signature_id, _argument.position)
    )
