"""Writes a decoded batch of modules, whole or not at all, beside writers that may have some of the same."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.db.backend import Backend, Row, UnstorableText
from typeindex.db.sql import among
from typeindex.db.writer import Writer, present
from typeindex.errors import InputError
from typeindex.ingest.draft import StoredModule
from typeindex.ingest.rows.decode import Decoded
from typeindex.ingest.store.transactions import Transactions


class WrittenBatch(NamedTuple):
    """Where a batch's modules are, whoever stored them."""

    ids: dict[str, int]
    """By digest."""
    new_count: int


def known_modules(connection: Connection, digests: Collection[str]) -> dict[str, int]:
    """The ids of those that are stored, by digest."""
    query = select(t.module.c.digest, t.module.c.id).where(among(t.module.c.digest, digests))
    return {digest: module_id for digest, module_id in connection.execute(query)}  # noqa: C416


def store_batch(transactions: Transactions, batch: Sequence[StoredModule], decoded: Decoded) -> WrittenBatch:
    try:
        with transactions.writing() as writer:
            return _write(writer, decoded)
    except UnstorableText as error:
        culprit = _unstorable(transactions.database.backend, batch, decoded)
        raise InputError(f"the module {culprit} cannot be stored: {error}") from None


def _write(writer: Writer, decoded: Decoded) -> WrittenBatch:
    """Whoever adds a module's own row adds the rest of it, and likewise for a type."""
    ids = known_modules(writer.connection, decoded.modules)
    missing = [rows[t.module.name][0] for digest, (_, rows) in decoded.modules.items() if digest not in ids]
    added = writer.insert_missing(t.module.c.digest, missing)
    new = {digest: module for digest, module in decoded.modules.items() if digest in added}
    for table in t.metadata.tables.values():
        if table is not t.module:
            writer.insert(table, [row for _, rows in new.values() for row in rows.get(table.name, ())])
    if new:
        _insert_types(writer, decoded)  # Last, since a writer with one of the same types waits for the commit.
    ids |= {digest: module_id for digest, (module_id, _) in new.items()}
    if overlooked := decoded.modules.keys() - ids.keys():
        ids |= known_modules(writer.connection, overlooked)
    return WrittenBatch(ids, len(new))


def _insert_types(writer: Writer, decoded: Decoded) -> None:
    missing = sorted(decoded.types.keys() - present(writer.connection, t.type_.c.id, decoded.types))
    edges: list[Row] = []
    mentions: list[Row] = []
    for type_id in sorted(writer.insert_missing(t.type_.c.id, [decoded.types[type_id].row for type_id in missing])):
        type_ = decoded.types[type_id]
        edges += [(type_id, position, arg) for position, arg in enumerate(type_.args)]
        if not type_.is_fragment:
            mentions += [(type_id, name, relation) for name, relation in type_.mentions.items()]
    writer.insert(t.type_arg, edges)
    writer.insert(t.type_mention, mentions)


def _unstorable(backend: Backend, batch: Sequence[StoredModule], decoded: Decoded) -> str:
    """The first module with a character that the database's encoding lacks."""
    for stored in batch:
        _, rows = decoded.modules.get(stored.digest, (0, {}))
        values = [value for table in rows.values() for row in table for value in row]
        mentioned = [decoded.types[value] for value in values if isinstance(value, int) and value in decoded.types]
        values += [part for type_ in mentioned for part in type_.row]
        if not backend.can_store("".join({char for value in values if isinstance(value, str) for char in value})):
            return stored.name
    return f"{batch[0].name}, or one after it,"
