"""Copies one snapshot: first all that it refers to, and then its own rows, in the transaction that makes it appear."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from typeindex.db import tables as t
from typeindex.db.current import make_current
from typeindex.db.facts import FACT_KINDS, SNAPSHOT_TABLES
from typeindex.db.sql import among
from typeindex.db.writer import Writer
from typeindex.ingest.draft import Dependency
from typeindex.ingest.merge.matching import KnownSnapshot, Placer, find_counterpart, known_snapshots
from typeindex.ingest.merge.modules import copy_modules
from typeindex.ingest.merge.sets import SetCopier
from typeindex.ingest.merge.source import Source
from typeindex.ingest.records import Merged, MergeStatus
from typeindex.ingest.store.links import fingerprint_of
from typeindex.ingest.store.projects import add_project, find_project, lock_project
from typeindex.ingest.store.snapshots import free_label
from typeindex.ingest.store.transactions import Transactions

_snapshot = t.snapshot.c
_OWN_TABLES: Final = tuple(table for table in SNAPSHOT_TABLES if table not in (t.current_module, t.recheck))
_OF_ONE_INDEX: Final = (
    "id",
    "snapshot_id",
    "project_id",
    "label",
    "former_label",
    "taken_at",
    "is_dated",
    "last_seen_at",
    "is_current",
)
"""The columns that a refresh leaves as they are."""
_Content = Mapping[Table, Sequence[dict[str, Any]]]
"""A snapshot's own row and those that belong to it, as the target is to have them but for the snapshot's id."""


class SnapshotCopier:
    """Copies the snapshots of one source, in their order."""

    def __init__(self, source: Source, target: Transactions, placer: Placer) -> None:
        self._source, self._target, self._placer = source, target, placer
        self._sets = SetCopier(source, target)
        self._matched: set[int] = set()
        """The target's snapshots that stand for one of the source's. None stands for two."""

    def copy(self, snapshot: KnownSnapshot) -> Merged:
        result = None
        while result is None:
            with self._target.reading() as connection:
                counterpart = self._counterpart(snapshot, _siblings(connection, snapshot))
            content = self._copy_content(snapshot) if _may_add_to(snapshot, counterpart) else None
            with self._target.writing() as writer:
                result = self._link(writer, snapshot, content)
        self._matched.add(result.snapshot_id)
        return result

    def _counterpart(self, snapshot: KnownSnapshot, siblings: Sequence[KnownSnapshot]) -> KnownSnapshot | None:
        self._placer.refuse_clash(snapshot, siblings)
        return find_counterpart(snapshot, (sibling for sibling in siblings if sibling.id not in self._matched))

    def _copy_content(self, snapshot: KnownSnapshot) -> _Content:
        content = {
            table: self._records(table, table.c.snapshot_id == snapshot.id) for table in (*_OWN_TABLES, t.recheck)
        }
        links = content[t.snapshot_module]
        copy_modules(self._source, self._target, [link["module_id"] for link in links])
        modules = {
            it["id"]: it for it in self._records(t.module, among(t.module.c.id, (it["module_id"] for it in links)))
        }
        for kind in FACT_KINDS:
            known = [link for link in links if link[kind.link.name] is not None]
            ids = self._sets.copy(kind, [link[kind.link.name] for link in known])
            for link in known:
                link[kind.link.name] = ids[link[kind.link.name]]
        (row,) = content[t.snapshot] = self._records(t.snapshot, _snapshot.id == snapshot.id)
        if row["inputs"] is not None:  # Otherwise the fingerprint is all that tells the snapshot from others.
            dependencies = [[each[name] for name in Dependency._fields] for each in content[t.dependency]]
            row["fingerprint"] = fingerprint_of(
                [(modules[link["module_id"]]["digest"], link) for link in links],
                dependencies if snapshot.rules.mypy else (),
                [(each["module"], each["code"]) for each in content[t.problem] if each["severity"] == "error"],
                [each["path"] for each in content[t.entry_point]],
            )
        for link in links:
            link["module_id"] = self._source.module_ids[link["module_id"]]
        return content

    def _records(self, table: Table, condition: ColumnElement[bool]) -> list[dict[str, Any]]:
        names = table.columns.keys()
        return [dict(zip(names, row, strict=True)) for row in self._source.rows(table, condition)]

    def _link(self, writer: Writer, snapshot: KnownSnapshot, content: _Content | None) -> Merged | None:
        """Gives None if another writer has left more to do than was prepared."""
        connection = writer.connection
        lock_project(writer, snapshot.project)
        siblings = _siblings(connection, snapshot)
        counterpart = self._counterpart(snapshot, siblings)
        status: MergeStatus = "unchanged"
        if counterpart and not _may_add_to(snapshot, counterpart):
            snapshot_id = counterpart.id
        elif content is None:
            return None
        elif counterpart:
            snapshot_id, status = counterpart.id, _refresh(writer, counterpart, content)
        else:
            snapshot_id, status = _add(writer, snapshot, content), "added"
        this = update(t.snapshot).where(_snapshot.id == snapshot_id)
        gains = self._placer.gains_of(snapshot, counterpart, siblings)
        if gains.gets_label:
            assert snapshot.label is not None
            project_id = connection.execute(
                select(_snapshot.project_id).where(_snapshot.id == snapshot_id)
            ).scalar_one()
            free_label(connection, project_id, snapshot.python_version, snapshot.label)
            connection.execute(this.values(label=snapshot.label))
        if gains.gets_time:
            connection.execute(this.values(last_seen_at=snapshot.seen_at))
        if gains.becomes_current:
            make_current(connection, snapshot_id)
        name, label = snapshot.project.name, snapshot.label
        return Merged(self._source.database.name, name, label, snapshot.python_version, status, snapshot_id)


def _siblings(connection: Connection, snapshot: KnownSnapshot) -> list[KnownSnapshot]:
    return known_snapshots(connection, t.project.c.name == snapshot.project.name)


def _may_add_to(snapshot: KnownSnapshot, counterpart: KnownSnapshot | None) -> bool:
    """Whether the source may have rows that the target lacks. Any later scan may have refreshed a snapshot in place."""
    if counterpart is None or snapshot.rules.supersedes(counterpart.rules):
        return True
    return snapshot.rules == counterpart.rules and snapshot.seen_at > counterpart.seen_at


def _add(writer: Writer, snapshot: KnownSnapshot, content: _Content) -> int:
    """Adds it without its label, and not as the current one."""
    connection, project = writer.connection, snapshot.project
    snapshot_id = writer.advance("snapshot")
    project_id = find_project(connection, project) or add_project(writer, project, writer.advance("project"))
    own = {"id": snapshot_id, "project_id": project_id, "label": None, "is_current": False}
    connection.execute(insert(t.snapshot).values(content[t.snapshot][0] | own))
    _insert_rows(writer, snapshot_id, content)
    return snapshot_id


def _refresh(writer: Writer, counterpart: KnownSnapshot, content: _Content) -> MergeStatus:
    """Puts the source's rows in the place of the counterpart's, if they differ."""
    connection, is_this = writer.connection, _snapshot.id == counterpart.id
    conditions = {t.snapshot: is_this} | {table: table.c.snapshot_id == counterpart.id for table in _OWN_TABLES}
    stored = {table: connection.execute(select(table).where(own)).mappings().all() for table, own in conditions.items()}
    if all(_comparable(rows) == _comparable(content[table]) for table, rows in stored.items()):
        return "unchanged"
    for table in SNAPSHOT_TABLES:
        connection.execute(delete(table).where(table.c.snapshot_id == counterpart.id))
    row = {name: value for name, value in content[t.snapshot][0].items() if name not in _OF_ONE_INDEX}
    connection.execute(update(t.snapshot).where(is_this).values(row | {"is_current": False}))
    _insert_rows(writer, counterpart.id, content)
    if counterpart.is_current:
        make_current(connection, counterpart.id)
    return "refreshed"


def _comparable(rows: Iterable[Mapping[Any, object]]) -> set[tuple[object, ...]]:
    return {tuple(value for name, value in row.items() if name not in _OF_ONE_INDEX) for row in rows}


def _insert_rows(writer: Writer, snapshot_id: int, content: _Content) -> None:
    for table in (*_OWN_TABLES, t.recheck):
        writer.insert(table, [tuple((row | {"snapshot_id": snapshot_id}).values()) for row in content[table]])
    writer.advance("links", len(content[t.snapshot_module]))
