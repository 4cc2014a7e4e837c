"""The section on `diff`."""

from collections.abc import Iterator

from benchmark import indexes, torch_projects
from benchmark.databases import Databases
from benchmark.measure import measure, median_seconds, typeindex
from benchmark.table import Row, compared


def rows(databases: Databases) -> Iterator[Row]:
    target, first = indexes.load(databases, torch_projects.default())
    measure(typeindex(target, "ingest", torch_projects.json_twin()))
    (seconds,) = median_seconds(typeindex(target, "diff", "@1", "@2", "--package", "torch"))
    yield compared(
        "`diff` of two torch snapshots, against ingesting one", databases.name, seconds, first.seconds, "s", 1
    )
