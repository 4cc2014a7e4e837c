"""One project's jobs, in order: the unit that a batch hands to a process, on this machine or another."""

from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Final

from typeindex.db.database import Database, Unreachable
from typeindex.errors import DatabaseError, InputError
from typeindex.ingest.inputs.kinds import Job, ScanInput
from typeindex.ingest.inputs.opening import opened
from typeindex.ingest.parallel.ahead import HeadStart
from typeindex.ingest.pipeline import run_job
from typeindex.ingest.records import Ingested, Progress
from typeindex.ingest.workers import release_memory

RETRY_SECONDS: Final = 30
"""How long an ingest keeps trying to reach the database: long enough for a server to restart."""


@dataclass(frozen=True)
class Task:
    """Jobs that must run one after another."""

    target: str = field(repr=False)
    """The database. Kept out of the `repr`, which schedulers log, since it may hold a password."""
    jobs: tuple[Job, ...]

    def without_waiting(self) -> "Task":
        """The same task, but its first scan raises `PutOff` where it would wait for another scan."""
        first, *rest = self.jobs
        if isinstance(first.input, ScanInput):
            first = replace(first, input=replace(first.input, may_be_put_off=True))
        return Task(self.target, (first, *rest))

    def failed(self, cause: str) -> list[Ingested]:
        return [job.failed(f"{job.where}: {cause}.") for job in self.jobs]


Outcome = tuple[int, list[Ingested] | DatabaseError]
"""A task's number, and what came of it."""


def run_task(task: Task, scratch: Path | None = None) -> list[Ingested] | DatabaseError:
    """Runs a task on a connection of its own.

    A failure of the database is returned, not raised, so that a scheduler neither logs nor retries it.
    """
    try:
        database = Database(task.target)
        try:
            return run_jobs(database, task.jobs, 1, None, scratch)
        finally:
            database.close()
            release_memory()
    except DatabaseError as error:
        return DatabaseError(str(error))


def run_jobs(
    database: Database, jobs: Sequence[Job], processes: int, progress: Progress | None, scratch: Path | None = None
) -> list[Ingested]:
    """Runs jobs one after another. A bad input gives a failed result, and a failure of the database raises."""
    results: list[Ingested] = []
    for job in jobs:
        head_start = HeadStart(database, job.project)
        try:
            with opened(job, scratch, head_start.follow if processes > 1 else None) as parts:
                head_start.forget()
                for part in parts:
                    results += map(head_start.add_new_modules, _run_part(database, part, processes, progress))
        except InputError as error:
            results.append(job.failed(str(error)))
        except (OSError, MemoryError) as error:
            results.append(job.failed(f"{job.where}: {str(error) or 'out of memory'}."))
    return results


def _run_part(database: Database, job: Job, processes: int, progress: Progress | None) -> list[Ingested]:
    try:
        return _with_retries(partial(run_job, database, job, processes, progress))
    except BrokenProcessPool:
        return [job.failed(f"{job.where}: a process that read it died, perhaps for lack of memory.")]
    except InputError as error:
        return [job.failed(str(error))]


def _with_retries(ingest: Callable[[], list[Ingested]]) -> list[Ingested]:
    """Runs an ingest, and repeats it while the database cannot be reached.

    That is safe: what was committed before the connection dropped is found, not added again.
    """
    with suppress(Unreachable):
        return ingest()
    import tenacity  # Few ingests need it, and it is slow to import.

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unreachable),
        wait=tenacity.wait_exponential(multiplier=0.2, max=8),
        stop=lambda attempts: attempts.idle_for >= RETRY_SECONDS,
        reraise=True,
    )(ingest)
