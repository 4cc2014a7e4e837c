"""Baselines for `diff` and `impact`: the breaks that a team has accepted, in files like those of `check`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from typeindex.change.records import Change, Impact
from typeindex.errors import InputError
from typeindex.model.text import counted
from typeindex.query import baseline
from typeindex.query.records import Answer, Violation

R = TypeVar("R")


class Baseline:
    """A file of accepted breaks, or none. It is checked at once, before the work that finds them."""

    def __init__(self, file: str | os.PathLike[str] | None, update: bool) -> None:
        if update and file is None:
            raise InputError("`update_baseline=True` needs `baseline=`.")
        self._file, self._update = None if file is None else Path(file), update
        if self._file and (not update or self._file.exists()):
            baseline.read(self._file)

    def new_changes(self, changes: Answer[Change]) -> Answer[Change]:
        """A compatible change needs no accepting, and stays."""

        def entries(c: Change) -> list[Violation]:
            row = {"severity": c.severity, "path": c.path, "old": c.old, "new": c.new}
            return [] if c.severity == "compatible" else [Violation(c.rule, "", row)]

        kept, notes = self._sift(changes, entries, "change")
        return Answer([change for change, new in kept if new or change.severity == "compatible"], notes)

    def new_impacts(self, rows: Answer[Impact]) -> Answer[Impact]:
        """Each project has entries of its own. Neither lines nor the wording of reasons are part of one."""

        def entries(r: Impact) -> list[Violation]:
            row = {"dependent": r.dependent, "path": r.path, "old": r.old, "new": r.new, "verdict": r.verdict}
            return [Violation(r.rule, project, {"project": project, **row}) for project in r.projects]

        kept, notes = self._sift(rows, entries, "place")
        return Answer([replace(row, projects=tuple(v.message for v in new)) for row, new in kept if new], notes)

    def _sift(
        self, records: Answer[R], entries: Callable[[R], list[Violation]], what: str
    ) -> tuple[list[tuple[R, list[Violation]]], list[str]]:
        """Each record, with those of its entries that are not accepted."""
        pairs, notes = [(record, entries(record)) for record in records], list(records.notes)
        if self._file is None:
            return pairs, notes
        found = [entry for _, own in pairs for entry in own]
        if self._update:
            baseline.write(self._file, found)
        known = baseline.read(self._file)
        new, gone = baseline.sift(found, known, {entry.rule for entry in known})
        notes.append(f"{self._file} accepts {counted(len(found) - len(new), what)}.")
        if gone:
            notes.append(f"{self._file} has {counted(gone, what)} no longer found; `update_baseline=True` drops those.")
        ids = set(map(id, new))
        return [(record, [entry for entry in own if id(entry) in ids]) for record, own in pairs], notes
