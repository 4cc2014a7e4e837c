"""The versions that projects have of a definition."""

from collections.abc import Sequence

from markupsafe import Markup

from typeindex.model.choices import MODULE
from typeindex.model.text import printable
from typeindex.query.dashboard.records import Holder, Record
from typeindex.reports.definition import DefinitionReport
from typeindex.reports.listings import RecordListing
from typeindex.web import answers, cells
from typeindex.web.choice import snapshot_name
from typeindex.web.links import Within, name_url
from typeindex.web.pages.definition.views import view_url
from typeindex.web.tables import Column, Table


def holder_name(holder: Holder) -> str:
    return f"{holder.release} in {holder.snapshot.project}" if holder.release else snapshot_name(holder.snapshot)


def holder_link(name: str, holder: Holder) -> Markup:
    """A link to the definition, with the holder's project chosen."""
    kind = MODULE if holder.target.kind == MODULE else None
    return cells.link(name_url(name, Within(holder.snapshot.project), kind=kind), printable(holder_name(holder)))


def wording(report: DefinitionReport) -> dict[str, object]:
    """What the template needs to say which version is shown."""
    return {"holder_link": holder_link, "projects": answers.projects, "versions_url": view_url("versions")}


def table(name: str, report: DefinitionReport) -> Table:
    versions = [report.version, *report.other_versions]
    holders = {holder_name(version.fullest): version.fullest for version in versions}
    records = [
        {
            "version": holder_name(version.fullest),
            "is_shown": version is report.version,
            "fullname": version.fullest.target.fullname,
            "releases": _releases(version.holders),
            "projects": version.projects,
        }
        for version in versions
    ]

    def link(value: str, record: Record) -> Markup:
        shown = Markup(' <span class="tag">shown</span>') if record["is_shown"] else ""
        return holder_link(name, holders[value]) + shown

    columns = [
        Column("version", link),
        Column("fullname", cells.code, title="Defined as"),
        Column("releases", lambda value, record: cells.text(", ".join(value))),
        Column("projects", answers.projects),
    ]
    hint = "The projects of a row agree on its types and, for a class, on all that it inherits."
    return Table("versions", "Versions", RecordListing(list(records[0]), records), columns, "", hint=hint)


def _releases(holders: Sequence[Holder]) -> list[str]:
    return list(dict.fromkeys(holder.release for holder in holders if holder.release))
