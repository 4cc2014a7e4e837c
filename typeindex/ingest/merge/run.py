"""Merges indexes: it checks all the sources, and then copies one after another, in several processes.

Modules and sets are stored as an ingest stores them. So a merge that is killed leaves only whole snapshots, and its
rerun finds the rest of what it had copied.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Final

from sqlalchemy import Connection

from typeindex.db import sqlite_bulk, statistics
from typeindex.db.backend import Breach
from typeindex.db.database import Database
from typeindex.db.writer import writing
from typeindex.errors import DatabaseError, InputError
from typeindex.ingest.inputs.projects import check_name
from typeindex.ingest.merge.matching import KnownSnapshot, Rehearsal, known_snapshots, renamed
from typeindex.ingest.merge.shares import Copied, Share, split_projects
from typeindex.ingest.records import Merged, Progress
from typeindex.ingest.workers import Workers, core_count
from typeindex.log import stage
from typeindex.model.text import counted

_MOST_CLASHES_TOLD: Final = 10
_DEFAULT_PROCESSES: Final = 2
"""Two keep SQLite's one writer busy, and each takes some 150 MB."""

Verify = Callable[[Connection], Sequence[Breach]]
"""Finds the damage in an index."""


class Merge:
    """One call of `Index.merge`."""

    def __init__(
        self,
        target: Database,
        verify: Verify,
        renames: Mapping[str, str],
        *,
        moves_labels: bool,
        jobs: int | None,
        progress: Progress | None,
    ) -> None:
        self._target, self._verify, self._moves_labels, self._progress = target, verify, moves_labels, progress
        self._processes = max(jobs or min(core_count(), _DEFAULT_PROCESSES), 1)
        self._renames = {old: check_name("project name", new) for old, new in renames.items()}

    def run(self, sources: Sequence[Database]) -> list[Merged]:
        if not sources:
            raise InputError("a merge needs an index to copy from.")
        if self._renames and len(sources) > 1:
            raise InputError("`rename=` goes with one source, since a name may mean another project in each.")
        with stage("verify the sources"):
            self._refuse_damage(sources)
        snapshots = {source: self._snapshots(source) for source in sources}
        self._refuse_clashes(snapshots)
        self._target.prepare(create=True)
        results: list[Merged] = []
        for source in sources:
            with stage(f"{source.name}: copy"):
                results += self._copy(source, snapshots[source], len(results), sum(map(len, snapshots.values())))
        return results

    def _copy(self, source: Database, snapshots: Sequence[KnownSnapshot], done: int, total: int) -> list[Merged]:
        copied: Copied = {}

        def note(further: Copied) -> None:
            copied.update(further)
            if self._progress:
                self._progress(done + len(copied), total)

        shares = [
            Share(source.address, self._target.address, projects, self._renames, self._moves_labels)
            for projects in split_projects((snapshot.project.name for snapshot in snapshots), self._renames)
        ]
        if (processes := min(self._processes, len(shares))) > 1:
            _copy_in_processes(self._target, shares, processes, note)
        else:
            for share in shares:
                share.copy(note)
        with closing(self._target), writing(self._target, shared=True) as writer:
            sqlite_bulk.shrink_cache(writer.connection)
            statistics.refresh(writer)
        return [replace(copied[snapshot_id], source=source.name) for snapshot_id in sorted(copied)]

    def _refuse_damage(self, sources: Sequence[Database]) -> None:
        """Checks several sources at once. Threads will do, since the databases do the work."""
        for source in sources:
            self._require_index(source)
        is_over = threading.Event()
        with ThreadPoolExecutor(self._processes) as threads:
            try:
                list(threads.map(partial(self._refuse_if_damaged, is_over), sources))
            finally:
                is_over.set()

    def _refuse_if_damaged(self, is_over: threading.Event, source: Database) -> None:
        """Verifies one source, and closes it. It gives up when the event is set."""
        with source.serving(abandoned=is_over), source.reading_any_revision() as connection:
            sqlite_bulk.shrink_cache(connection)
            if breaches := self._verify(connection):
                raise DatabaseError(
                    f"{source.name}: the index is damaged, so nothing was merged. It is not true that "
                    f"{breaches[0].invariant} ({breaches[0].example}). `typeindex db verify` lists all."
                )

    def _refuse_clashes(self, snapshots: Mapping[Database, Sequence[KnownSnapshot]]) -> None:
        rehearsal = Rehearsal(self._known_in_target(), moves_labels=self._moves_labels)
        clashes = [
            f"{source.name}: {clash}"
            for source, of_source in snapshots.items()
            for clash in rehearsal.add(renamed(of_source, self._renames))
        ]
        if clashes:
            summary = f"nothing was merged, since {counted(len(clashes), 'name')} would stand for two things."
            raise InputError("\n".join([summary, *clashes[:_MOST_CLASHES_TOLD]]))

    def _known_in_target(self) -> list[KnownSnapshot]:
        if self._target.stored_revision() is None:
            return []
        with self._target.reading() as connection:
            return known_snapshots(connection)

    def _require_index(self, source: Database) -> None:
        try:
            revision = source.stored_revision()
        except DatabaseError as error:  # Its advice would be about the target.
            raise DatabaseError(str(error).partition(" Name another file")[0]) from None
        if revision is None:
            cause = "it holds no typeindex index" if source.backend.exists() else "no such file"
            raise DatabaseError(f"{source.name}: {cause}.")
        target = self._target
        are_files = source.is_local and target.is_local and target.backend.exists()
        if Path(source.address).samefile(target.address) if are_files else source.name == target.name:
            raise InputError(f"{source.name}: it is the index that is merged into. Name that only with `target=`.")

    def _snapshots(self, source: Database) -> list[KnownSnapshot]:
        with closing(source), source.reading_any_revision() as connection:
            snapshots = known_snapshots(connection)
        if unknown := self._renames.keys() - {snapshot.project.name for snapshot in snapshots}:
            raise InputError(f"{source.name}: it has no project {min(unknown)!r} to rename.")
        return snapshots


def _copy_in_processes(
    target: Database, shares: Sequence[Share], processes: int, note: Callable[[Copied], None]
) -> None:
    try:
        workers = Workers(processes, target)
        try:
            for future in as_completed([workers.pool.submit(share.copy) for share in shares]):
                note(future.result())
        finally:
            workers.stop(at_once=True)
    except BrokenProcessPool:
        raise DatabaseError(
            "a process of the merge died, perhaps for lack of memory. Try again with fewer `jobs=`."
        ) from None
