"""The section on accidents to the shared store. After each, scans that borrow from it must give a cold scan's rows."""

import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final

from benchmark import contents
from benchmark.apps import app
from benchmark.crashes import PATIENCE_SECONDS, faults_row, small_disk
from benchmark.databases import Databases
from benchmark.environments import REQUIREMENTS
from benchmark.measure import Command, measure, started, typeindex
from benchmark.packages import forget_checks
from benchmark.places import built
from benchmark.table import Row

_PROJECTS: Final = (1, 2, 3, 4, 6, 8, 9, 13)
"""They use the same few libraries, each in up to three versions."""
_KILLS: Final = 20
_KILLS_PER_STORE: Final = 5
_DISK_BYTES: Final = (4 << 20, 8 << 20)
"""The first is too little for most projects' own caches. The second holds those, and not the store's 10 MB."""


def _checkouts() -> Path:
    def build(folder: Path) -> None:
        for each in map(app, _PROJECTS):
            (project := folder / each.project).mkdir()
            each.write(project)
            (project / "requirements.txt").write_text("\n".join(REQUIREMENTS[each.environment].split()))

    return built("overlapping-projects", build)


def _batch(target: str, *options: str) -> Command:
    return typeindex(target, "scan", "--each", _checkouts(), "--deps", *options)


def _forget_projects() -> None:
    """Deletes the projects' own caches, so that the next scans start from the store."""
    shutil.rmtree(Path(os.environ["TYPEINDEX_CACHE_DIR"]) / "checked", ignore_errors=True)


class _Trials:
    """Each trial starts with an empty store, and yields the faults that it finds."""

    def __init__(self, databases: Databases) -> None:
        self._databases = databases
        measure(_batch(target := databases.new(), "--no-cache"), watch_memory=False)
        self._clean = contents.of(target)

    def _recovery(self, target: str) -> Iterator[str]:
        _forget_projects()
        measure(_batch(target), watch_memory=False)
        yield from contents.differences(target, self._clean)

    def kills(self) -> Iterator[str]:
        """A store outlives a few kills, and is then checked. The index outlives them all."""
        forget_checks()
        seconds = measure(_batch(self._databases.new()), watch_memory=False).seconds
        moments, target = random.Random(1), self._databases.new()
        for number in range(_KILLS):
            _forget_projects()
            if number % _KILLS_PER_STORE == 0:
                forget_checks()
            with started(_batch(target)) as process, suppress(subprocess.TimeoutExpired):
                process.wait(moments.uniform(0, seconds / 3))  # Later, the store has most libraries.
            if (number + 1) % _KILLS_PER_STORE == 0:
                yield from self._recovery(self._databases.new())
        yield from self._recovery(target)

    def full_disk(self) -> Iterator[str]:
        for size in _DISK_BYTES:
            forget_checks()
            command = _batch(target := self._databases.new())
            with small_disk(size):
                result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
            # A scan goes on without the store, so it need only fail where its own cache has no room.
            statuses = (2, 3) if size == min(_DISK_BYTES) else (0, 2, 3)
            if result.returncode not in statuses or "Traceback" in result.stderr:
                yield f"scan exited with {result.returncode}: {result.stderr[-1000:]}"
            yield from self._recovery(target)

    def scans_at_once(self) -> Iterator[str]:
        forget_checks()
        target = self._databases.new()
        with ExitStack() as stack:
            commands = [typeindex(target, "scan", project, "--deps") for project in _checkouts().iterdir()]
            processes = [stack.enter_context(started(command)) for command in commands]
            statuses = [process.wait(PATIENCE_SECONDS) for process in processes]
        yield from (f"a scan exited with {status}" for status in statuses if status)
        yield from contents.differences(target, self._clean)
        yield from self._recovery(self._databases.new())


def rows(databases: Databases) -> Iterator[Row]:
    trials = _Trials(databases)
    yield faults_row(f"`kill -9` of a batch that fills the store, at {_KILLS} random moments", databases, trials.kills)
    yield faults_row("A full disk under that batch", databases, trials.full_disk)
    yield faults_row(f"Its {len(_PROJECTS)} scans at once, each by a command", databases, trials.scans_at_once)
