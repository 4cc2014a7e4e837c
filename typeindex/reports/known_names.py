"""Which names a snapshot defines, so that a page links only to those."""

from collections.abc import Iterable
from typing import NamedTuple

from typeindex.api.index import Index
from typeindex.definitions.catalog import Catalog
from typeindex.query.records import Answer, Scope
from typeindex.query.scope.selection import Selection
from typeindex.reports.listings import Record


class NameIn(NamedTuple):
    """A dotted path in a snapshot."""

    snapshot_id: int
    name: str


def known_names(index: Index, wanted: Iterable[NameIn]) -> set[NameIn]:
    """Those that lead to a module or a definition."""
    asked = set(wanted)
    names = {each.name for each in asked}

    def resolve(selection: Selection) -> Answer[NameIn]:
        catalog = Catalog(selection)
        for name in names:
            catalog.expect_path(name)
        return Answer(
            NameIn(selection.snapshots[place].snapshot_id, name)
            for name in names
            for target, snapshots in catalog.resolve(name).items()
            if target.module_id is not None
            for place in snapshots
        )

    scope = Scope(snapshots=sorted({f"@{each.snapshot_id}" for each in asked}))
    return asked & set(index._ask(scope, resolve)) if asked else set()


def with_pages(index: Index, column: str, rows: list[Record]) -> list[Record]:
    """Adds `has_page`: whether the snapshot of the row's `snapshot_id` knows the name in the column."""
    known = known_names(index, (NameIn(row["snapshot_id"], row[column]) for row in rows))
    return [{**row, "has_page": (row["snapshot_id"], row[column]) in known} for row in rows]
