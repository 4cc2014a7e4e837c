"""Worker processes that leave nothing behind, however they or their parent end."""

import ctypes
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor

from typeindex.db.database import Database


def core_count() -> int:
    """How many cores this process can use. A worker of a `multiprocessing.Pool` may start no further processes."""
    if multiprocessing.current_process().daemon:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release_memory() -> None:
    """Hands the memory of a finished job back to the system. glibc would keep it for as long as a worker lives."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


class Workers:
    """A pool of processes. Their temporary files are in one folder, which goes with the pool."""

    def __init__(self, count: int, database: Database) -> None:
        """Starts the processes. Call it outside any transaction."""
        database.close()  # A forked child must not inherit a connection.
        # Forking starts at once, and asks no `if __name__ == "__main__"` of the caller. Threads make it unsafe.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork" if can_fork else "spawn")
        self._scratch = tempfile.TemporaryDirectory(prefix="typeindex-", ignore_cleanup_errors=True)
        # A flag without a lock, which a killed worker could have held.
        self._must_end = context.RawValue("b")
        self.pool = ProcessPoolExecutor(count, context, _start, (os.getpid(), self._must_end, self._scratch.name))
        self.pool.submit(int).result()

    def stop(self, at_once: bool) -> None:
        """Ends the processes.

        `at_once` also ends the work under way, which is safe, as whatever is not committed never shows.
        """
        self._must_end.value = at_once
        try:
            self.pool.shutdown(cancel_futures=True)
        finally:
            self._scratch.cleanup()


def _start(parent: int, must_end: ctypes.c_byte, scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C, once.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    tempfile.tempdir = scratch
    if hasattr(os, "nice"):
        os.nice(10)  # Writing is serial, so the writer must never wait for a core.
    threading.Thread(target=_watch, args=(parent, must_end, scratch), daemon=True).start()


def _watch(parent: int, must_end: ctypes.c_byte, scratch: str) -> None:
    """Ends this worker when it is told to, or when its parent was killed and it would otherwise wait forever."""
    while os.getppid() == parent and not must_end.value:
        time.sleep(0.1)
    if os.getppid() != parent:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
