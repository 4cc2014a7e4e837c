"""Copies the sets of facts that a snapshot's links name.

A set's id is a digest of its rows. Where those name definitions, whose ids differ between indexes, it gets a new one.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Final

from sqlalchemy import Table, select

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.facts import CODE, FactKind, FactSet
from typeindex.db.sql import among
from typeindex.ingest.merge.source import Source, SourceRow
from typeindex.ingest.store.sets import store_sets, unnumbered_code
from typeindex.ingest.store.transactions import Transactions

BATCH_SETS: Final = 32


class SetCopier:
    """Remembers the id that each of a source's sets has in the target."""

    def __init__(self, source: Source, target: Transactions) -> None:
        self._source, self._target = source, target
        self._ids: dict[FactKind, dict[int, int]] = defaultdict(lambda: {t.EMPTY_SET: t.EMPTY_SET})

    def copy(self, kind: FactKind, set_ids: Collection[int]) -> Mapping[int, int]:
        """Stores those that the target lacks, and gives the target's ids. It must have their modules."""
        ids = self._ids[kind]
        wanted = sorted(set(set_ids) - ids.keys())
        for first in range(0, len(wanted), BATCH_SETS):
            sets = self._read(kind, wanted[first : first + BATCH_SETS])
            ids |= {set_id: kind.set_id(facts) if kind.names_definitions else set_id for set_id, facts in sets.items()}
            store_sets(self._target, kind, {ids[set_id]: facts for set_id, facts in sets.items()})
        return ids

    def _read(self, kind: FactKind, set_ids: Sequence[int]) -> Mapping[int, FactSet]:
        sets: dict[int, dict[Table, list[Row]]] = {set_id: defaultdict(list) for set_id in set_ids}
        for table in (table for table in kind.tables if table is not t.public_slots):  # Storing a set counts those.
            position = table.columns.keys().index("set_id")
            for row in self._source.renumbered(table, self._source.rows(table, among(table.c.set_id, set_ids))):
                sets[row[position]][table].append(row if kind is CODE else row[1:])
        if kind is not CODE:
            return sets
        set_of_call = {row[0]: set_id for set_id, rows in sets.items() for row in rows[t.call]}
        for row in self._arguments(set_ids):
            sets[set_of_call[row[0]]][t.call_argument].append(row)
        return {set_id: unnumbered_code(rows) for set_id, rows in sets.items()}

    def _arguments(self, set_ids: Sequence[int]) -> Sequence[SourceRow]:
        calls = select(t.call.c.id).where(among(t.call.c.set_id, set_ids))
        return self._source.rows(t.call_argument, t.call_argument.c.occurrence_id.in_(calls))
