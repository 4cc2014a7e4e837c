"""Runs an ingest: of one cache in this process, or of many on all cores or a cluster."""

import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from typeindex.db.database import Database
from typeindex.errors import DatabaseError, InputError
from typeindex.ingest.inputs.kinds import Job
from typeindex.ingest.inputs.plan import Plan, check_options
from typeindex.ingest.parallel.cluster import run_on_cluster, with_absolute_paths
from typeindex.ingest.parallel.cores import run_on_cores
from typeindex.ingest.parallel.task import Outcome, Task, run_jobs
from typeindex.ingest.records import Ingested, IngestReport, Options, Progress
from typeindex.ingest.store.projects import current_folders
from typeindex.ingest.workers import core_count
from typeindex.log import batch_logger
from typeindex.model.facts import Problem
from typeindex.source.files import is_folder


def ingest(
    database: Database,
    paths: Sequence[Path],
    manifest: Path | None,
    options: Options,
    *,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress | None,
) -> IngestReport:
    check_options(options)
    if not paths and manifest is None:
        raise InputError("give a path to ingest, or `manifest=`.")
    plan = Plan()
    plan.add_paths(paths, options)
    if manifest:
        plan.add_manifest(manifest, options)
    return run_plan(database, plan, jobs, scheduler, progress)


def run_plan(
    database: Database, plan: Plan, jobs: int | None, scheduler: str | None, progress: Progress | None
) -> IngestReport:
    """Runs the jobs of a plan. A bad input gives a failed result, and raises only if nothing could be ingested."""
    if scheduler and database.is_local:
        raise InputError("a cluster's workers can only write to PostgreSQL. Pass its URL with `target=`.")
    results = list(plan.failures)
    if plan.jobs:
        database.stored_revision()  # A database that is wrong from the start is worth no retries.
        if len(plan.jobs) == 1 and not scheduler:
            results += run_jobs(database, plan.jobs, jobs or core_count(), progress)
        else:
            results += _run_batch(database, plan.jobs, jobs or core_count(), scheduler, progress)
    if all(result.status == "failed" for result in results):
        raise InputError("\n".join(result.message or "" for result in results))
    return IngestReport(tuple(results), (*plan.warnings, *_vanished_projects(database, plan)))


def _vanished_projects(database: Database, plan: Plan) -> Iterator[Problem]:
    """A warning for each project that is current, though the plan's folder of projects no longer has it."""
    if plan.each is None:
        return
    with database.reading() as connection:
        folders = current_folders(connection)
    top = plan.each.resolve()
    planned = {job.project.name for job in plan.jobs} | {failure.project for failure in plan.failures}
    # A folder may also have lost its Python files, or have become a group of repositories.
    no_projects = {Path(warning.path).resolve() for warning in plan.warnings}
    no_projects |= {Path(job.project.folder).parent for job in plan.jobs if job.project.folder} - {top}
    holders = {Path(job.project.folder): job.project.name for job in plan.jobs if job.project.folder}
    by_remote = {job.project.remote: job.project.name for job in plan.jobs if job.project.remote}
    for name, text, remote in folders:
        folder = Path(text)
        holder = holders.get(folder.parent)
        if name in planned or not folder.is_relative_to(top):
            continue
        if holder or folder in no_projects or not is_folder(folder):
            successor = by_remote.get(remote or "")
            fate = f"now scanned as {successor!r}" if successor else "no longer here"
            fate = f"now a part of {holder!r}" if holder else fate
            reason = (
                f"the project {name!r} is {fate}, and its last snapshot is still current. "
                f"`typeindex remove {shlex.quote(name)}` removes it"
            )
            yield Problem(text, None, "warning", "passed_over", reason)


def _run_batch(
    database: Database, jobs: Sequence[Job], processes: int, scheduler: str | None, progress: Progress | None
) -> list[Ingested]:
    # A project's snapshots go in in the order given, since the last becomes current.
    by_project: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        by_project[job.project.name].append(with_absolute_paths(job) if scheduler else job)
    tasks = [Task(database.address, tuple(own)) for own in by_project.values()]
    outcomes: Generator[Outcome, None, None]
    if scheduler:
        outcomes = run_on_cluster(scheduler, tasks)
    elif processes > 1 and len(tasks) > 1:
        outcomes = run_on_cores(database, tasks, processes)
    else:
        outcomes = ((number, run_jobs(database, task.jobs, processes, None)) for number, task in enumerate(tasks))
    done: dict[int, list[Ingested]] = {}
    started = time.monotonic()
    try:
        with closing(outcomes):
            for number, outcome in outcomes:
                if isinstance(outcome, DatabaseError):
                    raise outcome
                done[number] = outcome
                name = tasks[number].jobs[0].project.name
                brief, seconds = _in_brief(outcome), time.monotonic() - started
                batch_logger.info("%d of %d: %s: %s, after %.0f s", len(done), len(tasks), name, brief, seconds)
                if progress:
                    progress(len(done), len(tasks))
    except DatabaseError as error:
        raise DatabaseError(
            f"{error} {len(done):,} of {len(tasks):,} projects are done; run it again to resume."
        ) from None
    return [result for number in sorted(done) for result in done[number]]


def _in_brief(results: Sequence[Ingested]) -> str:
    """What became of a project's snapshots. The causes of failures come with the report."""
    statuses = Counter(result.status for result in results)
    return ", ".join(status if len(results) == 1 else f"{count} {status}" for status, count in statuses.items())
