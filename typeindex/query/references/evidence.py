"""The evidence that snapshots hold of depending on some names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.mentions import IMPLIED
from typeindex.query.scope.selection import Selection, listed

_link, _module, _symbol, _signature = t.snapshot_module.c, t.module.c, t.symbol.c, t.signature.c


class Tie(NamedTuple):
    """A module or a definition that depends on some name."""

    evidence: str
    dependent: str
    module_id: int
    symbol_id: int | None = None
    mask: int = -1
    line: int | None = None


class Ties:
    """The evidence that the selected snapshots hold on some names, by name."""

    def __init__(self, selection: Selection, names: set[str], modules: set[str]) -> None:
        self.selection = selection
        self.of_links = among(_link.snapshot_id, selection.snapshot_ids(selection.everywhere)) & among(
            _link.origin, selection.scope.origins
        )
        self.uses = _grouped(self._uses(names))
        self.bindings = _grouped(self._bindings(names))
        self.annotations = _grouped(self._annotations(names))
        self.heirs = _grouped(self._heirs(names))
        self.importers = _grouped(self._importers(modules))
        heirs = {tie.symbol_id for ties in self.heirs.values() for tie in ties}
        members = select(_symbol.class_id, _symbol.name, _symbol.id, _symbol.fullname).where(
            among(_symbol.class_id, heirs)
        )
        self.members = {(class_id, name): (id_, fullname) for class_id, name, id_, fullname in selection.rows(members)}
        blind = select(_link.module_id, listed(_link.snapshot_id)).where(self.of_links, _link.use_set_id.is_(None))
        self.without_uses = {
            module_id: selection.mask_of(ids) for module_id, ids in selection.rows(blind.group_by(_link.module_id))
        }

    def _uses(self, names: set[str]) -> Iterator[tuple[str, Tie]]:
        keys = (t.use.c.used, t.use.c.user_fullname, _link.module_id, _symbol.id)
        query = (
            select(*keys, listed(_link.snapshot_id))
            .select_from(t.use)
            .join(t.snapshot_module, _link.use_set_id == t.use.c.set_id)
        )
        query = query.outerjoin(
            t.symbol, (_symbol.fullname == t.use.c.user_fullname) & (_symbol.module_id == _link.module_id)
        )
        for used, user, module_id, symbol_id, ids in self.selection.rows(
            query.where(among(t.use.c.used, names), self.of_links).group_by(*keys)
        ):
            yield used, Tie("uses", user, module_id, symbol_id, self.selection.mask_of(ids))

    def _importers(self, modules: set[str]) -> Iterator[tuple[str, Tie]]:
        c = t.import_.c
        keys = (c.imported, _module.name, _link.module_id, c.line)
        query = (
            select(*keys, listed(_link.snapshot_id))
            .select_from(t.import_)
            .join(t.snapshot_module, _link.import_set_id == c.set_id)
        )
        query = query.join(t.module, _module.id == _link.module_id).where(among(c.imported, modules), self.of_links)
        for imported, module, module_id, line, ids in self.selection.rows(query.group_by(*keys)):
            yield imported, Tie("imports", module, module_id, None, self.selection.mask_of(ids), line)

    def _bindings(self, names: set[str]) -> Iterator[tuple[str, Tie]]:
        c = t.cross_ref.c
        query = select(c.target, _module.name, c.module_id).join(t.module, _module.id == c.module_id)
        for target, module, module_id in self.selection.rows(
            query.where(among(c.target, names), self.selection.wants(c.module_id))
        ):
            yield target, Tie("imports", module, module_id)

    def _annotations(self, names: set[str]) -> Iterator[tuple[str, Tie]]:
        mention = t.type_mention.c
        mentioning = select(mention.name).where(among(mention.name, names), mention.relation != IMPLIED)
        of_def = mentioning.add_columns(_signature.fullname, _signature.module_id, _signature.symbol_id)
        of_def = of_def.where(self.selection.wants(_signature.module_id))
        of_symbol = mentioning.add_columns(_symbol.fullname, _symbol.module_id, _symbol.id)
        query = of_def.where(_signature.return_type_id == mention.type_id).union(
            of_def.where(t.argument.c.type_id == mention.type_id, t.argument.c.signature_id == _signature.id),
            of_symbol.where(_symbol.type_id == mention.type_id, self.selection.wants(_symbol.module_id)),
        )
        yield from ((name, Tie("annotation", *rest)) for name, *rest in self.selection.rows(query))

    def _heirs(self, names: set[str]) -> Iterator[tuple[str, Tie]]:
        c, step = t.class_.c, t.mro.c
        query = select(step.ancestor, c.fullname, c.module_id, c.id).join(t.class_, c.id == step.class_id)
        query = query.where(among(step.ancestor, names), step.position > 0, self.selection.wants(c.module_id))
        yield from ((name, Tie("subclasses", *rest)) for name, *rest in self.selection.rows(query))

    def to_name(self, name: str) -> list[Tie]:
        return [*self.uses[name], *self.bindings[name], *self.annotations[name], *self.heirs[name]]

    def to_class(self, name: str, member: str) -> Iterator[Tie]:
        for heir in self.heirs[name]:
            own = self.members.get((heir.symbol_id, member))
            yield heir._replace(evidence="overrides", symbol_id=own[0], dependent=own[1]) if own else heir
        # Where the uses are unknown, holding the class is the best evidence that there is.
        for tie in (*self.bindings[name], *self.annotations[name]):
            yield tie._replace(mask=self.without_uses.get(tie.module_id, 0))


def _grouped(ties: Iterable[tuple[str, Tie]]) -> dict[str, list[Tie]]:
    groups = defaultdict(list)
    for name, tie in ties:
        groups[name].append(tie)
    return groups
