"""The section on the cost of `impact --to` over the 100 packages, against checking the dependents again."""

import os
import sys
from collections.abc import Iterator
from typing import Final

import typeindex as api
from benchmark.databases import Databases
from benchmark.measure import measure, median_seconds, typeindex
from benchmark.oracle import FLAGS
from benchmark.packages import of_packages, pins
from benchmark.pairs import environment
from benchmark.places import HOME
from benchmark.table import Row, amount, compared

_LIBRARY: Final = "click"
_UPGRADE: Final = f"{_LIBRARY}==8.2.0"
_PARTIAL: Final = 3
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
        measure([*scan, "--label", "pinned"], HOME, watch_memory=False, statuses=(0, _PARTIAL))
    return [package for _, package in dependents]


def _mypy_seconds(package: str) -> float:
    """A cold check beside the new version."""
    upgraded = environment("fleet", [_UPGRADE if pin.startswith(f"{_LIBRARY}==") else pin for pin in pins()])
    mypy = [sys.executable, "-m", "mypy", "--config-file=", f"--cache-dir={os.devnull}", *FLAGS]
    mypy += [f"--python-executable={upgraded / 'bin/python'}", f"--package={package}"]
    return measure(mypy, upgraded, watch_memory=False, statuses=(0, 1)).seconds


def rows(databases: Databases) -> Iterator[Row]:
    target, database = of_packages(databases).target, databases.name
    dependents = move_to_old_version(target)
    databases.settle(target)
    checking = sum(map(_mypy_seconds, dependents))
    command = typeindex(target, "impact", "--to", _UPGRADE)
    first = measure(command, HOME, watch_memory=False).seconds
    (later,) = median_seconds(command)
    title = f"`impact --to {_UPGRADE}` over {len(pins())} packages, against mypy on its {len(dependents)} dependents"
    yield compared(title, database, later, checking, "s", 1 / 20)
    figures = (amount(first, "s"), amount(checking, "s"), f"{first / checking:.3f}")
    yield Row("Its first run, which scans the new version too", database, *figures, "none", True)
