"""Gives each module of a snapshot its set of public names.

Names depend on a module's neighbours, but only on its own family of packages and on what other packages
re-export. So they are worked out family by family, and remembered under a digest of just that.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Final

from sqlalchemy import ColumnElement, Connection, select

from typeindex.analysis.public_names import Export, ModuleInfo, Nameable, NameSet, name_family
from typeindex.analysis.reexports import follow_reexports
from typeindex.analysis.visibility import family
from typeindex.db import tables as t
from typeindex.db.facts import NAMES, FactSet
from typeindex.db.sql import among, content_id
from typeindex.ingest.draft import NameSets
from typeindex.model import rules

_symbol, _ref = t.symbol.c, t.cross_ref.c
_DEFINITIONS: Final = select(
    _symbol.id, _symbol.module_id, _symbol.class_id, _symbol.name, _symbol.fullname, _symbol.is_listed
)


def name_modules(connection: Connection, module_ids: Collection[int]) -> NameSets:
    query = select(t.module.c.id, t.module.c.name, t.module.c.has_all).where(among(t.module.c.id, module_ids))
    modules = {row.id: ModuleInfo(*row) for row in connection.execute(query.order_by(t.module.c.id))}
    families: dict[str, list[ModuleInfo]] = defaultdict(list)
    for module in modules.values():
        families[family(module.name)].append(module)
    foreign: dict[str, list[Export]] = defaultdict(list)
    for export in _exports(connection, modules, _ref.is_foreign):
        if export.definition:
            for name in {family(export.module.name), family(export.definition.fullname)}:
                foreign[name].append(export)

    inputs = {name: content_id(repr((rules.RULES.names, members, foreign[name]))) for name, members in families.items()}
    memo = select(t.naming.c.module_id, t.naming.c.name_set_id).where(among(t.naming.c.inputs, inputs.values()))
    naming = NameSets({row.module_id: row.name_set_id for row in connection.execute(memo)})
    for name, members in families.items():
        if not all(module.id in naming.set_ids for module in members):
            for module_id, found in _name(connection, members, foreign[name]).items():
                set_id, rows = _as_set(found)
                naming.set_ids[module_id], naming.new_sets[set_id] = set_id, rows
                naming.memo.setdefault(inputs[name], []).append((inputs[name], module_id, set_id))
    return naming


def _as_set(found: NameSet) -> tuple[int, FactSet]:
    rows: FactSet = {
        t.public_name: sorted(found.names.items()),
        t.public_path: sorted((path, target.fullname, target.id) for path, target in found.paths.items()),
    }
    return NAMES.set_id(rows), rows


def _name(connection: Connection, members: list[ModuleInfo], foreign: list[Export]) -> dict[int, NameSet]:
    modules = {module.id: module for module in members}
    query = _DEFINITIONS.where(among(_symbol.module_id, modules)).order_by(_symbol.id)
    definitions = list(map(Nameable._make, connection.execute(query).all()))
    steps = select(t.mro.c.class_id, t.mro.c.ancestor).join(t.class_, t.class_.c.id == t.mro.c.class_id)
    mros: dict[int, list[str]] = defaultdict(list)
    for class_id, ancestor in connection.execute(
        steps.where(among(t.class_.c.module_id, modules)).order_by(t.mro.c.position)
    ):
        mros[class_id].append(ancestor)
    own = _exports(connection, modules, _ref.is_exported & ~_ref.is_foreign)
    return name_family(members, definitions, mros, own + foreign)


def _exports(connection: Connection, modules: Mapping[int, ModuleInfo], which: ColumnElement[bool]) -> list[Export]:
    query = select(_ref.module_id, _ref.name, _ref.target, _ref.is_listed)
    query = query.where(which, _ref.target.is_not(None), among(_ref.module_id, modules))
    rows = sorted(connection.execute(query).all(), key=lambda row: (row[0], row[1]))
    found = _resolve(connection, modules, {target for _, _, target, _ in rows})
    return [
        Export(modules[module_id], name, target, listed, found.get(target)) for module_id, name, target, listed in rows
    ]


def _resolve(connection: Connection, modules: Mapping[int, ModuleInfo], targets: Iterable[str]) -> dict[str, Nameable]:
    """The definitions that the targets lead to. The chains are loaded in bulk, a step at a time."""
    module_names = {module.name for module in modules.values()}
    found: dict[str, Nameable] = {}
    onward: dict[str, str] = {}
    asked: set[str] = set()
    wanted = names = set(targets) - module_names
    while names:
        asked |= names
        query = _DEFINITIONS.where(among(_symbol.fullname, names)).order_by(_symbol.id)
        found |= {row.fullname: Nameable._make(row) for row in connection.execute(query) if row.module_id in modules}
        hops = select(_ref.module_id, _ref.fullname, _ref.target)
        hops = hops.where(among(_ref.fullname, names - found.keys()), _ref.target.is_not(None))
        onward |= {name: target for module_id, name, target in connection.execute(hops) if module_id in modules}
        names = set(onward.values()) - asked - module_names
    ends = {target: follow_reexports(target, onward.get, module_names.__contains__).name for target in wanted}
    return {target: found[end] for target, end in ends.items() if end in found}
