"""Snapshots as they would be with other versions of some packages."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, Row, exists, select

from typeindex.change.surface import ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.scope.selection import FEW_MODULES, Selection, joined_ids

_link = t.snapshot_module.alias("source_link").c
"""An alias, since the statement around a subquery may read the same table."""


class Layer(NamedTuple):
    """Some modules of a `source`, which take the place of the projects' own versions."""

    source: ComparedSnapshot
    decides: Callable[[str], SnapshotSet]
    """For a module's name, the snapshots that have it as the source does, or lack it as the source does."""
    fills: SnapshotSet = NOWHERE
    """The snapshots that also gain what else the source has and they lack, such as a new dependency."""


class Overlay:
    """The modules that a selection holds, under some layers. Of those that decide on a module, the first counts."""

    def __init__(self, base: Selection, layers: Sequence[Layer]) -> None:
        self._base, self._layers, self.everywhere = base, layers, base.everywhere
        self._source_ids = {module_id for layer in layers for module_id in layer.source.by_id}
        self._holding: dict[int, SnapshotSet] = {}

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self._base.rows(statement)

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        if self._base.few_modules is not None and len(self._source_ids) <= FEW_MODULES:
            return among(module_id, [*(held.module_id for held in self._base.few_modules), *self._source_ids])
        sources = among(_link.snapshot_id.op("+")(0), (layer.source.snapshot.snapshot_id for layer in self._layers))
        return self._base.holds(module_id) | exists().where(sources, _link.module_id == module_id)

    def snapshots_holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]:
        wanted = set(module_ids)
        if new := wanted - self._holding.keys():
            self._load(new)
        return {module_id: self._holding[module_id] for module_id in wanted}

    def _load(self, module_ids: Collection[int]) -> None:
        module, links, own = t.module.c, self._base.links, self._base.snapshots_holding(module_ids)
        rows = self.rows(select(module.id, module.name).where(among(module.id, module_ids)))
        names = {row.id: row.name for row in rows}
        offered = {names[module_id] for module_id in self._source_ids.intersection(module_ids)}
        query = select(module.name, joined_ids(links.c.snapshot_id)).join(links, links.c.module_id == module.id)
        query = query.where(among(module.name, offered), self._base.is_chosen).group_by(module.name)
        having: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        having |= {name: self._base.set_of(ids) for name, ids in (self.rows(query) if offered else ())}
        for module_id, name in names.items():
            decided = holding = NOWHERE
            claims = [(layer, layer.decides(name)) for layer in self._layers]
            claims += [(it, it.fills - having[name]) for it in self._layers if name in it.source.modules]
            for layer, snapshots in claims:
                holding |= snapshots - decided if module_id in layer.source.by_id else NOWHERE
                decided |= snapshots
            self._holding[module_id] = holding | (own[module_id] - decided)
