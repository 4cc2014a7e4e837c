"""Hands work to the workers of a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, Final, TypeVar

from typeindex.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
PATIENCE: Final = 30
"""Seconds to wait for the scheduler, and then for its first worker."""


def map_on_cluster(
    address: str, work: Callable[[T, Path], R], tasks: Sequence[T], failed: Callable[[T, str], R]
) -> Generator[tuple[int, R], None, None]:
    """Gives each task's number and result, as they are done.

    `work` takes a task and a folder for temporary files. `failed` makes the result of a task that the cluster lost.
    """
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
        numbers = {client.submit(_run_on_worker, work, task, pure=False): number for number, task in enumerate(tasks)}
        for future in dask.as_completed(numbers, loop=client.loop):
            number = numbers[future]
            try:
                result = future.result()
            except (Exception, dask.CancelledError) as error:  # Whatever a worker or the network can raise.
                result = failed(tasks[number], f"{type(error).__name__}: {error}")
            yield number, result


def _run_on_worker(work: Callable[[T, Path], R], task: T) -> R:
    """Dask clears a dead worker's own folder, so temporary files go there."""
    from distributed import get_worker

    return work(task, Path(get_worker().local_directory))
