"""Builds the inputs, runs the chosen sections, and prints the table."""

import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Final

import click

from benchmark import (
    batches,
    changes,
    code_queries,
    crashes,
    dependencies,
    ingest,
    locks,
    moving,
    packages,
    pages,
    queries,
    recipes,
    references,
    scans,
    sharing,
    startup,
    store_accidents,
    table,
)
from benchmark.databases import Databases, Postgres, SQLite, postgres_server
from benchmark.growth import section as growth
from benchmark.inference import section as inference
from benchmark.places import HOME, say
from benchmark.upgrades import cost as upgrade_cost
from benchmark.upgrades import section as upgrades

_SECTIONS: Final[dict[str, Callable[[Databases], Iterator[table.Row]]]] = {
    "ingest": ingest.torch_rows,
    "griffe": ingest.griffe_rows,
    "locks": locks.rows,
    "startup": startup.rows,
    "fleet": ingest.fleet_rows,
    "scan": scans.rows,
    "sharing": sharing.rows,
    "dependencies": dependencies.rows,
    "packages": packages.rows,
    "applications": batches.application_rows,
    "packages-before": batches.package_rows,
    "moving": moving.rows,
    "tenfold": moving.tenfold_rows,
    "inference": inference.rows,
    "code": code_queries.rows,
    "impact": upgrade_cost.rows,
    "upgrades": upgrades.rows,
    "queries": queries.rows,
    "recipes": recipes.rows,
    "growth": growth.rows,
    "diff": changes.rows,
    "pages": pages.rows,
    "crashes": crashes.rows,
    "store": store_accidents.rows,
}
_WITHOUT_DATABASE: Final[dict[str, Callable[[], Iterator[table.Row]]]] = {"references": references.rows}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*_SECTIONS, *_WITHOUT_DATABASE]))
@click.option("--only", type=click.Choice(["sqlite", "postgres"]), help="Measure one of the databases.")
def main(sections: tuple[str, ...], only: str | None) -> None:
    """Measure typeindex against its targets: all sections, or those named. Exits 1 if a target is missed."""
    sections = sections or (*_SECTIONS, *_WITHOUT_DATABASE)
    if not Path("/proc/self/smaps_rollup").exists():
        raise SystemExit("The benchmark needs Linux, to measure memory.")
    if "queries" in sections and not shutil.which("jq"):
        raise SystemExit("The queries are compared with jq. Install it.")
    HOME.mkdir(exist_ok=True)
    os.environ["TYPEINDEX_CACHE_DIR"] = str(HOME / "cache")
    is_met = True
    with ExitStack() as stack:
        kinds: list[Databases] = []
        if only != "postgres":
            kinds.append(SQLite(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=HOME)))))
        if only != "sqlite":
            kinds.append(Postgres(stack.enter_context(postgres_server())))
        print(table.HEADER, flush=True)
        for section in sections:
            start = time.monotonic()
            runs = map(_SECTIONS[section], kinds) if section in _SECTIONS else [_WITHOUT_DATABASE[section]()]
            for row in itertools.chain.from_iterable(runs):
                print(row, flush=True)
                is_met &= row.is_met
            say(f"The section {section} took {time.monotonic() - start:.0f} s.")
    sys.exit(0 if is_met else 1)


main(prog_name="scripts/benchmark")
