"""Baselines for `diff` and `impact`: the breaks that a team has accepted, in files like those of `check`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from typeindex.change.diff import Diff
from typeindex.change.records import Change, Impact
from typeindex.errors import InputError
from typeindex.model.paths import nearest_module
from typeindex.model.text import counted
from typeindex.query import baseline
from typeindex.query.baseline import AcceptedViolation
from typeindex.query.records import Answer, Violation

R = TypeVar("R")


class Baseline:
    """A file of accepted breaks, or none. It is checked at once, before the work that finds them."""

    def __init__(self, file: str | os.PathLike[str] | None, update: bool, allow_incomplete: bool) -> None:
        if update and file is None:
            raise InputError("`update_baseline=True` needs `baseline=`.")
        self._file, self._update = None if file is None else Path(file), update
        self._allow_incomplete = allow_incomplete
        if self._file and (not update or self._file.exists()):
            baseline.read(self._file)

    def new_changes(self, changes: Answer[Change], diff: Diff) -> Answer[Change]:
        """Leaves out the changes that the baseline accepts. A compatible change needs no accepting, and stays."""
        modules = diff.old.modules.keys() | diff.new.modules.keys()

        def entries(c: Change) -> list[Violation]:
            row = {"severity": c.severity, "path": c.path, "old": c.old, "new": c.new}
            return [] if c.severity == "compatible" else [Violation(c.rule, "", row)]

        def is_judged(entry: AcceptedViolation) -> bool:
            return "severity" in entry.row and nearest_module(str(entry.row.get("path")), modules) in diff.covered

        kept, notes = self._sift(changes, entries, is_judged, "change")
        rows = [change for change, new in kept if new or change.severity == "compatible"]
        return Answer(rows, notes, gaps=changes.gaps)

    def new_impacts(self, rows: Answer[Impact], is_judged: Callable[[AcceptedViolation], bool]) -> Answer[Impact]:
        """Leaves out the rows that the baseline accepts.

        Each project has entries of its own. Neither lines nor the wording of reasons are part of one.
        """

        def entries(r: Impact) -> list[Violation]:
            row = {"dependent": r.dependent, "path": r.path, "old": r.old, "new": r.new, "verdict": r.verdict}
            return [Violation(r.rule, project, {"project": project, **row}) for project in r.projects]

        kept, notes = self._sift(rows, entries, is_judged, "place")
        places = [replace(row, projects=tuple(v.message for v in new)) for row, new in kept if new]
        return Answer(places, notes, gaps=rows.gaps)

    def _sift(
        self,
        records: Answer[R],
        entries: Callable[[R], list[Violation]],
        is_judged: Callable[[AcceptedViolation], bool],
        noun: str,
    ) -> tuple[list[tuple[R, list[Violation]]], list[str]]:
        """Gives each record with those of its entries that are not accepted, and the notes on the baseline."""
        pairs, notes = [(record, entries(record)) for record in records], list(records.notes)
        if self._file is None:
            return pairs, notes
        found = [entry for _, own in pairs for entry in own]
        new, on_others = baseline.apply(
            self._file,
            found,
            is_judged,
            records.gaps,
            update=self._update,
            allow_incomplete=self._allow_incomplete,
            noun=noun,
        )
        notes += [f"{self._file} accepts {counted(len(found) - len(new), noun)}.", *on_others]
        ids = set(map(id, new))
        return [(record, [entry for entry in own if id(entry) in ids]) for record, own in pairs], notes
