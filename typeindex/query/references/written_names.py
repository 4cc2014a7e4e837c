"""Works out what a name stands for in a question about lines of code."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import ABSENT, Target, by_name
from typeindex.errors import UnknownNameError
from typeindex.model import types
from typeindex.model.nodes import SymbolKind
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.text import storable
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection

_occurrence = t.occurrence.c


class WrittenName(NamedTuple):
    """A name that a user wrote, with the definitions that it means and the snapshots where it means each."""

    targets: dict[Target, SnapshotSet]
    paths: frozenset[str]
    """Where an occurrence has no target, as for a missing package, it counts if it is written as one of these."""

    @property
    def fullnames(self) -> dict[str, SnapshotSet]:
        return by_name(self.targets)

    @property
    def is_unresolved(self) -> ColumnElement[bool]:
        """The SQL condition that an occurrence has no target, and is written as one of the paths."""
        return among(_occurrence.written_path, self.paths) & _occurrence.target.is_(None)

    @property
    def is_unresolved_sql(self) -> str:
        return f"o.target IS NULL AND {view_sql.one_of('o.written_path', self.paths)}"

    def is_named_sql(self, selection: Selection, fullnames: Mapping[str, SnapshotSet]) -> str:
        """The condition that `occurrences o` has one of the full names as its target, or `is_unresolved`."""
        return view_sql.any_of([view_sql.where_it_holds(selection, "o.target", fullnames), self.is_unresolved_sql])


def look_up(names: Names, name: str) -> WrittenName:
    """Finds what a name means. A path that the code writes is accepted even where nothing defines it."""
    selection, path = names.selection, storable(name.strip())
    if not names.catalog.resolve(path) and (found := _targets_written_as(selection, path)):
        if None in found:
            selection.notes.append(f"The index has no definition of {path}, so it is sought as it is written.")
        targets = {Target(fullname or path, ABSENT): selection.everywhere for fullname in found}
        return WrittenName(targets, frozenset({path, *by_name(targets)}))
    try:
        targets = names.find(path)
    except UnknownNameError:
        if not (targets := _member_of_variable(names, path)):
            raise
    _note_inherited(names, path, targets)
    return WrittenName(targets, frozenset({path, *by_name(targets)}))


def _targets_written_as(selection: Selection, path: str) -> set[str | None]:
    is_held = exists().where(selection.links.c.code_set_id == _occurrence.set_id, selection.is_chosen)
    query = select(_occurrence.target).where(_occurrence.written_path == path, is_held).distinct()
    return {target for (target,) in selection.rows(query)}


def _member_of_variable(names: Names, path: str) -> dict[Target, SnapshotSet]:
    """Finds a member through a variable's type: `os.environ.get` is the `get` of that variable's class."""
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
    if classes := {owner.fullname for owner in owners if owner.kind == SymbolKind.CLASS}:
        names.selection.notes += [
            f"{path} is {fullname}, so the answer covers every class that shares it."
            for fullname in by_name(targets)
            if fullname.rpartition(".")[0] not in classes
        ]
