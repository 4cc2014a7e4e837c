"""Projects that hold the library only as stubs that a scan added.

Stubs differ from the code that they describe in ways that break nothing. So such a project is judged from a snapshot of
the release that it runs, which stands in for the stubs.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from typeindex.change.impact.library import Library
from typeindex.change.surface import ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import listed
from typeindex.query.records import Gap
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection, joined_ids
from typeindex.source.distributions import normalized


class StubbedProjects:
    """Those of some snapshots that hold the library as added stubs, and what stands in for the stubs."""

    def __init__(self, connection: Connection, selection: Selection, library: Library, snapshots: SnapshotSet) -> None:
        self._selection, self._has_old = selection, library.old is not None
        self.stand_ins: list[tuple[ComparedSnapshot, SnapshotSet]] = []
        self.unscanned: dict[str, SnapshotSet] = {}
        """The snapshots whose release the index lacks, by that release as a requirement."""
        if any(module.is_stub and module.origin != FIRST_PARTY for module in library.modules_of(library.new)):
            return  # The new version is an application's stubs too.
        releases = _releases_behind_stubs(selection, library, snapshots)
        known = inventory.snapshots(connection) if releases else []
        ids = {f"{normalized(it.project)}=={it.label}": it.snapshot_id for it in known}
        for release, holders in sorted(releases.items()):
            if release in ids:
                self.stand_ins.append((ComparedSnapshot(connection, f"@{ids[release]}"), holders))
            else:
                self.unscanned[release] = holders

    @property
    def without_stand_in(self) -> SnapshotSet:
        return SnapshotSet.union(self.unscanned.values())

    def gaps(self) -> Iterator[Gap]:
        consequence = "so it was judged from the old snapshot" if self._has_old else "so nothing there was judged"
        for release, holders in self.unscanned.items():
            projects = self._selection.projects(holders)
            what = f"The index has only stubs for {release}, which runs in {listed(projects)}, {consequence}."
            remedy = f"Run `typeindex scan --install '{release}' --no-current`."
            yield Gap("missing_package", tuple(projects), what, remedy)


def _releases_behind_stubs(selection: Selection, library: Library, snapshots: SnapshotSet) -> dict[str, SnapshotSet]:
    """The snapshots that have added stubs for the library, by the release that they run, as a requirement."""
    link, stubs = t.snapshot_module.c, t.dependency.c
    keys = (link.library, link.library_version)
    query = select(*keys, joined_ids(link.snapshot_id)).group_by(*keys).select_from(t.snapshot_module)
    query = query.join(t.module, t.module.c.id == link.module_id)
    query = query.join(t.dependency, (stubs.snapshot_id == link.snapshot_id) & (stubs.name == link.distribution))
    query = query.where(stubs.source == "added", among(link.snapshot_id, selection.snapshot_ids(snapshots)))
    query = query.where(among(t.module.c.name, library.roots))
    return {f"{name}=={version}": selection.set_of(ids) for name, version, ids in selection.rows(query)}
