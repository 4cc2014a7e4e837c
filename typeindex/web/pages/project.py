"""The page of one project."""

from typing import Final

from flask import request

from typeindex.api.index import Index
from typeindex.errors import UnknownNameError
from typeindex.reports.project import project_report
from typeindex.web import cells, charts
from typeindex.web.links import Within
from typeindex.web.page import Figure, Page
from typeindex.web.tables import Column, Table, number


def project(index: Index, name: str | None = None) -> Page:
    name = name or request.args.get("project", "")
    snapshots = index.snapshots(name)
    wanted = request.args.get("snapshot", "").lstrip("@")
    default = next((snapshot for snapshot in snapshots if snapshot.is_current), snapshots[-1])
    shown = next((s for s in snapshots if str(s.snapshot_id) == wanted), None) if wanted else default
    if shown is None:
        raise UnknownNameError(f"the project {name!r} has no snapshot @{wanted}.")
    report = project_report(index, shown, snapshots)
    no_slots = "It has no first-party module with anything to annotate."
    slots = [Column("percent", cells.percent), number("slots"), number("any"), number("unannotated")]
    tables = [
        Table(
            "packages",
            "Coverage by package",
            report.packages,
            [Column("package", cells.module), *slots],
            no_slots,
            size=10,
            is_wide=False,
        ),
        Table(
            "causes",
            "Causes of Any",
            report.causes,
            [Column("cause", cells.phrase), number("slots"), Column("culprit"), Column("candidates")],
            "Everything is typed.",
            size=10,
            is_wide=False,
        ),
        Table("modules", "Modules", report.modules, [Column("module", cells.module), *slots], no_slots, size=20),
        Table(
            "dependencies",
            "Dependencies",
            report.dependencies,
            [Column("package", cells.module), Column("distribution"), Column("version"), number("modules")],
            "It imports only the standard library.",
            size=10,
            is_wide=False,
        ),
        Table(
            "snapshots",
            "Snapshots",
            report.snapshots,
            [Column("snapshot_id"), Column("label"), Column("taken_at"), Column("is_current")],
            "",
            size=10,
            is_wide=False,
        ),
        Table(
            "problems",
            "Problems",
            report.problems,
            [Column("severity", cells.tag), Column("code"), Column("path"), Column("reason")],
            "Nothing was lost or doubted at ingest.",
            size=10,
        ),
    ]
    labels, percents = [label for label, _ in report.history], [percent for _, percent in report.history]
    chart = charts.line_chart(labels, {"typed": percents}, is_percent=True) if len(labels) > 1 else None
    facts = {
        "project": name,
        "snapshot": f"@{shown.snapshot_id}",
        "history": report.history,
        "choices": [
            (f"@{s.snapshot_id}", f"{s.label or f'@{s.snapshot_id}'}, {s.taken_at:%Y-%m-%d}") for s in snapshots
        ],
    }
    return Page(
        name,
        tables,
        facts,
        report.notes,
        figures=[Figure(*item) for item in report.figures.items()],
        within=Within.of(shown),
        extras={"chart": chart},
        template="project.html",
    )


ROUTES: Final = {"/project/<path:name>": project, "/project": project}
