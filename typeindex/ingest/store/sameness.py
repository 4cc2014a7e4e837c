"""Decides whether an input is a new snapshot, repeats a stored one, or refreshes it."""

from collections.abc import Iterable
from typing import NamedTuple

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
from typeindex.source.distributions import Distribution

_snapshot, _link = t.snapshot.c, t.snapshot_module.c


class StoredSnapshot(NamedTuple):
    """A stored snapshot that a new one might repeat."""

    id: int
    fingerprint: str
    inputs: str | None
    rules: str | None
    is_current: bool
    label: str | None
    source_digest: str | None


def find_same(
    connection: Connection, project: ProjectName, placement: Placement, links: LinkRows
) -> StoredSnapshot | None:
    """Finds the stored snapshot that makes a new one needless. Refuses a label that is taken by other content."""
    query = select(*(_snapshot[name] for name in StoredSnapshot._fields)).where(
        _snapshot.project_id == find_project(connection, project), _snapshot.python_version == placement.python_version
    )
    if placement.label is not None:
        query = query.where(_snapshot.label == placement.label)
    # The current one counts as well as the latest, which may be history that was loaded after it.
    queries = [query.where(_snapshot.is_current), query.order_by(_snapshot.id.desc()).limit(1)]
    if placement.is_dated:  # So does one of the same time, so that a list of dated history can be run again.
        queries.append(query.where(_snapshot.taken_at == placement.taken_at).order_by(_snapshot.id.desc()))
    candidates = dict.fromkeys(StoredSnapshot._make(row) for query in queries for row in connection.execute(query))
    same = next((stored for stored in candidates if _is_same(connection, stored, links, placement)), None)
    if candidates and not same and placement.label is not None and not placement.replace:
        same = next((stored for stored in candidates if _only_versions_moved(connection, stored, links.content)), None)
        if same is None:
            raise InputError(
                f"{project.name}@{placement.label} exists, with other content. "
                "Pass `replace=True` to move the label, or choose another."
            )
    return same


def _is_same(connection: Connection, stored: StoredSnapshot, links: LinkRows, placement: Placement) -> bool:
    """Whether a stored snapshot repeats the new one.

    Under the same rules the rows decide. Under other rules they differ anyway, so the inputs do.
    """
    if stored.fingerprint == links.fingerprint:
        return True
    content = links.content
    # A scan of only the API has other inputs than one of all code. An older scan has only its label to show.
    if content.is_scan and Rules.parse(stored.rules).reads_only_api != content.rules.reads_only_api:
        return stored.source_digest in (None, content.source_digest)
    if stored.inputs is None:
        return first_release.has_same_inputs(connection, stored.id, links, is_labelled=placement.label is not None)
    return stored.inputs == content.inputs_digest and Rules.parse(stored.rules) != content.rules


def _only_versions_moved(connection: Connection, stored: StoredSnapshot, content: Content) -> bool:
    """Whether the stored snapshot is a scan of the same sources and requirements, with other versions fetched."""
    query = select(_link.distribution, _link.distribution_version).distinct()
    rows = connection.execute(query.where(_link.snapshot_id == stored.id, _link.distribution.is_not(None)))
    then = set(map(Distribution._make, rows))
    if not content.is_scan or stored.inputs != content.inputs.digest(then):
        return False
    packages = content.packages
    if Rules.parse(stored.rules).facts < content.rules.facts:
        # Older rules read fewer locks and fewer imports, and kept lent versions.
        names = {name for name, _ in then}
        return bool(packages.fetched) or all(
            now in then or now.name not in names for now in packages.distributions.values()
        )
    return bool(packages.fetched) and _decided_by_project(
        stored_dependencies(connection, stored.id)
    ) == _decided_by_project(packages.dependencies)


def _decided_by_project(dependencies: Iterable[Dependency]) -> set[tuple[str, str | None]]:
    """Gives the versions and requirements that typeindex did not choose: the project's own, or an environment's."""
    rows = list(dependencies)
    decided = {(row.name, row.version) for row in rows if row.source in ("lock", "environment")}
    return decided | {(row.name, row.requirement) for row in rows if row.is_direct}


def is_outdated(connection: Connection, stored: StoredSnapshot, links: LinkRows) -> bool:
    """Whether a stored snapshot of the same input has to be filled anew.

    That is so if older rules made it, or if its rows differ. It is also so if the project's files have moved or become
    tests, if its declared packages or uncached modules have changed, or if its sources can now be read.
    """
    content, rules = links.content, Rules.parse(stored.rules)
    if rules != content.rules:
        return content.rules.supersedes(rules)
    if stored.fingerprint != links.fingerprint:
        return True
    paths = select(_link.path, _link.is_test).where(_link.snapshot_id == stored.id, _link.origin == FIRST_PARTY)
    own = {(it.selected.path, it.selected.is_test) for it in content.modules if it.selected.origin == FIRST_PARTY}
    if own != set(map(tuple, connection.execute(paths))):
        return True
    is_work_tree = (
        not content.is_scan and content.packages.has_declarations and stored.is_current and stored.label is None
    )
    if is_work_tree and set(stored_dependencies(connection, stored.id)) != set(content.packages.dependencies):
        return True
    unreached = select(t.unreached.c.module).where(t.unreached.c.snapshot_id == stored.id)
    if ANY_MODULE not in content.unreached and ANY_MODULE in connection.scalars(unreached).all():
        return True  # Its sources are now at hand.
    uncached = {found.module for found in content.problems if found.code == "uncached"}
    known = select(t.problem.c.module).where(t.problem.c.snapshot_id == stored.id, t.problem.c.code == "uncached")
    return bool(uncached) and uncached != set(connection.scalars(known))


def stored_dependencies(connection: Connection, snapshot_id: int | None) -> list[Dependency]:
    query = select(*(t.dependency.c[name] for name in Dependency._fields))
    return list(map(Dependency._make, connection.execute(query.where(t.dependency.c.snapshot_id == snapshot_id))))
