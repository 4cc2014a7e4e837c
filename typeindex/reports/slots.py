"""The slots behind a figure of coverage, and the lines whose uses an Any hides."""

from dataclasses import dataclass
from typing import Final

from typeindex.api.index import Index
from typeindex.model.code import CAUSES_THAT_NO_ANNOTATION_MENDS
from typeindex.quality.slot_records import ListedSlot, SlotFilter
from typeindex.query.dashboard.records import Listing, ListPage, Window
from typeindex.query.records import Scope, Snapshot
from typeindex.reports.listings import RecordListing, paged_sql

_HIDDEN_LINES: Final = f"""
    SELECT path || ':' || line || ':' || col AS location, name AS member, role, user_fullname, module, path, line, col,
        occurrence_id
    FROM occurrences_history
    WHERE snapshot_id = :id AND origin = 'first_party' AND hidden_by = :culprit AND target IS NULL
        AND coalesce(cause, '') NOT IN ({", ".join(f"'{cause}'" for cause in CAUSES_THAT_NO_ANNOTATION_MENDS)})"""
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
        scope = scope_of(self.snapshot)
        if not (window.sort or window.words):
            return self.index.internal.page_of_slots(scope, self.wanted, window)
        records = [slot._asdict() for slot in self.index.internal.all_slots(scope, self.wanted)]
        return RecordListing(self.columns, records).page(window)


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
