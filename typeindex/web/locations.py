"""A place in a file, as a cell."""

from markupsafe import Markup

from typeindex.reports.listings import Record
from typeindex.web import cells


def location(value: str, record: Record) -> Markup:
    """`path`, `path:line` or `path:line:col`, in the snapshot that the row or the page is about."""
    return cells.code(value)
