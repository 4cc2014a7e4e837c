"""The sections on `db merge` and `export`: over the 100 packages, and at ten times their rows."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Final

import duckdb

import typeindex as api
from benchmark import recipes
from benchmark.databases import Databases
from benchmark.measure import PARTIAL, Cost, measure, typeindex
from benchmark.packages import of_packages, pins
from benchmark.places import HOME, say
from benchmark.table import Row, amount, compared

_MOST_MEGABYTES: Final = 500
_LARGEST_VIEWS: Final = ("symbols", "occurrences")
_MAKE_DISTINCT: Final = """
    UPDATE ti_module SET digest = digest || '{0}';
    UPDATE ti_project SET name = name || '-{0}';
    UPDATE ti_current_module SET project = project || '-{0}';
    UPDATE ti_snapshot SET is_library = 0;
    UPDATE ti_occurrence SET col = col + {0};
"""
"""Makes a copy of an index whose projects, modules and occurrences are shared with no other copy."""


@cache
def _sources() -> tempfile.TemporaryDirectory[str]:
    """The folder of the files that are merged into both databases. It goes when the run ends."""
    return tempfile.TemporaryDirectory(prefix="run-", dir=HOME)


@cache
def _shards() -> list[Path]:
    """Every other package in each of two SQLite files."""
    shards = [Path(_sources().name, f"shard{number}.db") for number in range(2)]
    for number, shard in enumerate(shards):
        (manifest := shard.with_suffix(".csv")).write_text("\n".join(["install", *pins()[number::2]]))
        measure(typeindex(str(shard), "scan", "--manifest", manifest), HOME, watch_memory=False, statuses=(0, PARTIAL))
    return shards


@cache
def _tenfold() -> str:
    """A SQLite file with ten copies of the packages, each made distinct."""
    once, large, copy = (str(Path(_sources().name, f"{each}.db")) for each in ("once", "large", "copy"))
    measure(typeindex(once, "db", "merge", *_shards()), HOME, watch_memory=False)
    for number in range(1, 11):
        say(f"Adding copy {number} of the packages.")
        shutil.copy(once, copy)
        with closing(sqlite3.connect(copy)) as connection:
            connection.executescript(_MAKE_DISTINCT.format(number))
        measure(typeindex(large, "db", "merge", copy), HOME, watch_memory=False)
    return large


def _memory(what: str, database: str, cost: Cost) -> Row:
    figures = (amount(cost.megabytes, "MB"), f"in {amount(cost.seconds, 's')}", "", f"{_MOST_MEGABYTES} MB")
    return Row(f"The memory of {what}", database, *figures, cost.megabytes <= _MOST_MEGABYTES)


def _digests(folder: Path) -> dict[str, tuple[int, int]]:
    """For each exported view, the number of its rows and the sum of their hashes, without ids and times."""
    columns = "COLUMNS(name -> NOT regexp_matches(name, '_(id|at)$'))"
    query = f"SELECT count(*), sum(hash(kept)) FROM (SELECT {columns} FROM read_parquet($1)) AS kept"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return {file.stem: connection.execute(query, [str(file)]).fetchall()[0] for file in folder.iterdir()}


def rows(databases: Databases) -> Iterator[Row]:
    name, (whole, scan) = databases.name, of_packages(databases)
    with tempfile.TemporaryDirectory(prefix="run-", dir=HOME) as scratch:
        folder, merged = Path(scratch), databases.new()
        merge = measure(typeindex(merged, "db", "merge", *_shards()), HOME)
        title = "Merging two shards of the 100 packages, against scanning them"
        yield compared(title, name, merge.seconds, scan.seconds, "s", 1 / 4)
        yield _memory("that merge", name, merge)
        with api.open(merged) as index:
            breaches = index.verify()
        yield Row("Breaches that `db verify` finds after it", name, str(len(breaches)), "", "", "0", not breaches)
        databases.settle(merged)
        export = measure(typeindex(merged, "export", folder / "merged"), HOME)
        measure(typeindex(whole, "export", folder / "whole"), HOME, watch_memory=False)
        ours, theirs = _digests(folder / "merged"), _digests(folder / "whole")
        size = sum(file.stat().st_size for file in (folder / "merged").iterdir())
    count = sum(count for count, _ in ours.values())
    yield _memory(f"an export of its {count:,} rows, as {amount(size / 1e6, 'MB')}", name, export)
    different = [view for view in theirs if ours[view] != theirs[view]]
    found = (", ".join(different) or "none", f"of {len(theirs)}", "", "none")
    yield Row("Views whose rows differ from those of one scan of all", name, *found, not different)


def tenfold_rows(databases: Databases) -> Iterator[Row]:
    """Half of the large index then serves the recipes."""
    name, merged = databases.name, databases.new()
    with tempfile.TemporaryDirectory(prefix="run-", dir=HOME) as scratch:
        merge = measure(typeindex(merged, "db", "merge", _tenfold()), HOME)
        yield _memory("a merge of ten times the rows", name, merge)
        databases.settle(merged)
        views = (f"--view={view}" for view in _LARGEST_VIEWS)
        export = measure(typeindex(merged, "export", Path(scratch, "export"), *views), HOME)
        yield _memory(f"an export of its views {' and '.join(_LARGEST_VIEWS)}", name, export)
    with api.open(merged) as index:
        index.remove(*(each.project for each in index.projects() if int(each.project.rpartition("-")[2]) > 5))
    databases.settle(merged)
    yield from recipes.rows_over(merged, "500 scanned packages", name)
