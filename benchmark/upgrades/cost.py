"""The section on the cost of `impact --to` over the 100 packages and for a large library, against mypy."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import typeindex as api
from benchmark.databases import Databases
from benchmark.measure import PARTIAL, REPEATS, measure, median_seconds, typeindex
from benchmark.packages import of_packages, pins
from benchmark.places import HOME
from benchmark.table import Row, amount, compared
from benchmark.upgrades.oracle import FLAGS
from benchmark.upgrades.pairs import environment

_LIBRARY: Final = "click"
_UPGRADE: Final = f"{_LIBRARY}==8.2.0"
_NUMPY: Final = ("numpy==1.26.4", "numpy==2.0.2")
_DEPENDENTS: Final = f"""
    SELECT project, min(top_package) FROM imports
    WHERE origin = 'first_party' AND project <> '{_LIBRARY}'
      AND (imported = '{_LIBRARY}' OR substr(imported, 1, {len(_LIBRARY) + 1}) = '{_LIBRARY}.')
    GROUP BY project
"""


def move_to_old_version(target: str) -> list[str]:
    """Scans the dependents beside the pinned library, and gives their packages.

    `scan --install` gave each the newest version, which leaves `impact` nothing to judge.
    """
    with api.open(target) as index, index.sql(_DEPENDENTS) as found:
        dependents = [(str(project), str(package)) for project, package in found]
    pinned = environment("fleet-pinned", pins())
    for project, package in dependents:
        scan = typeindex(target, "scan", "--package", package, "--env", pinned, "--project", project)
        measure([*scan, "--label", "pinned"], HOME, watch_memory=False, statuses=(0, PARTIAL))
    return [package for _, package in dependents]


def _mypy_seconds(upgraded: Path, *arguments: str) -> float:
    """A cold check in an environment."""
    mypy = [sys.executable, "-m", "mypy", "--config-file=", f"--cache-dir={os.devnull}", *FLAGS]
    mypy += [f"--python-executable={upgraded / 'bin/python'}", *arguments]
    return measure(mypy, upgraded, watch_memory=False, statuses=(0, 1)).seconds


def _fleet_rows(databases: Databases) -> Iterator[Row]:
    target, database = databases.copy(of_packages(databases).target), databases.name  # Others read the original.
    dependents = move_to_old_version(target)
    databases.settle(target)
    upgraded = environment("fleet", [_UPGRADE if pin.startswith(f"{_LIBRARY}==") else pin for pin in pins()])
    checking = sum(_mypy_seconds(upgraded, f"--package={package}") for package in dependents)
    command = typeindex(target, "impact", "--to", _UPGRADE)
    first = measure([*command, "--no-recheck"], HOME, watch_memory=False).seconds
    checked = measure(command, HOME, watch_memory=False).seconds
    by_index, kept = median_seconds([*command, "--no-recheck"], command)
    title = f"`impact --to {_UPGRADE}` over {len(pins())} packages, against mypy on its {len(dependents)} dependents"
    yield compared(title, database, checked, checking, "s", 1 / 2)
    yield compared("The same with `--no-recheck`", database, by_index, checking, "s", 1 / 20)
    for title, seconds in (
        ("The same again, from the kept findings", kept),
        ("A first `--no-recheck`, which scans", first),
    ):
        figures = (amount(seconds, "s"), amount(checking, "s"), f"{seconds / checking:.3f}")
        yield Row(title, database, *figures, "none", True)


def _first_run(databases: Databases) -> Row:
    """The first judgement of a large library, for a small project. Its wheel is in the store already."""
    old, new = (environment(pin.replace("==", "-"), [pin]) for pin in _NUMPY)
    turns = []
    with tempfile.TemporaryDirectory(dir=HOME) as project:
        Path(project, "app.py").write_text("import numpy as np\n\nprint(np.product(np.ones(3)))\n")
        for _ in range(REPEATS + 1):
            target = databases.new()
            measure(typeindex(target, "scan", project, "--env", old), HOME, watch_memory=False)
            seconds = measure(typeindex(target, "impact", "--to", _NUMPY[1]), HOME, watch_memory=False).seconds
            turns.append((seconds, _mypy_seconds(new, "--command=import numpy")))
    ours, mypy = map(statistics.median, zip(*turns[1:], strict=True))
    return compared(
        f"The first `impact --to {_NUMPY[1]}`, against mypy on `import numpy`", databases.name, ours, mypy, "s", 3
    )


def rows(databases: Databases) -> Iterator[Row]:
    yield _first_run(databases)
    yield from _fleet_rows(databases)
