"""A place in a file, as a cell. It links to the repository where that is known to show the same line."""

import re
from collections.abc import Sequence
from typing import Final

from flask import g
from markupsafe import Markup

from typeindex.model.text import printable
from typeindex.query.dashboard.records import Record
from typeindex.reports.permalinks import CodeLinks
from typeindex.web import cells

_PLACE: Final = re.compile(r"(?P<path>.*?)(?::(?P<line>\d{1,9})(?::\d+)?)?", re.DOTALL)
_INSTALLED: Final = re.compile(r"(?:.*/)?((?:site-packages|dist-packages|typeshed)/.+)")
_MOST_TRIED: Final = 5
"""How many of a row's projects are searched for its file. Each costs a lookup."""


def location(value: str, record: Record) -> Markup:
    """`path`, `path:line` or `path:line:col`, in the snapshot that the row or the page is about."""
    installed = _INSTALLED.fullmatch(value.replace("\\", "/"))
    shown = Markup("/<wbr>").join(printable(installed[1] if installed else value).split("/"))
    if installed:
        return Markup('<code title="{}">{}</code>').format(printable(value), shown)
    if url := _url(value, record):
        return Markup('<code><a href="{}" rel="noreferrer">{}</a></code>').format(url, shown)
    return Markup("<code>{}</code>").format(shown)


def _url(value: str, record: Record) -> str | None:
    place = _PLACE.fullmatch(value)
    assert place
    links: CodeLinks = g.setdefault("code_links", CodeLinks(g.index))
    return links.url(place["path"], int(place["line"] or 0), _snapshots_of(record))


def _snapshots_of(record: Record) -> Sequence[str]:
    within = cells.within_row(record)
    if name := within.snapshot or within.project:
        return [name]
    projects = record.get("projects")
    return projects[:_MOST_TRIED] if isinstance(projects, tuple | list) else ()
