"""Who depends on one package, and what of it they use."""

from typing import Final

from typeindex.db.sql import code_path_sql
from typeindex.query.dashboard.listings import SqlListing, SqlReader, read_all
from typeindex.query.dashboard.packages import DEPENDENCIES, IS_HELD, roots_parameters, roots_sql
from typeindex.query.dashboard.records import Dependents, Record

_IN_ROOT: Final = "{0} >= r.name AND {0} < r.name || '/'"
"""A name is within the root `r`. An index serves this range: no character of a name sorts between `.` and `/`."""
# `root_links` has no condition on the links alone, for which SQLite would first read them all into a Bloom filter.
_DEPENDENTS: Final = f"""
    WITH {{roots}}, chosen AS MATERIALIZED (
        SELECT s.id AS snapshot_id, p.name AS project, s.is_library, s.is_complete
        FROM ti_snapshot s JOIN ti_project p ON p.id = s.project_id WHERE {{is_chosen}}
    ), root_links AS MATERIALIZED (
        SELECT l.snapshot_id, l.origin, l.library, l.library_version, l.is_lent
        FROM roots r CROSS JOIN ti_module m CROSS JOIN chosen s CROSS JOIN ti_snapshot_module l
        WHERE m.name = r.name AND l.snapshot_id = s.snapshot_id AND l.module_id = m.id
    ), holders AS MATERIALIZED (
        SELECT snapshot_id, min(library) AS library, max(version) AS version,
            max(is_read) = 1 AS is_read, max(is_lent) = 1 AS is_lent, max(is_imported) = 1 AS is_imported
        FROM (
            SELECT snapshot_id, library, library_version AS version,
                1 AS is_read, CAST(is_lent AS INTEGER) AS is_lent, 0 AS is_imported
            FROM root_links l WHERE origin = 'third_party' AND {{is_meant}}
            UNION ALL
            SELECT d.snapshot_id, d.name, d.version, 0, 0, CASE WHEN d.is_imported THEN 1 ELSE 0 END
            FROM chosen s CROSS JOIN {DEPENDENCIES} AS d
            WHERE d.snapshot_id = s.snapshot_id AND {IS_HELD} AND {{is_named}}
        ) AS known GROUP BY snapshot_id
    ), own AS NOT MATERIALIZED (
        {{own}}
    ), imported AS MATERIALIZED (
        SELECT l.snapshot_id, l.path, l.is_test, i.imported, i.line, i.is_suppressed
        FROM own l CROSS JOIN roots r CROSS JOIN ti_import i
        WHERE i.set_id = l.import_set_id AND {_IN_ROOT.format("i.imported")}
    ), importers AS MATERIALIZED (
        SELECT snapshot_id, count(*) AS imports, count(*) FILTER (WHERE NOT is_suppressed) AS found
        FROM imported GROUP BY snapshot_id
    ), dependents AS MATERIALIZED (
        SELECT s.*, h.library AS distribution, h.version, coalesce(i.imports, 0) AS imports, CASE
            WHEN h.snapshot_id IS NULL THEN 'missing'
            WHEN {{is_unversioned}} THEN 'unversioned'
            WHEN h.is_imported OR (h.is_read AND i.found > 0) THEN 'direct'
            ELSE 'indirect' END AS relation,
            coalesce(h.is_lent, FALSE) AS is_lent, coalesce(h.is_read, FALSE) AS has_modules
        FROM chosen s LEFT JOIN holders h USING (snapshot_id) LEFT JOIN importers i USING (snapshot_id)
        WHERE (h.snapshot_id IS NOT NULL OR i.found = 0) AND {{has_version}}
    )"""
_HAS_IMPORT_NAME: Final = """d.is_imported
    AND replace(' ' || d.import_names || ' ', ' ' || CAST(:name AS TEXT) || ' ', '') <> ' ' || d.import_names || ' '"""
_OWN_OF_CURRENT: Final = """
    SELECT l.* FROM ti_current_module c CROSS JOIN ti_snapshot_module l
    WHERE c.origin = 'first_party' AND l.snapshot_id = c.snapshot_id AND l.module_id = c.module_id"""
_OWN_OF_ONE: Final = "SELECT * FROM ti_snapshot_module WHERE snapshot_id = {} AND origin = 'first_party'"
_IMPORT_LINES: Final = """
    SELECT d.project, i.path || coalesce(':' || i.line, '') AS location, i.imported, i.is_test, i.path, i.line
    FROM imported i JOIN dependents d USING (snapshot_id)"""
_HOLDERS: Final = "SELECT snapshot_id FROM holders h JOIN chosen s USING (snapshot_id) WHERE {has_version}"

# The fleet is entered by the names that it uses, and one snapshot by its modules.
_FLEET_FIRST: Final = "roots r CROSS JOIN ti_occurrence o CROSS JOIN ti_snapshot_module l"
_SNAPSHOT_FIRST: Final = "own l CROSS JOIN ti_occurrence o CROSS JOIN roots r"
_USED: Final = f""", used AS (
        SELECT s.project, s.is_library, l.snapshot_id, {code_path_sql("l.path")} AS path, l.is_test,
            o.target, o.line, o.col, o.role, o.user_fullname
        FROM {{source}} CROSS JOIN holders h CROSS JOIN chosen s
        WHERE {_IN_ROOT.format("o.target")} AND l.code_set_id = o.set_id AND l.origin = 'first_party'
            AND h.snapshot_id = l.snapshot_id AND s.snapshot_id = l.snapshot_id
            AND o.role NOT IN ('import', 'listed') AND {{has_version}}
    )"""
_APIS: Final = """
    SELECT target, uses, test_uses, projects, coalesce((
        SELECT min(n.public_name) FROM ti_symbol y CROSS JOIN ti_snapshot_module l CROSS JOIN ti_public_name n
        WHERE y.fullname = target AND l.snapshot_id = holder AND l.module_id = y.module_id
            AND n.set_id = l.name_set_id AND n.symbol_id = y.id
    ), target) AS name
    FROM (
        SELECT target, count(*) FILTER (WHERE NOT is_test) AS uses, count(*) FILTER (WHERE is_test) AS test_uses,
            count(DISTINCT snapshot_id) AS projects, max(snapshot_id) AS holder
        FROM used GROUP BY target
    ) AS totals
    WHERE NOT EXISTS (SELECT 1 FROM ti_module m WHERE m.name = target)"""
_USE_LINES: Final = """
    SELECT *, path || ':' || line AS location FROM used WHERE target = CAST(:api AS TEXT) AND {}is_test"""
_USERS: Final = """
    SELECT project, snapshot_id, is_library, target, count(*) FILTER (WHERE NOT is_test) AS uses,
        count(*) FILTER (WHERE is_test) AS test_uses
    FROM used WHERE target = CAST(:api AS TEXT) GROUP BY project, snapshot_id, is_library, target"""


def projects(reader: SqlReader, which: Dependents) -> list[Record]:
    """Lists the dependents. They are all fetched, since the versions are counted from them."""
    rows = read_all(reader, f"{_start(which)} SELECT * FROM dependents", **_parameters(which))
    return sorted(rows, key=lambda row: (row["is_library"], -row["imports"], row["project"]))


def holder_ids(reader: SqlReader, which: Dependents) -> set[int]:
    sql = f"{_start(which)} {_HOLDERS.format(has_version=_has_version(which))}"
    return {row["snapshot_id"] for row in read_all(reader, sql, **_parameters(which))}


def import_lines(reader: SqlReader, which: Dependents) -> SqlListing:
    columns, order = ["project", "location", "imported", "is_test"], "is_test, project, path, line, imported"
    sql = f"{_start(which)} {_IMPORT_LINES}"
    return SqlListing(reader, sql, columns, order, ["location", "imported"], _parameters(which))


def apis(reader: SqlReader, which: Dependents) -> SqlListing:
    columns = ["name", "target", "projects", "uses", "test_uses"]
    order = "projects DESC, uses DESC, test_uses DESC, target"
    return SqlListing(reader, _with_uses(which, _APIS), columns, order, ["name", "target"], _parameters(which))


def api_users(reader: SqlReader, which: Dependents, api: str) -> SqlListing:
    columns = ["project", "snapshot_id", "is_library", "target", "uses", "test_uses"]
    order = "is_library, uses DESC, test_uses DESC, project"
    return SqlListing(reader, _with_uses(which, _USERS), columns, order, ["project"], _parameters(which, api))


def api_lines(reader: SqlReader, which: Dependents, api: str, *, in_tests: bool) -> SqlListing:
    sql = _with_uses(which, _USE_LINES.format("" if in_tests else "NOT "))
    columns = ["project", "snapshot_id", "location", "role", "user_fullname"]
    order, searched = "is_library, project, path, line, col, role", ["project", "location", "user_fullname"]
    return SqlListing(reader, sql, columns, order, searched, _parameters(which, api))


def _start(which: Dependents) -> str:
    """The common table expressions with which each query begins."""
    is_chosen = f"s.id = {which.snapshot.snapshot_id}" if which.snapshot else "s.is_current"
    is_chosen += {"own": " AND NOT s.is_library", "libraries": " AND s.is_library", None: ""}[which.group]
    is_distribution = which.package.is_distribution
    return _DEPENDENTS.format(
        roots=roots_sql(which.package.roots),
        is_chosen=is_chosen,
        is_meant="(l.library = CAST(:name AS TEXT) OR l.library IS NULL)" if is_distribution else "1 = 1",
        is_named="d.name = CAST(:name AS TEXT)" if is_distribution else _HAS_IMPORT_NAME,
        own=_OWN_OF_ONE.format(which.snapshot.snapshot_id) if which.snapshot else _OWN_OF_CURRENT,
        is_unversioned="h.library IS NULL" if is_distribution else "1 = 0",
        has_version=_has_version(which),
    )


def _with_uses(which: Dependents, sql: str) -> str:
    """Completes a query that reads from `used`."""
    source = _SNAPSHOT_FIRST if which.snapshot else _FLEET_FIRST
    return f"{_start(which)}{_USED.format(source=source, has_version=_has_version(which))} {sql}"


def _has_version(which: Dependents) -> str:
    return "h.version = CAST(:version AS TEXT)" if which.version else "1 = 1"


def _parameters(which: Dependents, api: str | None = None) -> dict[str, object]:
    return {"name": which.package.name, **roots_parameters(which.package.roots), "version": which.version, "api": api}
