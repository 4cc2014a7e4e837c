"""Why a slot has Any in it. `coverage --blame` counts these causes, and the list of slots shows them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from typeindex.analysis import slots
from typeindex.db import tables as t
from typeindex.db.slot_counts import slot_counts, with_counts
from typeindex.db.sql import among
from typeindex.model.paths import parents
from typeindex.model.snapshot_sets import SnapshotSet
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
    alias_set_id: int | None
    snapshots: SnapshotSet


class AnySlot(NamedTuple):
    """A parameter, return or variable whose type has Any in it."""

    symbol_id: int
    number: int
    cause: str
    fullname: str
    signature_id: int | None
    position: int | None
    through: str | None
    """The alias that has the Any, or the name that a failed import bound."""


class Causes:
    """The `modules` in scope that are not wholly typed, and the cause of each Any in them."""

    def __init__(self, selection: Selection, only: Collection[int] | None = None) -> None:
        """`only` narrows the scope to the modules with these ids."""
        self.modules = _modules(selection, only)
        self._any_slots = _any_slots(selection, {module.module_id for module in self.modules})
        self._aliased = _aliased_slots(selection, {module.alias_set_id for module in self.modules} - {None})
        affected = [module for module in self.modules if self._slots(module)]
        self._public = _public(selection, affected) if selection.scope.public else None
        self._named = _named_by_sources(selection, affected)
        importers = {
            importer
            for module in affected
            for slot in self._any_slots[module.module_id]
            if slot.cause == slots.MISSING_IMPORT
            for importer in _failed_import(module, slot).importers
        }
        self._failed_imports = _FailedImports(selection, importers)

    def _slots(self, module: ModuleSlots) -> list[AnySlot]:
        return self._aliased[module.alias_set_id] + self._any_slots[module.module_id]

    def of(self, module: ModuleSlots) -> Iterator[tuple[AnySlot, Cause, SnapshotSet]]:
        """Each with the snapshots where that is the slot's cause."""
        for slot in self._slots(module):
            if self._public is not None and (module.name_set_id, slot.symbol_id) not in self._public:
                continue
            if slot.cause != slots.MISSING_IMPORT:
                culprit = slot.fullname if slot.cause == slots.DECORATOR else slot.through
                yield slot, Cause(slot.cause, culprit), module.snapshots
            elif package := self._named.get((module.source_set_id, slot.symbol_id, slot.number)):
                yield slot, Cause(slot.cause, package), module.snapshots
            else:
                for cause, snapshots in self._failed_imports.causes(_failed_import(module, slot)).items():
                    if snapshots & module.snapshots:
                        yield slot, cause, snapshots & module.snapshots


def _modules(selection: Selection, only: Collection[int] | None) -> list[ModuleSlots]:
    links, is_public = selection.links, selection.scope.public
    source = with_counts(links.join(t.module, t.module.c.id == links.c.module_id), links, public=is_public)
    counts = slot_counts(public=is_public)
    keys = (links.c.module_id, t.module.c.name)
    sets = (links.c.name_set_id, links.c.source_set_id, links.c.alias_set_id)
    query = select(*keys, func.max(counts.unannotated_slots), *sets, listed(links.c.snapshot_id)).select_from(source)
    query = query.where(in_scope(selection, links), counts.any_slots + counts.unannotated_slots > 0)
    if only is not None:
        query = query.where(among(links.c.module_id, only))
    rows = selection.rows(query.group_by(*keys, *sets))
    return [ModuleSlots._make((*row, selection.set_of(ids))) for *row, ids in rows]


def _any_slots(selection: Selection, module_ids: Collection[int]) -> dict[int, list[AnySlot]]:
    """By module id."""
    details = (_slot.symbol_id, _slot.number, _slot.cause, _symbol.fullname, _slot.signature_id, _slot.position)
    query = select(_symbol.module_id, *details, _slot.missing_name)
    query = query.join_from(t.symbol, t.any_slot, _slot.symbol_id == _symbol.id)
    found = defaultdict(list)
    for module_id, *row in selection.rows(query.where(among(_symbol.module_id, module_ids))):
        found[module_id].append(AnySlot._make(row))
    return found


def _aliased_slots(selection: Selection, set_ids: Collection[int | None]) -> dict[int | None, list[AnySlot]]:
    """By set id."""
    query = select(t.aliased_slot, _symbol.fullname).join(t.symbol, _symbol.id == t.aliased_slot.c.symbol_id)
    found: dict[int | None, list[AnySlot]] = defaultdict(list)
    for r in selection.rows(query.where(among(t.aliased_slot.c.set_id, set_ids))):
        found[r.set_id].append(
            AnySlot(r.symbol_id, r.number, slots.ALIAS, r.fullname, r.signature_id, r.position, r.alias)
        )
    return found


def _public(selection: Selection, holdings: Sequence[ModuleSlots]) -> set[tuple[int, int]]:
    named = t.public_name.c
    query = select(named.set_id, named.symbol_id).where(among(named.set_id, (h.name_set_id for h in holdings)))
    return {(row.set_id, row.symbol_id) for row in selection.rows(query)}


def _named_by_sources(selection: Selection, holdings: Sequence[ModuleSlots]) -> dict[tuple[int | None, int, int], str]:
    """The missing packages that the sources lead to, by the set of source facts, the symbol and the slot's number."""
    source_sets = {holding.source_set_id for holding in holdings} - {None}
    rows = selection.rows(select(t.source_missing).where(among(t.source_missing.c.set_id, source_sets)))
    return {(row.set_id, row.symbol_id, row.number): row.package for row in rows}


class _FailedImport(NamedTuple):
    """What a cache tells of the import behind an Any."""

    importers: tuple[str, ...]
    """The module that made it is the first of these that a snapshot has."""
    bound_name: str | None
    """`np` for `import numpy as np`. None in an older snapshot, where the importer is a guess."""


def _failed_import(module: ModuleSlots, slot: AnySlot) -> _FailedImport:
    """A snapshot from before revision 0003 keeps the answer that it gave, and has a gap that says so."""
    if module.alias_set_id is None:
        return _FailedImport((module.module,), None)
    name = slot.through or ""
    return _FailedImport(tuple(reversed(parents(name))), name.rpartition(".")[2])


class _FailedImports:
    """Finds the packages that a failed import may have been of: those that its module lacks.

    The cache does not say which it was, and importing a name that an installed module lacks gives the same Any. So
    a package is the culprit only if it is the sole one, and the import bound its very name.
    """

    def __init__(self, selection: Selection, importers: Collection[str]) -> None:
        self._selection = selection
        self._links: dict[str, dict[int | None, SnapshotSet]] = defaultdict(dict)
        """For a module's name: the ids of its sets of imports, each with the snapshots that have it."""
        self._read_links(importers)
        imports = t.import_.c
        set_ids = {set_id for snapshots_of in self._links.values() for set_id in snapshots_of} - {None}
        query = select(imports.set_id, imports.imported).where(among(imports.set_id, set_ids), imports.is_suppressed)
        self._unfound: dict[int | None, list[str]] = defaultdict(list)
        for set_id, imported in selection.rows(query):
            self._unfound[set_id].append(imported)
        enclosing = {parent for names in self._unfound.values() for name in names for parent in parents(name)}
        self._read_links(enclosing - self._links.keys())
        self._causes: dict[_FailedImport, dict[Cause, SnapshotSet]] = {}

    def _read_links(self, modules: Collection[str]) -> None:
        selection, keys = self._selection, (t.module.c.name, _link.import_set_id)
        query = select(*keys, listed(_link.snapshot_id)).join(t.snapshot_module, _link.module_id == t.module.c.id)
        is_chosen = among(_link.snapshot_id, selection.snapshot_ids(selection.everywhere))
        for name, set_id, ids in selection.rows(query.where(among(keys[0], modules), is_chosen).group_by(*keys)):
            self._links[name][set_id] = selection.set_of(ids)

    def causes(self, failed: _FailedImport) -> dict[Cause, SnapshotSet]:
        """Each with the snapshots where it holds. Together they cover all snapshots."""
        if failed not in self._causes:
            found: dict[Cause, SnapshotSet] = defaultdict(SnapshotSet)
            for packages, snapshots in self._missing_packages(failed.importers):
                is_named = len(packages) == 1 and failed.bound_name in (packages[0], None)
                cause = Cause(slots.MISSING_IMPORT, packages[0] if is_named else None, () if is_named else packages)
                found[cause] |= snapshots
            self._causes[failed] = found
        return self._causes[failed]

    def _missing_packages(self, importers: Sequence[str]) -> Iterator[tuple[tuple[str, ...], SnapshotSet]]:
        """The packages that the importing module lacks, with the snapshots where it does."""
        left = self._selection.everywhere
        for importer in importers:
            for set_id, snapshots in self._links[importer].items():
                yield from self._as_packages(self._unfound[set_id], snapshots & left)
                left -= snapshots
        yield (), left

    def _as_packages(
        self, imported: Sequence[str], snapshots: SnapshotSet
    ) -> Iterator[tuple[tuple[str, ...], SnapshotSet]]:
        """The package to blame for a missing module depends on which of its parents a snapshot has."""
        held = {
            parent: SnapshotSet.union(self._links[parent].values()) for name in imported for parent in parents(name)
        }
        groups = [snapshots]
        for holders in set(held.values()):
            groups = [part for group in groups for part in (group & holders, group - holders) if part]
        for group in groups:
            present = {parent for parent, holders in held.items() if holders & group}
            yield tuple(sorted({slots.missing_package(name, present) for name in imported})), group
