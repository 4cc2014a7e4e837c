"""The section on the cost of `impact --to` over the 100 packages, against checking the dependents again."""

import os
import sys
from collections import defaultdict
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
_DEPENDENTS: Final = f"""
    SELECT DISTINCT project, top_package FROM imports
    WHERE origin = 'first_party' AND project <> '{_LIBRARY}'
      AND (imported = '{_LIBRARY}' OR substr(imported, 1, {len(_LIBRARY) + 1}) = '{_LIBRARY}.')
"""


def mypy_seconds(target: str) -> list[float]:
    """A cold check of each dependent in this index of the 100 packages, beside the new version."""
    dependents = defaultdict(list)
    with api.open(target) as index, index.sql(_DEPENDENTS) as found:
        for project, package in found:
            dependents[project].append(f"--package={package}")
    upgraded = environment("fleet", [_UPGRADE if pin.startswith(f"{_LIBRARY}==") else pin for pin in pins()])
    mypy = [sys.executable, "-m", "mypy", "--config-file=", f"--cache-dir={os.devnull}", *FLAGS]
    mypy.append(f"--python-executable={upgraded / 'bin/python'}")
    return [
        measure([*mypy, *packages], upgraded, watch_memory=False, statuses=(0, 1)).seconds
        for packages in dependents.values()
    ]


def rows(databases: Databases) -> Iterator[Row]:
    target, database = of_packages(databases).target, databases.name
    dependents = mypy_seconds(target)
    checking = sum(dependents)
    command = typeindex(target, "impact", "--to", _UPGRADE)
    first = measure(command, HOME, watch_memory=False).seconds
    (later,) = median_seconds(command)
    title = f"`impact --to {_UPGRADE}` over {len(pins())} packages, against mypy on its {len(dependents)} dependents"
    yield compared(title, database, later, checking, "s", 1 / 20)
    figures = (amount(first, "s"), amount(checking, "s"), f"{first / checking:.3f}")
    yield Row("Its first run, which scans the new version too", database, *figures, "none", True)
