"""Projects that hold the library only as stubs that a scan added.

Stubs differ from the code that they describe in ways that break nothing. So such a project is judged from a snapshot of
the release that it runs, which stands in for the stubs.
"""

from collections.abc import Iterator

from sqlalchemy import Connection

from typeindex.change.gaps import releases_behind_stubs
from typeindex.change.impact.library import Library
from typeindex.change.surface import ComparedSnapshot
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.records import Gap
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection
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
        releases = releases_behind_stubs(selection, library.roots, snapshots)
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
            yield from self._selection.gap_finder(holders).unscanned_release(release, consequence)
