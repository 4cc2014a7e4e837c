"""The order of a project's snapshots, however they were loaded."""

from datetime import UTC, datetime

from support.databases import execute

from typeindex.reports.history import coverage_history, oldest_first

# Each project's snapshots as they are loaded, the first as its current one: LABEL, or LABEL:YEAR if a time is given.
# Then the order in which their code was written.
HISTORIES = {
    "releases": ("1.10 1.2 v1.9 1.10rc1", "1.2 v1.9 1.10rc1 1.10"),
    "backport": ("1.0:2020 2.0:2021 1.1:2022", "1.0 2.0 1.1"),
    "mixed": ("2.0:2022 1.0:2020 1.5", "1.0 1.5 2.0"),
    "work-tree": ("main 2.0 1.0", "1.0 2.0 main"),
    "commits": ("first:2020 987a654 123a456", "first 987a654 123a456"),
}


def test_history_goes_by_time_or_else_by_version(index, checked):
    for project, (loaded, _) in HISTORIES.items():
        for place, entry in enumerate(loaded.split()):
            label, _, year = entry.partition(":")
            at = datetime(int(year), 1, 1, tzinfo=UTC) if year else None
            index.ingest(checked("x = 1"), project=project, label=label, at=at, current=place == 0)
    expected = {project: order.split() for project, (_, order) in HISTORIES.items()}
    ordered = oldest_first(index, index.snapshots())
    assert {project: [snapshot.label for snapshot in own] for project, own in ordered.items()} == expected
    history = coverage_history(index, index.snapshots())
    assert {project: [snapshot.label for snapshot, _ in own] for project, own in history.items()} == expected


def test_no_trend_runs_across_python_versions(index, db, checked):
    for label in ("1.0", "2.0", "3.0"):
        index.ingest(checked("x = 1"), label=label)
    execute(db, "UPDATE ti_snapshot SET python_version = '3.10' WHERE label = '2.0'")
    assert [snapshot.label for snapshot, _ in coverage_history(index, index.snapshots())["app"]] == ["1.0", "3.0"]
