"""Refuses a scan that can no longer fetch a package, so that it does not displace a snapshot that has the package."""

import re
from collections import Counter

import orjson
from packaging.version import InvalidVersion, Version
from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.errors import InputError
from typeindex.ingest.draft import Content, Dependency, Placement
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.store.projects import find_project
from typeindex.ingest.store.sameness import StoredSnapshot, stored_dependencies
from typeindex.model.text import listed
from typeindex.source.packages import Fetched

_snapshot = t.snapshot.c
_FETCHED = ("lock", "resolved")


def refuse_lost_packages(
    connection: Connection, project: ProjectName, placement: Placement, content: Content, same: StoredSnapshot | None
) -> None:
    """Raises if a scan could not get a package that the snapshot it would displace or refresh has.

    Without a store that remembers the package, an index that answers "not found" to everything shows in no other way.
    """
    fetched = content.packages.fetched
    if placement.replace or fetched is None:
        return
    project_id = find_project(connection, project)
    current = select(_snapshot.id).where(_snapshot.project_id == project_id, _snapshot.is_current)
    displaced = same.id if same else connection.scalar(current) if placement.make_current else None
    stored = stored_dependencies(connection, displaced)
    had = {row.name: row for row in stored if row.source in _FETCHED}
    added = {row.name for row in stored if row.source == "added"}
    python = connection.scalar(select(_snapshot.python_version).where(_snapshot.id == displaced))
    losses = (_loss(had[row.name], row, fetched) for row in content.packages.dependencies if row.name in had)
    if unlisted := sorted((had.keys() | added).intersection(fetched.unlisted)):
        fault = f"no index has {listed(unlisted)} any more"
    elif (unread := _no_longer_read(connection, displaced, content)) and (changed := _changed(had, content)):
        fault = f"{unread}, and so {listed(changed)} would change"
    # Under another Python, the same requirement may rightly get something else.
    elif python == placement.python_version and (loss := next(filter(None, losses), None)):
        fault = loss
    else:
        return
    raise InputError(
        f"{project.name}: {fault}. The snapshot @{displaced}, which has what would be lost, stays as it is. "
        "If that is as it should be, pass `replace=True`."
    )


def _no_longer_read(connection: Connection, snapshot_id: int | None, content: Content) -> str | None:
    """Describes a file that declared the snapshot's dependencies, and that has a new fault."""
    before = orjson.loads(connection.scalar(select(_snapshot.declared_in).where(_snapshot.id == snapshot_id)) or "{}")
    for file, faults in content.packages.declared_in.items():
        known = Counter(map(_without_position, before.get(file, faults)))
        for fault in faults:
            known[kind := _without_position(fault)] -= 1
            if known[kind] < 0:
                return f"{file} can no longer be read ({fault})"
    return None


def _without_position(fault: str) -> str:
    """A fault stays the same one when an edit moves it to another line."""
    return re.sub(r"\d+", "", fault)


def _changed(had: dict[str, Dependency], content: Content) -> list[str]:
    """The packages that were fetched on one side only, or whose version, source or requirement differs."""
    has = [row for row in content.packages.dependencies if row.source in _FETCHED]
    before, now = ({(it.name, it.version, it.source, it.requirement) for it in rows} for rows in (had.values(), has))
    return sorted({name for name, *_ in before ^ now})


def _loss(before: Dependency, now: Dependency, fetched: Fetched) -> str | None:
    """Describes what was lost of a package whose requirement is unchanged, or gives None.

    It may now get nothing, or an older version because the indexes lack the one that it had.
    """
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
    """Whether `version` is newer than `other`. A local build, such as `2.1+cpu`, counts as its release."""
    try:
        return Version(version.partition("+")[0]) > Version(other)
    except InvalidVersion:
        return False
