"""The section on accidents. After each, `db verify` must pass, and a rerun must give the rows of a clean run."""

import os
import random
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final

import psycopg

from benchmark import contents, fleet
from benchmark.databases import Databases, Postgres, SQLite, postgres_server
from benchmark.measure import Command, measure, started, typeindex
from benchmark.places import say
from benchmark.table import Row
from typeindex import TypeIndexError
from typeindex import open as open_index

_PROJECTS: Final = (1, 7, 14)
"""Small ones that share the standard library, and differ in their version of click."""
_KILLS: Final = 50
_SEEDS: Final = (1, 2)
"""Each drives a series of kills. The series run side by side, since one alone leaves a core idle."""
_WRITERS: Final = 8
_CROWD: Final = 16
_PRUNE_PAUSE_SECONDS: Final = 0.5
_DISK_BYTES: Final = 2 << 20
PATIENCE_SECONDS: Final = 120


def _ingest(target: str, turn: int = 0) -> Command:
    first = turn % len(_PROJECTS)
    return typeindex(target, "ingest", *map(fleet.checkout, _PROJECTS[first:] + _PROJECTS[:first]))


@contextmanager
def small_disk(size: int) -> Iterator[None]:
    """A process that starts in here cannot write past the first `size` bytes of any file."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def _has_modules(target: str) -> bool:
    with psycopg.connect(target) as connection, suppress(psycopg.errors.UndefinedTable):
        return connection.execute("SELECT 1 FROM ti_module LIMIT 1").fetchone() is not None
    return False


def _claimant(databases: Databases, target: str, writers: list[subprocess.Popen[bytes]]) -> int | None:
    """The process id of a writer that has claimed modules, as the system or the server tells it."""
    if isinstance(databases, SQLite):
        locks = [line.split()[-5:] for line in Path("/proc/locks").read_text().splitlines()]
        # SQLite's own locks are on bytes with smaller numbers.
        holders = {int(pid) for mode, pid, _, first, _ in locks if mode == "WRITE" and int(first) >> 32}
        return next((writer.pid for writer in writers if writer.pid in holders), None)
    # The connection that holds claims has no lock on the index as a whole, which is the one with two keys.
    query = """
        SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = 'advisory' AND datname = current_database() GROUP BY pid, 1 HAVING max(objsubid) = 1"""
    with psycopg.connect(target) as connection:
        row = connection.execute(query).fetchone()
    return None if row is None else writers[int(row[0])].pid


class _Trials:
    """Each trial yields the faults that it finds."""

    def __init__(self, databases: Databases) -> None:
        self.databases = databases
        target = databases.new()
        measure(_ingest(target))
        self.clean = contents.of(target)

    def _recovery(self, target: str) -> Iterator[str]:
        yield from contents.breaches(target)
        measure(_ingest(target), watch_memory=False)
        yield from contents.differences(target, self.clean)

    def kills(self) -> Iterator[str]:
        with ThreadPoolExecutor(len(_SEEDS)) as pool:
            for faults in pool.map(lambda seed: list(self._series(seed)), _SEEDS):
                yield from faults

    def _series(self, seed: int) -> Iterator[str]:
        """Each rerun is killed in turn, until one ends before its moment. Then a new database begins."""
        moments = random.Random(seed)
        seconds = measure(_ingest(self.databases.new()), watch_memory=False).seconds
        target, left, is_fresh = self.databases.new(), _KILLS // len(_SEEDS), True
        while left:
            start = time.monotonic()
            with started(_ingest(target)) as process, suppress(subprocess.TimeoutExpired):
                process.wait(moments.uniform(0, seconds))
            if process.returncode < 0:
                left, is_fresh = left - 1, False
                yield from contents.breaches(target)
            else:
                if is_fresh:  # The first timing fell in a busy moment.
                    seconds = time.monotonic() - start
                yield from [f"a rerun exited with {process.returncode}"] if process.returncode else []
                yield from contents.differences(target, self.clean)
                target, is_fresh = self.databases.new(), True
        yield from self._recovery(target)

    def full_disk(self) -> Iterator[str]:
        if isinstance(self.databases, SQLite):
            target = self.databases.new()
            with small_disk(_DISK_BYTES):
                result = subprocess.run(_ingest(target), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
            yield from self._after_failure(target, result)
            return
        # A server of its own, whose files are still small.
        with postgres_server() as server:
            target = Postgres(server).new()
            server.execute("SELECT pg_switch_wal()")
            server.execute("CHECKPOINT")
            server.stop()
            with small_disk(_DISK_BYTES):
                server.start()
            try:
                result = subprocess.run(_ingest(target), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
            finally:
                with suppress(subprocess.CalledProcessError):  # Unable to write, it may have stopped already.
                    server.stop()
                server.start()
            yield from self._after_failure(target, result)

    def _after_failure(self, target: str, result: subprocess.CompletedProcess[str]) -> Iterator[str]:
        if result.returncode not in (2, 3) or "Traceback" in result.stderr:
            yield f"ingest exited with {result.returncode}: {result.stderr[-1000:]}"
        yield from self._recovery(target)

    def restart(self) -> Iterator[str]:
        assert isinstance(self.databases, Postgres)
        target = self.databases.new()
        with started(_ingest(target)) as process:
            while process.poll() is None and not _has_modules(target):
                time.sleep(0.02)
            if process.poll() is not None:
                yield "ingest ended before the restart"
            self.databases.server.stop()
            self.databases.server.start()
            if process.wait(PATIENCE_SECONDS) not in (0, 2, 3):
                yield f"ingest exited with {process.returncode}"
        yield from self._recovery(target)

    def writers(self) -> Iterator[str]:
        target = self.databases.new()
        with ExitStack() as stack:
            processes = [stack.enter_context(started(_ingest(target, turn))) for turn in range(_WRITERS)]
            statuses = [process.wait(PATIENCE_SECONDS) for process in processes]
        yield from (f"a writer exited with {status}" for status in statuses if status)
        yield from contents.differences(target, self.clean)
        yield from self._recovery(target)

    @contextmanager
    def _crowd(self, target: str) -> Iterator[list[subprocess.Popen[bytes]]]:
        """Writers of one project each, all of whose modules are new. On PostgreSQL each is named by its number."""
        measure(typeindex(target, "db", "upgrade"), watch_memory=False)
        with ExitStack() as stack:
            writers = []
            for number in range(_CROWD):
                named = target if isinstance(self.databases, SQLite) else f"{target}&application_name={number}"
                project = fleet.checkout(_PROJECTS[number % len(_PROJECTS)])
                writers.append(stack.enter_context(started(typeindex(named, "ingest", project, "--jobs", "1"))))
            yield writers

    def crowd_beside_prune(self) -> Iterator[str]:
        target, freed = self.databases.new(), 0
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._crowd(target) as writers, open_index(target) as index:
            while any(writer.poll() is None for writer in writers) and time.monotonic() < deadline:
                freed += index.prune().modules_freed
                time.sleep(_PRUNE_PAUSE_SECONDS)
        yield from (f"a writer exited with {writer.returncode}" for writer in writers if writer.returncode)
        yield from [] if freed else ["prune overtook no writer"]
        yield from contents.differences(target, self.clean)

    def crowd_with_a_kill(self) -> Iterator[str]:
        """The others must finish the work of the one that is killed, with no rerun."""
        target, victim = self.databases.new(), None
        with self._crowd(target) as writers:
            while victim is None and any(writer.poll() is None for writer in writers):
                time.sleep(0.05)
                victim = _claimant(self.databases, target, writers)
            if victim is None:
                yield "no writer was seen with a claim"
            else:
                os.kill(victim, signal.SIGKILL)
            statuses = [writer.wait(PATIENCE_SECONDS) for writer in writers if writer.pid != victim]
        yield from (f"a writer exited with {status}" for status in statuses if status)
        yield from contents.differences(target, self.clean)


def faults_row(title: str, databases: Databases, trial: Callable[[], Iterator[str]]) -> Row:
    faults: list[str] = []
    try:
        faults.extend(trial())
    except (RuntimeError, subprocess.TimeoutExpired, TypeIndexError) as error:
        faults.append(str(error))
    for fault in faults:
        say(f"{title}, {databases.name}: {fault}")
    return Row(title, databases.name, f"{len(faults)} faults", "a clean run", "", "no fault", not faults)


def rows(databases: Databases) -> Iterator[Row]:
    trials = _Trials(databases)
    yield faults_row(f"`kill -9` at {_KILLS} random moments", databases, trials.kills)
    yield faults_row("A full disk", databases, trials.full_disk)
    if isinstance(databases, Postgres):
        yield faults_row("The server restarted mid-load", databases, trials.restart)
    yield faults_row(f"{_WRITERS} writers at once", databases, trials.writers)
    yield faults_row(f"{_CROWD} writers of the same new modules, beside `prune`", databases, trials.crowd_beside_prune)
    yield faults_row(f"{_CROWD} writers, one killed while it holds claims", databases, trials.crowd_with_a_kill)
