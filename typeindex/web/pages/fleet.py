"""The page of all projects."""

from typing import Final

from typeindex.api.index import Index
from typeindex.reports.fleet import fleet_report, with_trends
from typeindex.web import cells, charts
from typeindex.web.page import Figure, Page
from typeindex.web.tables import Column, Table, number


def fleet(index: Index) -> Page:
    projects = index.projects()
    if not projects:
        return Page("Fleet", template="welcome.html")
    report = fleet_report(index, projects)
    columns = [
        Column("project", cells.project),
        Column("coverage", cells.percent),
        Column("trend", lambda values, _: charts.sparkline(values)),
        number("snapshots"),
        number("modules"),
        Column("taken_at"),
    ]
    no_packages = "None known. Versions are recorded when a project's environment is on disk at ingest."
    tables = [
        Table("projects", "Projects", report.projects, columns, "", complete=lambda shown: with_trends(index, shown)),
        Table(
            "packages",
            "Most used packages",
            report.packages,
            [Column("distribution"), number("projects"), Column("versions")],
            no_packages,
            size=10,
            is_wide=False,
        ),
        Table(
            "mypy",
            "mypy versions",
            report.mypy_versions,
            [Column("mypy_version"), number("projects")],
            "None known: the caches had no meta.",
            size=10,
            is_wide=False,
        ),
        Table(
            "deprecated",
            "Deprecated names in use",
            report.deprecated,
            [Column("fullname", cells.name), Column("deprecation_message"), number("projects"), number("modules")],
            "No first-party code imports or uses one.",
            size=10,
        ),
        Table(
            "incomplete",
            "Incomplete snapshots",
            report.incomplete,
            [Column("project", cells.project), Column("module"), Column("code"), Column("reason")],
            "Every current snapshot is complete.",
            size=10,
        ),
    ]
    return Page("Fleet", tables, notes=report.notes, figures=[Figure(*item) for item in report.figures.items()])


ROUTES: Final = {"/": fleet}
