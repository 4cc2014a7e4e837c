"""Adds a snapshot, or finds and refreshes the one that it would repeat, in the one transaction that makes it appear."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from typeindex.db import statistics
from typeindex.db import tables as t
from typeindex.db.current import make_current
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


def store_snapshot(
    transactions: Transactions,
    project: ProjectName,
    placement: Placement,
    content: Content,
    name_modules: Callable[[Connection, Collection[int]], NameSets],
) -> tuple[int, bool]:
    """Gives the snapshot's id, and whether it is new. `name_modules` is called only if links are to be written."""
    links, module_ids = LinkRows(content), [stored.module_id for stored in content.modules]
    with transactions.reading() as connection:
        same = _find_same(connection, project, placement, links)
        is_needed = same is None or _is_outdated(connection, same, content)
        names = name_modules(connection, module_ids) if is_needed else None
    with transactions.writing() as writer:
        connection = writer.connection
        # Asked again under the lock: another writer may have added or removed the same snapshot.
        same = _find_same(connection, project, placement, links)
        snapshot_id = same.id if same else _add_row(writer, project, placement)
        if same is None or _is_outdated(connection, same, content):
            if same:
                logger.info("%s: refreshing snapshot @%d", project.name, snapshot_id)
            _fill(writer, snapshot_id, links, names or name_modules(connection, module_ids))
        # A snapshot that was there keeps its commit, and learns one if it had none.
        commit = func.coalesce(_snapshot.git_commit, placement.git_commit)
        library = _snapshot.is_library | placement.is_library
        connection.execute(
            update(t.snapshot).where(_snapshot.id == snapshot_id).values(git_commit=commit, is_library=library)
        )
        if placement.make_current or (same and same.is_current):
            make_current(connection, snapshot_id)
        statistics.refresh(writer)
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


def _add_row(writer: Writer, project: ProjectName, placement: Placement) -> int:
    """The snapshot as yet without content."""
    project_id = find_project(writer.connection, project) or add_project(writer, project)
    if placement.label is not None:
        # The snapshot that had the label stays, as unlabelled history.
        holder = (_snapshot.project_id == project_id) & (_snapshot.python_version == placement.python_version)
        writer.connection.execute(
            update(t.snapshot).where(holder, _snapshot.label == placement.label).values(label=None)
        )
    snapshot_id = writer.advance("snapshot")
    writer.connection.execute(
        insert(t.snapshot).values(
            id=snapshot_id,
            project_id=project_id,
            label=placement.label,
            python_version=placement.python_version,
            taken_at=placement.taken_at,
            is_current=False,
            is_complete=False,
            module_count=0,
            fingerprint="",
        )
    )
    return snapshot_id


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
        )
    )
