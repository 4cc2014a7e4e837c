"""The sections on ingest: of torch, and of the fleets."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from benchmark import baselines, fleet, indexes, torch_projects
from benchmark.apps import LARGE, SMALL
from benchmark.databases import Databases, SQLite
from benchmark.measure import REPEATS, Cost, measure, median, typeindex
from benchmark.table import Row, amount, compared

_MOST_MEGABYTES: Final = 500


class _Round(NamedTuple):
    """mypy takes turns with the ingests, so that a busy minute weighs on both."""

    mypy: Cost
    first: Cost
    again: Cost
    further: Cost
    size: int
    growth: int


def _load_torch(databases: Databases) -> _Round:
    mypy = baselines.mypy_cold()
    # Not the index that the queries use, since this one gains a project.
    target, first = indexes.load(databases, torch_projects.default())
    again = measure(typeindex(target, "ingest", torch_projects.default()))
    size = databases.size(target)
    further = measure(typeindex(target, "ingest", torch_projects.elsewhere()))
    databases.settle(target)
    return _Round(mypy, first, again, further, size, databases.size(target) - size)


def torch_rows(databases: Databases) -> Iterator[Row]:
    name = databases.name
    empty = databases.new()
    measure(typeindex(empty, "db", "upgrade"))
    databases.settle(empty)
    rounds = [_load_torch(databases) for _ in range(REPEATS)]
    steps = ("mypy", "first", "again", "further")
    mypy, first, again, further = (median(getattr(one, step) for one in rounds) for step in steps)
    first_growth, growth = (rounds[0].size - databases.size(empty)) / 1e6, rounds[0].growth / 1e6

    most = 0.30 if isinstance(databases, SQLite) else 0.55
    yield compared("First ingest of torch, against mypy's cold run", name, first.seconds, mypy.seconds, "s", most)
    peak, limit = amount(first.megabytes, "MB"), f"under {_MOST_MEGABYTES} MB"
    yield Row("Its memory", name, peak, "", "", limit, first.megabytes < _MOST_MEGABYTES)
    yield compared("The same cache again, against the first ingest", name, again.seconds, first.seconds, "s", 0.2)
    yield compared(
        "A further project on torch, against mypy's cold run", name, further.seconds, mypy.seconds, "s", 0.05
    )
    yield compared("Growth for that project, against the first", name, growth, first_growth, "MB", 0.01)


def griffe_rows(databases: Databases) -> Iterator[Row]:
    first, griffe = indexes.of_torch(databases).cost, baselines.griffe_dump()
    title = "First ingest of torch, against `griffe dump torch`"
    yield compared(f"{title}: time", databases.name, first.seconds, griffe.seconds, "s", None)
    yield compared(f"{title}: memory", databases.name, first.megabytes, griffe.megabytes, "MB", None)


def fleet_rows(databases: Databases) -> Iterator[Row]:
    small, large = indexes.load(databases, fleet.small()).cost, indexes.of_large_fleet(databases).cost
    title = f"{LARGE} projects against {SMALL}"
    yield compared(f"{title}: time", databases.name, large.seconds, small.seconds, "s", 11)
    yield compared(f"{title}: memory", databases.name, large.megabytes, small.megabytes, "MB", 1.5)
