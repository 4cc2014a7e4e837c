"""The section on upgrades: how true the answers of `impact --to` are."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import click

from benchmark.databases import Databases, SQLite
from benchmark.measure import measure, typeindex
from benchmark.pairs import Pair, pairs
from benchmark.places import HOME
from benchmark.scores import Comparison, Score, compare, impact, total
from benchmark.table import Row

_LEAST_SHARE: Final = 0.9
_MOST_LISTED: Final = 3
_PARTIAL: Final = 3


def _comparison(databases: Databases, pair: Pair) -> Comparison:
    target = databases.new()
    scan = typeindex(target, "scan", "--package", pair.package, "--env", pair.environment(pair.old))
    measure([*scan, "--project", pair.package], HOME, watch_memory=False, statuses=(0, _PARTIAL))
    return compare(pair.truth(), impact(target, pair.upgrade, pair.package))


def _share(title: str, database: str, part: int, whole: int) -> Row:
    share = part / whole if whole else 0
    return Row(title, database, str(part), str(whole), f"{share:.3f}", f"{_LEAST_SHARE} or more", share >= _LEAST_SHARE)


def _totals(which: str, database: str, score: Score) -> Iterator[Row]:
    yield _share(f"{which}: `breaks` places that are real", database, score.real_breaks, score.breaks)
    yield _share(f"{which}: real places that are listed", database, score.real_listed, score.real)
    ratio = score.listed / score.real
    figures = (str(score.listed), str(score.real), f"{ratio:.3f}", str(_MOST_LISTED))
    yield Row(f"{which}: listed places against real ones", database, *figures, ratio <= _MOST_LISTED)


def rows(databases: Databases) -> Iterator[Row]:
    name = databases.name
    scores, missed = {}, Counter[str]()
    for pair in pairs():
        comparison = _comparison(databases, pair)
        score = scores[pair] = comparison.score()
        missed.update(comparison.missed_kinds())
        title = f"{pair.dependent}, {pair.library} {pair.old} to {pair.new}{', held out' if pair.is_held_out else ''}"
        ours = f"{score.real_breaks} of {score.breaks} `breaks` real; {score.real_listed} of {score.listed} listed real"
        yield Row(title, name, ours, f"{score.real} real", "", "none", True)
    yield from _totals("All pairs", name, total(scores.values()))
    yield from _totals("Held-out pairs", name, total(score for pair, score in scores.items() if pair.is_held_out))
    kinds = ", ".join(f"{count} {kind}" for kind, count in missed.most_common())
    yield Row("Missed places, by their first error", name, kinds or "none", "", "", "none", True)


@click.command()
@click.argument("packages", nargs=-1, type=click.Choice([pair.package for pair in pairs()]))
def main(packages: tuple[str, ...]) -> None:
    """Print the false and the missed places of the named dependents, or of all that are not held out."""
    HOME.mkdir(exist_ok=True)
    os.environ["TYPEINDEX_CACHE_DIR"] = str(HOME / "cache")
    with tempfile.TemporaryDirectory(prefix="run-", dir=HOME) as folder:
        databases = SQLite(Path(folder))
        for pair in pairs():
            if pair.package in packages or not (packages or pair.is_held_out):
                print(f"{pair.dependent} to {pair.upgrade}", *_comparison(databases, pair).faults(), sep="\n")


if __name__ == "__main__":
    main()
