"""Which gaps bear on a comparison of two snapshots."""

from collections.abc import Sequence

from typeindex.change.diff import Diff
from typeindex.change.surface import ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.facts import SOURCES
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.paths import is_within
from typeindex.query.gaps import Display, GapFinder
from typeindex.query.losses import Loss
from typeindex.query.records import Gap


def compared_gaps(
    diff: Diff,
    sides: Sequence[ComparedSnapshot],
    packages: Sequence[str],
    globs: Sequence[str],
    display: Display | None = None,
) -> list[Gap]:
    """The modules that a side lost of those that are compared, and the chosen packages that it did not find."""
    has_tests = any(side.modules[name].is_test for side in sides for name in diff.covered & side.modules.keys())

    def is_compared(loss: Loss) -> bool:
        if loss.is_test and not has_tests:
            return False
        if loss.module is None:
            return loss.origin == FIRST_PARTY
        if not (packages or globs):
            return loss.origin == FIRST_PARTY and (not loss.is_neighbour or loss.module in diff.covered)
        return any(is_within(loss.module, each) for each in packages) or any(map(loss.matches, (*packages, *globs)))

    names = [*packages, *(glob.partition("*")[0].rstrip(".") for glob in globs)]
    finders = [GapFinder(side.selection.connection, [side.snapshot], side.selection.scope, display) for side in sides]
    return [gap for finder in finders for gap in (*finder.lost_modules(is_compared), *finder.missing_packages(names))]


def unread_sources(diff: Diff) -> list[Gap]:
    """The compared first-party modules of which only mypy's cache is known."""
    is_compared = among(t.module.c.name, diff.covered)
    result = "so a change in a default, or in what only happens at run time, may be missed"
    sides = {side.snapshot: side for side in (diff.old, diff.new)}.values()
    return [gap for side in sides for gap in side.selection.gap_finder().missing_facts(SOURCES, result, is_compared)]
