"""The page of the changes between two snapshots."""

from typing import Final

from flask import request

from typeindex.api.index import Index
from typeindex.change.records import SEVERITIES
from typeindex.reports.listings import RecordListing
from typeindex.web import cells
from typeindex.web.links import Within
from typeindex.web.page import Figure, Page
from typeindex.web.tables import Column, Table


def diff(index: Index) -> Page:
    old, new, package = (request.args.get(key, "").strip() for key in ("old", "new", "package"))
    changes = index.diff(old, new, packages=[package] if package else [])
    records = [{"severity": c.severity, "rule": c.rule, "name": c.path, "old": c.old, "new": c.new} for c in changes]
    figures = [Figure(severity, sum(change.severity == severity for change in changes)) for severity in SEVERITIES]
    columns = [
        Column("severity", cells.tag),
        Column("rule", cells.phrase),
        Column("name", cells.name),
        Column("old", cells.types),
        Column("new", cells.types),
    ]
    table = Table(
        "changes",
        "Changes",
        RecordListing([column.name for column in columns], records),
        columns,
        "The public API is the same in both.",
    )
    return Page(
        f"From {old} to {new}", [table], {"snapshot": old}, changes.notes, figures=figures, within=Within(snapshot=old)
    )


ROUTES: Final = {"/diff": diff}
