"""The cells that the pages about several projects share."""

from markupsafe import Markup

from typeindex.query.dashboard.records import Record
from typeindex.web import cells, locations

INCOMPLETE = Markup(' <span class="tag warning" title="It lost modules at ingest">incomplete</span>')
LENT = Markup('<span class="tag" title="Another environment only lent its types. Scan with --deps.">lent</span>')
NO_TYPES = Markup('<span class="tag" title="mypy did not find it, so all from it is Any">no types</span>')
UNKNOWN = Markup('<span class="quiet">unknown</span>')


def marked(cell: cells.Cell, flag: str = "is_complete") -> cells.Cell:
    """A figure, with a mark beside it if its row's snapshot is incomplete."""

    def marked_cell(value: object, record: Record) -> Markup:
        shown = cell(value, record)
        return shown + INCOMPLETE if shown and record[flag] is False else shown

    return marked_cell


def project(value: str, record: Record) -> Markup:
    """A project in a list that has libraries too."""
    return cells.project(value, record) + (" " + cells.tag("library") if record["is_library"] else "")


def location(value: str, record: Record) -> Markup:
    """A place in a list that has tests too."""
    return locations.location(value, record) + (" " + cells.tag("test") if record["is_test"] else "")


def known_name(value: str, record: Record) -> Markup:
    """The code that a line is in. A function that was defined twice, for one, has no page."""
    return cells.name(value, record) if record["has_page"] else cells.code(value)
