"""The evidence on all the names that some changes touch, read once and looked up for each change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.query.references import evidence
from typeindex.query.references.evidence import Evidence
from typeindex.query.scope.selection import Selection, listed

_link, _symbol = t.snapshot_module.c, t.symbol.c


class Dependent(NamedTuple):
    """A piece of evidence, with the word that `impact` has for its kind."""

    kind: str
    evidence: Evidence


class Dependents:
    """What depends on some names and modules in the selected snapshots, by kind of evidence and by name."""

    def __init__(self, selection: Selection, names: set[str], modules: set[str]) -> None:
        self.uses = _by_name("uses", evidence.uses_of(selection, names))
        self.bindings = _by_name("imports", evidence.bindings_of(selection, names))
        self.annotations = _by_name("annotation", evidence.annotations_of(selection, names, with_self=True))
        self.subclasses = _by_name("subclasses", evidence.subclasses_of(selection, names))
        self.importers = _by_name("imports", evidence.imports_of(selection, modules))
        class_ids = {item.evidence.symbol_id for found in self.subclasses.values() for item in found}
        members = select(_symbol.class_id, _symbol.name, _symbol.id, _symbol.fullname)
        rows = selection.rows(members.where(among(_symbol.class_id, class_ids)))
        self._members = {(row.class_id, row.name): row for row in rows}
        blind = select(_link.module_id, listed(_link.snapshot_id))
        blind = blind.where(evidence.links_in_scope(selection), _link.use_set_id.is_(None)).group_by(_link.module_id)
        self.without_uses = {module_id: selection.mask_of(ids) for module_id, ids in selection.rows(blind)}
        """For each module, the snapshots where its uses are unknown."""

    def of_name(self, name: str) -> list[Dependent]:
        return [*self.uses[name], *self.bindings[name], *self.annotations[name], *self.subclasses[name]]

    def of_member(self, class_name: str, member: str) -> Iterator[Dependent]:
        """Those that depend on a member through its class."""
        for subclass in self.subclasses[class_name]:
            if own := self._members.get((subclass.evidence.symbol_id, member)):
                yield Dependent("overrides", subclass.evidence._replace(symbol_id=own.id, dependent=own.fullname))
            else:
                yield subclass
        # Where the uses are unknown, holding the class is the best evidence that there is.
        for kind, found in (*self.bindings[class_name], *self.annotations[class_name]):
            yield Dependent(kind, found._replace(mask=self.without_uses.get(found.module_id, 0)))


def _by_name(kind: str, found: Iterable[Evidence]) -> dict[str, list[Dependent]]:
    groups = defaultdict(list)
    for item in found:
        groups[item.name].append(Dependent(kind, item))
    return groups
