"""The figures of all projects together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from typeindex.api.index import Index
from typeindex.query.records import Project, Snapshot
from typeindex.reports.gaps import gaps
from typeindex.reports.history import coverage_history
from typeindex.reports.listings import Record, RecordListing, of_recipe

_TREND_LENGTH = 12


@dataclass(frozen=True)
class FleetReport:
    """What the current snapshots have in common, and which of them lack something."""

    projects: RecordListing
    packages: RecordListing
    mypy_versions: RecordListing
    deprecated: RecordListing
    incomplete: RecordListing
    figures: dict[str, int]
    notes: Sequence[str]


def fleet_report(index: Index, projects: Sequence[Project]) -> FleetReport:
    packages = _packages(index)
    return FleetReport(
        projects=RecordListing(
            ["project", "snapshots", "modules", "taken_at"],
            [
                {"project": p.project, "snapshots": p.snapshots, "modules": p.module_count, "taken_at": p.taken_at}
                for p in projects
            ],
        ),
        packages=packages,
        mypy_versions=of_recipe(index, "mypy-versions"),
        deprecated=of_recipe(index, "deprecated-names"),
        incomplete=of_recipe(index, "incomplete-snapshots"),
        figures={
            "projects": len(projects),
            "snapshots": sum(project.snapshots for project in projects),
            "packages": len(packages.records),
            "incomplete": sum(project.is_complete is False for project in projects),
        },
        notes=gaps(index),
    )


def with_trends(index: Index, projects: Sequence[Record]) -> list[Record]:
    """Adds coverage to some rows of `FleetReport.projects`. It costs too much for all of a large fleet."""
    own: dict[str, list[Snapshot]] = defaultdict(list)
    for snapshot in index.snapshots(*(row["project"] for row in projects)):
        own[snapshot.project].append(snapshot)
    recent = [s for found in own.values() for s in found if s.is_current or s in found[-_TREND_LENGTH:]]
    history = coverage_history(index, recent)
    rows = []
    for row in projects:
        points = history.get(row["project"], [])
        current = next((percent for snapshot, percent in points if snapshot.is_current), None)
        rows.append(
            {"project": row["project"], "coverage": current, "trend": [percent for _, percent in points], **row}
        )
    return rows


def _packages(index: Index) -> RecordListing:
    versions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for row in of_recipe(index, "package-versions").records:
        versions[row["name"]].append((row["projects"], row["version"]))
    users = {name: sum(count for count, _ in found) for name, found in versions.items()}
    rows = [
        {
            "distribution": name,
            "projects": users[name],
            "versions": [f"{version} ({count})" for count, version in sorted(versions[name], reverse=True)],
        }
        for name in sorted(users, key=lambda name: (-users[name], name))
    ]
    return RecordListing(["distribution", "projects", "versions"], rows)
