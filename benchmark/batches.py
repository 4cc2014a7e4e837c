"""The section on whole batches: against the last commit whose scans shared no library, and against pyrefly."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import typeindex as api
from benchmark import environments, packages
from benchmark.databases import Databases
from benchmark.indexes import Loaded
from benchmark.measure import measure, typeindex
from benchmark.places import HOME
from benchmark.release import BEFORE_SHARING, source_at
from benchmark.scip import index_command
from benchmark.table import Row, compared
from typeindex.model.facts import THIRD_PARTY

_APPLICATIONS: Final = ("--manifest", Path(__file__).with_name("applications.csv"), "--as-of", "2025-01-01")
"""One date gives them the same versions of their libraries, as far as their own bounds allow."""
_PARTIAL: Final = 3
_LIBRARIES: Final = """
    SELECT DISTINCT project, name, version FROM distributions WHERE origin = :origin AND version IS NOT NULL"""


def _scanned(databases: Databases, source: Path, *arguments: str | Path) -> Loaded:
    """By the typeindex in `source`, with nothing checked beforehand."""
    packages.forget_checks()
    target, variables = databases.new(), {**os.environ, "PYTHONPATH": str(source)}
    cost = measure(typeindex(target, "scan", *arguments), HOME, statuses=(0, _PARTIAL), variables=variables)
    databases.settle(target)
    return Loaded(target, cost)


def _pyrefly_seconds(target: str) -> float:
    """For the SCIP index of each of an index's packages in turn, with the libraries that its scan had."""
    with api.open(target) as index, index.sql(_LIBRARIES, {"origin": THIRD_PARTY}) as found:
        libraries = [[str(value) for value in row] for row in found]
        projects = index.projects()
    pyrefly, python = environments.python("pyrefly").with_name("pyrefly"), "{}.{}".format(*sys.version_info)
    seconds = 0.0
    for project in projects:
        sites = [packages.wheel_of(*pin) / "site-packages" for user, *pin in libraries if user == project.project]
        with tempfile.TemporaryDirectory() as name:
            own = packages.wheel_of(project.project, str(project.label)) / "site-packages"
            folder = shutil.copytree(own, Path(name, "own"))
            command = index_command(pyrefly, folder, sites, ".", python, threads=0)
            seconds += measure(command, folder, watch_memory=False, statuses=(0, 1)).seconds
    return seconds


def _times(what: str, database: str, today: Loaded, before: Loaded, most: float) -> Iterator[Row]:
    seconds = today.cost.seconds
    yield compared(f"{what}, against before sharing", database, seconds, before.cost.seconds, "s", most)
    yield compared("The same, against pyrefly", database, seconds, _pyrefly_seconds(today.target), "s", None)


def application_rows(databases: Databases) -> Iterator[Row]:
    if not (fetched := HOME / "applications.done").exists():
        _scanned(databases, HOME.parent, *_APPLICATIONS)
        fetched.touch()
    today, before = (_scanned(databases, it, *_APPLICATIONS) for it in (HOME.parent, source_at(BEFORE_SHARING)))
    yield from _times("30 applications in one command", databases.name, today, before, 0.4)


def package_rows(databases: Databases) -> Iterator[Row]:
    today = packages.of_packages(databases)
    before = _scanned(databases, source_at(BEFORE_SHARING), "--manifest", packages.MANIFEST)
    yield from _times("The 100 packages", databases.name, today, before, 0.7)
    size, size_before = (databases.size(each.target) / 1e6 for each in (today, before))
    yield compared("The size of their index, against before sharing", databases.name, size, size_before, "MB", 0.7)
