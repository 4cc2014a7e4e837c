"""The section on the cookbook: every recipe over the fleet, against the time that the dashboard's console allows."""

import time
from collections.abc import Iterator

from benchmark import indexes
from benchmark.apps import LARGE
from benchmark.databases import Databases
from benchmark.places import say
from benchmark.table import Row, compared
from typeindex import Index
from typeindex.api import untrusted
from typeindex.query.cookbook import Recipe


def rows(databases: Databases) -> Iterator[Row]:
    """The slowest, and each other that is over the limit."""
    with Index(indexes.of_large_fleet(databases).target) as index:
        times = {recipe.name: _seconds(index, recipe) for recipe in index.cookbook()}
    say(", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items()))
    slowest, *others = sorted(times, key=lambda name: -times[name])
    for name in (slowest, *(name for name in others if times[name] > untrusted.SECONDS)):
        which = f"{'The slowest' if name == slowest else 'Another'} of {len(times)} recipes (`{name}`)"
        measure = f"{which} at {LARGE} projects, against the console's limit"
        yield compared(measure, databases.name, times[name], untrusted.SECONDS, "s", 1)


def _seconds(index: Index, recipe: Recipe) -> float:
    start = time.perf_counter()
    with index.sql(recipe.sql, recipe.parameters) as found:
        list(found)
    return time.perf_counter() - start
