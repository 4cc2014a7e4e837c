"""What the index knows of snapshots beyond their rows in the view: their gaps, their times and their repositories."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.db.facts import FactKind
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.permalinks import Permalinks
from typeindex.query.gaps import GapFinder
from typeindex.query.scope.selection import Selection


def gap_notes(
    selection: Selection, needs: Mapping[FactKind, str], snapshot_ids: Collection[int] | None
) -> Sequence[str]:
    snapshots = [each for each in selection.snapshots if snapshot_ids is None or each.snapshot_id in snapshot_ids]
    finder = GapFinder(selection.connection, snapshots, selection.scope)
    for kind, consequence in needs.items():
        selection.add_gaps(finder.missing_facts(kind, consequence))
    return selection.answer(()).notes


def dated_ids(connection: Connection, snapshot_ids: Iterable[int]) -> set[int]:
    snapshot = t.snapshot.c
    return set(connection.scalars(select(snapshot.id).where(snapshot.is_dated, among(snapshot.id, snapshot_ids))))


def permalinks(connection: Connection, snapshot_id: int) -> Permalinks | None:
    text = connection.scalar(select(t.snapshot.c.permalinks).where(t.snapshot.c.id == snapshot_id))
    return Permalinks.parse(text) if text else None


def own_paths(connection: Connection, snapshot_id: int) -> set[str]:
    link = t.snapshot_module.c
    return set(connection.scalars(select(link.path).where(link.snapshot_id == snapshot_id, link.origin == FIRST_PARTY)))
