"""The pages of all projects, of one, and of the changes between two snapshots."""

from collections import defaultdict
from collections.abc import Sequence

from flask import request

from typeindex.api.index import Index
from typeindex.change.records import SEVERITIES
from typeindex.errors import UnknownNameError
from typeindex.query.records import Scope, Snapshot
from typeindex.web.page import Page, Table, of_recipe, of_records, of_sql

_DEPENDENCIES = """
    SELECT top_package AS package, name AS distribution, version, count(*) AS modules FROM distributions_history
    WHERE snapshot_id = :id GROUP BY top_package, name, version ORDER BY modules DESC, top_package"""
_PROBLEMS = "SELECT severity, code, path, reason FROM problems WHERE snapshot_id = :id ORDER BY severity, code, path"


def _history(index: Index, snapshots: Sequence[Snapshot]) -> dict[str, list[tuple[Snapshot, float]]]:
    """Each project's coverage, oldest first."""
    scope = Scope(snapshots=[f"@{snapshot.snapshot_id}" for snapshot in snapshots])
    percents = {found.snapshot_id: found.percent for found in index.coverage(scope=scope)} if snapshots else {}
    history = defaultdict(list)
    for snapshot in sorted(snapshots, key=lambda snapshot: (snapshot.taken_at, snapshot.snapshot_id)):
        if (percent := percents.get(snapshot.snapshot_id)) is not None:
            history[snapshot.project].append((snapshot, percent))
    return history


def fleet(index: Index) -> Page:
    projects = index.projects()
    if not projects:
        return Page("Fleet", template="welcome.html")
    table = Table("projects", "Projects", *of_records(projects, "project snapshots module_count taken_at"), "")
    # Only for the projects on this page, and their last dozen snapshots and the current one.
    own: dict[str, list[Snapshot]] = defaultdict(list)
    for snapshot in index.snapshots(*(str(row[0]) for row in table.rows)):
        own[snapshot.project].append(snapshot)
    history = _history(index, [s for found in own.values() for s in found if s.is_current or s in found[-12:]])
    table.columns = ["project", "coverage", "trend", "snapshots", "modules", "taken_at"]
    table.rows = [
        [
            name,
            next((percent for s, percent in points if s.is_current), None),
            [percent for _, percent in points],
            *rest,
        ]
        for name, *rest in table.rows
        for points in [history.get(str(name), [])]
    ]

    versions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, version, count in of_recipe(index, "package-versions")[1]:
        versions[str(name)].append((int(str(count)), str(version)))
    used = sorted(versions.items(), key=lambda item: (-sum(count for count, _ in item[1]), item[0]))
    packages = [
        [
            name,
            sum(count for count, _ in found),
            [f"{version} ({count})" for count, version in sorted(found, reverse=True)],
        ]
        for name, found in used
    ]
    no_packages = "None known. Versions are recorded when a project's environment is on disk at ingest."
    incomplete = sum(project.is_complete is False for project in projects)
    return Page(
        "Fleet",
        [
            table,
            Table(
                "packages",
                "Most used packages",
                ["distribution", "projects", "versions"],
                packages,
                no_packages,
                10,
                False,
            ),
            Table(
                "mypy",
                "mypy versions",
                *of_recipe(index, "mypy-versions"),
                "None known: the caches had no meta.",
                10,
                False,
            ),
            Table(
                "deprecated",
                "Deprecated names in use",
                *of_recipe(index, "deprecated-names"),
                "No first-party code imports or uses one.",
                10,
            ),
            Table(
                "incomplete",
                "Incomplete snapshots",
                *of_recipe(index, "incomplete-snapshots"),
                "Every current snapshot is complete.",
                10,
            ),
        ],
        {
            "figures": {
                "projects": len(projects),
                "snapshots": sum(p.snapshots for p in projects),
                "packages": len(packages),
                "incomplete": incomplete,
            }
        },
    )


def project(index: Index, name: str) -> Page:
    snapshots = index.snapshots(name)
    wanted = request.args.get("snapshot", "").lstrip("@")
    default = next((snapshot for snapshot in snapshots if snapshot.is_current), snapshots[-1])
    shown = next((s for s in snapshots if str(s.snapshot_id) == wanted), None) if wanted else default
    if shown is None:
        raise UnknownNameError(f"the project {name!r} has no snapshot @{wanted}.")
    scope = Scope(snapshots=[f"@{shown.snapshot_id}"])
    history = _history(index, list({*snapshots[-100:], shown}))[name]
    no_slots = "It has no first-party module with anything to annotate."
    slots = "percent slots any unannotated"
    return Page(
        name,
        [
            Table(
                "packages",
                "Coverage by package",
                *of_records(index.coverage(by="package", scope=scope), f"package {slots}"),
                no_slots,
                10,
                False,
            ),
            Table(
                "causes",
                "Causes of Any",
                *of_records(index.blame(scope=scope), "cause slots culprit candidates"),
                "Everything is typed.",
                10,
                False,
            ),
            Table(
                "modules",
                "Modules",
                *of_records(index.coverage(by="module", scope=scope), f"module {slots}"),
                no_slots,
                20,
            ),
            Table(
                "dependencies",
                "Dependencies",
                *of_sql(index, _DEPENDENCIES, id=shown.snapshot_id),
                "It imports only the standard library.",
                10,
                False,
            ),
            Table(
                "snapshots",
                "Snapshots",
                *of_records(reversed(snapshots), "snapshot_id label taken_at is_current"),
                "",
                10,
                False,
            ),
            Table(
                "problems",
                "Problems",
                *of_sql(index, _PROBLEMS, id=shown.snapshot_id),
                "Nothing was lost or doubted at ingest.",
                10,
            ),
        ],
        {
            "project": name,
            "snapshot": f"@{shown.snapshot_id}",
            "figures": {
                "typed": next((f"{percent:g}%" for s, percent in history if s == shown), "none"),
                "modules": shown.module_count,
                "Python": shown.python_version or "unknown",
                "snapshot": shown.label or f"@{shown.snapshot_id}",
            },
            "history": [(s.label or f"{s.taken_at:%Y-%m-%d}", percent) for s, percent in history],
            "choices": [
                (f"@{s.snapshot_id}", f"{s.label or f'@{s.snapshot_id}'}, {s.taken_at:%Y-%m-%d}") for s in snapshots
            ],
        },
        template="project.html",
    )


def diff(index: Index) -> Page:
    old, new, package = (request.args.get(key, "").strip() for key in ("old", "new", "package"))
    changes = index.diff(old, new, packages=[package] if package else [])
    columns, rows = of_records(changes, "severity rule path old new")
    severities = [change.severity for change in changes]
    figures = {severity: severities.count(severity) for severity in SEVERITIES}
    table = Table(
        "changes", "Changes", ["severity", "rule", "name", *columns[3:]], rows, "The public API is the same in both."
    )
    return Page(f"From {old} to {new}", [table], {"figures": figures, "snapshot": old}, changes.notes)
