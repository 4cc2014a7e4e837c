"""The section on a real fleet: 100 pinned packages from PyPI, scanned by one command."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Final

import typeindex as api
from benchmark import written
from benchmark.completeness import Tally, check_project
from benchmark.databases import Databases
from benchmark.indexes import Loaded
from benchmark.measure import PARTIAL, measure, typeindex
from benchmark.places import HOME, built, say
from benchmark.table import Row, amount
from typeindex.scan.folders import wheels_folder
from typeindex.source.distributions import normalized

MANIFEST: Final = Path(__file__).with_name("packages.csv")
_MOST_MEGABYTES: Final = 1000


def pins() -> list[str]:
    return MANIFEST.read_text().split()[1:]


def forget_checks() -> None:
    """Deletes all that mypy has checked, and keeps the wheels."""
    for name in ("checked", "libraries"):
        shutil.rmtree(Path(os.environ["TYPEINDEX_CACHE_DIR"]) / name, ignore_errors=True)


def scanned_batch(databases: Databases, source: Path, manifest: Path, *options: str) -> Loaded:
    """By the typeindex in `source`. Nothing is checked beforehand, and the wheels are fetched."""

    def fetch(folder: Path) -> None:
        measure(typeindex(str(folder / "index.db"), *scan), HOME, watch_memory=False, statuses=(0, PARTIAL))
        (folder / "index.db").unlink()

    scan = ("scan", "--manifest", str(manifest), *options)
    built(f"fetched-{manifest.stem}", fetch)
    forget_checks()
    target, variables = databases.new(), {**os.environ, "PYTHONPATH": str(source)}
    cost = measure(typeindex(target, *scan), HOME, statuses=(0, PARTIAL), variables=variables)
    databases.settle(target)
    return Loaded(target, cost)


@cache
def of_packages(databases: Databases) -> Loaded:
    return scanned_batch(databases, HOME.parent, MANIFEST)


def rows(databases: Databases) -> Iterator[Row]:
    target, cost = of_packages(databases)
    name, wanted = databases.name, len(pins())
    with api.open(target) as index:
        scanned = len(index.projects())
        with index.sql("SELECT project, path, reason FROM problems WHERE severity = 'error'") as found:
            losses = list(found)
        with index.sql("SELECT count(*) FROM modules WHERE origin = 'first_party'") as found:
            ((modules,),) = found
    for loss in losses:
        print(*loss, sep=": ", file=sys.stderr)
    yield Row("Packages scanned", name, f"{scanned}, with {modules:,} modules", "", "", f"{wanted}", scanned == wanted)
    yield Row("Files lost in them", name, str(len(losses)), "", "", "0", not losses)
    yield _completeness(name, target)
    yield from _as_written(name, target)
    sizes = (amount(cost.seconds, "s"), amount(cost.megabytes, "MB"), amount(databases.size(target) / 1e6, "MB"))
    is_met = cost.megabytes < _MOST_MEGABYTES
    yield Row("Their time, memory and size", name, ", ".join(sizes), "", "", f"under {_MOST_MEGABYTES:,} MB", is_met)


def wheel_of(name: str, version: str) -> Path:
    """The folder into which a scan unpacked a wheel or an sdist."""
    for folder in wheels_folder().glob(f"*-{version}[-.]*"):
        package = json.loads((folder / "wheel.json").read_text())["package"]
        if (package["name"], package["version"]) == (normalized(name), version):
            return folder
    raise SystemExit(f"{name} {version} was not fetched.")


def _unpacked() -> Iterator[tuple[str, Path]]:
    """Each project, with its wheel."""
    for name, _, version in (pin.partition("==") for pin in pins()):
        yield normalized(name), wheel_of(name, version)


def _as_written(database: str, target: str) -> Iterator[Row]:
    outcomes: dict[str, written.Outcome] = {}
    with api.open(target) as index:
        for project, folder in _unpacked():
            written.check_project(index, project, folder, outcomes)
    for question, outcome in outcomes.items():
        for rule, count in outcome.by_rule.items():
            say(f"{question}: {count:,} differ by a rule: {rule}.")
        for fault in outcome.faults:
            say(fault)
        figures = (str(len(outcome.faults)), f"{outcome.equal:,} are equal", "", "0")
        yield Row(f"Differences from the files, without a rule: {question}", database, *figures, not outcome.faults)


def _completeness(database: str, target: str) -> Row:
    """Against Python's own parser."""
    tally = Tally()
    with api.open(target) as index:
        for project, folder in _unpacked():
            check_project(index, project, folder, tally)
    for kind, count in tally.explained.most_common():
        say(f"{count:,} have no row, as {kind}.")
    for path in tally.unparsed:
        say(f"{path}: this Python cannot parse it, so it was not checked.")
    for missing in tally.unexplained:
        say(f"{missing.path}:{missing.line}: the {missing.kind} {missing.name} has no row.")
    measure = f"Imports, calls, attributes and names in their {tally.files:,} files that lack a row without a reason"
    return Row(
        measure, database, f"{len(tally.unexplained):,}", f"{tally.found:,} have one", "", "0", not tally.unexplained
    )
