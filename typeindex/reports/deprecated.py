"""The deprecated names that first-party code imports or uses, and where it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from typeindex.api.index import Index
from typeindex.query.cookbook import recipe
from typeindex.reports.listings import SqlListing, of_sql

# The recipe `deprecated-names` counts these same rows.
_USERS: Final = """
    WITH deprecated AS MATERIALIZED (
        SELECT DISTINCT snapshot_id, deprecation_message FROM symbols
        WHERE fullname = CAST(:name AS TEXT) AND is_deprecated AND {narrowing}
    ), used AS MATERIALIZED (
        SELECT project, snapshot_id, module FROM cross_refs
        WHERE origin = 'first_party' AND target = CAST(:name AS TEXT)
        UNION
        SELECT project, snapshot_id, module FROM uses WHERE origin = 'first_party' AND used = CAST(:name AS TEXT)
    ), users AS MATERIALIZED (
        SELECT u.project, u.snapshot_id, u.module, d.deprecation_message, l.path, l.is_test, l.code_set_id
        FROM deprecated d CROSS JOIN used u CROSS JOIN ti_module m CROSS JOIN ti_snapshot_module l
        WHERE u.snapshot_id = d.snapshot_id AND m.name = u.module
            AND l.snapshot_id = u.snapshot_id AND l.module_id = m.id
    )"""
_PROJECTS: Final = """
    SELECT project, deprecation_message, count(*) AS modules, s.is_library, s.is_complete
    FROM users JOIN ti_snapshot s ON s.id = snapshot_id
    GROUP BY project, deprecation_message, is_library, is_complete"""
_LINES: Final = """
    SELECT u.project, u.path || ':' || o.line AS location, o.role, o.user_fullname, u.is_test, u.path, o.line, o.col
    FROM users u JOIN ti_occurrence o ON o.set_id = u.code_set_id WHERE o.target = CAST(:name AS TEXT)"""


@dataclass(frozen=True)
class DeprecatedUses:
    """Where the current snapshots use one deprecated name."""

    projects: SqlListing
    modules: SqlListing
    lines: SqlListing
    notes: Sequence[str]


def deprecated_names(index: Index) -> SqlListing:
    """A name has a row for each of its messages, which can differ between versions."""
    sql = f"""
        SELECT *, count(*) OVER (PARTITION BY fullname) > 1 AS has_other_messages
        FROM ({recipe("deprecated-names").sql}) AS names"""
    columns = ["fullname", "deprecation_message", "projects", "modules", "has_other_messages"]
    return SqlListing(index, sql, columns, "modules DESC, fullname, deprecation_message", columns[:2])


def deprecated_uses(index: Index, name: str, project: str | None, message: str | None) -> DeprecatedUses:
    narrowing = [
        "project = CAST(:project AS TEXT)" if project else "1 = 1",
        "deprecation_message = CAST(:message AS TEXT)" if message is not None else "1 = 1",
    ]
    start = _USERS.format(narrowing=" AND ".join(narrowing))
    parameters = {"name": name, "project": project, "message": message}

    def listing(sql: str, columns: str, order: str, searched: str) -> SqlListing:
        return SqlListing(index, f"{start} {sql}", columns.split(), order, searched.split(), parameters)

    unscanned = of_sql(index, f"{start} SELECT 1 FROM users WHERE code_set_id IS NULL LIMIT 1", **parameters).records
    return DeprecatedUses(
        listing(
            _PROJECTS,
            "project deprecation_message modules is_library is_complete",
            "is_library, modules DESC, project, deprecation_message",
            "project",
        ),
        listing("SELECT * FROM users", "project module path is_test", "is_test, project, module", "project module"),
        listing(
            _LINES,
            "project location role user_fullname is_test",
            "is_test, project, path, line, col",
            "project location user_fullname",
        ),
        ["The lines of some of these modules are unknown: only `scan` records them."] if unscanned else [],
    )
