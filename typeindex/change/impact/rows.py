"""Gives findings their files and lines, and merges the rows that several projects share."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from typeindex.change.impact.findings import Affected, Cause
from typeindex.change.records import ALL_VERDICTS, Impact
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.scope.results import ModuleResult, merge
from typeindex.query.scope.selection import Selection


class Row(NamedTuple):
    """A place in one snapshot, with a cause. Where no source was read, its `path` is empty and it has no `line`."""

    snapshot: SnapshotSet
    path: str
    line: int | None
    dependent: str
    evidence: str
    cause: Cause


def located(selection: Selection, found: Iterable[Affected]) -> defaultdict[SnapshotSet, list[Row]]:
    """The rows of each snapshot, as far as they are in scope. Projects share none, since each has its own lines."""
    results = []
    for item in found:
        for snapshot in map(SnapshotSet.only, item.snapshots):
            own = item._replace(snapshots=snapshot)
            results.append(ModuleResult(own, item.module_id, item.symbol_id, snapshot, line=item.line))
    rows = defaultdict(list)
    for result in merge(selection, results):
        item, (path, _, line) = result.facts, (result.location or "").rpartition(":")
        rows[item.snapshots].append(
            Row(item.snapshots, path, int(line) if line else None, item.dependent, item.evidence, item.cause)
        )
    return rows


def impacts(selection: Selection, rows: Iterable[Row], others: Iterable[Impact] = ()) -> list[Impact]:
    snapshots_of: dict[Impact, SnapshotSet] = defaultdict(SnapshotSet)
    for snapshot, path, line, dependent, evidence, cause in rows:
        place = (
            (),
            dependent,
            evidence,
            cause.path,
            cause.rule,
            cause.old,
            cause.new,
            f"{path}:{line}" if line else None,
        )
        snapshots_of[Impact(*place, cause.verdict, cause.reason, cause.fails, cause.hint)] |= snapshot
    merged = (replace(row, projects=selection.projects(snapshots)) for row, snapshots in snapshots_of.items())
    return sorted([*merged, *others], key=_order)


def _order(row: Impact) -> tuple[object, ...]:
    path, _, line = (row.location or ":0").rpartition(":")
    rank = ALL_VERDICTS.index(row.verdict)
    return row.projects, rank, path, int(line), row.dependent, row.path, row.reason, row.evidence
