"""The releases of a library that projects run, and the snapshots that the index has of them.

Stubs differ from the code that they describe in ways that break nothing. So a project that holds the library as a
package of stubs is judged from a snapshot of the release that it runs, which stands in for the stubs.
"""

from collections.abc import Iterator

from typeindex.change.impact.library import Library, LibraryHolders
from typeindex.change.surface import ComparedSnapshot
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.records import Gap
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection


class HeldReleases:
    """The releases that some snapshots run, each as a requirement. A bare name stands for an unknown version."""

    def __init__(self, selection: Selection, library: Library, holders: LibraryHolders, snapshots: SnapshotSet) -> None:
        self._selection, self._has_old = selection, library.old is not None
        is_stubs_too = any(
            module.is_stub and module.origin != FIRST_PARTY for module in library.modules_of(library.new)
        )
        self.stubbed = NOWHERE if is_stubs_too else holders.stubbed & snapshots
        """Those that need a stand-in. None does if the new version is an application's stubs too."""
        self.scanned: list[tuple[ComparedSnapshot, SnapshotSet]] = []
        self.unscanned: dict[str, SnapshotSet] = {}
        releases = {release: where & snapshots for release, where in holders.releases.items() if where & snapshots}
        ids = inventory.releases(selection.connection) if releases else {}
        for release, where in sorted(releases.items()):
            if release in ids:
                self.scanned.append((ComparedSnapshot(selection.connection, f"@{ids[release]}"), where))
            else:
                self.unscanned[release] = where

    @property
    def stand_ins(self) -> list[tuple[ComparedSnapshot, SnapshotSet]]:
        return [(release, where & self.stubbed) for release, where in self.scanned if where & self.stubbed]

    @property
    def without_stand_in(self) -> SnapshotSet:
        return SnapshotSet.union(self.unscanned.values()) & self.stubbed

    def gaps(self) -> Iterator[Gap]:
        consequence = "so it was judged from the old snapshot" if self._has_old else "so nothing there was judged"
        for release, where in self.unscanned.items():
            if where & self.stubbed:
                yield from self._selection.gap_finder(where & self.stubbed).unscanned_release(release, consequence)
