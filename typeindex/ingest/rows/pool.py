"""The processes that share an ingest's work."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Self

from typeindex.db.database import Database
from typeindex.ingest.rows.decode import Decoded, Undecoded, decode_batch


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def process_pool(jobs: int, database: Database) -> ProcessPoolExecutor:
    """Start it outside any transaction."""
    database.close()  # A forked child must not inherit a connection.
    # Forking starts at once, and asks no `if __name__ == "__main__"` of the caller. It is safe only without threads.
    method = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context(method), _start_worker, (os.getpid(),))
    pool.submit(int).result()
    return pool


def stop(pool: ProcessPoolExecutor, at_once: bool) -> None:
    """`at_once` ends the work under way. That is safe, as whatever is not committed never shows."""
    if at_once:
        for process in list((pool._processes or {}).values()):  # Public only from Python 3.14.
            process.kill()
    pool.shutdown(cancel_futures=True)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C, once.
    if hasattr(os, "nice"):
        os.nice(10)  # Writing is serial, so the writer must never wait for a core.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise wait for work forever."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


class Decoders:
    """Decodes batches in this process until one is large enough to pay for starting others."""

    def __init__(self, jobs: int, database: Database) -> None:
        self._database = database
        self._jobs = jobs
        self._pool: ProcessPoolExecutor | None = None

    @property
    def backlog(self) -> int:
        """How many batches may be under way. It bounds memory."""
        return self._jobs + 1 if self._pool else 0

    def submit(self, batch: Sequence[Undecoded], is_worth_a_process: bool) -> Future[Decoded]:
        if self._pool is None and self._jobs > 1 and is_worth_a_process:
            self._pool = process_pool(self._jobs, self._database)
        if self._pool:
            return self._pool.submit(decode_batch, batch)
        done: Future[Decoded] = Future()
        done.set_result(decode_batch(batch))
        return done

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
