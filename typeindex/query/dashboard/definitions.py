"""What snapshots know of a definition beyond its stub: who has it, who agrees on its types, and its details."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import Final

from sqlalchemy import ColumnElement, Connection, exists, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Target
from typeindex.model.choices import MODULE
from typeindex.model.text import storable
from typeindex.query.dashboard.records import AppliedDecorator, Details, Holder, NameIn, Parent
from typeindex.query.navigate.show import modules_named, targets_of
from typeindex.query.records import Answer
from typeindex.query.scope.selection import Selection

_MOST_PARTS: Final = 50
_symbol, _module, _link = t.symbol.c, t.module.c, t.snapshot_module.c


def prefixes(name: str) -> list[str]:
    """The starts of a dotted name, from its first part to the whole."""
    parts = name.split(".", _MOST_PARTS)
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def details(connection: Connection, snapshot_id: int, target: Target) -> Details:
    is_link = (_link.snapshot_id == snapshot_id) & (_link.module_id == target.module_id)
    link = connection.execute(
        select(t.snapshot_module, _module.name).where(is_link, _module.id == _link.module_id)
    ).one()
    above = prefixes(target.fullname)[:-1]
    held = set(
        connection.scalars(select(_module.name).where(among(_module.name, above), _is_held(_module.id, snapshot_id)))
    )
    classes = known_definitions(connection, (name for name in above if len(name) > len(link.name)), snapshot_id)
    parents = [Parent(name, "class" if name in classes else MODULE if name in held else None) for name in above]
    if target.symbol_id is None:
        return Details(link.origin, link.is_test, False, parents, None, ())
    is_protocol = connection.scalar(select(t.class_.c.is_protocol).where(t.class_.c.id == target.symbol_id))
    source, applied = t.source_symbol.c, t.decorator.c
    written = select(source.docstring).where(source.set_id == link.source_set_id, source.symbol_id == target.symbol_id)
    decorators = select(applied.text, applied.decorator, applied.line).order_by(applied.line, applied.position)
    decorators = decorators.where(applied.set_id == link.code_set_id, applied.symbol_id == target.symbol_id)
    listed = list(map(AppliedDecorator._make, connection.execute(decorators)))
    return Details(link.origin, link.is_test, bool(is_protocol), parents, connection.scalar(written), listed)


def known_definitions(connection: Connection, fullnames: Iterable[str], snapshot_id: int | None) -> set[str]:
    """The names that the snapshot defines. Without one, those that some current snapshot defines."""
    query = select(_symbol.fullname).where(among(_symbol.fullname, map(storable, fullnames)))
    return set(connection.scalars(query.where(_is_held(_symbol.module_id, snapshot_id)).distinct()))


def overload_counts(connection: Connection, fullnames: Iterable[str], snapshot_id: int) -> dict[str, int]:
    """Counts the overloads of each of the functions that has some."""
    c = t.signature.c
    query = select(c.fullname, func.count()).where(among(c.fullname, fullnames), c.overload_index.is_not(None))
    rows = connection.execute(query.where(_is_held(c.module_id, snapshot_id)).group_by(c.fullname))
    return {row[0]: row[1] for row in rows}


def _is_held(module_id: ColumnElement[int], snapshot_id: int | None) -> ColumnElement[bool]:
    if snapshot_id is None:
        return exists().where(t.current_module.c.module_id == module_id)
    return exists().where(_link.snapshot_id == snapshot_id, _link.module_id == module_id)


def holders(selection: Selection, name: str, prefers_module: bool) -> Answer[Holder]:
    """The snapshots that have a definition, in the order of their projects."""
    targets = targets_of(selection, name, prefers_module)
    link = t.snapshot_module.c
    query = select(link.snapshot_id, link.module_id, link.library, link.library_version, link.source_set_id)
    query = query.where(
        among(link.module_id, {target.module_id for target in targets} - {None}),
        among(link.snapshot_id, selection.snapshot_ids(selection.everywhere)),
    )
    links = {(row.snapshot_id, row.module_id): row for row in selection.rows(query)}
    types = _types(selection, (target.symbol_id for target in targets if target.symbol_id is not None))
    by_id = {snapshot.snapshot_id: snapshot for snapshot in selection.snapshots}
    found = []
    for target, snapshots in targets.items():
        shape = (target.fullname, target.kind, *(types[target.symbol_id] if target.symbol_id is not None else ()))
        for snapshot_id in selection.snapshot_ids(snapshots):
            if row := links.get((snapshot_id, target.module_id)):
                release = f"{row.library} {row.library_version}" if row.library_version else row.library
                found.append(Holder(by_id[snapshot_id], target, release, row.source_set_id is not None, shape))
    return selection.answer(sorted(found, key=lambda holder: holder.snapshot.project))


def _types(selection: Selection, symbol_ids: Iterable[int]) -> dict[int, list[Hashable]]:
    symbol, signature = t.symbol.c, t.signature.c
    query = select(symbol.id, symbol.type, symbol.value, symbol.deprecation_message, signature.signature)
    query = query.outerjoin(t.signature, signature.symbol_id == symbol.id).where(among(symbol.id, symbol_ids))
    found: dict[int, list[Hashable]] = defaultdict(list)
    for symbol_id, *facts in selection.rows(query.order_by(signature.id)):
        found[symbol_id] += facts
    return found


def namesake_kinds(selection: Selection, name: str) -> list[str]:
    """The kinds of all that a name means, if one of those is a module."""
    if not modules_named(selection, name):
        return []
    return [MODULE, *(target.kind for target in targets_of(selection, name, False) if target.module_id is not None)]


def known_paths(selection: Selection, paths: Collection[str]) -> list[NameIn]:
    """Each dotted path with each snapshot in which it leads to a module or a definition."""
    catalog = Catalog(selection)
    for path in paths:
        catalog.expect_path(path)
    return [
        NameIn(snapshot_id, path)
        for path in paths
        for target, snapshots in catalog.resolve(path).items()
        if target.module_id is not None
        for snapshot_id in selection.snapshot_ids(snapshots)
    ]
