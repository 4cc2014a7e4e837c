"""Follows any dotted path, through re-exports, module aliases and base classes, to what it names."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import select

from typeindex.analysis.environment import expand
from typeindex.analysis.reexports import follow_reexports
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import types
from typeindex.model.choices import MODULE
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.resolve.catalog import Catalog, Variants, World

REFERENCE = "reference"
ABSENT = "absent"
"""The target of a reference, in a module that the snapshot lacks."""


class Target(NamedTuple):
    """The module or definition that a path leads to."""

    fullname: str
    kind: str
    """A symbol's kind, `module` or `absent`."""
    module_id: int | None = None
    symbol_id: int | None = None


def by_name(targets: Mapping[Target, SnapshotSet]) -> dict[str, SnapshotSet]:
    """The snapshots of each full name."""
    snapshots_of: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for target, snapshots in targets.items():
        snapshots_of[target.fullname] |= snapshots
    return snapshots_of


class Paths:
    """Resolves dotted paths in the selected snapshots, loading only the names that it meets."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._modules = Variants(catalog.selection, self._load_modules)
        self._bound = Variants(catalog.selection, self._load_bound)

    def resolve(self, path: str) -> dict[Target, SnapshotSet]:
        """Each thing that the path names, with the snapshots where it does."""
        self.expect(path)
        found: dict[Target, SnapshotSet] = {}
        for target, snapshots in self.catalog.cases(
            self.catalog.selection.everywhere, lambda world: self.follow(world, path)
        ):
            if target:
                found[target] = found.get(target, NOWHERE) | snapshots
        return found

    def expect(self, path: str) -> None:
        parts = path.split(".")
        prefixes = {".".join(parts[:end]) for end in range(1, len(parts) + 1)}
        self._modules.expected |= prefixes
        self._bound.expected |= prefixes

    def expect_definitions(self, fullnames: Iterable[str]) -> None:
        self._bound.expected.update(fullnames)

    def module(self, world: World, name: str) -> Target | None:
        return world.pick(self._modules.of(name))

    def follow(self, world: World, path: str) -> Target | None:
        """As in Python, a name that a package binds hides its submodule of that name."""
        if found := self.lookup(world, path) or self.module(world, path):
            return found
        parent_path, _, name = path.rpartition(".")
        parent = self.follow(world, parent_path) if 0 < parent_path.count(".") + bool(parent_path) < 50 else None
        if parent is None or parent.kind == ABSENT:
            return None
        if parent.kind == MODULE:
            return self.lookup(world, f"{parent.fullname}.{name}") or self.module(world, f"{parent.fullname}.{name}")
        info = world.class_(expand(world, types.named(parent.fullname)).name)
        ancestors = info.ancestors if info else ()
        self.expect_definitions(f"{ancestor}.{name}" for ancestor in ancestors)
        return next(filter(None, (self.lookup(world, f"{ancestor}.{name}") for ancestor in ancestors)), None)

    def lookup(self, world: World, fullname: str) -> Target | None:
        """The definition with this full name, or the one that a re-export of that name leads to."""

        def target_of(name: str) -> str | None:
            bound = world.pick(self._bound.of(name))
            return bound.fullname if bound and bound.kind == REFERENCE else None

        end = follow_reexports(fullname, target_of, lambda name: self.module(world, name))
        if end.reason == "module":
            return self.module(world, end.name)
        if end.reason == "circle":
            return Target(end.name, ABSENT)
        return world.pick(self._bound.of(end.name)) or (None if end.name == fullname else Target(end.name, ABSENT))

    def _load_modules(self, names: set[str]) -> list[tuple[str, int, Target]]:
        m, selection = t.module.c, self.catalog.selection
        rows = selection.rows(select(m.name, m.id).where(among(m.name, names), selection.holds(m.id)))
        return [(name, module_id, Target(name, MODULE, module_id)) for name, module_id in rows]

    def _load_bound(self, names: set[str]) -> list[tuple[str, int, Target]]:
        s, r = t.symbol.c, t.cross_ref.c
        rows, holds = self.catalog.selection.rows, self.catalog.selection.holds
        defined = select(s.fullname, s.kind, s.module_id, s.id).where(among(s.fullname, names), holds(s.module_id))
        imported = select(r.fullname, r.module_id, r.target).where(among(r.fullname, names), holds(r.module_id))
        symbols, references = rows(defined.order_by(s.id)), rows(imported.where(r.target.is_not(None)))
        self._modules.expected |= {row.target for row in references}
        self._bound.expected |= {row.target for row in references}
        return [
            *((row.fullname, row.module_id, Target(*row)) for row in symbols),
            *((name, module_id, Target(target, REFERENCE)) for name, module_id, target in references),
        ]
