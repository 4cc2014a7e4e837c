"""The section on `scan`: rich 14.1.0 as a source folder, cold and warm, against plain mypy and the last release."""

import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from benchmark import environments
from benchmark.databases import Databases
from benchmark.measure import REPEATS, checker_seconds, measure, typeindex
from benchmark.places import HOME
from benchmark.release import RELEASE, source_at
from benchmark.table import Row, compared

FLAGS: Final = ("--namespace-packages", "--explicit-package-bases", "--follow-untyped-imports", "--check-untyped-defs")
_ROUNDS_BESIDE_RELEASE: Final = 7
_LEAF: Final = "rich/diagnose.py"
"""No other module imports it."""
_TARGETS: Final = {"into an empty index": 2.0, "again, unchanged": 0.35, "after an edit to a leaf module": 0.7}


def _round(databases: Databases) -> list[float]:
    """mypy's time, and then one for each target."""
    interpreter = environments.python("rich")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(environments.site_packages(interpreter) / "rich", folder / "rich")
        mypy = [sys.executable, "-m", "mypy", "--config-file=", *FLAGS, f"--python-executable={interpreter}", "rich"]
        times = [checker_seconds(mypy, folder)]
        # A cache folder of its own, so that the first scan finds nothing kept.
        own_cache = {**os.environ, "TYPEINDEX_CACHE_DIR": str(folder / ".kept")}
        scan = typeindex(databases.new(), "scan", folder, "--env", interpreter.parent.parent)
        for step in _TARGETS:
            if "edit" in step:
                with (folder / _LEAF).open("a") as leaf:
                    leaf.write("\n\ndef added() -> None:\n    report()\n")
            times.append(measure(scan, watch_memory=False, variables=own_cache).seconds)
    return times


def _first_scan(databases: Databases, source: Path) -> float:
    """By the typeindex in `source`, into an empty index."""
    interpreter = environments.python("rich")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(environments.site_packages(interpreter) / "rich", folder / "app/rich")
        variables = {**os.environ, "PYTHONPATH": str(source), "TYPEINDEX_CACHE_DIR": str(folder / "kept")}
        scan = typeindex(databases.new(), "scan", "app", "--env", interpreter.parent.parent)
        return measure(scan, folder, watch_memory=False, variables=variables).seconds


def rows(databases: Databases) -> Iterator[Row]:
    mypy, *scans = map(statistics.median, zip(*(_round(databases) for _ in range(REPEATS)), strict=True))
    for (step, most), seconds in zip(_TARGETS.items(), scans, strict=True):
        yield compared(f"`scan` of rich {step}, against mypy's cold run", databases.name, seconds, mypy, "s", most)
    sources = (HOME.parent, source_at(RELEASE))
    rounds = ([_first_scan(databases, source) for source in sources] for _ in range(_ROUNDS_BESIDE_RELEASE))
    today, then = map(statistics.median, zip(*rounds, strict=True))
    yield compared("A first `scan` of rich, against release 0.2.0", databases.name, today, then, "s", 1.1)
