"""What a new version requires of a project's other packages, and which of them a new Python rules out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion
from sqlalchemy import Connection, select

from typeindex.change.records import Impact
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.query.records import Snapshot
from typeindex.source.declared.markers import admits
from typeindex.source.distributions import normalized


class HeldDependency(NamedTuple):
    """What an upgrade needs to know of a row of `ti_dependency`."""

    name: str
    version: str | None
    requirement: str | None
    is_optional: bool
    is_imported: bool | None
    import_names: str | None
    requires: str | None
    requires_python: str | None


Dependencies = Mapping[str, HeldDependency]


class Required(NamedTuple):
    """A package that a project gets with an upgrade, since it lacks that or has a version which no longer does."""

    name: str
    version: str | None
    """The version that the scan of the new release had."""
    requirement: str
    needed_by: str


def dependencies_of(connection: Connection, snapshot_ids: Iterable[int]) -> Mapping[int, Dependencies]:
    c = t.dependency.c
    query = select(c.snapshot_id, *(c[name] for name in HeldDependency._fields)).where(
        among(c.snapshot_id, snapshot_ids)
    )
    found: dict[int, dict[str, HeldDependency]] = defaultdict(dict)
    for snapshot_id, *fields in connection.execute(query):
        found[snapshot_id][fields[0]] = HeldDependency(*fields)
    return found


def required_with(
    library: str, of_release: Dependencies, project: Dependencies, asked: Collection[str]
) -> list[Required]:
    """The packages that must change along with a library, directly or through each other.

    `of_release` are the dependencies of the snapshot that has the new version. The `asked` are upgraded anyway.
    """
    found: dict[str, Required] = {}
    pending = [(library, text) for text in requirements_of(library, of_release)]
    for needed_by, text in pending:
        if (requirement := parsed(text)) is None or (name := normalized(requirement.name)) in (*found, *asked, library):
            continue
        held, new = project.get(name), of_release.get(name)
        if not (held and held.version and is_met(requirement, held.version)):
            found[name] = Required(name, new and new.version, f"{name}{requirement.specifier}", needed_by)
            pending += [(name, further) for further in (new.requires or "").split()] if new else []
    return list(found.values())


def requirements_of(library: str, of_release: Dependencies) -> list[str]:
    """What a library requires, whether the snapshot is its own or that of an application which has it."""
    if library in of_release:
        return (of_release[library].requires or "").split()
    return [row.requirement for row in of_release.values() if row.requirement and not row.is_optional]


def parsed(text: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        return Requirement(text)
    return None


def is_met(requirement: Requirement, version: str) -> bool:
    with suppress(InvalidVersion):
        return requirement.specifier.contains(version, prereleases=True)
    return True


def ruled_out(
    snapshot: Snapshot, new_python: str | None, packages: Mapping[str, tuple[str | None, str | None]]
) -> Iterator[Impact]:
    """A row for each package, given with its version and `Requires-Python`, that does not admit a project's Python.

    Without a `new_python` the row is only `may_break`, since a scan may have had to assume the project's.
    """
    python = new_python or snapshot.python_version
    for name, (version, required) in packages.items():
        if python and required and not admits(required, python):
            reason = f"`{name}` {version} requires Python {required}"
            reason += "" if new_python else f", and the project was scanned for {python}"
            change = (snapshot.project,), name, "requires", name, "python_unsupported", required, python
            yield Impact(*change, None, "breaks" if new_python else "may_break", reason, "runtime")
