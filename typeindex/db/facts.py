"""The kinds of fact that a snapshot holds about a module, beside the module's own content.

Each kind is declared here, once. Storing, fingerprinting, pruning, verifying and the notes of `check` follow from it.
The rows of one kind for one module are a set, which is stored under a digest of its rows and shared by all the
snapshots that agree on it. A snapshot's link to the module holds the set's id, or NULL if the facts are unknown.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from sqlalchemy import Column, Table

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.sql import content_id

FactSet = Mapping[Table, Sequence[Row]]
"""One module's facts of one kind: the rows for each of the kind's tables, without their first column, `set_id`."""


@dataclass(frozen=True, eq=False)
class FactKind:
    """Facts that are stored, and are known or unknown, together."""

    name: str
    """What messages call these facts."""
    link: Column[Any]
    """The column of `ti_snapshot_module` that holds a set's id."""
    tables: tuple[Table, ...]
    flag: str | None = None
    """The column of the `modules` view that says whether they are known. None if every ingest gives them."""
    views: tuple[str, ...] = ()
    """The views that have no rows for a module where they are unknown."""
    main_table_count: int = 1
    """How many of `tables`, counted from the first, show that a set is stored.

    A set that is not empty has rows in at least one of them.
    """
    details: tuple[Table, ...] = ()
    """Further tables, which have no `set_id`.

    Each row starts with the id of a row of the first of `tables`, and is deleted with that.
    """

    @property
    def names_definitions(self) -> bool:
        """Whether its rows have the ids of symbols, and so differ between two indexes of the same code."""
        return any(column.info["refers"] == t.symbol.name for table in self.tables for column in table.columns)

    def set_id(self, facts: FactSet) -> int:
        parts = [[tuple(row) for row in facts.get(table, ())] for table in (*self.tables, *self.details)]
        return content_id("".join(map(repr, parts))) if any(parts) else t.EMPTY_SET


_link = t.snapshot_module.c

NAMES: Final = FactKind(
    "public names", _link.name_set_id, (t.public_name, t.public_path, t.public_slots), main_table_count=2
)
IMPORTS: Final = FactKind("imports", _link.import_set_id, (t.import_,), "has_imports", ("imports",))
DIAGNOSTICS: Final = FactKind(
    "diagnostics", _link.diagnostic_set_id, (t.diagnostic,), "has_diagnostics", ("diagnostics",)
)
SOURCES: Final = FactKind(
    "source facts",
    _link.source_set_id,
    (
        t.source_file,
        t.source_symbol,
        t.source_runtime,
        t.source_signature,
        t.source_argument,
        t.source_missing,
        t.suppression,
    ),
    "has_source",
    ("suppressions",),
    main_table_count=3,
)
USES: Final = FactKind("uses", _link.use_set_id, (t.use,), "has_uses", ("uses",))
CODE: Final = FactKind(
    "occurrences",
    _link.code_set_id,
    (t.occurrence, t.decorator, t.call),
    "has_occurrences",
    ("occurrences", "calls", "call_arguments", "decorators"),
    main_table_count=2,
    details=(t.call_argument,),
)
"""Occurrences, with their calls and decorators.

The rows have no ids until they are stored, and refer to an occurrence by its position in the set.
"""

ENTRY_POINTS: Final = FactKind(
    "entry points",
    _link.entry_set_id,
    (t.start, t.edge, t.span),
    "has_entry_points",
    ("entry_points", "call_edges"),
    main_table_count=3,
)
"""Entry points, with the edges and spans that `reach` needs beside the occurrences."""

CONSTRUCTS: Final = FactKind("constructs", _link.construct_set_id, (t.construct,), "has_constructs", ("constructs",))

RUNTIME_NAMES: Final = FactKind("run-time names", _link.runtime_set_id, (t.runtime_name,))
"""The names that a module has when it runs. Only a module whose names may differ from those that mypy saw has them."""

ALIASED: Final = FactKind("aliased slots", _link.alias_set_id, (t.aliased_slot, t.aliased_count))
"""The slots whose alias has an Any.

Like the public names, they follow from a snapshot's modules. Only a snapshot from before revision 0003 lacks them.
"""

FACT_KINDS: Final = (NAMES, IMPORTS, DIAGNOSTICS, SOURCES, USES, CODE, ALIASED, ENTRY_POINTS, RUNTIME_NAMES, CONSTRUCTS)

SNAPSHOT_TABLES: Final = tuple(table for table in t.metadata.tables.values() if "snapshot_id" in table.c)
"""The tables whose rows belong to one snapshot, and are deleted with it."""
