"""Why a slot has Any in it. `coverage --blame` counts these causes, and the list of slots shows them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from typeindex.analysis import slots
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.quality.aliased_slots import AliasedSlot, aliased_slots
from typeindex.quality.coverage import in_scope
from typeindex.query.scope.selection import Selection, listed

_symbol, _slot, _link = t.symbol.c, t.any_slot.c, t.snapshot_module.c


class Cause(NamedTuple):
    """One reason for which slots are not typed."""

    cause: str
    culprit: str | None = None
    candidates: tuple[str, ...] = ()


class ModuleSlots(NamedTuple):
    """Snapshots in which a module has the same slots and causes."""

    module_id: int
    module: str
    unannotated: int
    name_set_id: int
    source_set_id: int | None
    import_set_id: int | None
    mask: int


class AnySlot(NamedTuple):
    """A parameter, return or variable whose type has Any in it."""

    symbol_id: int
    number: int | None
    """Among the stored slots of its symbol. None if only an alias has the Any."""
    cause: str
    fullname: str
    signature_id: int | None
    position: int | None


class Causes:
    """The `modules` in scope that are not wholly typed, and the cause of each Any in them."""

    def __init__(self, selection: Selection, only: Collection[int] | None = None) -> None:
        """`only` narrows the scope to the modules with these ids."""
        self._aliased: dict[int, list[AliasedSlot]] = defaultdict(list)
        for slot in aliased_slots(selection, only):
            self._aliased[slot.module_id].append(slot)
        self.modules = _modules(selection, only, self._aliased.keys())
        self._any_slots = _any_slots(selection, {module.module_id for module in self.modules})
        affected = [module for module in self.modules if self._any_slots[module.module_id]]
        self._public = _public(selection, affected) if selection.scope.public else None
        self._missing = _MissingPackages(selection, affected)

    def of(self, module: ModuleSlots) -> Iterator[tuple[AnySlot, Cause, int]]:
        """Each with the snapshots where that is the slot's cause."""
        for each in self._aliased.get(module.module_id, ()):
            if mask := each.mask & module.mask:
                slot = AnySlot(each.symbol_id, None, slots.ALIAS, each.fullname, each.signature_id, each.position)
                yield slot, Cause(slots.ALIAS, each.alias), mask
        unnamed = []
        for slot in self._any_slots[module.module_id]:
            if self._public is not None and (module.name_set_id, slot.symbol_id) not in self._public:
                continue
            if slot.cause != slots.MISSING_IMPORT:
                yield slot, Cause(slot.cause, slot.fullname if slot.cause == slots.DECORATOR else None), module.mask
            elif package := self._missing.named.get((module.source_set_id, slot.symbol_id, slot.number)):
                yield slot, Cause(slot.cause, package), module.mask
            else:
                unnamed.append(slot)
        for packages, mask in self._missing.candidates(module).items() if unnamed else ():
            is_sole = len(packages) == 1
            cause = Cause(slots.MISSING_IMPORT, packages[0] if is_sole else None, () if is_sole else packages)
            yield from ((slot, cause, mask) for slot in unnamed)


def _modules(selection: Selection, only: Collection[int] | None, aliased: Collection[int]) -> list[ModuleSlots]:
    links = selection.links
    source = links.join(t.module, t.module.c.id == links.c.module_id)
    if selection.is_current:
        is_same = (_link.snapshot_id == links.c.snapshot_id) & (_link.module_id == links.c.module_id)
        source = source.join(t.snapshot_module, is_same)
    counts = t.module
    if selection.scope.public:
        counts = t.public_slots
        source = source.join(counts, counts.c.set_id == links.c.name_set_id)
    sets = (_link.name_set_id, _link.source_set_id, _link.import_set_id)
    keys = (_link.module_id, t.module.c.name, counts.c.unannotated_slots, *sets)
    query = select(*keys, listed(_link.snapshot_id)).select_from(source)
    is_weak = (counts.c.any_slots + counts.c.unannotated_slots > 0) | among(links.c.module_id, aliased)
    query = query.where(in_scope(selection, links), is_weak)
    if only is not None:
        query = query.where(among(links.c.module_id, only))
    return [ModuleSlots._make((*row, selection.mask_of(ids))) for *row, ids in selection.rows(query.group_by(*keys))]


def _any_slots(selection: Selection, module_ids: Collection[int]) -> dict[int, list[AnySlot]]:
    details = (_slot.symbol_id, _slot.number, _slot.cause, _symbol.fullname, _slot.signature_id, _slot.position)
    query = select(_symbol.module_id, *details).join_from(t.symbol, t.any_slot, _slot.symbol_id == _symbol.id)
    found = defaultdict(list)
    for module_id, *row in selection.rows(query.where(among(_symbol.module_id, module_ids))):
        found[module_id].append(AnySlot._make(row))
    return found


def _public(selection: Selection, holdings: Sequence[ModuleSlots]) -> set[tuple[int, int]]:
    named = t.public_name.c
    query = select(named.set_id, named.symbol_id).where(among(named.set_id, (h.name_set_id for h in holdings)))
    return {(row.set_id, row.symbol_id) for row in selection.rows(query)}


class _MissingPackages:
    """The cache says that an Any comes from a missing import, but not from which."""

    def __init__(self, selection: Selection, holdings: Sequence[ModuleSlots]) -> None:
        source, imports, module = t.source_missing.c, t.import_.c, t.module.c
        source_sets = {holding.source_set_id for holding in holdings} - {None}
        rows = selection.rows(select(t.source_missing).where(among(source.set_id, source_sets)))
        self.named: dict[tuple[int | None, int, int | None], str] = {
            (r.set_id, r.symbol_id, r.number): r.package for r in rows
        }
        import_sets = {holding.import_set_id for holding in holdings} - {None}
        suppressed = select(imports.set_id, imports.imported).where(among(imports.set_id, import_sets))
        self._imports: dict[int | None, list[str]] = defaultdict(list)
        for set_id, imported in selection.rows(suppressed.where(imports.is_suppressed)):
            self._imports[set_id].append(imported)
        parents = {part for names in self._imports.values() for name in names for part in slots.parents(name)}
        stored = selection.rows(
            select(module.id, module.name).where(among(module.name, parents), selection.holds(module.id))
        )
        masks = selection.masks(row.id for row in stored)
        self._present: dict[str, int] = defaultdict(int)
        for module_id, name in stored:
            self._present[name] |= masks[module_id]

    def candidates(self, holding: ModuleSlots) -> dict[tuple[str, ...], int]:
        """The packages that the module lacks, with the snapshots where it does."""
        imported = self._imports[holding.import_set_id]
        parents = {parent for name in imported for parent in slots.parents(name)}
        groups = [holding.mask]
        for mask in {self._present[parent] for parent in parents}:
            groups = [part for group in groups for part in (group & mask, group & ~mask) if part]
        found: dict[tuple[str, ...], int] = defaultdict(int)
        for group in groups:
            present = {parent for parent in parents if self._present[parent] & group}
            found[tuple(sorted({slots.missing_package(name, present) for name in imported}))] |= group
        return found
