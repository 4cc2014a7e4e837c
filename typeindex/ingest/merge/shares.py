"""A share is some of one source's projects, with all their snapshots: what one process copies at a time."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Final

from typeindex.db import sqlite_bulk
from typeindex.db import tables as t
from typeindex.db.database import Database
from typeindex.ingest.merge.matching import Placer, known_snapshots, renamed
from typeindex.ingest.merge.snapshots import SnapshotCopier
from typeindex.ingest.merge.source import Source
from typeindex.ingest.records import Merged
from typeindex.ingest.rows.decode import rare_garbage_collection
from typeindex.ingest.store.transactions import Transactions, retry_if_pruned

SHARE_PROJECTS: Final = 6
"""Each share reads anew the sets that its projects have in common, and the last one leaves a process idle."""


@dataclass(frozen=True)
class Share:
    """The databases are kept out of the `repr`, since a URL may hold a password."""

    source: str = field(repr=False)
    target: str = field(repr=False)
    projects: tuple[str, ...]
    """Their names in the source."""
    renames: Mapping[str, str]
    moves_labels: bool

    def copy(self) -> dict[int, Merged]:
        """Gives what became of each snapshot, by its id in the source."""
        with (
            closing(Database(self.source)) as source,
            closing(Database(self.target)) as target,
            rare_garbage_collection(),
        ):
            return retry_if_pruned(target, lambda transactions: self._copy(source, transactions))

    def _copy(self, source: Database, target: Transactions) -> dict[int, Merged]:
        with source.reading_any_revision() as connection:
            if source.is_local:
                sqlite_bulk.shrink_cache(connection)
            snapshots = renamed(known_snapshots(connection, t.project.c.name.in_(self.projects)), self.renames)
            placer = Placer(snapshots, moves_labels=self.moves_labels)
            copier = SnapshotCopier(Source(source, connection), target, placer)
            return {snapshot.id: copier.copy(snapshot) for snapshot in snapshots}


def split_projects(projects: Iterable[str], renames: Mapping[str, str]) -> list[tuple[str, ...]]:
    """The projects of each share. Those that get the same name stay together."""
    shares: dict[int, list[str]] = {}
    numbers: dict[str, int] = {}
    for project in dict.fromkeys(projects):
        number = numbers.setdefault(renames.get(project, project), len(numbers))
        shares.setdefault(number // SHARE_PROJECTS, []).append(project)
    return list(map(tuple, shares.values()))
