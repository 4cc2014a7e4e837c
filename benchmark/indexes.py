"""The indexes that several sections use. Each is loaded once per run."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmark import fleet, torch_projects
from benchmark.databases import Databases
from benchmark.measure import Cost, measure, typeindex


class Loaded(NamedTuple):
    target: str
    cost: Cost


def load(databases: Databases, path: Path) -> Loaded:
    """Into a new database, so the time includes making the schema."""
    target = databases.new()
    cost = measure(typeindex(target, "ingest", path))
    databases.settle(target)
    return Loaded(target, cost)


@cache
def of_torch(databases: Databases) -> Loaded:
    return load(databases, torch_projects.default())


@cache
def of_large_fleet(databases: Databases) -> Loaded:
    return load(databases, fleet.large())
