"""Copies the stored modules that the target lacks, with their types."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, Table, or_, select

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.sql import among
from typeindex.db.writer import stored_values
from typeindex.ingest.merge.source import Source, SourceRow
from typeindex.ingest.rows.decode import Decoded
from typeindex.ingest.rows.types import TypeRow
from typeindex.ingest.store.modules import batches, known_modules, store_batch
from typeindex.ingest.store.transactions import Transactions

BATCH_SYMBOLS: Final = 10_000


class _Module(NamedTuple):
    """A module of the source."""

    id: int
    digest: str
    symbol_count: int


def copy_modules(source: Source, target: Transactions, module_ids: Collection[int]) -> None:
    """Afterwards `source.module_ids` has each of them. A batch is stored whole or not at all."""
    query = select(*t.module.c[_Module._fields]).where(among(t.module.c.id, set(module_ids) - source.module_ids.keys()))
    modules = sorted(map(_Module._make, source.connection.execute(query)))
    with target.reading() as connection:
        known = known_modules(connection, [module.digest for module in modules])
    new = [module for module in modules if module.digest not in known]
    for batch in batches(new, lambda module: module.symbol_count, BATCH_SYMBOLS):
        known |= _copy_batch(source, target, batch)
    source.module_ids |= {module.id: known[module.digest] for module in modules}


def _copy_batch(source: Source, target: Transactions, batch: Sequence[_Module]) -> dict[str, int]:
    """Gives the modules' ids in the target by digest, whoever stored them."""
    first_id = target.reserve("module", len(batch))
    new_ids = {module.id: new_id for new_id, module in enumerate(batch, first_id)}
    source.module_ids |= new_ids
    by_module: dict[int, dict[str, list[Row]]] = {new_id: defaultdict(list) for new_id in new_ids.values()}
    type_ids: set[int | None] = set()
    for table in t.MODULE_TABLES:
        rows = source.renumbered(table, source.rows(table, _belongs_to(table, new_ids.keys())))
        shift = _shift_of(table)
        for row in rows:
            by_module[row[0] >> shift][table.name].append(row)
        for position, column in enumerate(table.columns):
            if column.info["refers"] == t.type_.name:
                type_ids.update(row[position] for row in rows)
    modules = {module.digest: (new_ids[module.id], by_module[new_ids[module.id]]) for module in batch}
    types = _missing_types(source, target, {type_id for type_id in type_ids if type_id is not None})
    return store_batch(target, Decoded(modules, types, {})).ids


def _shift_of(table: Table) -> int:
    """How far the first column of a module's table is shifted from the module's id."""
    return 0 if table in (t.module, t.cross_ref) else t.MODULE_ID_SHIFT


def _belongs_to(table: Table, module_ids: Collection[int]) -> ColumnElement[bool]:
    """The condition on a table's first column, which its key starts with. Modules in a row share one range."""
    key: ColumnElement[Any] = table.columns[0]
    firsts = sorted(id_ for id_ in module_ids if id_ - 1 not in module_ids)
    ends = sorted(id_ + 1 for id_ in module_ids if id_ + 1 not in module_ids)
    shift = _shift_of(table)
    return or_(*(key.between(first << shift, (end << shift) - 1) for first, end in zip(firsts, ends, strict=True)))


def _missing_types(source: Source, target: Transactions, type_ids: set[int]) -> dict[int, TypeRow]:
    """Those of the types, and of their parts, that the target lacks. A stored type has all its parts."""
    found: dict[int, TypeRow] = {}
    while type_ids:
        with target.reading() as connection:
            missing = type_ids - stored_values(connection, t.type_.c.id, type_ids)
        found |= {row[0]: TypeRow(row, [], {}, False) for row in _of_types(source, t.type_, missing)}
        for type_id, _, arg_id in _of_types(source, t.type_arg, missing):
            found[type_id].args.append(arg_id)
        for type_id, name, relation in _of_types(source, t.type_mention, missing):
            found[type_id].mentions[name] = relation
        type_ids = {arg_id for type_id in missing for arg_id in found[type_id].args} - found.keys()
    return found


def _of_types(source: Source, table: Table, type_ids: Collection[int]) -> Sequence[SourceRow]:
    return source.rows(table, among(table.columns[0], type_ids))
