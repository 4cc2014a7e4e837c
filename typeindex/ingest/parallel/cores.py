"""Runs tasks on this machine's cores."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool

from typeindex.db.database import Database
from typeindex.errors import DatabaseError
from typeindex.ingest.parallel.task import Outcome, Task, run_task
from typeindex.ingest.records import Ingested
from typeindex.ingest.workers import Workers
from typeindex.scan.records import PutOff


def run_on_cores(database: Database, tasks: Sequence[Task], processes: int) -> Generator[Outcome, None, None]:
    waiting = deque(range(len(tasks)))
    while waiting:
        # A worker that dies takes the pool with it. Each task that was under way is tried alone, to find the culprit.
        for number in (yield from _run(database, tasks, waiting, min(processes, len(waiting)))):
            if (yield from _run(database, tasks, deque([number]), 1)):
                yield number, tasks[number].failed("the process that read it died, perhaps for lack of memory")


def _run(
    database: Database, tasks: Sequence[Task], waiting: deque[int], processes: int
) -> Generator[Outcome, None, list[int]]:
    """Runs the waiting tasks until all are done or the pool breaks. Returns the tasks that were under way then.

    A scan that would wait for another goes to the end of the queue, once, so that its core can do other work.
    """
    put_off: set[int] = set()
    workers = Workers(processes, database)
    running: dict[Future[list[Ingested] | DatabaseError], int] = {}
    try:
        while waiting or running:
            while waiting and len(running) < processes:
                # A task may be put off only if the next one is new. Those that were put off are all at the end.
                task, has_other_work = tasks[waiting[0]], len(waiting) > 1 and waiting[1] not in put_off
                future = workers.pool.submit(run_task, task.without_waiting() if has_other_work else task)
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if isinstance(future.exception(), PutOff):
                    put_off.add(running[future])
                    waiting.append(running.pop(future))
                else:
                    result = future.result()
                    yield running.pop(future), result
    except BrokenProcessPool:
        return sorted(running.values())
    finally:
        workers.stop(at_once=bool(running))
    return []
