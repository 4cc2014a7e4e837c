"""The slots behind a figure of coverage, and the lines whose uses an Any hides."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Final

from typeindex.api.index import Index
from typeindex.errors import UnknownNameError
from typeindex.quality.coverage import covered
from typeindex.quality.slot_search import ListedSlot, SlotFilter, SlotSearch
from typeindex.query.dashboard.records import Listing, ListPage, Window
from typeindex.query.records import Scope, Snapshot
from typeindex.query.scope.selection import Selection
from typeindex.reports.listings import RecordListing, paged_sql

_HIDDEN_LINES: Final = """
    SELECT path || ':' || line || ':' || col AS location, name AS member, role, user_fullname, module, path, line, col,
        occurrence_id
    FROM occurrences_history WHERE snapshot_id = :id AND origin = 'first_party' AND hidden_by = :culprit"""
_NOT_IN_TESTS: Final = " AND module NOT IN (SELECT module FROM modules_history WHERE snapshot_id = :id AND is_test)"


def scope_of(snapshot: Snapshot, *, tests: bool = True) -> Scope:
    return Scope(snapshots=[f"@{snapshot.snapshot_id}"], tests=tests)


@dataclass(frozen=True)
class SlotListing:
    """A snapshot's slots. Unless they are sorted or filtered, it reads only the modules on the page."""

    index: Index
    snapshot: Snapshot
    wanted: SlotFilter

    @property
    def columns(self) -> tuple[str, ...]:
        return ListedSlot._fields

    def page(self, window: Window) -> ListPage:
        with self.index._database.reading() as connection:
            search = SlotSearch(Selection(connection, covered(scope_of(self.snapshot))), self.wanted)
            if not search.has_modules and (name := self.wanted.module or self.wanted.package):
                raise UnknownNameError(f"{self.snapshot.project} has no such first-party code as {name!r}.")
            if window.sort or window.words:
                records = [slot._asdict() for slot in search.in_modules(list(search.counts))]
                return RecordListing(self.columns, records).page(window)
            total = sum(search.counts.values())
            window = replace(window, number=min(window.number, window.pages(total)))
            modules, skipped = _covering(search.counts, window)
            found = search.in_modules(modules)[skipped : skipped + window.size]
            return ListPage([slot._asdict() for slot in found], window.number, total)


def _covering(counts: Mapping[int, int], window: Window) -> tuple[list[int], int]:
    """The modules with a row in the window, and how many rows of the first come before it."""
    start = (window.number - 1) * window.size
    modules, before, end = [], 0, 0
    for module_id, count in counts.items():
        end += count
        if end <= start:
            before = end
        elif end - count < start + window.size:
            modules.append(module_id)
    return modules, start - before


def hidden_lines(index: Index, snapshot: Snapshot, culprit: str, *, tests: bool) -> Listing:
    """The uses that `Index.hidden_uses` counts for one culprit."""
    return paged_sql(
        index,
        _HIDDEN_LINES + ("" if tests else _NOT_IN_TESTS),
        ["location", "member", "role", "user_fullname", "module"],
        order="path, line, col, occurrence_id",
        searched=["location", "member", "role", "user_fullname"],
        id=snapshot.snapshot_id,
        culprit=culprit,
    )
