"""What a package's name means in the index: its modules, its versions, and a snapshot that has each version."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from packaging.version import InvalidVersion, Version

from typeindex.api.index import Index
from typeindex.model.paths import parents
from typeindex.model.text import python_order
from typeindex.query.cookbook import part
from typeindex.query.records import Snapshot
from typeindex.reports.listings import of_sql
from typeindex.source.distributions import normalized
from typeindex.source.packages import described_by

_MOST_COMPARED: Final = 20
"""Of the dependents on one version, for which of them has most of its modules."""
_FILES: Final = """
    SELECT name FROM ti_module WHERE id IN (
        SELECT module_id FROM ti_snapshot_module WHERE {which} AND (path LIKE '%.py' OR path LIKE '%.pyi'))"""
DEPENDENCIES: Final = f"(SELECT * FROM ti_dependency WHERE {part('is-not-stubs')})"
"""The packages that snapshots declare or have, without the stubs packages."""
IS_HELD: Final = "(d.source IS NOT NULL OR d.version IS NOT NULL)"
"""Of a row `d` of those: the project has it, or pins it."""
_OF_LIBRARY: Final = "origin = 'third_party' AND library = CAST(:name AS TEXT)"
_IMPORT_NAMES: Final = f"SELECT DISTINCT import_names FROM {DEPENDENCIES} AS d WHERE name = CAST(:name AS TEXT)"
_NAMESPACES: Final = """
    WITH {roots}
    SELECT name FROM roots r WHERE EXISTS (
        SELECT 1 FROM ti_module m CROSS JOIN ti_snapshot_module l
        WHERE m.name = r.name AND l.module_id = m.id AND l.origin = 'third_party'
            AND l.path NOT LIKE '%.py' AND l.path NOT LIKE '%.pyi')"""
# Stubs have versions of their own, so they do not show a version of their library.
_HOLDERS: Final = """
    WITH {roots}
    SELECT l.library_version AS version, l.snapshot_id, r.name AS root, s.is_current, s.is_complete
    FROM roots r CROSS JOIN ti_module m CROSS JOIN ti_snapshot_module l CROSS JOIN ti_snapshot s
    WHERE m.name = r.name AND l.module_id = m.id AND s.id = l.snapshot_id AND l.origin = 'third_party'
        AND l.library_version IS NOT NULL AND l.distribution = l.library AND {is_meant}"""
_REACHED: Final = """
    SELECT snapshot_id, count(*) AS modules FROM ti_snapshot_module
    WHERE snapshot_id IN ({ids}) AND library = CAST(:name AS TEXT) GROUP BY snapshot_id"""


@dataclass(frozen=True)
class Package:
    """A distribution, a project of that name, or else a package by the name that code imports."""

    name: str
    roots: Sequence[str]
    """Its outermost modules, such as `pytest` and `_pytest`. Those of a package that was not had may be unknown."""
    is_distribution: bool
    own_snapshots: Sequence[Snapshot]
    """Those whose first-party code it is."""

    @property
    def roots_sql(self) -> str:
        """A common table expression, which needs `parameters`."""
        values = ", ".join(f"(CAST(:root_{place} AS TEXT))" for place in range(len(self.roots)))
        return f"roots(name) AS (VALUES {values or '(CAST(NULL AS TEXT))'})"

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": self.name, **{f"root_{place}": root for place, root in enumerate(self.roots)}}


class Release(NamedTuple):
    """A version of a package, with a snapshot that shows it."""

    version: str | None
    """None for a project's current snapshot that has no label."""
    snapshot_id: int
    packages: tuple[str, ...]
    """What `diff` and `impact` need as `packages=`. Empty if it is the snapshot's own code."""


def find_package(index: Index, name: str, near: Snapshot | None) -> Package:
    """The name of a stubs package means its library. The snapshot `near` is searched first, to spare the others."""
    library = normalized(name)
    names = [row["name"] for row in of_sql(index, "SELECT name FROM ti_project").records]
    projects = [project for project in names if normalized(project) == library]
    own = index.snapshots(*projects) if projects else []
    # No index leads from a library to its modules, and the current snapshots are far fewer than all.
    places = [f"snapshot_id = {near.snapshot_id}"] if near else []
    for place in (*places, "snapshot_id IN (SELECT id FROM ti_snapshot WHERE is_current)", "1 = 1"):
        if roots := _roots(index, f"{place} AND {_OF_LIBRARY}", library):
            return Package(library, roots, True, own)
    unread = of_sql(index, _IMPORT_NAMES, name=library).records
    if own:
        latest = max(own, key=lambda snapshot: (snapshot.is_current, snapshot.snapshot_id))
        roots = _roots(index, f"snapshot_id = {latest.snapshot_id} AND origin = 'first_party' AND NOT is_test", name)
        return Package(library, roots or [name], bool(unread), own)
    if unread:
        tops = {top for row in unread for top in (row["import_names"] or "").split()}
        return Package(library, _without_namespaces(index, sorted(tops)), True, own)
    if "-" in name and (described := described_by(library)):
        return find_package(index, described, near)
    return Package(name, [name], False, own)


def _without_namespaces(index: Index, tops: Sequence[str]) -> list[str]:
    named = Package("", tops, False, ())
    rows = of_sql(index, _NAMESPACES.format(roots=named.roots_sql), **named.parameters).records
    return sorted(set(tops) - {row["name"] for row in rows})


def _roots(index: Index, which: str, name: str) -> list[str]:
    """A namespace package is a folder that other distributions share, so it is no root."""
    files = {row["name"] for row in of_sql(index, _FILES.format(which=which), name=name).records}
    return sorted(module for module in files if files.isdisjoint(set(parents(module)) - {module}))


def version_order(version: str | None) -> tuple[int, Version | str]:
    """PEP 440's order, and after those the labels that are no versions. `v1.0` and `1.0.0` are equal."""
    try:
        return 0, Version(version or "")
    except InvalidVersion:
        return (1, version) if version else (2, "")


def releases(index: Index, package: Package) -> list[Release]:
    """Oldest first. A snapshot of the package itself is preferred, since a dependent has only what mypy reached."""
    found = {version_order(release.version): release for release in _in_dependents(index, package)}
    labelled = (snapshot for snapshot in package.own_snapshots if snapshot.label or snapshot.is_current)
    for own in sorted(labelled, key=lambda s: (s.is_complete, python_order(s.python_version), s.snapshot_id)):
        found[version_order(own.label)] = Release(own.label, own.snapshot_id, ())
    return [found[order] for order in sorted(found)]


def _in_dependents(index: Index, package: Package) -> Iterable[Release]:
    is_meant = "l.library = CAST(:name AS TEXT)" if package.is_distribution else "1 = 1"
    sql = _HOLDERS.format(roots=package.roots_sql, is_meant=is_meant)
    rows = of_sql(index, sql, **package.parameters).records
    roots: dict[int, list[str]] = defaultdict(list)
    for row in rows:
        roots[row["snapshot_id"]].append(row["root"])
    candidates: dict[str, set[int]] = defaultdict(set)
    for row in rows:
        if row["is_current"]:
            candidates[row["version"]].add(row["snapshot_id"])
    ids = ", ".join(str(id_) for found in candidates.values() for id_ in sorted(found)[-_MOST_COMPARED:])
    counts = of_sql(index, _REACHED.format(ids=ids), name=package.name).records if ids else []
    reached = {row["snapshot_id"]: row["modules"] for row in counts}
    rows = sorted(rows, key=lambda row: (reached.get(row["snapshot_id"], 0), row["is_complete"], row["snapshot_id"]))
    best = {row["version"]: row["snapshot_id"] for row in rows}
    return (Release(version, holder, tuple(sorted(roots[holder]))) for version, holder in best.items())


def held_version(index: Index, snapshot: Snapshot, packages: Sequence[str]) -> str | None:
    """Such as `click 8.1.8`, if the packages are all of one library that the snapshot depends on.

    It is only the name if the version is unknown.
    """
    if not packages:
        return None
    named = Package("", packages, False, ())
    sql = f"""
        WITH {named.roots_sql}
        SELECT l.library || coalesce(' ' || max(l.library_version), '') AS held
        FROM roots r CROSS JOIN ti_module m CROSS JOIN ti_snapshot_module l
        WHERE m.name = r.name AND l.snapshot_id = {snapshot.snapshot_id} AND l.module_id = m.id GROUP BY l.library"""
    rows = of_sql(index, sql, **named.parameters).records
    return rows[0]["held"] if len(rows) == 1 else None
