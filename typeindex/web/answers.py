"""The answers of questions as tables. Each row has its `projects`, and its links open a version that has it."""

import hashlib
from collections.abc import Sequence
from typing import Any, Final

from flask import request
from markupsafe import Markup

from typeindex.model.choices import MODULE
from typeindex.query.dashboard.records import Record
from typeindex.reports.listings import RecordListing
from typeindex.web import cells, type_links
from typeindex.web.links import chosen, here
from typeindex.web.tables import Column, Table

_SHOWN_PROJECTS: Final = 2
_ASKED: Final = "projects_of"
"""The argument that asks for all the projects of a row."""


def name(value: str, record: Record, is_module: bool = False) -> Markup:
    arguments = {"held_by": record["projects"][0]} if record.get("projects") else {}
    kind = MODULE if is_module or record.get("kind") == MODULE else None
    return Markup("<code>{}</code>").format(type_links.name_link(value, kind=kind, **arguments))


def module(value: str, record: Record) -> Markup:
    return name(value, record, is_module=True)


def projects(names: Sequence[str], record: Record | None = None) -> Markup:
    """The first few, and a link to this page with a list of them all."""
    if len(names) <= _SHOWN_PROJECTS + 1:
        return cells.projects(names)
    more = cells.link(
        f"{here(**{_ASKED: _digest(names)}, projects_page=None, projects_filter=None)}#projects",
        f"{len(names) - _SHOWN_PROJECTS:,} more",
    )
    return Markup("{} and {}").format(cells.projects(names[:_SHOWN_PROJECTS]), more)


def projects_column() -> list[Column]:
    """The column of a row's projects, unless a project is chosen, which every row would then name."""
    return [] if chosen().arguments else [Column("projects", projects)]


def table(key: str, title: str, listing: RecordListing, columns: Sequence[Column], empty: str, **options: Any) -> Table:
    made = Table(key, title, listing, columns, empty, **options)
    type_links.expect(record.get("signature") or record.get("type") for record in made.records)
    return made


def asked_projects(tables: Sequence[Table], *further: Sequence[str]) -> list[Table]:
    """The table that a link of `projects` asks for, if one did. `further` are the page's lists outside its tables."""
    if not (asked := request.args.get(_ASKED)):
        return []
    lists = [*further, *(record.get("projects") or () for each in tables for record in each.records)]
    if not (names := next((names for names in lists if _digest(names) == asked), None)):
        return []
    listing = RecordListing(["project"], [{"project": name} for name in names])
    return [Table("projects", "Projects that have it", listing, [Column("project", cells.project)], "", size=20)]


def _digest(names: Sequence[str]) -> str:
    """A short key for a list of projects, since hundreds of names do not fit in a URL."""
    return hashlib.blake2b("\n".join(names).encode(), digest_size=6).hexdigest()
