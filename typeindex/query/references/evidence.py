"""The evidence that snapshots hold of depending on some names. `refs`, `uses` and `impact` all read it here.

Each function finds one kind of evidence. None applies the whole scope: `results.merge` does that.
"""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, literal, or_, select, true, union

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.db.uses import USE_TABLES
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.mentions import IMPLIED
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import top_package, with_parents
from typeindex.model.snapshot_sets import ANYWHERE, SnapshotSet
from typeindex.query.navigate.hierarchy import select_subclasses
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection, joined_ids

_link, _module, _symbol, _signature = t.snapshot_module.c, t.module.c, t.symbol.c, t.signature.c
_mention = t.type_mention.c


class Evidence(NamedTuple):
    """One sign that a module or a definition, the dependent, depends on a name."""

    name: str
    dependent: str
    module_id: int
    symbol_id: int | None = None
    detail: str = ""
    """How it depends on the name, as `refs` shows it."""
    snapshots: SnapshotSet = ANYWHERE
    """The snapshots where it holds, of those that have the module."""
    line: int | None = None
    exported_as: str | None = None
    """The public path under which the dependent passes the name on."""


def links_in_scope(selection: Selection, snapshot_id: ColumnElement[int] = _link.snapshot_id) -> ColumnElement[bool]:
    """The SQL condition that a row of `ti_snapshot_module` is of a selected snapshot, and that the scope admits it."""
    is_chosen = among(snapshot_id, selection.snapshot_ids(selection.everywhere))
    return is_chosen & selection.admits(t.snapshot_module)


def where_available(selection: Selection, fullnames: Mapping[str, SnapshotSet]) -> SnapshotSet:
    """The snapshots whose code can meet one of some definitions, which are given with the snapshots that hold them.

    A snapshot holds only the modules that mypy found and was led to. So it also counts if it has, requires or imports
    the package.
    """
    found = SnapshotSet.union(fullnames.values()) & selection.everywhere
    tops = {top_package(fullname) for fullname in fullnames}
    if found == selection.everywhere or not tops.isdisjoint(sys.stdlib_module_names):
        return selection.everywhere
    modules = {module for fullname in fullnames for module in with_parents(fullname)}
    is_other = among(_link.snapshot_id.op("+")(0), other_ids := selection.snapshot_ids(selection.everywhere - found))
    holding = select(_link.snapshot_id).join(t.module, _module.id == _link.module_id)
    holding = holding.where(among(_module.name, tops), _link.origin != FIRST_PARTY, is_other)
    importing = select(_link.snapshot_id).join(t.import_, _link.import_set_id == t.import_.c.set_id)
    importing = importing.where(among(t.import_.c.imported, modules), t.import_.c.is_suppressed, is_other)
    dependency = t.dependency.c
    provides = (
        literal(" ").concat(dependency.import_names).concat(" ").contains(f" {top} ", autoescape=True) for top in tops
    )
    is_namesake = among(dependency.name, (top.lower().replace("_", "-") for top in tops))
    requiring = select(dependency.snapshot_id).where(
        among(dependency.snapshot_id, other_ids), or_(is_namesake, *provides)
    )
    rows = selection.rows(union(holding, importing, requiring))
    return found | SnapshotSet.union(selection.set_of(str(snapshot_id)) for (snapshot_id,) in rows)


def uses_of(selection: Selection, names: Collection[str]) -> Iterator[Evidence]:
    """The code that uses the names."""
    return uses_where(selection, lambda used: among(used, names))


def uses_where(selection: Selection, condition: Callable[[Column[str]], ColumnElement[bool]]) -> Iterator[Evidence]:
    """The uses that meet a condition on `ti_snapshot_module` and on the column that has what is used."""
    rows: list[Any] = []
    for stored in USE_TABLES:
        keys = (_link.module_id, stored.table.c.user_fullname, stored.used)
        query = select(*keys, joined_ids(_link.snapshot_id)).where(stored.is_linked, condition(stored.used))
        query = query.where(selection.may_hold_set(stored.table.c.set_id, stored.link))
        # `+ 0` keeps the planners from starting at every link of every snapshot.
        rows += selection.rows(query.where(links_in_scope(selection, _link.snapshot_id.op("+")(0))).group_by(*keys))
    users = select(_symbol.module_id, _symbol.fullname, _symbol.id)
    users = users.where(
        among(_symbol.fullname, (row.user_fullname for row in rows)), selection.holds(_symbol.module_id)
    )
    symbol_ids = {(module_id, fullname): symbol_id for module_id, fullname, symbol_id in selection.rows(users)}
    for module_id, user, used, ids in rows:
        yield Evidence(used, user, module_id, symbol_ids.get((module_id, user)), "code", selection.set_of(ids))


def uses_sql(selection: Selection, columns: str, condition: str) -> str:
    """Writes `uses_where` as a query over the view `uses u`."""
    is_public = view_sql.is_public_name(selection, "u", "u.user_fullname")
    return view_sql.select(selection, columns, f"{view_sql.view(selection, 'uses')} u", condition, public=is_public)


def imports_of(selection: Selection, modules: Collection[str]) -> Iterator[Evidence]:
    """The import statements that name the modules."""
    if not modules:
        return
    c = t.import_.c
    keys = (_link.module_id, _module.name, c.imported, c.kind, c.line)
    query = select(*keys, joined_ids(_link.snapshot_id)).select_from(t.import_)
    query = query.join(t.snapshot_module, _link.import_set_id == c.set_id).join(t.module, _module.id == _link.module_id)
    query = query.where(among(c.imported, modules), links_in_scope(selection))
    for module_id, module, imported, kind, line, ids in selection.rows(query.group_by(*keys)):
        yield Evidence(imported, module, module_id, None, kind, selection.set_of(ids), line)


def bindings_of(selection: Selection, names: Collection[str]) -> Iterator[Evidence]:
    """The modules that import the names into their own namespace."""
    ref = t.cross_ref.c
    query = select(ref.module_id, _module.name, _module.is_public, ref.name, ref.is_exported, ref.target)
    query = query.join(t.module, _module.id == ref.module_id)
    query = query.where(among(ref.target, names), selection.wants(ref.module_id))
    for module_id, module, is_public, name, is_exported, target in selection.rows(query):
        path = f"{module}.{name}" if is_exported and is_public else None
        yield Evidence(target, module, module_id, None, f"as {name}", exported_as=path)


def annotations_of(selection: Selection, names: Collection[str], *, with_self: bool) -> Iterator[Evidence]:
    """The returns, parameters, variables and aliases whose types mention the names."""
    if not names:
        return
    mentioning = select(_mention.name).where(among(_mention.name, names), _mention.relation != IMPLIED)
    of_def = mentioning.add_columns(_signature.fullname, _signature.module_id, _signature.symbol_id)
    of_def = of_def.where(selection.wants(_signature.module_id))
    argument = t.argument.c
    of_arguments = of_def.where(argument.type_id == _mention.type_id, argument.signature_id == _signature.id)
    for detail, query in (
        ("return", of_def.where(_signature.return_type_id == _mention.type_id)),
        ("argument", of_arguments.where(true() if with_self else ~argument.is_self).distinct()),
    ):
        for name, fullname, module_id, symbol_id in selection.rows(query):
            yield Evidence(name, fullname, module_id, symbol_id, detail)
    values = mentioning.add_columns(_symbol.fullname, _symbol.module_id, _symbol.id, _symbol.kind)
    values = values.where(_symbol.type_id == _mention.type_id, selection.wants(_symbol.module_id))
    for name, fullname, module_id, symbol_id, kind in selection.rows(values):
        yield Evidence(name, fullname, module_id, symbol_id, "alias" if kind == SymbolKind.ALIAS else "value")


def bases_with(selection: Selection, names: Collection[str]) -> Iterator[tuple[Evidence, str]]:
    """The classes with a base whose type mentions one of the names, each with that base's class."""
    if not names:
        return
    base = t.base.c
    query = select(_mention.name, _symbol.fullname, _symbol.module_id, _symbol.id, base.base)
    query = query.where(among(_mention.name, names), _mention.relation != IMPLIED, selection.wants(_symbol.module_id))
    query = query.where(base.type_id == _mention.type_id, base.class_id == _symbol.id)
    for name, fullname, module_id, symbol_id, base_class in selection.rows(query):
        yield Evidence(name, fullname, module_id, symbol_id, "base"), base_class


def subclasses_of(selection: Selection, names: Collection[str]) -> Iterator[Evidence]:
    """The classes that descend from the names, at any depth."""
    rows = selection.rows(select_subclasses(names).where(selection.wants(t.class_.c.module_id)))
    return (Evidence(ancestor, fullname, module_id, class_id) for module_id, class_id, fullname, ancestor in rows)
