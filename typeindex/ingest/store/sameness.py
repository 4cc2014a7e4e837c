"""Decides whether an input is a new snapshot, repeats a stored one, or refreshes it."""

from collections.abc import Iterable
from typing import NamedTuple

from packaging.version import InvalidVersion, Version
from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.errors import InputError
from typeindex.ingest.draft import Content, Dependency, Placement
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.store import first_release
from typeindex.ingest.store.links import LinkRows
from typeindex.ingest.store.projects import find_project
from typeindex.model.facts import ANY_MODULE, FIRST_PARTY
from typeindex.model.rules import Rules
from typeindex.model.text import listed
from typeindex.source.distributions import Distribution
from typeindex.source.packages import Fetched

_snapshot, _link = t.snapshot.c, t.snapshot_module.c
_FETCHED = ("lock", "resolved")


class Peer(NamedTuple):
    """A stored snapshot that a new one might repeat."""

    id: int
    fingerprint: str
    inputs: str | None
    rules: str | None
    is_current: bool
    label: str | None


def find_same(connection: Connection, project: ProjectName, placement: Placement, links: LinkRows) -> Peer | None:
    """The snapshot that makes a new one needless. Refuses a label that is taken by other content."""
    query = select(*(_snapshot[name] for name in Peer._fields)).where(
        _snapshot.project_id == find_project(connection, project), _snapshot.python_version == placement.python_version
    )
    if placement.label is not None:
        query = query.where(_snapshot.label == placement.label)
    # The current one counts as well as the latest, which may be history that was loaded after it.
    queries = [query.where(_snapshot.is_current), query.order_by(_snapshot.id.desc()).limit(1)]
    if placement.is_dated:  # So does one of the same time, so that a list of dated history can be run again.
        queries.append(query.where(_snapshot.taken_at == placement.taken_at).order_by(_snapshot.id.desc()))
    peers = dict.fromkeys(Peer._make(row) for query in queries for row in connection.execute(query))
    same = next((peer for peer in peers if _is_same(connection, peer, links, placement)), None)
    if peers and not same and placement.label is not None and not placement.replace:
        same = next((peer for peer in peers if _only_versions_moved(connection, peer, links.content)), None)
        if same is None:
            raise InputError(
                f"{project.name}@{placement.label} exists, with other content. "
                "Pass `replace=True` to move the label, or choose another."
            )
    return same


def _is_same(connection: Connection, peer: Peer, links: LinkRows, placement: Placement) -> bool:
    """Under the same rules the rows decide. Under other rules they differ anyway, so the inputs do."""
    if peer.fingerprint == links.fingerprint:
        return True
    if peer.inputs is None:
        return first_release.has_same_inputs(connection, peer.id, links, is_labelled=placement.label is not None)
    return peer.inputs == links.content.inputs_digest and Rules.parse(peer.rules) != links.content.rules


def _only_versions_moved(connection: Connection, peer: Peer, content: Content) -> bool:
    """Whether it is a scan of the same sources and requirements, for which typeindex has now chosen other versions."""
    query = select(_link.distribution, _link.distribution_version).distinct()
    rows = connection.execute(query.where(_link.snapshot_id == peer.id, _link.distribution.is_not(None)))
    then = set(map(Distribution._make, rows))
    if not content.is_scan or peer.inputs != content.inputs.digest(then):
        return False
    packages = content.packages
    if Rules.parse(peer.rules).facts < content.rules.facts:
        # Older rules read fewer locks and fewer imports, and kept lent versions.
        names = {name for name, _ in then}
        return bool(packages.fetched) or all(
            now in then or now.name not in names for now in packages.distributions.values()
        )
    return bool(packages.fetched) and _asked(_dependencies(connection, peer.id)) == _asked(packages.dependencies)


def _asked(dependencies: Iterable[Dependency]) -> set[tuple[str, str | None]]:
    """What the project's own files decide, or an environment."""
    rows = list(dependencies)
    decided = {(row.name, row.version) for row in rows if row.source in ("lock", "environment")}
    return decided | {(row.name, row.requirement) for row in rows if row.is_direct}


def is_outdated(connection: Connection, peer: Peer, links: LinkRows) -> bool:
    """Whether a snapshot that is the same has to be filled anew.

    That is so if older rules made it, or other versions. Or the project's files have since moved or become
    tests, or declare other packages, or more of them are missing from the cache.
    """
    content, rules = links.content, Rules.parse(peer.rules)
    if rules != content.rules:
        return content.rules.supersedes(rules)
    if peer.fingerprint != links.fingerprint:
        return True
    paths = select(_link.path, _link.is_test).where(_link.snapshot_id == peer.id, _link.origin == FIRST_PARTY)
    own = {(it.selected.path, it.selected.is_test) for it in content.modules if it.selected.origin == FIRST_PARTY}
    if own != set(map(tuple, connection.execute(paths))):
        return True
    is_work_tree = not content.is_scan and content.packages.has_declarations and peer.is_current and peer.label is None
    if is_work_tree and set(_dependencies(connection, peer.id)) != set(content.packages.dependencies):
        return True
    unreached = select(t.unreached.c.module).where(t.unreached.c.snapshot_id == peer.id)
    if ANY_MODULE not in content.unreached and ANY_MODULE in connection.scalars(unreached).all():
        return True  # Its sources are now at hand.
    uncached = {found.module for found in content.problems if found.code == "uncached"}
    known = select(t.problem.c.module).where(t.problem.c.snapshot_id == peer.id, t.problem.c.code == "uncached")
    return bool(uncached) and uncached != set(connection.scalars(known))


def refuse_hollow(
    connection: Connection, project: ProjectName, placement: Placement, content: Content, same: Peer | None
) -> None:
    """Raises if a scan could not get a package that the snapshot which it would displace or refresh had fetched.

    Without a store that remembers the package, an index that answers "not found" to everything shows in no other way.
    """
    fetched = content.packages.fetched
    if placement.replace or fetched is None:
        return
    project_id = find_project(connection, project)
    current = select(_snapshot.id).where(_snapshot.project_id == project_id, _snapshot.is_current)
    displaced = same.id if same else connection.scalar(current) if placement.make_current else None
    had = {row.name: row for row in _dependencies(connection, displaced) if row.source in _FETCHED}
    python = connection.scalar(select(_snapshot.python_version).where(_snapshot.id == displaced))
    losses = (_loss(had[row.name], row, fetched) for row in content.packages.dependencies if row.name in had)
    if unlisted := sorted(had.keys() & fetched.unlisted):
        fault = f"no index has {listed(unlisted)} any more"
    # Under another Python, the same requirement may rightly get something else.
    elif python == placement.python_version and (loss := next(filter(None, losses), None)):
        fault = loss
    else:
        return
    raise InputError(
        f"{project.name}: {fault}, though @{displaced} was fetched with it, so that snapshot stays as it is. "
        "If that is as it should be, pass `replace=True`."
    )


def _loss(before: Dependency, now: Dependency, fetched: Fetched) -> str | None:
    """Says so if an unchanged requirement now gets nothing, or an older version since the indexes lack its own."""
    # Of a package that only a lock lists, the version is all that is required.
    is_pin_changed = now.requirement is None and now.source is None and now.version != before.version
    if now.requirement != before.requirement or is_pin_changed:
        return None
    if reason := fetched.unmet.get(now.name):
        return f"{now.name} can no longer be had as the project asks for it ({reason})"
    if (newest := fetched.newest.get(now.name)) and _is_newer(before.version or "", newest):
        return f"no index lists {now.name} {before.version} any more (the newest is {newest})"
    return None


def _is_newer(version: str, other: str) -> bool:
    """A local build, such as `2.1+cpu`, counts as its release."""
    try:
        return Version(version.partition("+")[0]) > Version(other)
    except InvalidVersion:
        return False


def _dependencies(connection: Connection, snapshot_id: int | None) -> list[Dependency]:
    query = select(*(t.dependency.c[name] for name in Dependency._fields))
    return list(map(Dependency._make, connection.execute(query.where(t.dependency.c.snapshot_id == snapshot_id))))
