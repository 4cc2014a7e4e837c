"""The section on whole batches: against the last commit whose scans shared no library, and against pyrefly."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import typeindex as api
from benchmark import packages
from benchmark.databases import Databases
from benchmark.indexes import Loaded
from benchmark.measure import checker_seconds
from benchmark.places import HOME
from benchmark.pyrefly import cost_of_index
from benchmark.release import BEFORE_SHARING, source_at
from benchmark.table import Row, compared
from typeindex.model.facts import THIRD_PARTY

_APPLICATIONS: Final = Path(__file__).with_name("applications.csv")
_AS_OF: Final = "--as-of=2025-01-01"
"""One date gives them the same versions of their libraries, as far as their own bounds allow."""
_LIBRARIES: Final = """
    SELECT DISTINCT project, name, version FROM distributions WHERE origin = :origin AND version IS NOT NULL"""


def _pyrefly_seconds(target: str) -> float:
    """For the SCIP index of each of an index's packages in turn, with the libraries that its scan had."""
    with api.open(target) as index, index.sql(_LIBRARIES, {"origin": THIRD_PARTY}) as found:
        libraries = [[str(value) for value in row] for row in found]
        projects = index.projects()
    seconds = 0.0
    for project in projects:
        sites = [packages.wheel_of(*pin) / "site-packages" for user, *pin in libraries if user == project.project]
        with tempfile.TemporaryDirectory() as name:
            own = packages.wheel_of(project.project, str(project.label)) / "site-packages"
            seconds += cost_of_index(shutil.copytree(own, Path(name, "own")), sites, checker_seconds)
    return seconds


def _times(what: str, database: str, today: Loaded, before: Loaded, most: float) -> Iterator[Row]:
    seconds = today.cost.seconds
    yield compared(f"{what}, against before sharing", database, seconds, before.cost.seconds, "s", most)
    yield compared(
        f"{what}, against pyrefly on each in turn", database, seconds, _pyrefly_seconds(today.target), "s", None
    )


def application_rows(databases: Databases) -> Iterator[Row]:
    sources = (HOME.parent, source_at(BEFORE_SHARING))
    today, before = (packages.scanned_batch(databases, source, _APPLICATIONS, _AS_OF) for source in sources)
    yield from _times("30 applications in one command", databases.name, today, before, 0.4)


def package_rows(databases: Databases) -> Iterator[Row]:
    today = packages.of_packages(databases)
    before = packages.scanned_batch(databases, source_at(BEFORE_SHARING), packages.MANIFEST)
    yield from _times("The 100 packages", databases.name, today, before, 0.7)
    size, size_before = (databases.size(each.target) / 1e6 for each in (today, before))
    yield compared("The size of their index, against before sharing", databases.name, size, size_before, "MB", 0.7)
