"""The time and the peak memory of a command, start-up and child processes included."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final, NamedTuple

Command = Sequence[str | Path]

_SAMPLE_SECONDS: Final = 0.2
REPEATS: Final = 3
PARTIAL: Final = 3
"""The exit status of a scan that left something out."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def typeindex(target: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", "typeindex", *arguments, "--db", target]


@contextmanager
def started(command: Command, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """On leaving, whatever is left of the process and its children gets `kill -9`."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def measure(
    command: Command,
    folder: Path | None = None,
    *,
    watch_memory: bool = True,
    statuses: Container[int] = (0,),
    variables: Mapping[str, str] | None = None,
) -> Cost:
    """An exit status that is not among `statuses` stops the benchmark."""
    peak = 0.0
    ended = threading.Event()

    def watch(session: int) -> None:
        nonlocal peak
        while watch_memory and not ended.wait(_SAMPLE_SECONDS):
            peak = max(peak, _megabytes(session))

    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        with started(command, cwd=folder, env=variables, stderr=errors) as process:
            watcher = threading.Thread(target=watch, args=(process.pid,))
            watcher.start()
            try:
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                ended.set()
                watcher.join()
        if status not in statuses:
            errors.seek(0)
            shown = " ".join(map(str, command))[:500]
            raise RuntimeError(f"`{shown}` exited with {status}:\n{errors.read()[-2000:].decode(errors='replace')}")
    return Cost(seconds, peak)


def checker_seconds(command: Command, folder: Path) -> float:
    """The time of a command that may exit with 1 for the type errors that it finds."""
    return measure(command, folder, watch_memory=False, statuses=(0, 1)).seconds


def median_seconds(*commands: Command) -> list[float]:
    """The commands take turns, so that a busy moment weighs on each alike."""
    rounds = [[measure(command, watch_memory=False).seconds for command in commands] for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _megabytes(session: int) -> float:
    """By proportional set size, which counts a page that forked workers share once."""
    kilobytes = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # The process has ended.
            if os.getsid(int(folder.name)) == session:
                lines = (folder / "smaps_rollup").read_text().splitlines()
                kilobytes += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return kilobytes * 1024 / 1e6
