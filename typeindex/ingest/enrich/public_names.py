"""Gives each module of a snapshot its set of public names.

Names depend on a module's neighbours, but only on its own family of packages and on what other packages
re-export. So they are worked out family by family, and remembered under a digest of just that.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, literal_column, select

from typeindex.analysis.public_names import Export, ModuleInfo, Nameable, NameSet, name_family
from typeindex.analysis.reexports import follow_reexports
from typeindex.analysis.visibility import family
from typeindex.db import tables as t
from typeindex.db.facts import NAMES, FactSet
from typeindex.db.sql import among, content_id
from typeindex.ingest.draft import NameSets
from typeindex.model import rules

_symbol, _ref = t.symbol.c, t.cross_ref.c
_DEFINITIONS: Final = select(*(_symbol[name] for name in Nameable._fields))
_IS_FOREIGN: Final[ColumnElement[bool]] = literal_column("ti_cross_ref.is_foreign")
"""The flag as its partial index has it. SQLite does not use that index for `is_foreign = 1`."""


class _Import(NamedTuple):
    """A stored name that a module exports, before its target is looked up."""

    module_id: int
    name: str
    target: str
    is_listed: bool


@dataclass
class _Family:
    """What the database holds of one family's modules."""

    modules: Sequence[ModuleInfo]
    definitions: list[Nameable] = field(default_factory=list)
    mros: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The MRO of each class, by class id."""
    exports: list[Export] = field(default_factory=list)
    """The exported names that lead to the family's own definitions and modules."""

    def definitions_named(self, names: Set[str]) -> list[Nameable]:
        return [definition for definition in self.definitions if definition.fullname in names]


class Naming:
    """Gives each module of a snapshot its set of public names. Only its constructor needs the database."""

    def __init__(
        self, connection: Connection, module_ids: Collection[int], loaded_definitions: Mapping[int, list[Nameable]]
    ) -> None:
        """`loaded_definitions` has the definitions of some modules, by id. The others' are read if they are needed."""
        query = select(t.module.c.id, t.module.c.name, t.module.c.has_all).where(among(t.module.c.id, module_ids))
        modules = {row[0]: ModuleInfo._make(row) for row in connection.execute(query.order_by(t.module.c.id)).all()}
        families: dict[str, list[ModuleInfo]] = defaultdict(list)
        for module in modules.values():
            families[family(module.name)].append(module)
        self._foreign = _foreign_exports(connection, modules)
        self._inputs = {
            name: content_id(repr((rules.RULES.names, members, self._foreign[name])))
            for name, members in families.items()
        }
        memo = select(t.naming.c.module_id, t.naming.c.name_set_id)
        memo = memo.where(among(t.naming.c.inputs, self._inputs.values()))
        self._remembered: dict[int, int] = {row[0]: row[1] for row in connection.execute(memo).all()}
        unnamed = {name: ms for name, ms in families.items() if any(m.id not in self._remembered for m in ms)}
        self._unnamed = _read_families(connection, unnamed, loaded_definitions)

    def name_sets(self) -> NameSets:
        names = NameSets(dict(self._remembered))
        for name, stored in self._unnamed.items():
            inputs, exports = self._inputs[name], stored.exports + self._foreign[name]
            for module_id, found in name_family(stored.modules, stored.definitions, stored.mros, exports).items():
                set_id, rows = _as_set(found)
                names.set_ids[module_id], names.new_sets[set_id] = set_id, rows
                names.memo.setdefault(inputs, []).append((inputs, module_id, set_id))
        return names


def _foreign_exports(connection: Connection, modules: Mapping[int, ModuleInfo]) -> dict[str, list[Export]]:
    """The exports of one family's definitions by another, under each of the two families."""
    foreign: dict[str, list[Export]] = defaultdict(list)
    imports = _imports(connection, modules, _IS_FOREIGN)
    for export in _exports(connection, modules, imports, partial(_stored_definitions, connection, modules)):
        if export.definition:
            for name in {family(export.module.name), family(export.definition.fullname)}:
                foreign[name].append(export)
    return foreign


def _as_set(found: NameSet) -> tuple[int, FactSet]:
    rows: FactSet = {
        t.public_name: sorted(found.names.items()),
        t.public_path: sorted((path, target.fullname, target.id) for path, target in found.paths.items()),
    }
    return NAMES.set_id(rows), rows


def _read_families(
    connection: Connection,
    members: Mapping[str, Sequence[ModuleInfo]],
    loaded_definitions: Mapping[int, list[Nameable]],
) -> dict[str, _Family]:
    """Reads what naming needs of the families, in a few queries for them all.

    A new index has no statistics yet, and its planner may read a whole table for each query.
    """
    families = {name: _Family(modules) for name, modules in members.items()}
    by_module = {module.id: families[name] for name, modules in members.items() for module in modules}
    if not by_module:
        return families
    query = _DEFINITIONS.where(among(_symbol.module_id, by_module.keys() - loaded_definitions.keys()))
    rows = connection.execute(query.order_by(_symbol.module_id, _symbol.id)).all()
    read = {module_id: list(map(Nameable._make, own)) for module_id, own in groupby(rows, key=itemgetter(1))}
    for module_id, stored in by_module.items():
        stored.definitions += loaded_definitions.get(module_id) or read.get(module_id, ())
    class_, step = t.class_.c, t.mro.c
    steps = select(step.position, class_.module_id, step.class_id, step.ancestor).where(
        class_.id == step.class_id, among(class_.module_id, by_module)
    )
    for _, module_id, class_id, ancestor in sorted(connection.execute(steps).all(), key=itemgetter(0)):
        by_module[module_id].mros[class_id].append(ancestor)
    imports: dict[int, list[_Import]] = defaultdict(list)
    for found in _imports(connection, by_module, _ref.is_exported & ~_ref.is_foreign):
        imports[found.module_id].append(found)
    for stored in families.values():
        own = {module.id: module for module in stored.modules}
        exported = [found for module_id in own for found in imports[module_id]]
        stored.exports = _exports(connection, own, exported, stored.definitions_named)
    return families


def _imports(connection: Connection, module_ids: Collection[int], which: ColumnElement[bool]) -> list[_Import]:
    query = select(_ref.module_id, _ref.name, _ref.target, _ref.is_listed)
    query = query.where(which, _ref.target.is_not(None), among(_ref.module_id, module_ids))
    return sorted(map(_Import._make, connection.execute(query).all()), key=itemgetter(0, 1))


def _stored_definitions(connection: Connection, module_ids: Collection[int], names: Set[str]) -> list[Nameable]:
    rows = connection.execute(_DEFINITIONS.where(among(_symbol.fullname, names))).all()
    return sorted(found for found in map(Nameable._make, rows) if found.module_id in module_ids)


def _exports(
    connection: Connection,
    modules: Mapping[int, ModuleInfo],
    imports: Sequence[_Import],
    definitions: Callable[[Set[str]], Iterable[Nameable]],
) -> list[Export]:
    """Pairs each import with the definition that it leads to within `modules`.

    Chains are loaded in bulk, a step at a time.

    `definitions` gives those that have one of some full names, in the order of their ids.
    """
    module_names = {module.name for module in modules.values()}
    found: dict[str, Nameable] = {}
    onward: dict[str, str] = {}
    asked: set[str] = set()
    wanted = names = {imported.target for imported in imports} - module_names
    while names:
        asked |= names
        found |= {definition.fullname: definition for definition in definitions(names)}
        if undefined := names - found.keys():
            hops = select(_ref.module_id, _ref.fullname, _ref.target)
            hops = hops.where(among(_ref.fullname, undefined), _ref.target.is_not(None))
            onward |= {name: target for module_id, name, target in connection.execute(hops) if module_id in modules}
        names = set(onward.values()) - asked - module_names
    ends = {target: follow_reexports(target, onward.get, module_names.__contains__).name for target in wanted}
    reached = {target: found.get(end) for target, end in ends.items()}
    return [
        Export(modules[module_id], name, target, is_listed, reached.get(target))
        for module_id, name, target, is_listed in imports
    ]
