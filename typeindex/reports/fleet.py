"""The figures of all projects together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from typeindex.api.index import Index
from typeindex.query.records import Project, Snapshot
from typeindex.reports.gaps import gaps
from typeindex.reports.history import coverage_history
from typeindex.reports.listings import ReportRows, Row, of_recipe, of_records

_TREND_LENGTH = 12


@dataclass(frozen=True)
class FleetReport:
    """What the current snapshots have in common, and which of them lack something."""

    projects: ReportRows
    packages: ReportRows
    mypy_versions: ReportRows
    deprecated: ReportRows
    incomplete: ReportRows
    figures: dict[str, int]
    notes: Sequence[str]


def fleet_report(index: Index, projects: Sequence[Project]) -> FleetReport:
    packages = _packages(index)
    return FleetReport(
        projects=of_records(projects, "project snapshots module_count taken_at"),
        packages=packages,
        mypy_versions=of_recipe(index, "mypy-versions"),
        deprecated=of_recipe(index, "deprecated-names"),
        incomplete=of_recipe(index, "incomplete-snapshots"),
        figures={
            "projects": len(projects),
            "snapshots": sum(project.snapshots for project in projects),
            "packages": len(packages.rows),
            "incomplete": sum(project.is_complete is False for project in projects),
        },
        notes=gaps(index),
    )


def with_trends(index: Index, projects: Sequence[Row]) -> ReportRows:
    """Adds coverage to some rows of `FleetReport.projects`. It costs too much for all of a large fleet."""
    own: dict[str, list[Snapshot]] = defaultdict(list)
    for snapshot in index.snapshots(*(str(name) for name, *_ in projects)):
        own[snapshot.project].append(snapshot)
    recent = [s for found in own.values() for s in found if s.is_current or s in found[-_TREND_LENGTH:]]
    history = coverage_history(index, recent)
    rows: list[Row] = []
    for name, *rest in projects:
        points = history.get(str(name), [])
        current = next((percent for snapshot, percent in points if snapshot.is_current), None)
        rows.append([name, current, [percent for _, percent in points], *rest])
    return ReportRows(["project", "coverage", "trend", "snapshots", "modules", "taken_at"], rows)


def _packages(index: Index) -> ReportRows:
    versions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, version, count in of_recipe(index, "package-versions").rows:
        versions[str(name)].append((int(str(count)), str(version)))
    users = {name: sum(count for count, _ in found) for name, found in versions.items()}
    rows: list[Row] = [
        [name, users[name], [f"{version} ({count})" for count, version in sorted(versions[name], reverse=True)]]
        for name in sorted(users, key=lambda name: (-users[name], name))
    ]
    return ReportRows(["distribution", "projects", "versions"], rows)
