"""One project's jobs, in order: the unit that a batch hands to a process, on this machine or another."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from typeindex.cache import archives, find
from typeindex.db.database import Database, Unreachable
from typeindex.errors import DatabaseError, InputError
from typeindex.ingest.inputs.plan import below
from typeindex.ingest.pipeline import Job, run_job
from typeindex.ingest.records import Ingested, Progress

RETRY_PAUSES: Final = (0.2, 0.5, 1, 2, 4, 8, 15)
"""In seconds. Together they outlast a server's restart."""


@dataclass(frozen=True)
class Task:
    target: str = field(repr=False)
    """The database. Kept out of the `repr`, which schedulers log, since it may hold a password."""
    jobs: tuple[Job, ...]

    def failed(self, cause: str) -> list[Ingested]:
        return [job.failed(f"{job.path}: {cause}.") for job in self.jobs]


def run_task(task: Task) -> list[Ingested] | DatabaseError:
    """A failure of the database is returned, not raised, so that a scheduler neither logs nor retries it."""
    try:
        database = Database(task.target)
        try:
            return run_jobs(database, task.jobs, 1, None)
        finally:
            database.close()
    except DatabaseError as error:
        return DatabaseError(str(error))


def run_jobs(database: Database, jobs: Sequence[Job], processes: int, progress: Progress | None) -> list[Ingested]:
    results = []
    for job in jobs:
        try:
            results += (_run_archive if job.archive else _run_with_retries)(database, job, processes, progress)
        except InputError as error:
            results.append(job.failed(str(error)))
        except (OSError, MemoryError) as error:
            results.append(job.failed(f"{job.path}: {str(error) or 'out of memory'}."))
    return results


def _run_with_retries(database: Database, job: Job, processes: int, progress: Progress | None) -> list[Ingested]:
    """Safe to repeat: what was committed before the connection dropped is found, not added again."""
    for pause in RETRY_PAUSES:
        try:
            return run_job(database, job, processes, progress)
        except Unreachable:
            time.sleep(pause)
    return run_job(database, job, processes, progress)


def _run_archive(database: Database, job: Job, processes: int, progress: Progress | None) -> list[Ingested]:
    assert job.archive
    with tempfile.TemporaryDirectory(prefix="typeindex-") as name:
        top = Path(name, "unpacked")
        top.mkdir()
        archives.unpack(job.archive, top)
        try:
            found = find.find(top)
        except InputError:
            raise InputError(f"{job.archive}: it holds no mypy cache.") from None
        unpacked = replace(job, archive=None, shown_as=(str(top), f"{job.archive}!"))
        inner = [replace(unpacked, loose=tuple(found.loose))] if found.loose else []
        for cache in found.caches:
            place = cache.root.relative_to(top).parent if len(found.caches) > 1 else Path()
            inner.append(replace(unpacked, project=below(job.project, place), folders=cache.folders))
        return [result for part in inner for result in _run_with_retries(database, part, processes, progress)]
