"""Baselines for `diff` and `impact`: the breaks that a team has accepted, in files like those of `check`."""

from collections.abc import Callable
from dataclasses import replace

from typeindex.change.diff import Diff
from typeindex.change.records import MYPY_SAYS, Change, Impact
from typeindex.model.paths import nearest_module
from typeindex.query.baseline import AcceptedViolation, BaselineFile
from typeindex.query.records import Answer, Violation


class Baseline(BaselineFile):
    """A file of accepted breaks, or none."""

    def new_changes(self, changes: Answer[Change], diff: Diff) -> Answer[Change]:
        """Leaves out the changes that the baseline accepts. A compatible change needs no accepting, and stays."""
        modules = diff.old.modules.keys() | diff.new.modules.keys()

        def entries(c: Change) -> list[Violation]:
            row = {"severity": c.severity, "path": c.path, "old": c.old, "new": c.new}
            return [] if c.severity == "compatible" else [Violation(c.rule, "", row)]

        def is_judged(entry: AcceptedViolation) -> bool:
            return "severity" in entry.row and nearest_module(str(entry.row.get("path")), modules) in diff.covered

        kept, notes = self.new_entries(changes, entries, is_judged, "change")
        rows = [change for change, new in kept if new or change.severity == "compatible"]
        return Answer(rows, notes, gaps=changes.gaps)

    def new_impacts(self, rows: Answer[Impact], is_judged: Callable[[AcceptedViolation], bool]) -> Answer[Impact]:
        """Leaves out the rows that the baseline accepts.

        Each project has entries of its own. Neither lines nor the wording of reasons are part of one. A deprecation
        needs no accepting, and stays.
        """

        def entries(r: Impact) -> list[Violation]:
            row = {"dependent": r.dependent, "path": r.path, "old": r.old, "new": r.new, "verdict": r.verdict}
            row |= {"found_by": "mypy"} if MYPY_SAYS in r.reason else {}
            projects = () if r.verdict == "deprecated" else r.projects
            return [Violation(r.rule, project, {"project": project, **row}) for project in projects]

        kept, notes = self.new_entries(rows, entries, is_judged, "place")
        places = [replace(row, projects=tuple(v.message for v in new)) for row, new in kept if new]
        places += [row for row in rows if row.verdict == "deprecated"]
        return Answer(places, notes, gaps=rows.gaps)
