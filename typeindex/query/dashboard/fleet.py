"""Which projects are libraries, the packages that the current snapshots depend on, and those that they lack."""

from typing import Final

from sqlalchemy import Connection, text

from typeindex.query.dashboard.listings import SqlListing, SqlReader, read_all
from typeindex.query.dashboard.packages import DEPENDENCIES, IS_HELD
from typeindex.query.dashboard.records import Record

# A project with only history, as `impact --to` leaves one, is a library if all its snapshots are.
_LIBRARIES: Final = """
    SELECT p.name FROM ti_project p JOIN ti_snapshot s ON s.project_id = p.id GROUP BY p.name
    HAVING coalesce(max(CAST(is_library AS INTEGER)) FILTER (WHERE is_current), min(CAST(is_library AS INTEGER))) = 1"""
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
_MISSING_IMPORTS: Final = f"""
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
    FROM ({_MISSING_IMPORTS}) AS missing JOIN ti_snapshot s ON s.id = snapshot_id GROUP BY package"""


def library_projects(connection: Connection) -> set[str]:
    return set(connection.scalars(text(_LIBRARIES)))


def package_versions(reader: SqlReader) -> list[Record]:
    return read_all(reader, _VERSIONS)


def snapshots_lacking(reader: SqlReader, package: str) -> set[int]:
    sql = f"SELECT snapshot_id FROM ({_MISSING_IMPORTS}) AS missing WHERE package = CAST(:package AS TEXT)"
    return {row["snapshot_id"] for row in read_all(reader, sql, package=package)}


def missing_packages(reader: SqlReader) -> SqlListing:
    columns = ["package", "projects", "own_projects"]
    return SqlListing(reader, _MISSING, columns, "own_projects DESC, projects DESC, package", ["package"])
