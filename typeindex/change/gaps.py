"""Which gaps bear on a comparison of two snapshots."""

import fnmatch
from collections.abc import Sequence

from typeindex.change.diff import Diff
from typeindex.change.surface import ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.facts import SOURCES
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.query.gaps import Loss, is_within
from typeindex.query.records import Gap


def compared_gaps(
    diff: Diff, sides: Sequence[ComparedSnapshot], packages: Sequence[str], globs: Sequence[str]
) -> list[Gap]:
    """The modules that a side lost of those that are compared, and the chosen packages that it did not find."""
    has_tests = any(side.modules[name].is_test for side in sides for name in diff.covered & side.modules.keys())

    def is_compared(loss: Loss) -> bool:
        if loss.is_test and not has_tests:
            return False
        if loss.module is None or not (packages or globs):
            return loss.origin == FIRST_PARTY
        name = loss.module
        return any(is_within(name, each) for each in packages) or any(fnmatch.fnmatchcase(name, each) for each in globs)

    names = [*packages, *(glob.partition("*")[0].rstrip(".") for glob in globs)]
    finders = [side.selection.gap_finder() for side in sides]
    return [gap for finder in finders for gap in (*finder.lost_modules(is_compared), *finder.missing_packages(names))]


def unread_sources(diff: Diff) -> list[Gap]:
    """The compared first-party modules of which only mypy's cache is known."""
    is_compared = among(t.module.c.name, diff.covered)
    result = "so a change in a default, or in what only happens at run time, may be missed"
    sides = {side.snapshot: side for side in (diff.old, diff.new)}.values()
    return [gap for side in sides for gap in side.selection.gap_finder().missing_facts(SOURCES, result, is_compared)]


def notes_without_losses(diff: Diff) -> list[str]:
    """A side's own notes tell of all that it lost, though only what is compared matters."""
    told = {gap.message for side in (diff.old, diff.new) for gap in side.selection.gaps}
    return [note for note in diff.notes if note not in told]
