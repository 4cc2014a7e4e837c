"""Tells, before a release is fetched, whether any project could be judged against it."""

import difflib

from packaging.requirements import Requirement
from sqlalchemy import Connection, select

from typeindex.change.impact.library import parsed_version
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import THIRD_PARTY
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.query.records import Scope
from typeindex.query.scope.selection import Selection, own_by_default
from typeindex.source.distributions import normalized


def why_needless(connection: Connection, requirement: Requirement, scope: Scope) -> str | None:
    """A note on why no project needs the release. None if one may, which only the release's own modules can show."""
    selection, name = Selection(connection, own_by_default(scope)), normalized(requirement.name)
    others = selection.where(lambda snapshot: normalized(snapshot.project) != name)
    ids, link, row = selection.snapshot_ids(others), t.snapshot_module.c, t.dependency.c
    libraries = select(link.library, link.library_version).where(
        among(link.snapshot_id, ids), link.origin == THIRD_PARTY
    )
    is_file = link.path.endswith(PYTHON_SUFFIXES[0]) | link.path.endswith(PYTHON_SUFFIXES[1])
    held = {*selection.rows(libraries.where(is_file).distinct())}
    held |= {*selection.rows(select(row.name, row.version).where(among(row.snapshot_id, ids)).distinct())}
    names = {package for package, _ in held}
    if not requirement.specifier or None in names or selection.gap_finder(others).unfound_packages():
        return None
    if name not in names:
        # A misspelled name must not pass a gate, nor a module's in the place of its package's. Fetching it tells.
        modules = selection.rows(select(row.import_names).where(among(row.snapshot_id, ids)).distinct())
        known = {
            *names,
            *connection.scalars(select(t.project.c.name)),
            *" ".join(it or "" for (it,) in modules).split(),
        }
        is_near = difflib.get_close_matches(name, list(map(normalized, known)), cutoff=0.75)
        return None if is_near else f"No project has {name}, so it was not fetched."
    pinned = [parsed_version(it.version) for it in requirement.specifier if it.operator == "=="]
    versions = [parsed_version(version) for package, version in held if package == name]
    if pinned and (wanted := pinned[0]) and all(version and version >= wanted for version in versions):
        return f"Every project that has {name} is at {wanted} or past it, so it was not fetched."
    return None
