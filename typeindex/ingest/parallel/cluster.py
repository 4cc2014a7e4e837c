"""Runs tasks on a Dask cluster. Its workers read the caches by the same paths, and write to PostgreSQL themselves."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from typeindex.cluster import map_on_cluster
from typeindex.errors import DatabaseError
from typeindex.ingest.inputs.kinds import ArchiveInput, CacheInput, Input, Job, LooseInput, ScanInput
from typeindex.ingest.parallel.task import Outcome, Task, run_task
from typeindex.ingest.records import Ingested
from typeindex.scan.records import absolute_request


def run_on_cluster(address: str, tasks: Sequence[Task]) -> Generator[Outcome, None, None]:
    return map_on_cluster(address, run_task, tasks, _failed)


def _failed(task: Task, cause: str) -> list[Ingested] | DatabaseError:
    return task.failed(f"the cluster could not ingest it: {cause}")


def with_absolute_paths(job: Job) -> Job:
    """Makes a job's paths absolute, since a cluster's worker has another current folder."""
    return replace(job, input=_absolute_input(job.input), options=replace(job.options, current_folder=Path.cwd()))


def _absolute_input(given: Input) -> Input:
    match given:
        case CacheInput(folders, root):
            return CacheInput({python: folder.absolute() for python, folder in folders.items()}, root.absolute())
        case LooseInput(files):
            return LooseInput(tuple(file.absolute() for file in files))
        case ArchiveInput(file):
            return ArchiveInput(file.absolute())
        case ScanInput(request):
            return ScanInput(absolute_request(request))
    return given
