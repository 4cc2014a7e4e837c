"""The snapshots that a question covers, and which of them hold a given module.

Questions find their hits among the stored modules, each of which exists once, and attach projects last.
That keeps their cost nearly the same for 500 projects as for one.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from typing import Any, Final, NamedTuple, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    FromClause,
    Row,
    Select,
    Text,
    cast,
    exists,
    func,
    select,
    true,
)

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.model.facts import FIRST_PARTY, ORIGINS
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet
from typeindex.query.gaps import GapFinder
from typeindex.query.records import Answer, Gap, Scope, Snapshot, check_limit
from typeindex.query.scope import inventory

R = TypeVar("R")
FEW_MODULES: Final = 500
"""The most modules whose ids are listed in each statement, which costs little up to this number.

A larger project gains little by such a list, since its own size outweighs what other projects add to the work.
"""


class Holding(NamedTuple):
    """The snapshots that hold a module with the same public names, origin and source facts."""

    name_set_id: int
    origin: str
    source_set_id: int | None
    snapshots: SnapshotSet
    is_wanted: bool
    """Whether the scope's origins, and its choice on tests, let results come from it."""


class HeldModule(NamedTuple):
    """A module of a snapshot, with the ids of its sets of uses and of occurrences."""

    module_id: int
    use_set_id: int | None
    code_set_id: int | None


def own_by_default(scope: Scope) -> Scope:
    """Narrows a scope to first-party code, unless it names its origins."""
    return scope if scope.origins else replace(scope, origins=(FIRST_PARTY,))


def joined_ids(snapshot_id: ColumnElement[Any]) -> ColumnElement[str]:
    """Aggregates a group's snapshot ids into one text, which costs far less to fetch than a row for each.

    `Selection.set_of` reads that text.
    """
    return func.aggregate_strings(cast(snapshot_id, Text), ",")


class Selection:
    """The snapshots and modules that a scope chooses, with the connection and the notes of one question."""

    def __init__(
        self, connection: Connection, scope: Scope, limit: int | None = None, *, finds_gaps: bool = True
    ) -> None:
        check_limit(limit)
        self.connection = connection
        self.limit = limit
        self.rows_needed = None if limit is None else limit + 1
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
        self._by_id = {str(snapshot_id): SnapshotSet.only(number) for number, snapshot_id in enumerate(ids)}
        self._sets_by_text: dict[str, SnapshotSet] = {}
        self._holdings: dict[int, list[Holding]] = {}
        self._projects: dict[SnapshotSet, tuple[str, ...]] = {}
        self.few_modules = self._list_if_few(ids) if names else None
        """All the modules of the named snapshots, if they are few. A planner that is given their ids can start from
        them, and so never meets the other projects' versions of a name."""
        self.wanted_modules = self._matching_modules(scope.modules) if scope.modules else None
        if finds_gaps:
            self._note_gaps()

    def _list_if_few(self, snapshot_ids: Sequence[int]) -> list[HeldModule] | None:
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
        """Makes a finder of the gaps within the scope, in all the snapshots or in the given ones."""
        return GapFinder(self.connection, self.records(snapshots), self.scope)

    def add_gaps(self, gaps: Sequence[Gap]) -> None:
        """Adds gaps to the answer. Lost modules are there from the start, since they bear on every question."""
        self.gaps += gaps

    def _matching_modules(self, globs: Sequence[str]) -> dict[int, str]:
        pattern = re.compile("|".join(map(fnmatch.translate, globs)))
        modules = self.rows(select(t.module.c.id, t.module.c.name))
        found = {module_id: name for module_id, name in modules if pattern.match(name)}
        if not found:
            self.notes.append(f"No module matches {', '.join(globs)}.")
        return found

    def answer(self, records: Iterable[R], sql: str | Callable[[], str] = "", cut_note: str = "") -> Answer[R]:
        """Makes the answer from the records, cut to the limit, with the notes and gaps so far.

        `sql` must not query, since the connection may close before it is called.
        """
        return Answer(records, self.notes, sql, self.gaps).first(self.limit, is_whole=False, note=cut_note)

    def has_enough(self, results: Sized) -> bool:
        return self.rows_needed is not None and len(results) >= self.rows_needed

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self.connection.execute(statement).all()

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """The SQL condition that some selected snapshot holds the module."""
        if self.few_modules is not None:
            return among(module_id, (held.module_id for held in self.few_modules))
        return self._has_link(module_id, is_admitted=False)

    def _has_link(self, module_id: ColumnElement[Any], *, is_admitted: bool) -> ColumnElement[bool]:
        links = self.links.alias()  # The statement around this one may read the same table.
        found = exists().where(links.c.module_id == module_id, self._is_chosen(links))
        return found.where(self.admits(links)) if is_admitted else found

    def _is_chosen(self, links: FromClause) -> ColumnElement[bool]:
        return true() if self._named_ids is None else among(links.c.snapshot_id, self._named_ids)

    def admits(self, links: FromClause) -> ColumnElement[bool]:
        """The SQL condition that a link, in either table of links, passes `--origin` and `--no-tests`."""
        of_origin = among(links.c.origin, self.scope.origins) if self.scope.origins else true()
        return of_origin if self.scope.tests else of_origin & ~links.c.is_test

    def wants(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """The SQL condition that results may come from the module.

        Unlike `holds`, it applies `--module`, `--origin` and `--no-tests`. Those narrow the results, but not what names
        mean.
        """
        held = self.holds(module_id)
        if self.scope.origins or not self.scope.tests:
            admitted = self._has_link(module_id, is_admitted=True)
            held = admitted if self.few_modules is None else held & admitted
        return held if self.wanted_modules is None else among(module_id, self.wanted_modules) & held

    def may_hold_set(self, set_id: ColumnElement[Any], link: Column[Any]) -> ColumnElement[bool]:
        """Narrows a query to the selected snapshots' sets of facts, if those are few.

        `link` is the links' column for sets of uses or of code.
        It is only a hint for the planners, and can be true of other sets too.
        """
        return (
            true()
            if self.few_modules is None
            else among(set_id, {getattr(held, link.name) for held in self.few_modules} - {None})
        )

    def holdings(self, module_ids: Iterable[int]) -> dict[int, list[Holding]]:
        """Tells how the snapshots hold each of the modules. The result also has those that were asked for before."""
        if missing := set(module_ids) - self._holdings.keys():
            link = self.links.c
            keys = [link.module_id, link.name_set_id, link.origin, link.source_set_id]
            keys += [] if self.scope.tests else [link.is_test]  # Without it, an index has all the columns.
            query = select(*keys, joined_ids(link.snapshot_id)).where(among(link.module_id, missing), self.is_chosen)
            self._holdings |= {module_id: [] for module_id in missing}
            for module_id, name_set_id, origin, source_set_id, *is_test, ids in self.rows(query.group_by(*keys)):
                is_wanted = not any(is_test) and origin in (self.scope.origins or ORIGINS)
                holding = Holding(name_set_id, origin, source_set_id, self.set_of(ids), is_wanted)
                self._holdings[module_id].append(holding)
        return self._holdings

    def set_of(self, snapshot_ids: str) -> SnapshotSet:
        """Reads the snapshots from a value of `joined_ids`. Most modules are held by the same few sets of them."""
        if snapshot_ids not in self._sets_by_text:
            self._sets_by_text[snapshot_ids] = SnapshotSet.union(map(self._by_id.__getitem__, snapshot_ids.split(",")))
        return self._sets_by_text[snapshot_ids]

    def those_in(self, snapshot_ids: Select[Any]) -> SnapshotSet:
        """The selected snapshots whose ids a query gives."""
        return SnapshotSet.union(self._by_id.get(str(id_), NOWHERE) for (id_,) in self.rows(snapshot_ids))

    def snapshots_holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]:
        wanted = set(module_ids)
        holdings = self.holdings(wanted)
        return {
            module_id: SnapshotSet.union(holding.snapshots for holding in holdings[module_id]) for module_id in wanted
        }

    def where(self, is_wanted: Callable[[Snapshot], bool]) -> SnapshotSet:
        """The selected snapshots that meet a condition."""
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
