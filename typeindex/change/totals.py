"""The rows of `impact`, counted by project or by change."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from typeindex.change.records import ALL_VERDICTS, ChangeImpact, Impact, ProjectImpact
from typeindex.query.records import Answer


def impact_by_project(rows: Iterable[Impact]) -> list[ProjectImpact]:
    """The rows of `Index.impact`, counted for each project, worst first."""
    groups = defaultdict(list)
    for row in _uncut(rows):
        for project in row.projects:
            groups[project].append((project, row))
    totals = []
    for project, own in groups.items():
        breaks, may_break, deprecated = _places(own)
        totals.append(
            ProjectImpact(project, breaks, may_break, len({(row.path, row.rule) for _, row in own}), deprecated)
        )
    return sorted(totals, key=lambda total: (-total.breaks, -total.may_break, total.project))


def impact_by_change(rows: Iterable[Impact]) -> list[ChangeImpact]:
    """The rows of `Index.impact`, counted for each change, worst first."""
    groups: dict[tuple[str, str], list[tuple[str, Impact]]] = defaultdict(list)
    for row in _uncut(rows):
        groups[row.path, row.rule] += [(project, row) for project in row.projects]
    totals = []
    for change, own in groups.items():
        (breaks, may_break, deprecated), projects = _places(own), tuple(sorted({project for project, _ in own}))
        worst = min((row for _, row in own), key=lambda row: (ALL_VERDICTS.index(row.verdict), row.reason))
        totals.append(ChangeImpact(*change, breaks, may_break, projects, worst.reason, deprecated, worst.hint))
    return sorted(totals, key=lambda total: (-total.breaks, -total.may_break, total.path, total.rule))


def _uncut(rows: Iterable[Impact]) -> Iterable[Impact]:
    """The rows with those that a limit cut, since a total counts them too."""
    return rows.all_rows if isinstance(rows, Answer) else rows


def _places(rows: Iterable[tuple[str, Impact]]) -> list[int]:
    """How many have each verdict. A place with several causes counts once, under the worst."""
    ranks = defaultdict(list)
    for project, row in rows:
        ranks[project, row.location or row.dependent].append(ALL_VERDICTS.index(row.verdict))
    counts = Counter(map(min, ranks.values()))
    return [counts[rank] for rank in range(len(ALL_VERDICTS))]
