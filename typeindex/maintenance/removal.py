"""Removes snapshots: by name with `remove`, and by age or number with `prune`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, delete, exists

from typeindex.db import tables as t
from typeindex.db.current import make_current
from typeindex.db.database import Database
from typeindex.db.facts import SNAPSHOT_TABLES
from typeindex.db.sql import among
from typeindex.db.writer import Writer
from typeindex.errors import InputError
from typeindex.maintenance.collect import collect
from typeindex.maintenance.records import Removal
from typeindex.query.records import Snapshot
from typeindex.query.scope import inventory


def remove(database: Database, names: Sequence[str], dry_run: bool) -> Removal:
    def chosen(connection: Connection) -> list[Snapshot]:
        return [
            snapshot
            for name in names
            for snapshot in (
                inventory.named_snapshots(connection, name) if "@" in name else inventory.snapshots(connection, [name])
            )
        ]

    return _remove(database, chosen, dry_run)


def prune(
    database: Database, keep: int | None, before: datetime | None, projects: Sequence[str], dry_run: bool
) -> Removal:
    """Removes the snapshots that are past the `keep` newest of their project, and older than `before`.

    Current and labelled ones stay. With neither rule, no snapshot goes, and only unused rows are freed.
    """
    if keep is not None and keep < 0:
        raise InputError("the number of snapshots to keep cannot be negative.")

    def chosen(connection: Connection) -> list[Snapshot]:
        newer: dict[str, int] = defaultdict(int)
        result = []
        for snapshot in sorted(inventory.snapshots(connection, projects), key=_age, reverse=True):
            newer[snapshot.project] += 1
            is_spared = snapshot.is_current or snapshot.label is not None or (keep is None and before is None)
            if (
                not is_spared
                and newer[snapshot.project] > (keep or 0)
                and (before is None or snapshot.taken_at < before)
            ):
                result.append(snapshot)
        return result

    return _remove(database, chosen, dry_run)


def _age(snapshot: Snapshot) -> tuple[datetime, int]:
    return snapshot.taken_at, snapshot.snapshot_id


def _remove(database: Database, choose: Callable[[Connection], list[Snapshot]], dry_run: bool) -> Removal:
    if not dry_run:
        database.prepare(create=False)
    with database.writing_dry_run() if dry_run else database.writing() as connection:
        removed = sorted(set(choose(connection)), key=lambda snapshot: (snapshot.project, snapshot.snapshot_id))
        ids = [snapshot.snapshot_id for snapshot in removed]
        for table in SNAPSHOT_TABLES:
            connection.execute(delete(table).where(among(table.c.snapshot_id, ids)))
        connection.execute(delete(t.snapshot).where(among(t.snapshot.c.id, ids)))
        connection.execute(delete(t.project).where(~exists().where(t.snapshot.c.project_id == t.project.c.id)))
        # Or the project would drop out of every view without a word.
        orphaned = {snapshot.project for snapshot in removed if snapshot.is_current}
        successors = {s.project: s for s in sorted(inventory.snapshots(connection), key=_age) if s.project in orphaned}
        for successor in successors.values():
            make_current(connection, successor.snapshot_id)
        modules, types = collect(Writer(database, connection))
    return Removal(
        tuple(removed), tuple(replace(successor, is_current=True) for successor in successors.values()), modules, types
    )
