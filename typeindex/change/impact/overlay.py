"""Snapshots as they would be with another version of a library."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, exists, select

from typeindex.change.impact.library import Library, LibraryHolders
from typeindex.change.surface import ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.scope.selection import FEW_MODULES, Selection, joined_ids

_link = t.snapshot_module.alias("source_link").c
"""An alias, since the statement around a subquery may read the same table."""


class Overlay:
    """The modules that a selection holds, if in some `snapshots` the library's modules were those of `source`.

    Those snapshots also gain what else `source` has and they lack, such as a new dependency. The other snapshots
    are as the overlay `beneath` has them, if there is one.
    """

    def __init__(
        self,
        base: Selection,
        library: Library,
        holders: LibraryHolders,
        source: ComparedSnapshot,
        snapshots: SnapshotSet,
        beneath: "Overlay | None" = None,
    ) -> None:
        self._beneath = beneath or base
        self._base, self.everywhere = base, base.everywhere
        self._library, self._holders, self._source, self._snapshots = library, holders, source, snapshots
        self._gained: dict[int, SnapshotSet] = {}

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self._base.rows(statement)

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        if (
            self._beneath is self._base
            and self._base.few_modules is not None
            and len(self._source.by_id) <= FEW_MODULES
        ):
            return among(module_id, [*(held.module_id for held in self._base.few_modules), *self._source.by_id])
        in_source = exists().where(_link.snapshot_id == self._source.snapshot.snapshot_id, _link.module_id == module_id)
        return self._beneath.holds(module_id) | in_source

    def snapshots_holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]:
        holding = self._beneath.snapshots_holding(module_ids)
        self._load_gains((holding.keys() & self._source.by_id.keys()) - self._gained.keys())
        for module_id, snapshots in holding.items():
            replaced = self._holders.modules.get(module_id, NOWHERE) & self._snapshots
            holding[module_id] = (snapshots - replaced) | self._gained.get(module_id, NOWHERE)
        return holding

    def _load_gains(self, module_ids: Iterable[int]) -> None:
        others = {}
        for module in map(self._source.by_id.__getitem__, module_ids):
            if root := self._library.root_of(module.name):
                self._gained[module.id] = self._snapshots - self._holders.shadowing[root]
            else:
                others[module.name] = module.id
        if not others:
            return
        links = self._base.links
        query = select(t.module.c.name, joined_ids(links.c.snapshot_id)).group_by(t.module.c.name)
        query = query.join(links, links.c.module_id == t.module.c.id)
        held: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        for name, ids in self.rows(query.where(among(t.module.c.name, others), self._base.is_chosen)):
            held[name] = self._base.set_of(ids)
        self._gained |= {module_id: self._snapshots - held[name] for name, module_id in others.items()}
