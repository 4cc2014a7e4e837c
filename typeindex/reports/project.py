"""The figures of one snapshot of a project."""

from collections.abc import Sequence
from dataclasses import dataclass

from typeindex.api.index import Index
from typeindex.query.records import Scope, Snapshot
from typeindex.reports.gaps import gaps
from typeindex.reports.history import coverage_history
from typeindex.reports.listings import RecordListing, of_records, of_sql

_SLOTS = "percent slots any unannotated"
_DEPENDENCIES = """
    SELECT top_package AS package, name AS distribution, version, count(*) AS modules FROM distributions_history
    WHERE snapshot_id = :id GROUP BY top_package, name, version ORDER BY modules DESC, top_package"""
_PROBLEMS = "SELECT severity, code, path, reason FROM problems WHERE snapshot_id = :id ORDER BY severity, code, path"


@dataclass(frozen=True)
class ProjectReport:
    """How well a snapshot is typed and what it depends on, beside its project's history."""

    packages: RecordListing
    causes: RecordListing
    modules: RecordListing
    dependencies: RecordListing
    snapshots: RecordListing
    problems: RecordListing
    figures: dict[str, str | int]
    history: list[tuple[str, float]]
    notes: Sequence[str]


def project_report(index: Index, shown: Snapshot, snapshots: Sequence[Snapshot]) -> ProjectReport:
    """`snapshots` are all of the project's, oldest first."""
    scope = Scope(snapshots=[f"@{shown.snapshot_id}"])
    history = coverage_history(index, list({*snapshots[-100:], shown}))[shown.project]
    return ProjectReport(
        packages=of_records(index.coverage(by="package", scope=scope), f"package {_SLOTS}"),
        causes=of_records(index.blame(scope=scope), "cause slots culprit candidates"),
        modules=of_records(index.coverage(by="module", scope=scope), f"module {_SLOTS}"),
        dependencies=of_sql(index, _DEPENDENCIES, id=shown.snapshot_id),
        snapshots=of_records(reversed(snapshots), "snapshot_id label taken_at is_current"),
        problems=of_sql(index, _PROBLEMS, id=shown.snapshot_id),
        figures={
            "typed": next((f"{percent:g}%" for s, percent in history if s == shown), "none"),
            "modules": shown.module_count,
            "Python": shown.python_version or "unknown",
            "snapshot": shown.label or f"@{shown.snapshot_id}",
        },
        history=[(s.label or f"{s.taken_at:%Y-%m-%d}", percent) for s, percent in history],
        notes=gaps(index, scope),
    )
