"""The snapshots that a diff or an upgrade compares: their names, and the choices that a form offers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final, NamedTuple

from typeindex.api.index import Index
from typeindex.model.text import printable
from typeindex.query.records import Snapshot
from typeindex.reports.history import oldest_first
from typeindex.web.choice import snapshot_name

_MOST_UNLABELLED: Final = 30
"""How many of a project's newest snapshots a form offers, besides the labelled, the current and the chosen ones."""


class Option(NamedTuple):
    """A snapshot in a form."""

    value: str
    label: str


def reference(snapshot: Snapshot) -> str:
    return f"@{snapshot.snapshot_id}"


def side_names(index: Index, sides: Sequence[Snapshot], packages: Sequence[str]) -> list[str]:
    """Names the snapshots for a title. One that only depends on the packages is named by their version."""
    names = []
    for side in sides:
        held = index.internal.held_version(side, packages)
        names.append(f"{held} in {snapshot_name(side)}" if held else snapshot_name(side))
    if len(set(names)) < len(set(sides)):
        names = [f"{name} ({_distinction(side, sides)})" for name, side in zip(names, sides, strict=True)]
    return list(map(printable, names))


def options(index: Index, snapshots: Sequence[Snapshot], chosen: Sequence[Snapshot] = ()) -> list[Option]:
    """The snapshots that a form offers, by project and newest first."""
    found = []
    for own in oldest_first(index, snapshots).values():
        newest_first = own[::-1]
        offered = [
            s for n, s in enumerate(newest_first) if n < _MOST_UNLABELLED or s.label or s.is_current or s in chosen
        ]
        namesakes: dict[str, list[Snapshot]] = defaultdict(list)
        for snapshot in offered:
            namesakes[snapshot_name(snapshot)].append(snapshot)
        for name, alike in namesakes.items():
            found += [Option(reference(s), f"{name} ({_distinction(s, alike)})" if alike[1:] else name) for s in alike]
    return found


def _distinction(snapshot: Snapshot, alike: Sequence[Snapshot]) -> str:
    is_telling = len({each.python_version for each in alike}) == len(alike) and snapshot.python_version
    return f"Python {snapshot.python_version}" if is_telling else reference(snapshot)
