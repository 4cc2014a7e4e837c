"""A share is some of one source's projects, with all their snapshots: what one process copies at a time."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from typeindex.db import sqlite_bulk
from typeindex.db import tables as t
from typeindex.db.database import Database
from typeindex.garbage import rare_garbage_collection
from typeindex.ingest.merge.matching import Placer, known_snapshots, renamed
from typeindex.ingest.merge.snapshots import SnapshotCopier
from typeindex.ingest.merge.source import Source
from typeindex.ingest.records import Merged
from typeindex.ingest.store.transactions import Transactions, retry_if_pruned

Copied = dict[int, Merged]
"""What became of some snapshots, by their ids in the source."""

SHARE_PROJECTS: Final = 6
"""With fewer, the sets that projects have in common are read more often. With more, a process idles at the end."""


@dataclass(frozen=True)
class Share:
    """Some of a source's projects. The two addresses are kept out of the `repr`, since they may hold a password."""

    source: str = field(repr=False)
    target: str = field(repr=False)
    projects: tuple[str, ...]
    """Their names in the source."""
    renames: Mapping[str, str]
    moves_labels: bool

    def copy(self, tell: Callable[[Copied], None] | None = None) -> Copied:
        """`tell` is given each snapshot as it is done."""
        with closing(Database(self.source)) as source, closing(Database(self.target)) as target:
            return retry_if_pruned(target, partial(self._copy, source, tell))

    def _copy(self, source: Database, tell: Callable[[Copied], None] | None, target: Transactions) -> Copied:
        copied: Copied = {}
        with source.reading_any_revision() as connection, rare_garbage_collection():
            sqlite_bulk.shrink_cache(connection)
            snapshots = renamed(known_snapshots(connection, t.project.c.name.in_(self.projects)), self.renames)
            placer = Placer(snapshots, moves_labels=self.moves_labels)
            copier = SnapshotCopier(Source(source, connection), target, placer)
            for snapshot in snapshots:
                copied[snapshot.id] = merged = copier.copy(snapshot)
                if tell:
                    tell({snapshot.id: merged})
        return copied


def split_projects(projects: Iterable[str], renames: Mapping[str, str]) -> list[tuple[str, ...]]:
    """The projects of each share. Those that get the same name stay together."""
    shares: dict[int, list[str]] = {}
    numbers: dict[str, int] = {}
    for project in dict.fromkeys(projects):
        number = numbers.setdefault(renames.get(project, project), len(numbers))
        shares.setdefault(number // SHARE_PROJECTS, []).append(project)
    return list(map(tuple, shares.values()))
