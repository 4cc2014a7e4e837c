"""The snapshots that a question covers, and which of them hold a given module.

Questions find their hits among the stored modules, each of which exists once, and attach projects last.
That keeps their cost nearly the same for 500 projects as for one.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from typing import Any, Final, Literal, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Executable, FromClause, Row, Text, cast, exists, func, select, true

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.model.facts import FIRST_PARTY, ORIGINS
from typeindex.model.snapshot_sets import ANYWHERE, SnapshotSet
from typeindex.query.gaps import GapFinder
from typeindex.query.records import Answer, Gap, Scope, Snapshot, check_limit
from typeindex.query.scope import inventory

R = TypeVar("R")
FEW_MODULES: Final = 500
"""So many can be listed in each statement at little cost. A larger project's own size outweighs its neighbours."""


class Holding(NamedTuple):
    """Snapshots that hold a module in the same way."""

    name_set_id: int
    origin: str
    source_set_id: int | None
    snapshots: SnapshotSet
    is_wanted: bool
    """The scope's origins, and its choice on tests, let results come from it."""


class HeldModule(NamedTuple):
    """A module of a snapshot, with the ids of its sets of uses and of occurrences."""

    module_id: int
    use_set_id: int | None
    code_set_id: int | None


def own_by_default(scope: Scope) -> Scope:
    return scope if scope.origins else replace(scope, origins=(FIRST_PARTY,))


def listed(snapshot_id: ColumnElement[Any]) -> ColumnElement[str]:
    """A group's snapshots in one value, which costs far less to fetch than a row for each."""
    return func.aggregate_strings(cast(snapshot_id, Text), ",")


class Selection:
    """The snapshots and modules that a scope chooses, with the connection and the notes of one question."""

    def __init__(self, connection: Connection, scope: Scope, limit: int | None = None) -> None:
        check_limit(limit)
        self.connection = connection
        self.limit = limit
        self.enough = None if limit is None else limit + 1
        """A question may stop at so many rows. The one past the limit shows that there are more."""
        # Copied, as the SQL is built later and the caller may change its lists.
        self.scope = replace(
            scope,
            projects=tuple(scope.projects),
            snapshots=tuple(scope.snapshots),
            modules=tuple(scope.modules),
            origins=tuple(scope.origins),
        )
        self.notes: list[str] = []
        self.gaps: list[Gap] = []
        if unknown := set(scope.origins) - set(ORIGINS):
            raise InputError(f"{min(unknown)!r} is not an origin. Use one of: {', '.join(ORIGINS)}.")
        names = [*scope.projects, *scope.snapshots]
        chosen = [inventory.find_snapshot(connection, name) for name in names] or inventory.current_snapshots(
            connection
        )
        self.snapshots = sorted(set(chosen), key=lambda snapshot: (snapshot.project, snapshot.snapshot_id))
        self.everywhere = SnapshotSet.up_to(len(self.snapshots))
        self.is_current = all(snapshot.is_current for snapshot in self.snapshots)
        self.links = t.current_module if self.is_current else t.snapshot_module
        ids = [snapshot.snapshot_id for snapshot in self.snapshots]
        self._named_ids = ids if names else None
        self.is_chosen = self._is_chosen(self.links)
        self._alone = {str(snapshot_id): SnapshotSet.only(number) for number, snapshot_id in enumerate(ids)}
        self._sets: dict[str, SnapshotSet] = {}
        self._holdings: dict[int, list[Holding]] = {}
        self._projects: dict[SnapshotSet, tuple[str, ...]] = {}
        self.few = self._few_modules(ids) if names else None
        """All the modules of the named snapshots, if they are few. A planner that is given their ids can start from
        them, and so never meets the other projects' versions of a name."""
        self.wanted_modules = self._matching_modules(scope.modules) if scope.modules else None
        self._note_gaps()

    def _few_modules(self, snapshot_ids: Sequence[int]) -> list[HeldModule] | None:
        link = t.snapshot_module.c
        query = select(*(link[name] for name in HeldModule._fields)).where(among(link.snapshot_id, snapshot_ids))
        is_few = sum(snapshot.module_count for snapshot in self.snapshots) <= FEW_MODULES
        return list(map(HeldModule._make, self.rows(query))) if is_few else None

    def _note_gaps(self) -> None:
        if not self.snapshots:
            self.notes.append("No project has a current snapshot; name another with `snapshots=`.")
        finder = self.gap_finder()
        self.add_gaps(finder.lost_modules())
        self.notes += finder.other_losses()

    def gap_finder(self, snapshots: SnapshotSet = ANYWHERE) -> GapFinder:
        """For the scope, in all the snapshots or in the given ones."""
        return GapFinder(self.connection, self.records(snapshots), self.scope)

    def add_gaps(self, gaps: Sequence[Gap]) -> None:
        """The answer will have them. Lost modules are added at the start, since they bear on every question."""
        self.gaps += gaps

    def _matching_modules(self, globs: Sequence[str]) -> dict[int, str]:
        pattern = re.compile("|".join(map(fnmatch.translate, globs)))
        modules = self.rows(select(t.module.c.id, t.module.c.name))
        found = {module_id: name for module_id, name in modules if pattern.match(name)}
        if not found:
            self.notes.append(f"No module matches {', '.join(globs)}.")
        return found

    def answer(self, records: Iterable[R], sql: str | Callable[[], str] = "", cut_note: str = "") -> Answer[R]:
        """Cut to the limit, with the notes so far. `sql` must not query, since the connection may close first."""
        return Answer(records, self.notes, sql, self.gaps).first(self.limit, is_whole=False, note=cut_note)

    def has_enough(self, results: Sized) -> bool:
        return self.enough is not None and len(results) >= self.enough

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self.connection.execute(statement).all()

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """Some snapshot of the selection holds the module."""
        if self.few is not None:
            return among(module_id, (held.module_id for held in self.few))
        return self._has_link(module_id, is_admitted=False)

    def _has_link(self, module_id: ColumnElement[Any], *, is_admitted: bool) -> ColumnElement[bool]:
        links = self.links.alias()  # The statement around this one may read the same table.
        found = exists().where(links.c.module_id == module_id, self._is_chosen(links))
        return found.where(self.admits(links)) if is_admitted else found

    def _is_chosen(self, links: FromClause) -> ColumnElement[bool]:
        return true() if self._named_ids is None else among(links.c.snapshot_id, self._named_ids)

    def admits(self, links: FromClause) -> ColumnElement[bool]:
        """The rows, of either table of links, that the scope's origins and its choice on tests let through."""
        of_origin = among(links.c.origin, self.scope.origins) if self.scope.origins else true()
        return of_origin if self.scope.tests else of_origin & ~links.c.is_test

    def wants(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """Results may come from the module. `--module` and `--origin` narrow these, not what names mean."""
        held = self.holds(module_id)
        if self.scope.origins or not self.scope.tests:
            admitted = self._has_link(module_id, is_admitted=True)
            held = admitted if self.few is None else held & admitted
        return held if self.wanted_modules is None else among(module_id, self.wanted_modules) & held

    def may_hold_set(
        self, set_id: ColumnElement[Any], kind: Literal["use_set_id", "code_set_id"]
    ) -> ColumnElement[bool]:
        """Only a hint for the planners: it can be true of other sets too."""
        return true() if self.few is None else among(set_id, {getattr(held, kind) for held in self.few} - {None})

    def holdings(self, module_ids: Iterable[int]) -> dict[int, list[Holding]]:
        """The result has these modules, and others that were asked for before."""
        if missing := set(module_ids) - self._holdings.keys():
            link = self.links.c
            keys = [link.module_id, link.name_set_id, link.origin, link.source_set_id]
            keys += [] if self.scope.tests else [link.is_test]  # Without it, an index has all the columns.
            query = select(*keys, listed(link.snapshot_id)).where(among(link.module_id, missing), self.is_chosen)
            self._holdings |= {module_id: [] for module_id in missing}
            for module_id, name_set_id, origin, source_set_id, *is_test, ids in self.rows(query.group_by(*keys)):
                is_wanted = not any(is_test) and origin in (self.scope.origins or ORIGINS)
                holding = Holding(name_set_id, origin, source_set_id, self.set_of(ids), is_wanted)
                self._holdings[module_id].append(holding)
        return self._holdings

    def set_of(self, snapshot_ids: str) -> SnapshotSet:
        """The snapshots in a value of `listed`. Most modules are held by the same few sets of snapshots."""
        if snapshot_ids not in self._sets:
            self._sets[snapshot_ids] = SnapshotSet.union(map(self._alone.__getitem__, snapshot_ids.split(",")))
        return self._sets[snapshot_ids]

    def snapshots_holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]:
        wanted = set(module_ids)
        holdings = self.holdings(wanted)
        return {
            module_id: SnapshotSet.union(holding.snapshots for holding in holdings[module_id]) for module_id in wanted
        }

    def where(self, is_wanted: Callable[[Snapshot], bool]) -> SnapshotSet:
        return SnapshotSet.union(SnapshotSet.only(n) for n, it in enumerate(self.snapshots) if is_wanted(it))

    def records(self, snapshots: SnapshotSet) -> list[Snapshot]:
        return [self.snapshots[number] for number in snapshots & self.everywhere]

    def projects(self, snapshots: SnapshotSet) -> tuple[str, ...]:
        if snapshots not in self._projects:
            names = (snapshot.project for snapshot in self.records(snapshots))
            self._projects[snapshots] = tuple(dict.fromkeys(names))
        return self._projects[snapshots]

    def first(self, snapshots: SnapshotSet) -> Snapshot:
        return self.snapshots[snapshots.first]

    def snapshot_ids(self, snapshots: SnapshotSet) -> list[int]:
        return [snapshot.snapshot_id for snapshot in self.records(snapshots)]
