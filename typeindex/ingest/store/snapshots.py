"""Adds a snapshot, or finds and refreshes the one that it would repeat, in the one transaction that makes it appear."""

from collections.abc import Callable
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, func, insert, update

from typeindex.db import statistics
from typeindex.db import tables as t
from typeindex.db.current import make_current
from typeindex.db.writer import Writer
from typeindex.ingest.draft import Content, Derived, Placement
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.store.links import LinkRows
from typeindex.ingest.store.lost_packages import refuse_lost_packages
from typeindex.ingest.store.projects import add_project, find_project, follow_repository, lock_project
from typeindex.ingest.store.resolved_members import count_members
from typeindex.ingest.store.sameness import find_same, is_outdated
from typeindex.ingest.store.transactions import Transactions
from typeindex.log import logger
from typeindex.model.rules import Rules

_snapshot = t.snapshot.c


class _NewIds(NamedTuple):
    """The ids for a new snapshot, and for its project if that is new too."""

    snapshot: int
    project: int


def store_snapshot(
    transactions: Transactions,
    project: ProjectName,
    placement: Placement,
    content: Content,
    derive: Callable[[Connection], Derived],
) -> tuple[int, bool]:
    """Stores a snapshot, and gives its id and whether it is new. `derive` is called only if links are to be written."""
    with (
        nullcontext(())
        if transactions.is_exclusive
        else statistics.refreshing_in_background(transactions.database) as fresh
    ):
        result = _prepare_and_link(transactions, project, placement, LinkRows(content), derive)
    with transactions.writing() as writer:
        statistics.refresh(writer, fresh)
    return result


def _prepare_and_link(
    transactions: Transactions,
    project: ProjectName,
    placement: Placement,
    links: LinkRows,
    derive: Callable[[Connection], Derived],
) -> tuple[int, bool]:
    """Stores all that needs no lock on the project, and then links the snapshot under that lock."""
    content, result = links.content, None
    while result is None:
        with transactions.reading() as connection:
            same = find_same(connection, project, placement, links)
            refuse_lost_packages(connection, project, placement, content, same)
            is_needed = same is None or is_outdated(connection, same, links)
            derived = derive(connection) if is_needed else None
        new_ids = None
        if derived:
            links.store_sets(transactions, derived)
            transactions.analyze_refilled()
            with transactions.writing() as writer:
                writer.advance("links", len(content.modules))
                new_ids = None if same else _NewIds(writer.advance("snapshot"), writer.advance("project"))
        with transactions.writing() as writer:
            result = _link(writer, project, placement, links, derived, new_ids)
    return result


def _link(
    writer: Writer,
    project: ProjectName,
    placement: Placement,
    links: LinkRows,
    derived: Derived | None,
    new_ids: _NewIds | None,
) -> tuple[int, bool] | None:
    """Adds or refreshes the snapshot, under a lock that keeps out only the writers of this project.

    Gives None if one of them has left more to do than was prepared.
    """
    connection = writer.connection
    lock_project(writer, project)
    # Asked again under the lock: another writer may have added or removed the same snapshot.
    same = find_same(connection, project, placement, links)
    if same:
        snapshot_id = same.id
    elif new_ids:
        snapshot_id = _add_row(writer, project, placement, new_ids)
    else:
        return None
    if same is None or is_outdated(connection, same, links):
        if derived is None:
            return None
        if same:
            logger.info("%s: refreshing snapshot @%d", project.name, snapshot_id)
        _fill(writer, snapshot_id, links, derived, placement.is_library)
    elif links.content.is_scan and Rules.parse(same.rules) == links.content.rules:
        links.renew_problems(writer, snapshot_id)
    follow_repository(connection, project)
    this = update(t.snapshot).where(_snapshot.id == snapshot_id)
    now = datetime.now(UTC).replace(microsecond=0)
    connection.execute(this.values(is_library=_snapshot.is_library | placement.is_library, last_seen_at=now))
    if links.content.recipe:  # The latest scan knows best where the files are.
        connection.execute(this.values(source_digest=links.content.source_digest, recipe=links.content.recipe))
    if links.content.packages.fetched:
        connection.execute(this.values(declared_in=orjson.dumps(links.content.packages.declared_in).decode()))
    # A snapshot that was there keeps its commit, and learns one if it had none.
    if commit := placement.git_commit:
        connection.execute(
            this.where(func.coalesce(_snapshot.git_commit, commit) == commit).values(
                git_commit=commit, committed_at=placement.committed_at, has_edits=placement.has_edits
            )
        )
    # The latest scan knows best which commit has these lines: an edit may have been committed since.
    if placement.permalinks:
        connection.execute(this.values(permalinks=str(placement.permalinks)))
    if placement.make_current or (same and same.is_current):
        make_current(connection, snapshot_id)
    return snapshot_id, same is None


def _add_row(writer: Writer, project: ProjectName, placement: Placement, new_ids: _NewIds) -> int:
    """Adds the row of a snapshot that has no content yet, and gives its id."""
    project_id = find_project(writer.connection, project) or add_project(writer, project, new_ids.project)
    if placement.label is not None:
        free_label(writer.connection, project_id, placement.python_version, placement.label)
    writer.connection.execute(
        insert(t.snapshot).values(
            id=new_ids.snapshot,
            project_id=project_id,
            label=placement.label,
            python_version=placement.python_version,
            taken_at=placement.taken_at,
            is_dated=placement.is_dated,
            is_current=False,
            is_complete=False,
            module_count=0,
            fingerprint="",
        )
    )
    return new_ids.snapshot


def free_label(connection: Connection, project_id: int, python_version: str | None, label: str) -> None:
    """The snapshot that had the label stays, as unlabelled history. A merge still knows it by that label."""
    holder = (_snapshot.project_id == project_id) & (_snapshot.python_version == python_version)
    freed = update(t.snapshot).where(holder, _snapshot.label == label)
    connection.execute(freed.values(label=None, former_label=label))


def _fill(writer: Writer, snapshot_id: int, links: LinkRows, derived: Derived, is_library: bool) -> None:
    """Writes a snapshot's content.

    It leaves the snapshot not current, since the views' copy of its links is deleted with the old links.
    """
    content = links.content
    links.store(writer, snapshot_id, derived)
    members = count_members(writer.connection, snapshot_id, is_library)._asdict() if content.is_scan else {}
    writer.connection.execute(
        update(t.snapshot)
        .where(_snapshot.id == snapshot_id)
        .values(
            is_current=False,
            is_complete=not any(problem.severity == "error" for problem in content.problems),
            module_count=len(content.modules),
            fingerprint=links.fingerprint,
            inputs=content.inputs_digest,
            has_dependencies=content.packages.has_declarations,
            rules=str(content.rules),
            permalinks=None,
            **members,
        )
    )
