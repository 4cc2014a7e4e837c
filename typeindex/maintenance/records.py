"""What `remove` and `prune` give."""

from dataclasses import dataclass

from typeindex.query.records import Snapshot


@dataclass(frozen=True)
class Removal:
    """What `remove` or `prune` did, or would do. `now_current` take the place of current snapshots that went."""

    snapshots: tuple[Snapshot, ...]
    now_current: tuple[Snapshot, ...]
    modules_freed: int
    types_freed: int
