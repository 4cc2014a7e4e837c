"""The section on what a scan gains from the libraries that earlier scans have checked."""

import os
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path
from typing import Final

from benchmark import environments
from benchmark.databases import Databases
from benchmark.measure import PARTIAL, REPEATS, Command, checker_seconds, measure, typeindex
from benchmark.packages import forget_checks
from benchmark.places import HOME, built
from benchmark.pyrefly import cost_of_index
from benchmark.scans import FLAGS
from benchmark.table import Row, compared

_APPLICATION: Final = ("twine", "6.1.0")
_PINS: Final = ("urllib3==2.2.3", "urllib3==2.2.3", "urllib3==2.3.0")
"""The constraints of the first copy of the application, of one with the same pins, and of one with another."""


def _cpu_seconds(command: Command, folder: Path = HOME, statuses: Container[int] = (0, PARTIAL)) -> float:
    """Those of a command and its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure(command, folder, watch_memory=False, statuses=statuses)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _applications(databases: Databases, folder: Path) -> Iterator[float]:
    """The CPU time of each copy's scan, into one index, and then that of pyrefly."""
    source = built("-".join(_APPLICATION), lambda into: environments.unpack_sdist(*_APPLICATION, into))
    target = databases.new()
    for number, pin in enumerate(_PINS):
        copy = shutil.copytree(source, folder / f"copy{number}")
        (constraint := folder / f"pins{number}.txt").write_text(pin)
        yield _cpu_seconds(
            typeindex(target, "scan", copy, "--project", copy.name, "--deps", "--constraint", constraint)
        )
    copy = next(shutil.copytree(source, folder / "peer").iterdir())
    site = environments.site_packages(environments.python("twine"))
    yield cost_of_index(copy, [site], partial(_cpu_seconds, statuses=(0, 1)))


def _small_package(databases: Databases, folder: Path) -> list[float]:
    """The times of the first scan of rich, into an empty index, of cold mypy, and of pyrefly."""
    interpreter = environments.python("rich")
    shutil.copytree(environments.site_packages(interpreter) / "rich", folder / "small/rich")
    scan = typeindex(databases.new(), "scan", ".", "--env", interpreter.parent.parent)
    mypy = [sys.executable, "-m", "mypy", "--config-file=", f"--cache-dir={os.devnull}", *FLAGS]
    mypy += [f"--python-executable={interpreter}", "rich"]
    times = [checker_seconds(command, folder / "small") for command in (scan, mypy)]
    return [*times, cost_of_index(folder / "small", [environments.site_packages(interpreter)], checker_seconds)]


def _round(databases: Databases) -> list[float]:
    forget_checks()
    with tempfile.TemporaryDirectory() as name:
        return [*_applications(databases, Path(name)), *_small_package(databases, Path(name))]


def rows(databases: Databases) -> Iterator[Row]:
    _round(databases)  # It fetches the wheels.
    rounds = (_round(databases) for _ in range(REPEATS))
    first, same, other, peer, small, mypy, small_peer = map(statistics.median, zip(*rounds, strict=True))
    name = databases.name
    yield compared(
        "A further application with the same pins, against the first, in CPU time", name, same, first, "s", 0.25
    )
    yield compared("The same with one library at another version", name, other, first, "s", 0.5)
    yield compared(
        "A further application with the same pins, against pyrefly, in CPU time", name, same, peer, "s", None
    )
    yield compared("A first `scan` of rich after those, against mypy's cold run", name, small, mypy, "s", 1)
    yield compared("A first `scan` of rich after those, against pyrefly", name, small, small_peer, "s", None)
