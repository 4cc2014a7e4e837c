"""The very parameters, returns and variables behind a figure of `coverage`, or behind a row of its blame."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final

from sqlalchemy import or_, select

from typeindex.analysis.slots import ALIAS, TYPED, UNANNOTATED
from typeindex.db import tables as t
from typeindex.db.slot_counts import slot_counts, with_counts
from typeindex.db.sql import among
from typeindex.errors import UnknownNameError
from typeindex.quality.causes import Cause, Causes
from typeindex.quality.coverage import in_scope
from typeindex.quality.slot_records import ANY, ListedSlot, SlotFilter
from typeindex.quality.stored_slots import SlotKey, StoredSlot, stored_slots
from typeindex.query.dashboard.records import ListPage, Window
from typeindex.query.scope.selection import Selection

_link, _module = t.snapshot_module.c, t.module.c
_NO_ANNOTATION: Final = Cause(UNANNOTATED)


class SlotSearch:
    """Counts one snapshot's wanted slots by module, and lists those of the modules that are asked for.

    Counting is cheap, so a page of a long list needs to read only the few modules that it shows.
    """

    def __init__(self, selection: Selection, wanted: SlotFilter) -> None:
        self._selection, self._wanted = selection, wanted
        counts = (count.label(name) for name, count in slot_counts(public=False)._asdict().items())
        query = select(_module.id, _module.name, _link.path, _link.is_test, *counts)
        source = t.snapshot_module.join(t.module, _module.id == _link.module_id)
        query = query.select_from(with_counts(source, t.snapshot_module, public=False))
        query = query.where(in_scope(selection, t.snapshot_module)).order_by(_link.is_test, _module.name)
        narrowing = ((_module.top_package, wanted.package), (_module.name, wanted.module))
        query = query.where(*(column == value for column, value in narrowing if value is not None))
        modules = selection.rows(query)
        self.has_modules = bool(modules)
        """Whether the package or the module exists, even if `is_test` leaves it out."""
        self._modules = {row.id: row for row in modules if wanted.is_test in (None, row.is_test)}
        self.counts = self._count()
        """The number of wanted slots by the module's id, with the code before the tests."""

    def _count(self) -> dict[int, int]:
        wanted = self._wanted
        with_any: Counter[int] = Counter()
        if wanted.admits(ANY, None):
            with_any.update({module_id: module.any_slots for module_id, module in self._modules.items()})
        elif ANY in wanted.states and wanted.cause != UNANNOTATED:
            causes = Causes(self._selection, self._modules)
            with_any.update(
                m.module_id for m in causes.modules for _, why, _ in causes.of(m) if wanted.admits(ANY, why)
            )
        typed, unannotated = wanted.admits(TYPED, None), wanted.admits(UNANNOTATED, _NO_ANNOTATION)
        return {
            module_id: count
            for module_id, module in self._modules.items()
            if (count := typed * module.typed_slots + with_any[module_id] + unannotated * module.unannotated_slots)
        }

    def in_modules(self, module_ids: Sequence[int]) -> list[ListedSlot]:
        """Lists the wanted slots module by module, each in the order of its source."""
        found = Causes(self._selection, module_ids)
        causes: dict[SlotKey, Cause] = {
            (slot.symbol_id, slot.signature_id, slot.position): cause
            for module in found.modules
            for slot, cause, _ in found.of(module)
        }
        aliased = {symbol_id for (symbol_id, _, _), cause in causes.items() if cause.cause == ALIAS}
        symbols = or_(
            among(t.symbol.c.id, aliased), *(t.symbol.c[f"{state}_slots"] > 0 for state in self._wanted.states)
        )
        places = {module_id: place for place, module_id in enumerate(module_ids)}
        stored = stored_slots(self._selection, module_ids, symbols, causes)
        listed = []
        for slot in sorted(stored, key=lambda slot: (places[slot.module_id], slot.line or 0)):
            cause = _NO_ANNOTATION if slot.type is None else causes.get(slot.key)
            state = UNANNOTATED if slot.type is None else ANY if cause else TYPED
            if self._wanted.admits(state, cause):
                listed.append(self._listed(slot, state, cause))
        return listed

    def _listed(self, slot: StoredSlot, state: str, cause: Cause | None) -> ListedSlot:
        module = self._modules[slot.module_id]
        return ListedSlot(
            slot.fullname,
            slot.kind,
            slot.parameter,
            slot.type,
            state,
            cause=cause.cause if cause else None,
            culprit=cause.culprit if cause else None,
            candidates=cause.candidates if cause else (),
            location=f"{module.path}:{slot.line}" if slot.line else module.path,
            module=module.name,
            is_test=module.is_test,
        )


def all_slots(selection: Selection, wanted: SlotFilter) -> list[ListedSlot]:
    search = _search(selection, wanted)
    return search.in_modules(list(search.counts))


def page_of_slots(selection: Selection, wanted: SlotFilter, window: Window) -> ListPage:
    """Reads only the modules on the page, and so cannot sort or filter."""
    search = _search(selection, wanted)
    total = sum(search.counts.values())
    window = replace(window, number=min(window.number, window.pages(total)))
    modules, skipped = _covering(search.counts, window)
    found = search.in_modules(modules)[skipped : skipped + window.size]
    return ListPage([slot._asdict() for slot in found], window.number, total)


def _search(selection: Selection, wanted: SlotFilter) -> SlotSearch:
    search = SlotSearch(selection, wanted)
    if not search.has_modules and (name := wanted.module or wanted.package):
        raise UnknownNameError(f"{selection.snapshots[0].project} has no such first-party code as {name!r}.")
    return search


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
