"""The packages that the current snapshots depend on, and those that they lack."""

from collections import defaultdict
from typing import Final

from typeindex.api.index import Index
from typeindex.reports.listings import Record, RecordListing, SqlListing, of_sql
from typeindex.reports.releases import DEPENDENCIES, IS_HELD

_OWN_IMPORTS: Final = """
    ti_current_module c
    JOIN ti_snapshot_module l ON l.snapshot_id = c.snapshot_id AND l.module_id = c.module_id
    JOIN ti_import i ON i.set_id = l.import_set_id
    WHERE c.origin = 'first_party'"""
# A project's own names are dropped first, since a name such as `tests` can have a module in every snapshot.
# A namespace package is a folder that other distributions share, so to import it says nothing.
_VERSIONS: Final = f"""
    WITH imported AS MATERIALIZED (
        SELECT c.snapshot_id, i.imported AS name FROM {_OWN_IMPORTS} AND NOT i.is_suppressed
        EXCEPT
        SELECT c.snapshot_id, m.name FROM ti_current_module c JOIN ti_module m ON m.id = c.module_id
        WHERE c.origin = 'first_party'
    ), known AS MATERIALIZED (
        SELECT DISTINCT l.snapshot_id, l.library, l.library_version AS version, 1 AS is_imported
        FROM imported i CROSS JOIN ti_module m CROSS JOIN ti_snapshot_module l
        WHERE m.name = i.name AND l.snapshot_id = i.snapshot_id AND l.module_id = m.id
            AND l.library IS NOT NULL AND (l.path LIKE '%.py' OR l.path LIKE '%.pyi')
        UNION ALL
        SELECT DISTINCT l.snapshot_id, l.library, l.library_version, 0
        FROM ti_snapshot s CROSS JOIN ti_snapshot_module l
        WHERE s.is_current AND l.snapshot_id = s.id AND l.origin = 'third_party' AND l.library IS NOT NULL
        UNION ALL
        SELECT d.snapshot_id, d.name, d.version, CASE WHEN d.is_imported THEN 1 ELSE 0 END
        FROM ti_snapshot s CROSS JOIN {DEPENDENCIES} AS d WHERE s.is_current AND d.snapshot_id = s.id AND {IS_HELD}
    ), held AS MATERIALIZED (
        SELECT snapshot_id, library, max(version) AS version, max(is_imported) = 1 AS is_imported
        FROM known GROUP BY snapshot_id, library
    )
    SELECT h.library, h.version, count(*) AS projects, count(*) FILTER (WHERE h.is_imported) AS importers,
        count(*) FILTER (WHERE h.is_imported AND NOT s.is_library) AS own_importers
    FROM held h JOIN ti_snapshot s ON s.id = h.snapshot_id GROUP BY h.library, h.version"""

_NEXT_PREFIX: Final = """
    substr(imported, 1, length(imported) - length(ltrim(substr(imported, {}), replace(imported, '.', ''))))"""
"""A name up to its first dot after a place. The databases share no function that finds one, so this trims the rest."""
_ORIGIN: Final = """(
    SELECT min(h.origin) FROM ti_module m CROSS JOIN ti_current_module h
    WHERE m.name = package AND h.snapshot_id = prefixes.snapshot_id AND h.module_id = m.id)"""
MISSING_IMPORTS: Final = f"""
    WITH RECURSIVE prefixes AS (
        SELECT c.snapshot_id, imported, {_NEXT_PREFIX.format(1)} AS package FROM {_OWN_IMPORTS} AND i.is_suppressed
        UNION
        SELECT snapshot_id, imported, {_NEXT_PREFIX.format("length(package) + 2")}
        FROM prefixes WHERE {_ORIGIN} = 'third_party'
    )
    SELECT snapshot_id, package FROM prefixes WHERE {_ORIGIN} IS NULL"""
"""The packages that each current snapshot lacks: `yaml` for `yaml.nodes`, but `google.cloud` if it has `google`."""

_MISSING: Final = f"""
    SELECT package, count(DISTINCT snapshot_id) AS projects,
        count(DISTINCT snapshot_id) FILTER (WHERE NOT s.is_library) AS own_projects
    FROM ({MISSING_IMPORTS}) AS missing JOIN ti_snapshot s ON s.id = snapshot_id GROUP BY package"""


def most_used_packages(index: Index) -> RecordListing:
    """Those that our projects import come first, then those that libraries import, and last what only comes along."""
    versions: dict[str, list[Record]] = defaultdict(list)
    for row in of_sql(index, _VERSIONS).records:
        versions[row["library"]].append(row)
    rows = [_package(name, found) for name, found in versions.items()]
    rows.sort(key=lambda row: (-row["own_importers"], -row["importers"], -row["projects"], row["distribution"]))
    return RecordListing(["distribution", "projects", "importers", "own_importers", "indirect"], rows)


def _package(name: str, versions: list[Record]) -> Record:
    known = [row for row in versions if row["version"]]
    commonest = sorted(known, key=lambda row: (row["projects"], row["version"]), reverse=True)
    projects, importers, own = (sum(row[key] for row in versions) for key in ("projects", "importers", "own_importers"))
    return {
        "distribution": name,
        "projects": projects,
        "versions": [f"{row['version']} ({row['projects']})" for row in commonest],
        "importers": importers,
        "own_importers": own,
        "indirect": projects - importers,
        "projects_by_version": {row["version"]: row["projects"] for row in commonest},
        "unknown_version": projects - sum(row["projects"] for row in known),
    }


def missing_packages(index: Index) -> SqlListing:
    columns = ["package", "projects", "own_projects"]
    return SqlListing(index, _MISSING, columns, "own_projects DESC, projects DESC, package", ["package"])
