"""The rows of `impact`, counted by project or by change."""

from collections import defaultdict
from collections.abc import Iterable

from typeindex.change.records import ChangeImpact, Impact, ProjectImpact
from typeindex.query.records import Answer


def impact_by_project(rows: Iterable[Impact]) -> list[ProjectImpact]:
    """The rows of `Index.impact`, counted for each project, worst first."""
    groups = defaultdict(list)
    for row in _uncut(rows):
        for project in row.projects:
            groups[project].append((project, row))
    totals = [
        ProjectImpact(project, *_places(own), len({(row.path, row.rule) for _, row in own}))
        for project, own in groups.items()
    ]
    return sorted(totals, key=lambda total: (-total.breaks, -total.may_break, total.project))


def impact_by_change(rows: Iterable[Impact]) -> list[ChangeImpact]:
    """The rows of `Index.impact`, counted for each change, worst first."""
    groups: dict[tuple[str, str], list[tuple[str, Impact]]] = defaultdict(list)
    for row in _uncut(rows):
        groups[row.path, row.rule] += [(project, row) for project in row.projects]
    totals = [
        ChangeImpact(
            *change,
            *_places(own),
            tuple(sorted({project for project, _ in own})),
            min((row.verdict, row.reason) for _, row in own)[1],
        )
        for change, own in groups.items()
    ]
    return sorted(totals, key=lambda total: (-total.breaks, -total.may_break, total.path, total.rule))


def _uncut(rows: Iterable[Impact]) -> Iterable[Impact]:
    """The rows with those that a limit cut, since a total counts them too."""
    return rows.all_rows if isinstance(rows, Answer) else rows


def _places(rows: Iterable[tuple[str, Impact]]) -> tuple[int, int]:
    """How many break, and how many may. A place with several causes counts once, under the worst."""
    breaks: dict[tuple[str, str], bool] = defaultdict(bool)
    for project, row in rows:
        breaks[project, row.location or row.dependent] |= row.verdict == "breaks"
    return sum(breaks.values()), len(breaks) - sum(breaks.values())
