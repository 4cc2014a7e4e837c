"""The rows of `impact`, by project, by change and by line."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Final

from typeindex.change.records import ALL_VERDICTS, Change, Impact, JudgedProject, ProjectImpact
from typeindex.change.totals import impact_by_change
from typeindex.model.paths import with_parents
from typeindex.query.dashboard.records import Record
from typeindex.reports.listings import RecordListing, of_records

_LINE_COLUMNS: Final = ("project", "location", "verdict", "fails", "dependent")


def caused_by(
    rows: Sequence[Impact],
    changes: Sequence[Change],
    on_old_side: Collection[str],
    up_to_old_side: Callable[[], Iterable[Impact]],
) -> list[Impact]:
    """Keeps the rows that the step from a diff's old side to its new side causes.

    `impact` judges a project from the version that it has. For the projects `on_old_side`, that is the very step, so
    all their rows stay, even those about private names. Another project keeps a row if the step changes that
    definition, and the project would not have had the row already on its way `up_to_old_side`. Those are the rows
    of an `impact` that has the old side for both of its sides.
    """
    starting_there = set(on_old_side)
    if all(starting_there.issuperset(row.projects) for row in rows):
        return list(rows)
    earlier = {_finding(project, row) for row in up_to_old_side() for project in row.projects}
    changed = _ChangedPaths(changes)
    kept = []
    for row in rows:
        may_be_caused = changed.may_cause(row)
        projects = (
            it for it in row.projects if it in starting_there or (may_be_caused and _finding(it, row) not in earlier)
        )
        kept.append(replace(row, projects=tuple(projects)))
    return [row for row in kept if row.projects]


def _finding(project: str, row: Impact) -> tuple[str | None, ...]:
    return project, row.dependent, row.location, row.path, row.rule, row.old, row.new


class _ChangedPaths:
    """The definitions that a diff's changes touch."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._harmed: set[str] = set()
        self._with_harmed_members: set[str] = set()
        self._rules: set[tuple[str, str]] = set()
        for change in changes:
            paths = set(filter(None, (change.path, change.fullname)))
            self._rules.update((path, change.rule) for path in paths)
            if change.severity != "compatible":
                self._harmed |= paths
                if change.class_fullname:
                    self._with_harmed_members.add(change.path.rpartition(".")[0])

    def may_cause(self, row: Impact) -> bool:
        """A call of a class, and a subclass, meet the changes of its members under the class's own name."""
        is_harmed = row.path in self._with_harmed_members or not self._harmed.isdisjoint(with_parents(row.path))
        return is_harmed or (row.path, row.rule) in self._rules


def by_project(projects: Sequence[ProjectImpact]) -> RecordListing:
    return of_records(projects, "project breaks may_break deprecated changes")


def judged(projects: Sequence[JudgedProject]) -> RecordListing:
    return of_records(projects, "project resolved_percent is_rechecked")


def by_change(rows: Sequence[Impact]) -> RecordListing:
    totals = of_records(impact_by_change(rows), "path rule breaks may_break deprecated projects reason hint")
    return RecordListing(totals.columns, [{**row, "projects": len(row["projects"])} for row in totals.records])


def by_line(rows: Iterable[Impact], verdict: str | None) -> RecordListing:
    """Lists the places, worst first. One with several causes is one row under the worst verdict, as in the totals."""
    causes: dict[tuple[str, str], list[Impact]] = defaultdict(list)
    for row in rows:
        for project in row.projects:
            causes[project, row.location or row.dependent].append(row)
    lines = [_line(project, own) for (project, _), own in causes.items()]
    lines.sort(key=lambda line: (ALL_VERDICTS.index(line["verdict"]), line["project"]))
    return RecordListing(_LINE_COLUMNS, [line for line in lines if verdict in (None, line["verdict"])])


def _line(project: str, causes: list[Impact]) -> Record:
    worst_first = sorted(causes, key=lambda row: ALL_VERDICTS.index(row.verdict))
    worst = worst_first[0]
    return {
        "project": project,
        "location": worst.location,
        "verdict": worst.verdict,
        "fails": worst.fails,
        "dependent": worst.dependent,
        "hints": list(dict.fromkeys(row.hint for row in worst_first if row.hint)),
        "reasons": list(dict.fromkeys(row.reason for row in worst_first)),
        "paths": list(dict.fromkeys(row.path for row in worst_first)),
    }
