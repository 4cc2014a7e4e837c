"""What a name stands for in a question about lines of code, and how the views say the same."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import ABSENT, Target, by_name
from typeindex.errors import UnknownNameError
from typeindex.model import types
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.text import storable
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection

_occurrence = t.occurrence.c


class Sought(NamedTuple):
    """The definitions that a name means, each with the snapshots where it does."""

    targets: dict[Target, SnapshotSet]
    paths: frozenset[str]
    """Where an occurrence has no target, as for a missing package, it counts if it is written as one of these."""

    @property
    def snapshots_of(self) -> dict[str, SnapshotSet]:
        return by_name(self.targets)

    @property
    def is_unresolved(self) -> ColumnElement[bool]:
        return among(_occurrence.written_path, self.paths) & _occurrence.target.is_(None)

    @property
    def is_unresolved_sql(self) -> str:
        return f"o.target IS NULL AND {view_sql.one_of('o.written_path', self.paths)}"


def sought(names: Names, name: str) -> Sought:
    """A path that code writes is known even where nothing defines it."""
    selection, path = names.selection, storable(name.strip())
    if not names.catalog.resolve(path) and (written := _targets_written_as(selection, path)):
        if None in written:
            selection.notes.append(f"The index has no definition of {path}, so it is sought as it is written.")
        targets = {Target(fullname or path, ABSENT): selection.everywhere for fullname in written}
        return Sought(targets, frozenset({path, *by_name(targets)}))
    try:
        targets = names.find(path)
    except UnknownNameError:
        if not (targets := _member_of_variable(names, path)):
            raise
    _note_inherited(names, path, targets)
    return Sought(targets, frozenset({path, *by_name(targets)}))


def _targets_written_as(selection: Selection, path: str) -> set[str | None]:
    is_held = exists().where(selection.links.c.code_set_id == _occurrence.set_id, selection.is_chosen)
    query = select(_occurrence.target).where(_occurrence.written_path == path, is_held).distinct()
    return {target for (target,) in selection.rows(query)}


def _member_of_variable(names: Names, path: str) -> dict[Target, SnapshotSet]:
    """`os.environ.get` is the `get` of that variable's class."""
    owner, _, member = path.rpartition(".")
    variables = {
        target.symbol_id: snapshots for target, snapshots in names.catalog.resolve(owner).items() if target.symbol_id
    }
    symbol, type_ = t.symbol.c, t.type_.c
    query = select(symbol.id, type_.name).join_from(t.symbol, t.type_, type_.id == symbol.type_id)
    found: dict[Target, SnapshotSet] = {}
    for symbol_id, class_ in names.selection.rows(query.where(among(symbol.id, variables), type_.kind == types.NAMED)):
        for target, snapshots in names.catalog.resolve(f"{class_}.{member}").items():
            found[target] = found.get(target, NOWHERE) | snapshots & variables[symbol_id]
            names.selection.notes.append(f"{path} is taken to mean {target.fullname}, on any value.")
    return found


def _note_inherited(names: Names, path: str, targets: dict[Target, SnapshotSet]) -> None:
    owners = names.catalog.resolve(path.rpartition(".")[0])
    if classes := {owner.fullname for owner in owners if owner.kind == "class"}:
        names.selection.notes += [
            f"{path} is {fullname}, so the answer covers every class that shares it."
            for fullname in by_name(targets)
            if fullname.rpartition(".")[0] not in classes
        ]


def occurrences_sql(selection: Selection, columns: str, joined: str, *conditions: str, owner: str) -> str:
    """Over `occurrences o`, and the view `joined` as `j` if there is one. `--public` asks about the name `owner`."""
    source = f"{view_sql.view(selection, 'occurrences')} o"
    if joined:
        using = "project, snapshot_id, module, top_package, origin, occurrence_id"
        source += f"\nJOIN {view_sql.view(selection, joined)} j USING ({using})"
    is_public = (
        f"EXISTS (SELECT 1 FROM {view_sql.view(selection, 'symbols')} s\n"
        f"    WHERE s.snapshot_id = o.snapshot_id AND s.fullname = {owner} AND s.is_public)"
    )
    columns = f"DISTINCT o.path || ':' || o.line || ':' || o.col AS location, {columns}"
    return view_sql.select(selection, columns, source, *conditions, public=is_public)
