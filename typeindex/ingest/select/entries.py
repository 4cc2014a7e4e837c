"""Which entry of a cache counts for each module."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from typeindex.cache.entries import Entry, Listing
from typeindex.ingest.draft import SelectedModule
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.paths import is_test_module, origin_of


def select_entries(
    listing: Listing, root: Path, first_party: Sequence[str], stale: Collection[str] = ()
) -> tuple[list[SelectedModule], list[Problem]]:
    """Chooses one entry for each module, and gives the reasons for leaving out the others.

    Relative paths start at `root`.
    """
    problems = list(listing.problems)
    by_module: dict[str, list[Entry]] = defaultdict(list)
    for entry in listing.entries:
        if entry.where in stale:
            reason = f"its source file {entry.source_path} is gone, so it was left out"
            problems.append(_warning(entry, "stale", reason))
        else:
            by_module[entry.module].append(entry)
    selected = []
    for module in sorted(by_module):
        *older, newest = sorted(by_module[module], key=lambda entry: entry.written)
        reason = f"{newest.where} is a newer entry for the same module"
        problems += [_warning(entry, "superseded", reason) for entry in older]
        # An older entry does not stand in for a broken newer one: it would pass off old code as current.
        if newest.fault:
            problems.append(newest.fault.problem(newest.where, module))
        else:
            path = newest.source_path.removeprefix("./").removeprefix(".\\")
            origin = origin_of(module, path, first_party)
            is_test = origin == FIRST_PARTY and is_test_module(module, path)
            selected.append(SelectedModule(newest, origin, path, root / path.replace("\\", "/"), is_test))
    return selected, problems


def _warning(entry: Entry, code: str, reason: str) -> Problem:
    return Problem(entry.where, entry.module, "warning", code, reason)
