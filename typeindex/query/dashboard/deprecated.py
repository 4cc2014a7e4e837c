"""The deprecated names that first-party code imports or uses, and where it does."""

from typing import Final

from typeindex.db.sql import code_path_sql
from typeindex.query.dashboard.listings import SqlListing, SqlReader, read_all
from typeindex.query.dashboard.records import DeprecatedUses

# The rows that the recipe `deprecated-names` counts. The views make it read every use; the tables let this start from
# the few names that are deprecated. `db/uses.py` says why the uses are in two tables.
_USERS: Final = """
    WITH deprecated AS MATERIALIZED (
        SELECT DISTINCT fullname, deprecation_message, module_id FROM ti_symbol
        WHERE deprecation_message IS NOT NULL AND {is_meant}
    ), names AS MATERIALIZED (
        SELECT DISTINCT fullname FROM deprecated
    ), used AS MATERIALIZED (
        SELECT c.snapshot_id, c.module_id, n.fullname
        FROM names n CROSS JOIN ti_cross_ref r CROSS JOIN ti_current_module c
        WHERE r.target = n.fullname AND c.module_id = r.module_id AND c.origin = 'first_party'
        UNION
        SELECT l.snapshot_id, l.module_id, n.fullname FROM names n CROSS JOIN ti_use u CROSS JOIN ti_snapshot_module l
        WHERE u.used = n.fullname AND l.use_set_id = u.set_id AND l.origin = 'first_party'
        UNION
        SELECT l.snapshot_id, l.module_id, n.fullname
        FROM names n CROSS JOIN ti_occurrence o CROSS JOIN ti_snapshot_module l
        WHERE o.target = n.fullname AND o.is_use AND l.code_set_id = o.set_id AND l.origin = 'first_party'
    ), users AS MATERIALIZED (
        SELECT DISTINCT c.project, u.snapshot_id, u.fullname, d.deprecation_message, m.name AS module,
            l.path, l.is_test, l.code_set_id
        FROM used u CROSS JOIN deprecated d CROSS JOIN ti_current_module c CROSS JOIN ti_snapshot_module l
            CROSS JOIN ti_module m
        WHERE d.fullname = u.fullname AND c.snapshot_id = u.snapshot_id AND c.module_id = d.module_id
            AND l.snapshot_id = u.snapshot_id AND l.module_id = u.module_id AND m.id = u.module_id AND {is_chosen}
    )"""
_NAMES: Final = """
    SELECT fullname, deprecation_message, count(DISTINCT project) AS projects, count(*) AS modules,
        count(*) OVER (PARTITION BY fullname) > 1 AS has_other_messages
    FROM users GROUP BY fullname, deprecation_message"""
_PROJECTS: Final = """
    SELECT project, fullname, deprecation_message, count(*) AS modules, s.is_library, s.is_complete
    FROM users JOIN ti_snapshot s ON s.id = snapshot_id
    GROUP BY project, fullname, deprecation_message, is_library, is_complete"""
_LINES: Final = f"""
    SELECT u.project, u.snapshot_id, {code_path_sql("u.path")} || ':' || o.line AS location,
        o.role, o.user_fullname, u.is_test, {code_path_sql("u.path")} AS path, o.line, o.col
    FROM users u JOIN ti_occurrence o ON o.set_id = u.code_set_id WHERE o.target = u.fullname"""


def deprecated_names(reader: SqlReader) -> SqlListing:
    sql = _USERS.format(is_meant="1 = 1", is_chosen="1 = 1") + _NAMES
    columns = ["fullname", "deprecation_message", "projects", "modules", "has_other_messages"]
    return SqlListing(reader, sql, columns, "modules DESC, fullname, deprecation_message", columns[:2])


def deprecated_uses(reader: SqlReader, name: str, project: str | None, message: str | None) -> DeprecatedUses:
    has_message = "" if message is None else " AND deprecation_message = CAST(:message AS TEXT)"
    start = _USERS.format(
        is_meant=f"fullname = CAST(:name AS TEXT){has_message}",
        is_chosen="c.project = CAST(:project AS TEXT)" if project else "1 = 1",
    )
    parameters = {"name": name, "project": project, "message": message}

    def listing(sql: str, columns: str, order: str, searched: str) -> SqlListing:
        return SqlListing(reader, f"{start} {sql}", columns.split(), order, searched.split(), parameters)

    unscanned = read_all(reader, f"{start} SELECT 1 FROM users WHERE code_set_id IS NULL LIMIT 1", **parameters)
    return DeprecatedUses(
        listing(
            _PROJECTS,
            "project fullname deprecation_message modules is_library is_complete",
            "is_library, modules DESC, project, deprecation_message",
            "project",
        ),
        listing("SELECT * FROM users", "project module path is_test", "is_test, project, module", "project module"),
        listing(
            _LINES,
            "project snapshot_id location role user_fullname is_test",
            "is_test, project, path, line, col",
            "project location user_fullname",
        ),
        ["The lines of some of these modules are unknown: only `scan` records them."] if unscanned else [],
    )
