"""A project's unused code, by confidence."""

from typing import Final

from typeindex.api.index import Index
from typeindex.model.choices import CONFIDENCES
from typeindex.quality.records import Unused
from typeindex.query.records import Answer
from typeindex.reports.listings import of_records
from typeindex.reports.project import lacks_occurrences
from typeindex.reports.slots import scope_of
from typeindex.web import cells, locations
from typeindex.web.page import Page
from typeindex.web.project_tabs import NOT_SCANNED, ProjectTabs
from typeindex.web.tables import Column, Table

_HINTS: Final = {
    "high": "Nothing uses these but other unused code, and there is no sign that anything else does.",
    "medium": "Only tests use these, or something that the index cannot see may do so.",
    "low": "No use of these is known, but there is a sign of one.",
}
_COLUMNS: Final = (
    Column("fullname", cells.name, title="Definition"),
    Column("kind", cells.phrase),
    Column("reason"),
    Column("location", locations.location),
)


def unused(index: Index) -> Page:
    tabs = ProjectTabs(index)
    is_unknown = lacks_occurrences(index, tabs.snapshot)
    # The question reads every project, since any could be a user.
    found = Answer[Unused]() if is_unknown else index.unused(scope=scope_of(tabs.snapshot))
    tables = [
        Table(
            level,
            f"{level.capitalize()} confidence",
            of_records((row for row in found if row.confidence == level), "fullname kind reason location confidence"),
            _COLUMNS,
            NOT_SCANNED if is_unknown else tabs.none("There is none."),
            hint=_HINTS[level],
            size=20,
        )
        for level in CONFIDENCES
    ]
    counts = {level: sum(row.confidence == level for row in found) for level in CONFIDENCES}
    figures = [
        tabs.figure(f"{level} confidence", "unknown" if is_unknown else n, f"#{level}") for level, n in counts.items()
    ]
    # The figures say what that note does.
    notes = [note for note in found.notes if not note.startswith("By confidence:")]
    return tabs.page(tables, figures=figures, notes=None if is_unknown else notes)


ROUTES: Final = {"/unused": unused}
