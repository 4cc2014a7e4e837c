"""`remove` and `prune`."""

from datetime import UTC, datetime, timedelta

import pytest
from support import column, project_rows, records, run
from support.databases import execute

import typeindex
from typeindex.db import tables

OTHER = "import decimal\nclass Only: ...\ndef f(x: list[Only]) -> decimal.Decimal: return 1"


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def ids(index):
    return [snapshot.snapshot_id for snapshot in index.snapshots()]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        (["--keep", "2"], [1, 2, 4, 5, 6]),
        (["--keep", "0"], [1, 2, 6]),
        (["--older-than", "25d"], [1, 2, 5, 6]),
        (["--older-than", "1d", "--keep", "1"], [1, 2, 5, 6]),
        (["--keep", "0", "--project", "q"], [1, 2, 3, 4, 5, 6]),
        ([], [1, 2, 3, 4, 5, 6]),
    ],
)
def test_prune(indexed, db, options, left):
    """Snapshot 1 is current, 2 is labelled, and 3 to 5 are 40, 30 and 20 days old. 6 is another project's."""
    indexed("x = 0", project="p", at=ago(60))
    for number in range(1, 5):
        indexed(
            f"x{number % 2} = 1",
            project="p",
            at=ago(60 - 10 * number),
            label="v1" if number == 1 else None,
            current=False,
        )
    index = indexed("x = 0", project="q", at=ago(99))
    planned = records("prune", *options, "--dry-run", db=db)
    assert ids(index) == [1, 2, 3, 4, 5, 6]
    assert records("prune", *options, db=db) == planned
    assert (ids(index), index.verify()) == (left, [])


def sizes(target):
    return {
        name: execute(target, f"SELECT count(*) FROM {name}") for name in tables.metadata.tables if name != "ti_counter"
    }


def test_removing_frees_exactly_what_nothing_else_holds(checked, empty_db):
    with typeindex.open(empty_db) as index:
        index.ingest(checked("x = 0"), project="kept")
        before, kept = sizes(empty_db), project_rows(empty_db, "kept")
        index.ingest(checked(OTHER), project="gone", source=True)
        rehearsal = index.remove("gone", dry_run=True)
        assert sizes(empty_db) != before
        assert index.remove("gone") == rehearsal
        assert min(rehearsal.modules_freed, rehearsal.types_freed) > 1
        assert (sizes(empty_db), project_rows(empty_db, "kept"), index.verify()) == (before, kept, [])
        assert index.ingest(checked(OTHER), project="back").snapshots[0].snapshot_id == 3
        assert index.verify() == []
        index.remove("kept", "back")
        assert {name for name, count in sizes(empty_db).items() if count != [(0,)]} == {"ti_view"}


def test_the_newest_takes_a_removed_current_snapshots_place(indexed, db):
    indexed("x1 = 1", project="p", at=ago(1))
    indexed("x0 = 1", project="p", at=ago(9))
    index = indexed("x = 0", project="p", label="bad")
    assert "is now @1" in run("remove", "p@bad", db=db).stderr
    assert column(index, "SELECT name FROM symbols WHERE module = 'm'") == ["x1"]
    assert "there is no project 'q'" in run("remove", "@2", "q", db=db, status=2).stderr
    assert "neither an age" in run("prune", "--older-than", "3m", db=db, status=2).stderr
    assert (ids(index), index.verify()) == ([1, 2], [])


def test_removing_creates_no_database(tmp_path):
    assert "no such database" in run("prune", status=2).stderr
    assert not list(tmp_path.iterdir())
