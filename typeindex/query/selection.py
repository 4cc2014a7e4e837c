"""The snapshots that a question covers, and which of them hold a given module.

Questions find their hits among the stored modules, each of which exists once, and attach projects last.
That keeps their cost nearly the same for 500 projects as for one. A set of snapshots is a bit mask.
"""

import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Executable, Row, Text, cast, exists, func, select, true

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.model.facts import ORIGINS
from typeindex.model.text import counted
from typeindex.query import inventory
from typeindex.query.records import Scope


class Holding(NamedTuple):
    """Snapshots that hold a module in the same way."""

    name_set_id: int
    origin: str
    mask: int


class Selection:
    def __init__(self, connection: Connection, scope: Scope) -> None:
        self.connection = connection
        self.scope = scope
        self.notes: list[str] = []
        if unknown := set(scope.origins) - set(ORIGINS):
            raise InputError(f"{min(unknown)!r} is not an origin. Use one of: {', '.join(ORIGINS)}.")
        names = [*scope.projects, *scope.snapshots]
        chosen = [inventory.find_snapshot(connection, name) for name in names] or inventory.current_snapshots(
            connection
        )
        self.snapshots = sorted(set(chosen), key=lambda snapshot: (snapshot.project, snapshot.snapshot_id))
        self.everywhere = (1 << len(self.snapshots)) - 1
        self.is_current = all(snapshot.is_current for snapshot in self.snapshots)
        self.links = t.current_module if self.is_current else t.snapshot_module
        ids = [snapshot.snapshot_id for snapshot in self.snapshots]
        self.is_chosen = among(self.links.c.snapshot_id, ids) if names else true()
        self._bits = {str(snapshot_id): 1 << place for place, snapshot_id in enumerate(ids)}
        self._masks: dict[str, int] = {}
        self._holdings: dict[int, list[Holding]] = {}
        self._projects: dict[int, tuple[str, ...]] = {}
        self._wanted_modules = self._matching_modules(scope.modules) if scope.modules else None
        self._note_gaps()

    def _note_gaps(self) -> None:
        if not self.snapshots:
            self.notes.append("No project has a current snapshot; name another with --snapshot.")
        if incomplete := [snapshot.project for snapshot in self.snapshots if not snapshot.is_complete]:
            shown = ", ".join(incomplete[:3]) + (", ..." if len(incomplete) > 3 else "")
            self.notes.append(
                f"{counted(len(incomplete), 'snapshot')} ({shown}) lost modules at ingest, so the answer may lack "
                "some results. The `problems` view says which."
            )

    def _matching_modules(self, globs: Sequence[str]) -> set[int]:
        pattern = re.compile("|".join(map(fnmatch.translate, globs)))
        ids = {row.id for row in self.rows(select(t.module.c.id, t.module.c.name)) if pattern.match(row.name)}
        if not ids:
            self.notes.append(f"No module matches {', '.join(globs)}.")
        return ids

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self.connection.execute(statement).all()

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """Some snapshot of the selection holds the module."""
        return exists().where(self.links.c.module_id == module_id, self.is_chosen)

    def wants(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """Results may come from the module. `--module` and `--origin` narrow these, not what names mean."""
        of_origin = among(self.links.c.origin, self.scope.origins) if self.scope.origins else true()
        held = exists().where(self.links.c.module_id == module_id, self.is_chosen, of_origin)
        return held if self._wanted_modules is None else among(module_id, self._wanted_modules) & held

    def holdings(self, module_ids: Iterable[int]) -> dict[int, list[Holding]]:
        """The result has these modules, and others that were asked for before."""
        if missing := set(module_ids) - self._holdings.keys():
            link = self.links.c
            keys = (link.module_id, link.name_set_id, link.origin)
            query = select(*keys, func.aggregate_strings(cast(link.snapshot_id, Text), ","))
            self._holdings |= {module_id: [] for module_id in missing}
            for module_id, name_set_id, origin, ids in self.rows(
                query.where(among(link.module_id, missing), self.is_chosen).group_by(*keys)
            ):
                if ids not in self._masks:
                    self._masks[ids] = sum(map(self._bits.__getitem__, ids.split(",")))
                self._holdings[module_id].append(Holding(name_set_id, origin, self._masks[ids]))
        return self._holdings

    def masks(self, module_ids: Iterable[int]) -> dict[int, int]:
        wanted = set(module_ids)
        holdings = self.holdings(wanted)
        return {module_id: sum(holding.mask for holding in holdings[module_id]) for module_id in wanted}

    def placements(self, symbols: Iterable[tuple[int, int]]) -> "Placements":
        """For pairs of a module's id and a symbol's."""
        return Placements(self, set(symbols))

    def projects(self, mask: int) -> tuple[str, ...]:
        if mask not in self._projects:
            names = (snapshot.project for place, snapshot in enumerate(self.snapshots) if mask >> place & 1)
            self._projects[mask] = tuple(dict.fromkeys(names))
        return self._projects[mask]


class Placements:
    """Under which public name, and in which snapshots, each of some symbols is a result."""

    def __init__(self, selection: Selection, symbols: set[tuple[int, int]]) -> None:
        self._scope = selection.scope
        self._holdings = selection.holdings(module_id for module_id, _ in symbols)
        set_ids = {holding.name_set_id for module_id, _ in symbols for holding in self._holdings[module_id]}
        c = t.public_name.c
        # `+ 0` keeps the planners from probing the key for every pair of a set and a symbol.
        query = select(c.set_id, c.symbol_id, c.public_name)
        query = query.where(
            among(c.set_id, set_ids), among(c.symbol_id.op("+")(0), (symbol_id for _, symbol_id in symbols))
        )
        self._names = {(set_id, symbol_id): name for set_id, symbol_id, name in selection.rows(query)}

    def all(self, module_id: int, symbol_id: int, mask: int = -1) -> Iterator[tuple[str | None, Holding]]:
        for holding in self._holdings[module_id]:
            if holding.mask & mask:
                yield self._names.get((holding.name_set_id, symbol_id)), holding

    def wanted(self, module_id: int, symbol_id: int, mask: int = -1) -> Iterator[tuple[str | None, int]]:
        """Only those that `--origin` and `--public` let through."""
        origins = self._scope.origins
        for name, holding in self.all(module_id, symbol_id, mask):
            if (name or not self._scope.public) and (not origins or holding.origin in origins):
                yield name, holding.mask & mask
