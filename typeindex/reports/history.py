"""How projects' coverage went from snapshot to snapshot."""

from collections import defaultdict
from collections.abc import Sequence

from typeindex.api.index import Index
from typeindex.query.records import Scope, Snapshot


def coverage_history(index: Index, snapshots: Sequence[Snapshot]) -> dict[str, list[tuple[Snapshot, float]]]:
    """Each project's coverage, oldest first."""
    scope = Scope(snapshots=[f"@{snapshot.snapshot_id}" for snapshot in snapshots])
    percents = {found.snapshot_id: found.percent for found in index.coverage(scope=scope)} if snapshots else {}
    history = defaultdict(list)
    for snapshot in sorted(snapshots, key=lambda snapshot: (snapshot.taken_at, snapshot.snapshot_id)):
        if (percent := percents.get(snapshot.snapshot_id)) is not None:
            history[snapshot.project].append((snapshot, percent))
    return history
