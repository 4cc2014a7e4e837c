"""Runs tasks on a Dask cluster. Its workers read the caches by the same paths, and write to PostgreSQL themselves."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from typeindex.errors import DatabaseError, InputError
from typeindex.ingest.inputs.kinds import ArchiveInput, CacheInput, Input, Job, LooseInput, ScanInput
from typeindex.ingest.parallel.task import Outcome, Task, run_task
from typeindex.ingest.records import Ingested
from typeindex.scan.records import ScanRequest
from typeindex.source.files import is_folder, is_regular

PATIENCE: Final = 30
"""Seconds to wait for the scheduler, and then for its first worker."""


def run_on_cluster(address: str, tasks: Sequence[Task]) -> Generator[Outcome, None, None]:
    try:
        import distributed
    except ImportError:
        raise InputError("`scheduler=` needs the `dask` extra: pip install '.[dask]' in typeindex's folder.") from None
    dask: Any = distributed  # Most of its functions have no annotations.
    if "@" in address:
        raise InputError("a scheduler's address cannot hold a user or a password. Write it as tcp://HOST:PORT.")
    try:
        client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers. Start one with `dask worker`.") from None
        # Not pure: the same task tomorrow is new work. Dask gives a dead worker's tasks to another.
        numbers = {client.submit(_run_on_worker, task, pure=False): number for number, task in enumerate(tasks)}
        for future in dask.as_completed(numbers, loop=client.loop):
            number = numbers[future]
            try:
                result = future.result()
            except (Exception, dask.CancelledError) as error:  # Whatever a worker or the network can raise.
                result = tasks[number].failed(f"the cluster could not ingest it: {type(error).__name__}: {error}")
            yield number, result


def _run_on_worker(task: Task) -> list[Ingested] | DatabaseError:
    """Runs a task on a Dask worker. Dask clears a dead worker's own folder, so temporary files go there."""
    from distributed import get_worker

    return run_task(task, Path(get_worker().local_directory))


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
            return ScanInput(_absolute_request(request))
    return given


def _absolute_request(request: ScanRequest) -> ScanRequest:
    project = request.path and (request.path if is_folder(request.path) else request.path.parent)

    def located(paths: tuple[Path, ...]) -> tuple[Path, ...]:
        """Makes a path absolute if only the current folder has it. Any other stays relative to the project."""
        return tuple(
            path.absolute() if project is None or (path.exists() and not (project / path).exists()) else path
            for path in paths
        )

    wanted = request.requirement
    return replace(
        request,
        path=request.path and request.path.absolute(),
        requirement=str(Path(wanted).absolute())
        if wanted and wanted.endswith(".whl") and is_regular(Path(wanted))
        else wanted,
        env=request.env and request.env.absolute(),
        roots=located(request.roots),
        requirements=located(request.requirements),
        constraints=located(request.constraints),
    )
