"""The totals of a diff and of an upgrade, for the commands, the pages and the assistants' tools."""

from collections import Counter
from collections.abc import Iterable, Sequence

from typeindex.change.records import SEVERITIES, Change, ProjectImpact, Severity, Verdict


def changes_by_severity(changes: Iterable[Change]) -> dict[Severity, int]:
    """Counts the changes of each severity, worst first."""
    counts = Counter(change.severity for change in changes)
    return {severity: counts[severity] for severity in SEVERITIES}


def places_by_verdict(projects: Sequence[ProjectImpact]) -> dict[Verdict, int]:
    """Counts the places of each verdict, worst first, from what `impact_by_project` gives."""
    return {"breaks": sum(each.breaks for each in projects), "may_break": sum(each.may_break for each in projects)}


def tally(counts: dict[Severity, int] | dict[Verdict, int]) -> str:
    """Puts counts into words: `2 breaks, 1 may_break`."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def diff_summary(changes: Sequence[Change]) -> str:
    return f"{tally(changes_by_severity(changes))}." if changes else "No changes."
