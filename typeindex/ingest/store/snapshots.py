"""Adds a snapshot, or finds and refreshes the one that it would repeat, in the one transaction that makes it appear."""

from collections.abc import Callable, Collection
from contextlib import nullcontext
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from typeindex.db import statistics
from typeindex.db import tables as t
from typeindex.db.current import make_current
from typeindex.db.sql import content_id
from typeindex.db.writer import Writer
from typeindex.errors import InputError
from typeindex.ingest.draft import Content, NameSets, Placement
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.store import first_release
from typeindex.ingest.store.links import LinkRows
from typeindex.ingest.store.projects import add_project, find_project
from typeindex.ingest.store.transactions import Transactions
from typeindex.log import logger
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.rules import Rules

_snapshot = t.snapshot.c


class _Peer(NamedTuple):
    """A stored snapshot that a new one might repeat."""

    id: int
    fingerprint: str
    inputs: str | None
    rules: str | None
    is_current: bool


class _NewIds(NamedTuple):
    """The ids for a new snapshot, and for its project if that is new too."""

    snapshot: int
    project: int


def store_snapshot(
    transactions: Transactions,
    project: ProjectName,
    placement: Placement,
    content: Content,
    name_modules: Callable[[Connection, Collection[int]], NameSets],
) -> tuple[int, bool]:
    """Gives the snapshot's id, and whether it is new. `name_modules` is called only if links are to be written."""
    with nullcontext(()) if transactions.is_alone else statistics.refreshing_ahead(transactions.database) as fresh:
        result = _prepare_and_link(transactions, project, placement, LinkRows(content), name_modules)
    with transactions.writing() as writer:
        statistics.refresh(writer, fresh)
    return result


def _prepare_and_link(
    transactions: Transactions,
    project: ProjectName,
    placement: Placement,
    links: LinkRows,
    name_modules: Callable[[Connection, Collection[int]], NameSets],
) -> tuple[int, bool]:
    """All that can be done without the project's lock comes first."""
    content, result = links.content, None
    while result is None:
        with transactions.reading() as connection:
            same = _find_same(connection, project, placement, links)
            is_needed = same is None or _is_outdated(connection, same, content)
            names = name_modules(connection, [stored.module_id for stored in content.modules]) if is_needed else None
        new_ids = None
        if names:
            links.store_sets(transactions, names)
            with transactions.writing() as writer:
                writer.advance("links", len(content.modules))
                new_ids = None if same else _NewIds(writer.advance("snapshot"), writer.advance("project"))
        with transactions.writing() as writer:
            result = _link(writer, project, placement, links, names, new_ids)
    return result


def _link(
    writer: Writer,
    project: ProjectName,
    placement: Placement,
    links: LinkRows,
    names: NameSets | None,
    new_ids: _NewIds | None,
) -> tuple[int, bool] | None:
    """Keeps out only the writers of this project. Gives None if one of them has left more to do than was prepared."""
    connection = writer.connection
    writer.lock([content_id(f"project {project.name}")])
    # Asked again under the lock: another writer may have added or removed the same snapshot.
    same = _find_same(connection, project, placement, links)
    if same:
        snapshot_id = same.id
    elif new_ids:
        snapshot_id = _add_row(writer, project, placement, new_ids)
    else:
        return None
    if same is None or _is_outdated(connection, same, links.content):
        if names is None:
            return None
        if same:
            logger.info("%s: refreshing snapshot @%d", project.name, snapshot_id)
        _fill(writer, snapshot_id, links, names)
    # A snapshot that was there keeps its commit, and learns one if it had none.
    commit = func.coalesce(_snapshot.git_commit, placement.git_commit)
    library = _snapshot.is_library | placement.is_library
    connection.execute(
        update(t.snapshot).where(_snapshot.id == snapshot_id).values(git_commit=commit, is_library=library)
    )
    # The latest scan knows best which commit has these lines: an edit may have been committed since.
    if placement.permalinks:
        connection.execute(
            update(t.snapshot).where(_snapshot.id == snapshot_id).values(permalinks=str(placement.permalinks))
        )
    if placement.make_current or (same and same.is_current):
        make_current(connection, snapshot_id)
    return snapshot_id, same is None


def _find_same(connection: Connection, project: ProjectName, placement: Placement, links: LinkRows) -> _Peer | None:
    """The snapshot that makes a new one needless. Refuses a label that is taken by other content."""
    query = select(*(_snapshot[name] for name in _Peer._fields)).where(
        _snapshot.project_id == find_project(connection, project), _snapshot.python_version == placement.python_version
    )
    if placement.label is not None:
        query = query.where(_snapshot.label == placement.label)
    # The current one counts as well as the latest, which may be history that was loaded after it.
    queries = [query.where(_snapshot.is_current), query.order_by(_snapshot.id.desc()).limit(1)]
    if placement.is_dated:  # So does one of the same time, so that a list of dated history can be run again.
        queries.append(query.where(_snapshot.taken_at == placement.taken_at).order_by(_snapshot.id.desc()))
    peers = dict.fromkeys(_Peer._make(row) for query in queries for row in connection.execute(query))
    same = next((peer for peer in peers if _is_same(connection, peer, links)), None)
    if peers and not same and placement.label is not None and not placement.replace:
        raise InputError(
            f"{project.name}@{placement.label} exists, with other content. "
            "Pass `replace=True` to move the label, or choose another."
        )
    return same


def _is_same(connection: Connection, peer: _Peer, links: LinkRows) -> bool:
    """Under the same rules the rows decide. Under other rules they differ anyway, so the inputs do."""
    if peer.fingerprint == links.fingerprint:
        return True
    if peer.inputs is None:
        return first_release.has_same_inputs(connection, peer.id, links)
    return peer.inputs == links.content.inputs and Rules.parse(peer.rules) != links.content.rules


def _is_outdated(connection: Connection, peer: _Peer, content: Content) -> bool:
    """Older rules made it; or the project's files have since moved, or more of them are missing from the cache."""
    rules = Rules.parse(peer.rules)
    if rules != content.rules:
        return content.rules.supersedes(rules)
    link, problem = t.snapshot_module.c, t.problem.c
    paths = select(link.path).where(link.snapshot_id == peer.id, link.origin == FIRST_PARTY)
    own = {stored.selected.path for stored in content.modules if stored.selected.origin == FIRST_PARTY}
    if own != set(connection.scalars(paths)):
        return True
    uncached = {found.module for found in content.problems if found.code == "uncached"}
    known = select(problem.module).where(problem.snapshot_id == peer.id, problem.code == "uncached")
    return bool(uncached) and uncached != set(connection.scalars(known))


def _add_row(writer: Writer, project: ProjectName, placement: Placement, new_ids: _NewIds) -> int:
    """The snapshot as yet without content."""
    project_id = find_project(writer.connection, project) or add_project(writer, project, new_ids.project)
    if placement.label is not None:
        # The snapshot that had the label stays, as unlabelled history.
        holder = (_snapshot.project_id == project_id) & (_snapshot.python_version == placement.python_version)
        writer.connection.execute(
            update(t.snapshot).where(holder, _snapshot.label == placement.label).values(label=None)
        )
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


def _fill(writer: Writer, snapshot_id: int, links: LinkRows, names: NameSets) -> None:
    """Leaves the snapshot not current, since the views' copy of its links goes with the links."""
    content = links.content
    links.store(writer, snapshot_id, names)
    writer.connection.execute(
        update(t.snapshot)
        .where(_snapshot.id == snapshot_id)
        .values(
            is_current=False,
            is_complete=not any(problem.severity == "error" for problem in content.problems),
            module_count=len(content.modules),
            fingerprint=links.fingerprint,
            inputs=content.inputs,
            rules=str(content.rules),
            permalinks=None,
        )
    )
