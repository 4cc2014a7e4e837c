"""`show`: a definition as a readable stub, with where it is and what it is called."""

from collections import defaultdict
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import select

from typeindex.analysis.visibility import is_public_member
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Target, by_name
from typeindex.errors import UnknownNameError
from typeindex.model.choices import MODULE
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import storable
from typeindex.query.navigate.stubs import Stubs
from typeindex.query.records import Answer, Definition
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import PublicNames, source_paths
from typeindex.query.scope.selection import Selection

_symbol = t.symbol.c


class _Form(NamedTuple):
    """What makes two results of `show` the same across snapshots."""

    fullname: str
    public_name: str | None
    kind: str
    stub: str


def modules_named(selection: Selection, name: str) -> dict[Target, SnapshotSet]:
    """Finds the modules with exactly this name, each with its snapshots.

    `Names.find` may give something else: a function that the module's package binds to the same name.
    """
    module = t.module.c
    rows = selection.rows(select(module.id).where(module.name == storable(name), selection.holds(module.id)))
    return {
        Target(name, MODULE, id_): snapshots
        for id_, snapshots in selection.snapshots_holding(row.id for row in rows).items()
    }


def targets_of(selection: Selection, name: str, prefers_module: bool) -> dict[Target, SnapshotSet]:
    return (modules_named(selection, name) if prefers_module else None) or Names(selection).find(name)


def show(selection: Selection, name: str, prefers_module: bool = False) -> Answer[Definition]:
    """Gives one result for each form that the definition has across the snapshots."""
    targets = targets_of(selection, name, prefers_module)
    stored = [(target.module_id, target) for target in targets if target.module_id is not None]
    if not stored:
        raise UnknownNameError(f"{next(iter(targets)).fullname} is referred to, but the index lacks its definition.")
    public_names = PublicNames(selection, [(module_id, target.symbol_id) for module_id, target in stored])
    scope, stubs_of = selection.scope, cache(partial(Stubs, selection))
    first_seen: dict[_Form, tuple[int, Target, int | None]] = {}
    form_snapshots: dict[_Form, SnapshotSet] = defaultdict(SnapshotSet)
    for module_id, target in stored:
        if selection.wanted_modules is not None and module_id not in selection.wanted_modules:
            continue
        for public_name, holding in public_names.all(module_id, target.symbol_id, targets[target]):
            if (public_name or not scope.public) and holding.is_wanted:
                stub = stubs_of(module_id, holding.source_set_id)
                form = _Form(target.fullname, public_name, target.kind, stub.text(target.symbol_id))
                snapshots = holding.snapshots & targets[target]
                if not form_snapshots[form] or snapshots.first < form_snapshots[form].first:
                    first_seen[form] = (module_id, target, stub.line(target.symbol_id))
                form_snapshots[form] |= snapshots
    results = []
    for form, (module_id, target, line) in first_seen.items():
        (fullname, public_name, kind, text), snapshots = form, form_snapshots[form]
        place = (
            selection.first(snapshots & selection.snapshots_holding([module_id])[module_id]).snapshot_id,
            module_id,
        )
        paths = _public_paths(selection, target, snapshots) | ({public_name} if public_name else set())
        names = tuple(sorted(paths, key=lambda path: (path != public_name, path.count("."), path)))
        path = source_paths(selection, [place])[place]
        results.append(Definition(fullname, public_name, kind, names, path, line, text, selection.projects(snapshots)))
    records = sorted(results, key=lambda result: result.projects)
    return selection.answer(records, lambda: _sql(selection, targets))


def _public_paths(selection: Selection, target: Target, snapshots: SnapshotSet) -> set[str]:
    """Finds all the public paths to a definition. A member is reached by those of its class."""
    symbol_id, suffix = target.symbol_id, ""
    while symbol_id is not None:
        ((class_id, name),) = selection.rows(select(_symbol.class_id, _symbol.name).where(_symbol.id == symbol_id))
        if class_id is None:
            break
        if not is_public_member(name):
            return set()
        symbol_id, suffix = class_id, f".{name}{suffix}"
    link, c = selection.links.c, t.public_path.c
    held = select(link.name_set_id).where(among(link.snapshot_id, selection.snapshot_ids(snapshots)))
    return {
        path + suffix for (path,) in selection.rows(select(c.path).where(c.symbol_id == symbol_id, c.set_id.in_(held)))
    }


def _sql(selection: Selection, targets: dict[Target, SnapshotSet]) -> str:
    fullnames = by_name(targets)
    columns = (
        ("fullname", "module")
        if any(target.symbol_id is None for target in targets)
        else ("fullname", "class_fullname")
    )
    condition = view_sql.any_of(f"({view_sql.where_it_holds(selection, column, fullnames)})" for column in columns)
    return view_sql.select(selection, "fullname, public_name, kind, type, value", "symbols", condition) + "\nORDER BY 1"
