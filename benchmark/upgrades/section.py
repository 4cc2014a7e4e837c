"""The section on upgrades: how true the answers of `impact --to` are."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import click

from benchmark.databases import Databases, SQLite
from benchmark.measure import PARTIAL, measure, typeindex
from benchmark.places import HOME
from benchmark.table import Row
from benchmark.upgrades.oracle import truth
from benchmark.upgrades.pairs import Pair, pairs
from benchmark.upgrades.scores import Comparison, Score, compare, impact, total

_LEAST_LISTED: Final = {"tuned": 0.9, "untried": 0.85}
"""For each set of pairs, the share of the real places that must be listed."""
_LEAST_REAL: Final = 0.9
_MOST_LISTED: Final = 2


def _comparison(databases: Databases, pair: Pair) -> Comparison:
    target = databases.new()
    scan = typeindex(target, "scan", "--package", pair.package, "--env", pair.environment(pair.old))
    measure([*scan, "--project", pair.package], HOME, watch_memory=False, statuses=(0, PARTIAL))
    return compare(truth(pair), impact(target, pair.upgrade, pair.package))


def _totals(which: str, database: str, score: Score) -> Iterator[Row]:
    def share(what: str, part: int, whole: int, least: float) -> Row:
        ratio = part / whole if whole else 0
        title = f"The {which} pairs: {what}"
        return Row(title, database, str(part), str(whole), f"{ratio:.3f}", f"{least} or more", ratio >= least)

    yield share("`breaks` places that are real", score.real_breaks, score.breaks, _LEAST_REAL)
    yield share("real places that are listed", score.real_listed, score.real, _LEAST_LISTED[which])
    yield share("places that raise, and are listed", score.raising_listed, score.raising, _LEAST_LISTED[which])
    ratio = score.listed / score.real
    figures = (str(score.listed), str(score.real), f"{ratio:.3f}", str(_MOST_LISTED))
    yield Row(f"The {which} pairs: listed places against real ones", database, *figures, ratio <= _MOST_LISTED)


def rows(databases: Databases) -> Iterator[Row]:
    for which in _LEAST_LISTED:
        scores, missed = [], Counter[str]()
        for pair in pairs(which):
            comparison = _comparison(databases, pair)
            scores.append(score := comparison.score())
            missed.update(errors[0].code for errors in comparison.missed().values())
            ours = f"{score.real_breaks} of {score.breaks} `breaks` real; "
            ours += f"{score.real_listed} of {score.listed} listed real"
            real = f"{score.real} real, of which {score.raising} raise; {score.of_behaviour} of behaviour"
            yield Row(
                f"{pair.dependent}, {pair.library} {pair.old} to {pair.new}",
                databases.name,
                ours,
                real,
                "",
                "none",
                True,
            )
        yield from _totals(which, databases.name, total(scores))
        kinds = ", ".join(f"{count} `{kind}`" for kind, count in missed.most_common())
        yield Row(
            f"The {which} pairs: missed places, by their first error",
            databases.name,
            kinds or "none",
            "",
            "",
            "none",
            True,
        )


@click.command()
@click.argument("which", type=click.Choice(list(_LEAST_LISTED)))
@click.argument("packages", nargs=-1)
def main(which: str, packages: tuple[str, ...]) -> None:
    """Print the false and the missed places of a set of pairs, or of the named dependents in it."""
    HOME.mkdir(exist_ok=True)
    os.environ["TYPEINDEX_CACHE_DIR"] = str(HOME / "cache")
    with tempfile.TemporaryDirectory(prefix="run-", dir=HOME) as folder:
        databases = SQLite(Path(folder))
        for pair in (pair for pair in pairs(which) if pair.package in packages or not packages):
            comparison = _comparison(databases, pair)
            print(
                f"{pair.dependent} to {pair.upgrade}: {comparison.score()}", *comparison.faults(), sep="\n", flush=True
            )


if __name__ == "__main__":
    main()
