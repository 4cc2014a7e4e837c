"""The section on inference: how many of the calls that really ran have the right target, and what that costs.

The same traces tell how many of the tests that ran a function `reach` lists.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

from benchmark import environments
from benchmark.databases import Databases
from benchmark.inference import scaling
from benchmark.inference.reaching import score_reach
from benchmark.inference.scoring import Place, read_trace, right_places, score, with_names_in_stubs
from benchmark.inference.traced import CALLS, TESTS, TUNED, UNTRIED, Package
from benchmark.measure import PARTIAL, typeindex
from benchmark.scip import pyrefly_references
from benchmark.table import Row, compared

_LEAST_RIGHT: Final = 0.85
_LEAST_POSSIBLE: Final = 0.95
_LEAST_RIGHT_INFERENCES: Final = 0.98
_LEAST_LISTED_TESTS: Final = 0.95
_MOST_OF_MYPY: Final = 0.2
_MOST_ADDED_TO_UNCHANGED: Final = 0.1


class Counts(NamedTuple):
    """What one package, or several, scored."""

    # Places where a call ran
    ran: int
    right: int
    checked: int
    pyrefly: int
    possible: int
    # Inferred rows
    inferred: int
    rightly_inferred: int
    # Pairs of a test and a function
    pairs_ran: int
    pairs_listed: int
    pairs_listed_that_ran: int
    pairs_certain: int
    pairs_certain_that_ran: int


def rows(databases: Databases) -> Iterator[Row]:
    for group, packages in (("tuned", TUNED), ("untried", UNTRIED)):
        counts = []
        for package in packages:
            target = databases.new()
            # Without what earlier scans have kept, other than the wheels, mypy runs cold.
            shutil.rmtree(Path(os.environ["TYPEINDEX_CACHE_DIR"]) / "checked", ignore_errors=True)
            first = _scan(package, target)
            databases.settle(target)
            unchanged = _scan(package, target)
            counts.append(_counts(package, target))
            yield _package_row(package, databases.name, counts[-1])
            yield from _cost_rows(package, databases.name, first, unchanged)
        if counts:
            total = Counts(*map(sum, zip(*counts, strict=True)))
            yield from _total_rows(f"the {len(packages)} {group} packages", databases.name, total)
    yield from scaling.rows(databases)


def _scan(package: Package, target: str) -> Counter[str]:
    """Scans with the versions that ran in the trace. Gives the milliseconds of each stage, as `-v` logs them."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as pins:
        print(*package.pins, sep="\n", file=pins, flush=True)
        options = ("--deps", "--requirements", pins.name, "--project", package.name, "-v")
        result = subprocess.run(typeindex(target, "scan", package.source(), *options), capture_output=True, text=True)
    if result.returncode not in (0, PARTIAL):
        raise RuntimeError(f"The scan of {package} exited with {result.returncode}:\n{result.stderr[-2000:]}")
    stages: Counter[str] = Counter()
    for name, seconds in re.findall(r"(\w[\w ,]*): (\d+\.\d+) s$", result.stderr, re.MULTILINE):
        stages[name] += round(float(seconds) * 1000)
    return stages


def _counts(package: Package, target: str) -> Counts:
    trace = with_names_in_stubs(target, read_trace(package.trace() / CALLS, package.source()))
    ours = score(target, package.name, trace)
    inferred = len(ours.right_inferences) + len(ours.wrong_inferences)
    places = (ours.ran, ours.right, ours.checked, right_places(trace, _pyrefly_targets(package)), ours.possible)
    ran, right, checked, pyrefly, possible = map(len, places)
    pairs = score_reach(target, package.name, package.trace() / TESTS)
    reached = (pairs.ran, pairs.listed, pairs.listed & pairs.ran, pairs.certain, pairs.certain & pairs.ran)
    return Counts(ran, right, checked, pyrefly, possible, inferred, len(ours.right_inferences), *map(len, reached))


@cache
def _pyrefly_targets(package: Package) -> list[tuple[Place, str]]:
    """It is given the environment in which the tests ran."""
    pyrefly = environments.python("pyrefly").with_name("pyrefly")
    site, python = environments.site_packages(package.interpreter()), "{}.{}".format(*sys.version_info)
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(package.source(), Path(name, package.name))
        found = pyrefly_references(pyrefly, folder, site, ".", python)
    return [(Place(each.path, each.line, each.column), each.target) for each in found]


def _package_row(package: Package, database: str, counts: Counts) -> Row:
    ran, inferred = counts.ran, counts.inferred
    measured = (
        f"{counts.right / ran:.1%} of {ran:,}; checked {counts.checked / ran:.1%};"
        f" with possible {counts.possible / ran:.1%}; {counts.rightly_inferred:,} of {inferred:,} inferred rows;"
        f" `reach` lists {counts.pairs_listed_that_ran / counts.pairs_ran:.1%} of the tests that ran a function,"
        f" and {counts.pairs_listed / counts.pairs_ran:.1f} times as many in all"
    )
    against = f"pyrefly {counts.pyrefly / ran:.1%}"
    return Row(f"Calls that ran in {package} and have the right target", database, measured, against, "", "none", True)


def _total_rows(subject: str, database: str, total: Counts) -> Iterator[Row]:
    shares: Sequence[tuple[str, int, int, float | None]] = (
        (f"Calls that ran in {subject} and have the right target", total.right, total.ran, _LEAST_RIGHT),
        ("The same, by mypy alone", total.checked, total.ran, None),
        ("The same, by pyrefly", total.pyrefly, total.ran, None),
        ("The same, counting the possible ones", total.possible, total.ran, _LEAST_POSSIBLE),
        (
            "Inferred targets that are right, where the call ran",
            total.rightly_inferred,
            total.inferred,
            _LEAST_RIGHT_INFERENCES,
        ),
        (
            "Tests that ran a function, and `reach` lists",
            total.pairs_listed_that_ran,
            total.pairs_ran,
            _LEAST_LISTED_TESTS,
        ),
        ("All that `reach` lists, against those that ran", total.pairs_listed, total.pairs_ran, None),
        ("Tests that ran a function, and are certain", total.pairs_certain_that_ran, total.pairs_ran, None),
        ("All that are certain, against those that ran", total.pairs_certain, total.pairs_ran, None),
    )
    for measure, part, whole, least in shares:
        share = part / whole if whole else 0
        target, is_met = ("none", True) if least is None else (f"at least {least}", share >= least)
        yield Row(measure, database, f"{part:,}", f"{whole:,}", f"{share:.3f}", target, is_met)


def _cost_rows(package: Package, database: str, first: Counter[str], unchanged: Counter[str]) -> Iterator[Row]:
    if scaling.STAGE not in first:
        raise RuntimeError(f"The scan of {package} logged no stage `{scaling.STAGE}`.")
    measure = f"Inference in a first scan of {package}, against mypy's stage"
    yield compared(measure, database, first[scaling.STAGE], first["mypy"], "ms", _MOST_OF_MYPY)
    added, measure = unchanged[scaling.STAGE], f"Inference in an unchanged scan of {package}, against the rest"
    yield compared(measure, database, added, unchanged["in all"] - added, "ms", _MOST_ADDED_TO_UNCHANGED)
