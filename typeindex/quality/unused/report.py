"""Asks for the verdicts on each codebase, and makes the answer with its notes and gaps."""

from collections import Counter
from collections.abc import Set

from typeindex.db.facts import CODE
from typeindex.errors import InputError
from typeindex.model.choices import CONFIDENCES, Confidence
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.text import listed
from typeindex.quality.records import Unused
from typeindex.quality.unused.classes import ForeignClasses
from typeindex.quality.unused.codebases import read_candidates, read_codebases
from typeindex.quality.unused.evidence import SignsOfUse
from typeindex.quality.unused.judge import Judge
from typeindex.quality.unused.users import PossibleUsers
from typeindex.query.gaps import GapFinder
from typeindex.query.records import Answer, Scope, Snapshot
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection

_MOST_NAMED = 10


def unused(selection: Selection, least: Confidence) -> Answer[Unused]:
    if least not in CONFIDENCES:
        raise InputError(f"{least!r} is not a confidence. Use one of: {', '.join(CONFIDENCES)}.")
    if selection.scope.origins and FIRST_PARTY not in selection.scope.origins:
        raise InputError("only first-party definitions can be called unused, since no other code is scanned.")
    snapshots = {*inventory.current_snapshots(selection.connection), *selection.snapshots}
    codebases = read_codebases(selection, snapshots)
    users = PossibleUsers(codebases, {snapshot.snapshot_id for snapshot in selection.snapshots})
    evidence, foreign_classes = SignsOfUse(selection, users), ForeignClasses(selection, users)
    found: list[Unused] = []
    libraries: set[str] = set()
    for snapshot in selection.snapshots:
        codebase = evidence.codebases[snapshot.snapshot_id]
        wanted = selection.wanted_modules
        modules = [module for module in codebase.walked if not module.is_test]
        is_wanted = wanted is None or any(module.module_id in wanted for module in modules)
        # All modules are judged, since whether a user is itself used must not depend on the scope.
        if is_wanted and (candidates := read_candidates(selection, modules)):
            judge = Judge(selection, evidence, codebase, candidates, foreign_classes)
            found += judge.rows()
            libraries |= judge.libraries
    _note_gaps(selection, snapshots.difference(selection.snapshots))
    if libraries:
        names = listed(sorted(libraries), _MOST_NAMED)
        selection.notes.append(f"Taken for libraries, whose public names may have users elsewhere: {names}.")
    counts = Counter(row.confidence for row in found)
    selection.notes.append(f"By confidence: {', '.join(f'{counts[level]:,} {level}' for level in CONFIDENCES)}.")
    levels = CONFIDENCES[: CONFIDENCES.index(least) + 1]
    return selection.answer(row for level in levels for row in found if row.confidence == level)


def _note_gaps(selection: Selection, others: Set[Snapshot]) -> None:
    """Adds the gaps of the judged projects, in all their modules: code that was not seen lowers the confidence.

    What the other projects lack can hide a use, but no finding, and so is only a note.
    """
    finder = GapFinder(selection.connection, selection.snapshots, Scope(tests=selection.scope.tests))
    selection.add_gaps(finder.lost_modules())
    selection.add_gaps(finder.missing_facts(CODE, "so nothing there is reported, and a use there may be missed"))
    selection.add_gaps(finder.unread_templates("so what those use may be listed"))
    if others:
        unseen = GapFinder(selection.connection, others, Scope()).missing_facts(CODE, "so a use there may be missed")
        selection.notes += [gap.message for gap in unseen]
