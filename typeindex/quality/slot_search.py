"""The very parameters, returns and variables behind a figure of `coverage`, or behind a row of its blame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from sqlalchemy import or_, select

from typeindex.analysis.slots import ALIAS, DECORATOR, MISSING_IMPORT, TYPED, UNANNOTATED
from typeindex.db import tables as t
from typeindex.db.slot_counts import slot_counts, with_counts
from typeindex.db.sql import among
from typeindex.quality.causes import Cause, Causes
from typeindex.quality.coverage import in_scope
from typeindex.quality.stored_slots import SlotKey, StoredSlot, stored_slots
from typeindex.query.scope.selection import Selection

ANY: Final = "any"
STATES: Final = (TYPED, ANY, UNANNOTATED)
CAUSES: Final = (UNANNOTATED, "explicit", MISSING_IMPORT, "omitted_generics", ALIAS, DECORATOR, "error", "other")

_link, _module = t.snapshot_module.c, t.module.c
_NO_ANNOTATION: Final = Cause(UNANNOTATED)


@dataclass(frozen=True)
class SlotFilter:
    """Which of a snapshot's slots are wanted. None takes all."""

    states: tuple[str, ...] = (ANY, UNANNOTATED)
    package: str | None = None
    """A top package."""
    module: str | None = None
    is_test: bool | None = None
    cause: str | None = None
    culprit: str | None = None
    candidates: tuple[str, ...] | None = None
    """These are the candidates exactly, and so there is no culprit."""

    def admits(self, state: str, cause: Cause | None) -> bool:
        """A typed slot has no cause."""
        name, culprit, candidates = cause or (None, None, None)
        return (
            state in self.states
            and self.cause in (None, name)
            and self.culprit in (None, culprit)
            and (self.candidates is None or (culprit, candidates) == (None, self.candidates))
        )


class ListedSlot(NamedTuple):
    """A slot, with what `coverage --blame` holds against it. `location` has no line unless the source was read."""

    fullname: str
    kind: str
    parameter: str | None
    type: str | None
    state: str
    cause: str | None
    culprit: str | None
    candidates: tuple[str, ...]
    location: str
    module: str
    is_test: bool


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
        """The package or the module exists, whether or not it has tests."""
        self._modules = {row.id: row for row in modules if wanted.is_test in (None, row.is_test)}
        self.counts = self._count()
        """By the module's id, with the code before the tests."""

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
        """Module by module, each in the order of its source."""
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
