"""The code that each project runs: its own, and that of the libraries that the index has scanned at its versions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY, STDLIB
from typeindex.model.paths import code_path, top_package
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.records import Scope, Snapshot
from typeindex.query.scope.selection import Selection

_link = t.snapshot_module.c


class File(NamedTuple):
    """A walked module in one snapshot."""

    snapshot_id: int
    module: str
    path: str
    is_test: bool
    entry_set_id: int | None
    projects: SnapshotSet
    """The projects that run it."""


class Library(NamedTuple):
    """A package that a project depends on."""

    name: str
    version: str | None
    needed_by: list[str]
    import_names: list[str]
    scanned: int | None
    """The snapshot that has its code at that version."""

    def __str__(self) -> str:
        return f"{self.name}=={self.version}" if self.version else self.name


class Programs:
    """The projects of a question, each with its scanned libraries. A `SnapshotSet` of projects is of `selection`."""

    def __init__(self, asked: Selection) -> None:
        self.libraries = _libraries(asked)
        """The dependencies of each project, by its snapshot's id."""
        own = [snapshot.snapshot_id for snapshot in asked.snapshots]
        further = {each.scanned for found in self.libraries.values() for each in found} - {None, *own}
        names = [f"@{snapshot_id}" for snapshot_id in (*own, *further)]
        self.selection = Selection(asked.connection, Scope(snapshots=names), finds_gaps=False) if further else asked
        self.selection.notes = asked.notes
        self.snapshots = {snapshot.snapshot_id: snapshot for snapshot in self.selection.snapshots}
        self._own = {snapshot_id: self.selection.set_of(str(snapshot_id)) for snapshot_id in own}
        self._users: dict[int, SnapshotSet] = defaultdict(SnapshotSet, self._own)
        for snapshot_id, found in self.libraries.items():
            for scanned in filter(None, (each.scanned for each in found)):
                self._users[scanned] |= self._own[snapshot_id]
        self._unions: dict[SnapshotSet, SnapshotSet] = {}
        self._holding: dict[int, SnapshotSet] = {}
        self._owners: dict[int, SnapshotSet] = {}
        self._modules: dict[int, list[int]] = {}
        self._packages: dict[int, set[str]] = {}
        self._files: dict[tuple[str, int], list[File]] = {}

    def own(self, snapshot_id: int) -> SnapshotSet:
        """The project that a snapshot is. Empty for one that only serves as a library."""
        return self._own.get(snapshot_id, NOWHERE)

    def users(self, snapshots: SnapshotSet) -> SnapshotSet:
        """The projects that run the code of any of the snapshots."""
        if snapshots not in self._unions:
            ids = self.selection.snapshot_ids(snapshots)
            self._unions[snapshots] = SnapshotSet.union(self._users[each] for each in ids)
        return self._unions[snapshots]

    def holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]:
        """The projects that have each stored module, themselves or through a library. It has earlier ones too."""
        if missing := {each for each in module_ids if each not in self._holding}:
            self._holding |= {id_: self.users(held) for id_, held in self.selection.snapshots_holding(missing).items()}
        return self._holding

    def owners(self, module_id: int) -> SnapshotSet:
        """The snapshots in which a stored module is first-party."""
        if module_id not in self._owners:
            holdings = self.selection.holdings([module_id])[module_id]
            self._owners[module_id] = SnapshotSet.union(it.snapshots for it in holdings if it.origin == FIRST_PARTY)
        return self._owners[module_id]

    def own_modules(self, snapshot_ids: Collection[int]) -> list[int]:
        """The ids of the first-party modules of some snapshots."""
        if missing := set(snapshot_ids) - self._modules.keys():
            self._modules |= {each: [] for each in missing}
            query = select(_link.snapshot_id, _link.module_id).where(among(_link.snapshot_id, missing))
            for snapshot_id, module_id in self.selection.rows(query.where(_link.origin == FIRST_PARTY)):
                self._modules[snapshot_id].append(module_id)
        return [module_id for each in snapshot_ids for module_id in self._modules[each]]

    @cached_property
    def test_modules(self) -> set[int]:
        query = select(_link.module_id).where(among(_link.snapshot_id, self.snapshots), _link.is_test)
        return {module_id for (module_id,) in self.selection.rows(query)}

    @cached_property
    def scanned_as_libraries(self) -> SnapshotSet:
        numbers = (number for number, snapshot in enumerate(self.selection.snapshots) if snapshot.is_library)
        return SnapshotSet.union(map(SnapshotSet.only, numbers))

    def is_shared(self, module_id: int) -> bool:
        """Whether a stored module is a scanned library's, which other projects run."""
        owners = self.owners(module_id)
        return bool(self.users(owners) - owners)

    def packages_of(self, snapshot_id: int) -> set[str]:
        """The top-level packages that a snapshot has modules of."""
        if snapshot_id not in self._packages:
            query = select(t.module.c.top_package).distinct().where(_link.snapshot_id == snapshot_id)
            rows = self.selection.rows(query.where(t.module.c.id == _link.module_id))
            self._packages[snapshot_id] = {name for (name,) in rows}
        return self._packages[snapshot_id]

    def is_stdlib(self, module_id: int) -> bool:
        return any(each.origin == STDLIB for each in self.selection.holdings([module_id])[module_id])

    def has_set(self, kind: str, set_id: ColumnElement[int]) -> ColumnElement[bool]:
        """The SQL condition that one of the snapshots has a set of facts. `kind` is the column of its links."""
        # `+ 0` keeps the planners from starting at every link of every snapshot.
        return exists().where(_link[kind] == set_id, among(_link.snapshot_id.op("+")(0), self.snapshots))

    def files(self, kind: str, set_ids: Iterable[int]) -> dict[int, list[File]]:
        """The modules that have each set of facts."""
        wanted = set(set_ids)
        if missing := {each for each in wanted if (kind, each) not in self._files}:
            self._files |= {(kind, each): [] for each in missing}
            columns = (_link.snapshot_id, t.module.c.name, _link.path, _link.is_test, _link.entry_set_id)
            query = select(_link[kind].label("set_id"), *columns).join(t.module, t.module.c.id == _link.module_id)
            query = query.where(among(_link[kind], missing), among(_link.snapshot_id.op("+")(0), self.snapshots))
            for set_id, snapshot_id, module, path, is_test, entry_set_id in self.selection.rows(query):
                # A library's tests are no part of the projects that use it.
                projects = self.own(snapshot_id) if is_test else self._users[snapshot_id]
                self._files[kind, set_id].append(
                    File(snapshot_id, module, code_path(path), is_test, entry_set_id, projects)
                )
        return {each: self._files[kind, each] for each in wanted}

    def leading_to(self, snapshot: Snapshot, names: Collection[str], is_stdlib: bool) -> list[Library]:
        """The libraries through which a project may get to the names: theirs, and those that need these in turn."""
        libraries = {each.name: each for each in self.libraries.get(snapshot.snapshot_id, ())}
        packages = set(map(top_package, names))
        found = [each for each in libraries.values() if is_stdlib or not packages.isdisjoint(each.import_names)]
        for each in found:
            found += [libraries[name] for name in each.needed_by if name in libraries and libraries[name] not in found]
        return sorted(found, key=lambda each: each.name)


def _libraries(selection: Selection) -> dict[int, list[Library]]:
    snapshot, dependency = t.snapshot.c, t.dependency.c
    has_facts = exists().where(_link.snapshot_id == snapshot.id, _link.entry_set_id.is_not(None))
    releases = select(t.project.c.name, snapshot.label, snapshot.id).join(
        t.project, t.project.c.id == snapshot.project_id
    )
    releases = releases.where(snapshot.is_library, snapshot.label.is_not(None), has_facts)
    scanned = {
        (re.sub(r"[-_.]+", "-", name).lower(), label): snapshot_id
        for name, label, snapshot_id in selection.rows(releases.order_by(snapshot.is_current, snapshot.id))
    }
    query = select(*dependency["snapshot_id", "name", "version", "needed_by", "import_names", "stubs_name"])
    rows = selection.rows(query.where(among(dependency.snapshot_id, selection.snapshot_ids(selection.everywhere))))
    stubs = {(row.snapshot_id, row.stubs_name) for row in rows}
    found = defaultdict(list)
    for snapshot_id, name, version, needed_by, import_names, _ in rows:
        if (snapshot_id, name) not in stubs and not name.startswith("types-") and not name.endswith("-stubs"):
            needing, offered = (needed_by or "").split(), (import_names or "").split()
            found[snapshot_id].append(Library(name, version, needing, offered, scanned.get((name, version))))
    return found
