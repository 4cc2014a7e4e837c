"""Adds to the report of a scan how much of each project resolved, and what would resolve more."""

from dataclasses import replace

from typeindex.db.database import Database
from typeindex.ingest.records import Ingested, IngestReport
from typeindex.model.text import listed
from typeindex.quality.resolved_members import helpful_stubs, resolved_members


def with_resolved_members(database: Database, report: IngestReport) -> IngestReport:
    ids = {item.snapshot_id for item in report.snapshots if item.snapshot_id is not None}
    with database.reading() as connection:
        counts, stubs = resolved_members(connection, ids), helpful_stubs(connection, ids)

    def completed(item: Ingested) -> Ingested:
        if item.snapshot_id is None:
            return item
        members, resolved, step = counts.get(item.snapshot_id, (0, 0, None))
        advice = [step] if step else []
        if names := stubs.get(item.snapshot_id):
            advice.append(f"The environment lacks stubs that would help: {listed(names)}. `deps=True` adds them.")
        return replace(item, members=members, resolved_members=resolved, advice=" ".join(advice) or None)

    return replace(report, snapshots=tuple(map(completed, report.snapshots)))
