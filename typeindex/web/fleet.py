"""The pages of all projects, of one, and of the changes between two snapshots."""

from flask import request

from typeindex.api.index import Index
from typeindex.change.records import SEVERITIES
from typeindex.errors import UnknownNameError
from typeindex.reports.fleet import fleet_report, with_trends
from typeindex.reports.listings import of_records
from typeindex.reports.project import project_report
from typeindex.web.page import Page, Table


def fleet(index: Index) -> Page:
    projects = index.projects()
    if not projects:
        return Page("Fleet", template="welcome.html")
    report = fleet_report(index, projects)
    table = Table("projects", "Projects", *report.projects, "")
    table.columns, table.rows = with_trends(index, table.rows)
    no_packages = "None known. Versions are recorded when a project's environment is on disk at ingest."
    tables = [
        table,
        Table("packages", "Most used packages", *report.packages, no_packages, 10, False),
        Table("mypy", "mypy versions", *report.mypy_versions, "None known: the caches had no meta.", 10, False),
        Table(
            "deprecated", "Deprecated names in use", *report.deprecated, "No first-party code imports or uses one.", 10
        ),
        Table("incomplete", "Incomplete snapshots", *report.incomplete, "Every current snapshot is complete.", 10),
    ]
    return Page("Fleet", tables, {"figures": report.figures}, report.notes)


def project(index: Index, name: str) -> Page:
    snapshots = index.snapshots(name)
    wanted = request.args.get("snapshot", "").lstrip("@")
    default = next((snapshot for snapshot in snapshots if snapshot.is_current), snapshots[-1])
    shown = next((s for s in snapshots if str(s.snapshot_id) == wanted), None) if wanted else default
    if shown is None:
        raise UnknownNameError(f"the project {name!r} has no snapshot @{wanted}.")
    report = project_report(index, shown, snapshots)
    no_slots = "It has no first-party module with anything to annotate."
    tables = [
        Table("packages", "Coverage by package", *report.packages, no_slots, 10, False),
        Table("causes", "Causes of Any", *report.causes, "Everything is typed.", 10, False),
        Table("modules", "Modules", *report.modules, no_slots, 20),
        Table("dependencies", "Dependencies", *report.dependencies, "It imports only the standard library.", 10, False),
        Table("snapshots", "Snapshots", *report.snapshots, "", 10, False),
        Table("problems", "Problems", *report.problems, "Nothing was lost or doubted at ingest.", 10),
    ]
    facts = {
        "project": name,
        "snapshot": f"@{shown.snapshot_id}",
        "figures": report.figures,
        "history": report.history,
        "choices": [
            (f"@{s.snapshot_id}", f"{s.label or f'@{s.snapshot_id}'}, {s.taken_at:%Y-%m-%d}") for s in snapshots
        ],
    }
    return Page(name, tables, facts, report.notes, template="project.html")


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
