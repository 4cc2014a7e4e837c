"""The lists of projects and of snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal, NamedTuple

from typeindex.api.index import Index
from typeindex.query.cookbook import recipe
from typeindex.reports.fleet_packages import MISSING_IMPORTS
from typeindex.reports.history import coverage_history, oldest_first
from typeindex.reports.listings import Record, SqlListing, of_sql

Group = Literal["own", "libraries"]
GROUPS: Final[tuple[Group, ...]] = ("own", "libraries")

_TREND_LENGTH: Final = 12
# A project with only history, as `impact --to` leaves one, is a library if all its snapshots are.
_PROJECTS: Final = """
    SELECT p.name AS project, s.id AS snapshot_id, s.label, s.module_count AS modules, s.taken_at, s.is_complete,
        (SELECT count(*) FROM ti_snapshot h WHERE h.project_id = p.id) AS snapshots,
        coalesce(s.is_library, NOT EXISTS (SELECT 1 FROM ti_snapshot h WHERE h.project_id = p.id AND NOT h.is_library))
            AS is_library
    FROM ti_project p LEFT JOIN ti_snapshot s ON s.project_id = p.id AND s.is_current
    WHERE EXISTS (SELECT 1 FROM ti_snapshot h WHERE h.project_id = p.id)"""
# Rounded down, as `Index.coverage` does.
_COVERAGE: Final = """
    SELECT snapshot_id, sum(slots) AS slots,
        CAST(sum(typed_slots) * 1000 / nullif(sum(slots), 0) AS DOUBLE PRECISION) / 10 AS coverage
    FROM coverage WHERE origin = 'first_party' GROUP BY snapshot_id"""
_RUN_MYPY: Final = """
    SELECT snapshot_id FROM modules WHERE origin = 'first_party' AND mypy_version = CAST(:mypy AS TEXT)
    UNION
    SELECT snapshot_id FROM modules WHERE module = 'builtins' AND mypy_version = CAST(:mypy AS TEXT)"""
_LOSSES: Final = """
    SELECT project, module, code, reason, path FROM problems JOIN snapshots USING (project, snapshot_id)
    WHERE is_current AND severity = 'error'"""
_SNAPSHOTS: Final = """
    SELECT project, '@' || snapshot_id AS snapshot, snapshot_id, label, python_version, taken_at,
        is_current, is_complete, is_library
    FROM snapshots"""


@dataclass(frozen=True)
class ProjectFilter:
    """Which projects a list has. By default, all."""

    group: Group | None = None
    mypy: str | None = None
    """A version of mypy that they run."""
    missing: str | None = None
    """A package that they import, and that mypy did not find."""
    is_incomplete: bool = False


class FleetCounts(NamedTuple):
    """How many projects there are of each kind, and how many snapshots."""

    projects: int
    libraries: int
    incomplete: int
    snapshots: int


def fleet_counts(index: Index) -> FleetCounts:
    sql = f"""
        SELECT count(*) AS projects, count(*) FILTER (WHERE is_library) AS libraries,
            count(*) FILTER (WHERE NOT is_complete) AS incomplete, coalesce(sum(snapshots), 0) AS snapshots
        FROM ({_PROJECTS}) AS projects"""
    return FleetCounts(**of_sql(index, sql).records[0])


def project_list(index: Index, wanted: ProjectFilter) -> SqlListing:
    conditions = {
        "is_library": wanted.group == "libraries",
        "NOT is_library": wanted.group == "own",
        "NOT is_complete": wanted.is_incomplete,
        f"snapshot_id IN ({_RUN_MYPY})": wanted.mypy,
        f"snapshot_id IN (SELECT snapshot_id FROM ({MISSING_IMPORTS}) AS m WHERE package = CAST(:missing AS TEXT))": (
            wanted.missing
        ),
    }
    where = " AND ".join(condition for condition, applies in conditions.items() if applies) or "1 = 1"
    sql = f"SELECT * FROM ({_PROJECTS}) AS p LEFT JOIN ({_COVERAGE}) AS c USING (snapshot_id) WHERE {where}"
    columns = ["project", "coverage", "snapshots", "modules", "taken_at", "label", "slots", "is_complete", "is_library"]
    parameters = {"mypy": wanted.mypy, "missing": wanted.missing}
    return SqlListing(index, sql, columns, "project", ["project", "label"], parameters)


def with_trends(index: Index, projects: Sequence[Record]) -> list[Record]:
    """Adds `trend` to some rows of `project_list`, its `change`, and whether all its snapshots are complete."""
    names = [row["project"] for row in projects if row["snapshots"] > 1 or row["coverage"] is None]
    own = oldest_first(index, index.snapshots(*names) if names else [])
    recent = [s for found in own.values() for s in found if s.is_current or s in found[-_TREND_LENGTH:]]
    history = coverage_history(index, recent)
    rows = []
    for row in projects:
        points = history.get(row["project"], [])
        trend = [percent for _, percent in points] if row["project"] in own else [row["coverage"]]
        is_complete = row["is_complete"] is not False and all(snapshot.is_complete for snapshot, _ in points)
        start = {"project": row["project"], "coverage": row["coverage"], "trend": trend}
        change = round(trend[-1] - trend[0], 1) if trend[1:] else None
        rows.append({**start, **row, "change": change, "is_trend_complete": is_complete})
    return rows


def snapshot_list(index: Index, project: str | None) -> SqlListing:
    sql = _SNAPSHOTS + (" WHERE project = CAST(:project AS TEXT)" if project else "")
    columns = ["project", "snapshot", "label", "python_version", "taken_at", "is_current", "is_complete", "is_library"]
    searched = ["project", "label", "python_version"]
    return SqlListing(index, sql, columns, "project, taken_at DESC, snapshot_id DESC", searched, {"project": project})


def mypy_versions(index: Index) -> SqlListing:
    columns = ["mypy_version", "projects"]
    return SqlListing(index, recipe("mypy-versions").sql, columns, "projects DESC, mypy_version", columns[:1])


def losses(index: Index) -> SqlListing:
    """What the current snapshots lost at ingest."""
    columns = ["project", "module", "code", "reason", "path"]
    return SqlListing(index, _LOSSES, columns, "project, path, code, reason, module", columns)
