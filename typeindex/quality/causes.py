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
from typeindex.query.scope.selection import Selection, joined_ids

_symbol, _slot, _link = t.symbol.c, t.any_slot.c, t.snapshot_module.c


class Cause(NamedTuple):
    """One reason for which slots are not typed."""

    cause: str
    culprit: str | None = None
    candidates: tuple[str, ...] = ()


class ModuleSlots(NamedTuple):
    """A module, with the snapshots in which it has the same slots and causes."""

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
        self._public_symbols = _public_symbols(selection, affected) if selection.scope.public else None
        self._package_of_slot = _named_by_sources(selection, affected)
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
        """Gives each slot of a module that has an Any, with its cause and the snapshots where that is the cause."""
        for slot in self._slots(module):
            if self._public_symbols is not None and (module.name_set_id, slot.symbol_id) not in self._public_symbols:
                continue
            if slot.cause != slots.MISSING_IMPORT:
                culprit = slot.fullname if slot.cause == slots.DECORATOR else slot.through
                yield slot, Cause(slot.cause, culprit), module.snapshots
            elif package := self._package_of_slot.get((module.source_set_id, slot.symbol_id, slot.number)):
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
    query = select(*keys, func.max(counts.unannotated_slots), *sets, joined_ids(links.c.snapshot_id)).select_from(
        source
    )
    query = query.where(in_scope(selection, links), counts.any_slots + counts.unannotated_slots > 0)
    if only is not None:
        query = query.where(among(links.c.module_id, only))
    rows = selection.rows(query.group_by(*keys, *sets))
    return [ModuleSlots._make((*row, selection.set_of(ids))) for *row, ids in rows]


def _any_slots(selection: Selection, module_ids: Collection[int]) -> dict[int, list[AnySlot]]:
    """Reads the slots whose own type has an Any, by the id of their module."""
    details = (_slot.symbol_id, _slot.number, _slot.cause, _symbol.fullname, _slot.signature_id, _slot.position)
    query = select(_symbol.module_id, *details, _slot.missing_name)
    query = query.join_from(t.symbol, t.any_slot, _slot.symbol_id == _symbol.id)
    found = defaultdict(list)
    for module_id, *row in selection.rows(query.where(among(_symbol.module_id, module_ids))):
        found[module_id].append(AnySlot._make(row))
    return found


def _aliased_slots(selection: Selection, set_ids: Collection[int | None]) -> dict[int | None, list[AnySlot]]:
    """Reads the slots whose alias has an Any, by the id of their set."""
    query = select(t.aliased_slot, _symbol.fullname).join(t.symbol, _symbol.id == t.aliased_slot.c.symbol_id)
    found: dict[int | None, list[AnySlot]] = defaultdict(list)
    for row in selection.rows(query.where(among(t.aliased_slot.c.set_id, set_ids))):
        found[row.set_id].append(
            AnySlot(row.symbol_id, row.number, slots.ALIAS, row.fullname, row.signature_id, row.position, row.alias)
        )
    return found


def _public_symbols(selection: Selection, modules: Sequence[ModuleSlots]) -> set[tuple[int, int]]:
    named = t.public_name.c
    query = select(named.set_id, named.symbol_id).where(among(named.set_id, (module.name_set_id for module in modules)))
    return {(row.set_id, row.symbol_id) for row in selection.rows(query)}


def _named_by_sources(selection: Selection, modules: Sequence[ModuleSlots]) -> dict[tuple[int | None, int, int], str]:
    """Reads the missing package that the source names for a slot, by set of source facts, symbol and slot."""
    source_sets = {module.source_set_id for module in modules} - {None}
    rows = selection.rows(select(t.source_missing).where(among(t.source_missing.c.set_id, source_sets)))
    return {(row.set_id, row.symbol_id, row.number): row.package for row in rows}


class _FailedImport(NamedTuple):
    """What a cache tells of the import behind an Any."""

    importers: tuple[str, ...]
    """The modules that may have made the import. It is the first of these that a snapshot has."""
    bound_name: str | None
    """The name that it bound: `np` for `import numpy as np`. None in an older snapshot, whose importer is a guess."""


def _failed_import(module: ModuleSlots, slot: AnySlot) -> _FailedImport:
    """Tells which import failed for a slot.

    A snapshot from before revision 0003 does not record that, so the slot's own module is taken. A gap says so.
    """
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
        """The ids of each module's sets of imports, by its name, each with the snapshots that have it."""
        self._read_links(importers)
        imports = t.import_.c
        set_ids = {set_id for by_set in self._links.values() for set_id in by_set} - {None}
        query = select(imports.set_id, imports.imported).where(among(imports.set_id, set_ids), imports.is_suppressed)
        self._unfound: dict[int | None, list[str]] = defaultdict(list)
        for set_id, imported in selection.rows(query):
            self._unfound[set_id].append(imported)
        enclosing = {parent for names in self._unfound.values() for name in names for parent in parents(name)}
        self._read_links(enclosing - self._links.keys())
        self._causes: dict[_FailedImport, dict[Cause, SnapshotSet]] = {}

    def _read_links(self, modules: Collection[str]) -> None:
        selection, keys = self._selection, (t.module.c.name, _link.import_set_id)
        query = select(*keys, joined_ids(_link.snapshot_id)).join(t.snapshot_module, _link.module_id == t.module.c.id)
        is_chosen = among(_link.snapshot_id, selection.snapshot_ids(selection.everywhere))
        for name, set_id, ids in selection.rows(query.where(among(keys[0], modules), is_chosen).group_by(*keys)):
            self._links[name][set_id] = selection.set_of(ids)

    def causes(self, failed: _FailedImport) -> dict[Cause, SnapshotSet]:
        """Gives the causes of a failed import, each with the snapshots where it holds. Together they cover all."""
        if failed not in self._causes:
            found: dict[Cause, SnapshotSet] = defaultdict(SnapshotSet)
            for packages, snapshots in self._missing_packages(failed.importers):
                is_named = len(packages) == 1 and failed.bound_name in (packages[0], None)
                cause = Cause(slots.MISSING_IMPORT, packages[0] if is_named else None, () if is_named else packages)
                found[cause] |= snapshots
            self._causes[failed] = found
        return self._causes[failed]

    def _missing_packages(self, importers: Sequence[str]) -> Iterator[tuple[tuple[str, ...], SnapshotSet]]:
        """Finds the packages that the importing module lacks, with the snapshots where it does."""
        remaining = self._selection.everywhere
        for importer in importers:
            for set_id, snapshots in self._links[importer].items():
                yield from self._as_packages(self._unfound[set_id], snapshots & remaining)
                remaining -= snapshots
        yield (), remaining

    def _as_packages(
        self, imported: Sequence[str], snapshots: SnapshotSet
    ) -> Iterator[tuple[tuple[str, ...], SnapshotSet]]:
        """Turns missing modules into the packages to blame, which depend on the parents that a snapshot has."""
        held = {
            parent: SnapshotSet.union(self._links[parent].values()) for name in imported for parent in parents(name)
        }
        groups = [snapshots]
        for holders in set(held.values()):
            groups = [part for group in groups for part in (group & holders, group - holders) if part]
        for group in groups:
            present = {parent for parent, holders in held.items() if holders & group}
            yield tuple(sorted({slots.missing_package(name, present) for name in imported})), group
