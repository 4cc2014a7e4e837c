"""The chosen project or snapshot, as the bar above a page names it."""

from typing import NamedTuple

from typeindex.api.index import Index
from typeindex.errors import TypeIndexError
from typeindex.query.records import Snapshot
from typeindex.web.links import Within


class Choice(NamedTuple):
    """A choice that the index knows."""

    name: str
    within: Within


def snapshot_name(snapshot: Snapshot) -> str:
    """Names a snapshot for people: the project with its label, or with its date if it has none and is not current."""
    if snapshot.label:
        return f"{snapshot.project} {snapshot.label}"
    return snapshot.project if snapshot.is_current else f"{snapshot.project} of {snapshot.taken_at:%Y-%m-%d %H:%M}"


def find_choice(index: Index, within: Within) -> Choice | None:
    """Looks up the chosen snapshot. None if all projects are meant, or if it is unknown, which the page itself says."""
    if not (name := within.snapshot or within.project):
        return None
    try:
        snapshot = index.snapshot(name)
    except TypeIndexError:
        return None
    return Choice(snapshot_name(snapshot), Within.of(snapshot))
