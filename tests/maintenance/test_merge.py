"""`db merge`: from either database to either."""

import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from support import VIEWS, column, ledger, one, records, rows, run
from support.databases import Databases, execute, only_sqlite
from support.mypy_runs import write

import typeindex
from typeindex.db import sqlite
from typeindex.ingest.merge import modules, sets, shares
from typeindex.ingest.merge.run import Merge
from typeindex.output.formats import plain

KILLED = """
import os, sys, typeindex
from typeindex.ingest.merge import snapshots

def add_and_die(*arguments, add=snapshots._add, calls=[]):
    calls.append(add(*arguments))
    return calls[-1] if len(calls) == 1 else os.kill(os.getpid(), 9)

snapshots._add = add_and_die
typeindex.open(sys.argv[1]).merge(sys.argv[2])
"""


def all_rows(target):
    """Every snapshot's rows, without their ids. Of the standard library, a few modules stand for all."""
    found = {}
    with typeindex.open(target) as index:
        for view in (view for view in VIEWS if view.is_history or view.name in ("snapshots", "problems")):
            names = [each.name for each in view.columns if not each.name.endswith("_id")]
            kept = "origin <> 'stdlib' OR module IN ('abc', 'dataclasses')" if "origin" in names else "1 = 1"
            query = f"SELECT {', '.join(names)} FROM {view.name} WHERE {kept}"
            found[view.name] = Counter(tuple(plain(row)) for row in rows(index, query))
    return found


@pytest.fixture
def shard(databases, seed_db, checked):
    """Makes an index with a snapshot of one module. Its project's folder follows from the name."""

    def make(source, project="app", **options):
        target = databases.new(like=seed_db("binary"))
        with typeindex.open(target) as index:
            index.ingest(checked(source), project=project, source=True, **{"at": ledger.NOON, **options})
        execute(
            target,
            "UPDATE ti_project SET folder = '/checkouts/' || name",
            "UPDATE ti_snapshot SET last_seen_at = taken_at",
        )
        return target

    return make


def test_a_merge_keeps_every_row_and_a_rerun_adds_none(ledger_db, server, tmp_path, monkeypatch):
    monkeypatch.setattr(modules, "BATCH_SYMBOLS", 3000)
    monkeypatch.setattr(sets, "BATCH_SETS", 2)
    is_file = Path(ledger_db).is_file()
    before = is_file and Path(ledger_db).read_bytes()
    target = Databases(tmp_path, server if is_file else None).new()  # The other database.
    with typeindex.open(target) as index:
        index.upgrade()
        execute(target, "INSERT INTO ti_counter VALUES ('module', 1000), ('occurrence', 1000), ('snapshot', 10)")
        merged = [(each.project, each.label, each.status, each.snapshot_id) for each in index.merge(ledger_db)]
        assert merged == [("ledger", "v1", "added", 11), ("ledger", "v2", "added", 12), ("abacus", "1", "added", 13)]
        assert index.verify() == []
        assert {each.status for each in index.merge([ledger_db])} == {"unchanged"}
        assert one(index, "SELECT count(*) FROM ti_module WHERE name = 'ledger.errors'") == 1
    assert all_rows(target) == all_rows(ledger_db)
    assert before == (is_file and Path(ledger_db).read_bytes())


def test_processes_share_the_projects_of_a_source(ledger_db, databases, monkeypatch):
    monkeypatch.setattr(shares, "SHARE_PROJECTS", 1)
    target, told = databases.new(), []
    with typeindex.open(target) as index:
        merged = index.merge(ledger_db, jobs=2, progress=lambda *counts: told.append(counts))
        assert [(each.project, each.label) for each in merged] == [("ledger", "v1"), ("ledger", "v2"), ("abacus", "1")]
        assert (len(told), told[-1], index.verify()) == (2, (3, 3), [])
    assert all_rows(target) == all_rows(ledger_db)


@only_sqlite
def test_the_target_stays_the_same_in_another_folder(ledger_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    told = []
    with typeindex.open("near.db") as index:
        index.upgrade()
        monkeypatch.chdir(write(tmp_path / "other", {"README": ""}))
        index.merge(ledger_db, progress=lambda *counts: told.append(counts))
        assert (len(index.snapshots()), told) == (3, [(1, 3), (2, 3), (3, 3)])
    assert not Path("near.db").exists()


@only_sqlite
def test_a_locked_source_is_not_awaited_once_another_is_refused(ledger_db, databases, monkeypatch):
    damaged, locked = databases.new(like=ledger_db), databases.new(like=ledger_db)
    execute(damaged, "DELETE FROM ti_mro")
    monkeypatch.setattr(sqlite, "_QUIET_WAIT", 0.05)
    with closing(sqlite3.connect(locked, isolation_level=None)) as owner, typeindex.open(databases.new()) as index:
        owner.execute("PRAGMA journal_mode = DELETE")
        monkeypatch.setattr(
            Merge, "_require_index", lambda *_: owner.in_transaction or owner.execute("BEGIN EXCLUSIVE")
        )
        with pytest.raises(typeindex.DatabaseError, match="the index is damaged"):
            index.merge([damaged, locked], jobs=2)


def test_projects_that_get_one_name_are_in_one_share(monkeypatch):
    monkeypatch.setattr(shares, "SHARE_PROJECTS", 2)
    assert shares.split_projects("abcade", {"d": "a"}) == [("a", "b", "d"), ("c", "e")]


@pytest.mark.stdlib("scanned")
def test_a_scan_finds_a_merged_snapshot_unchanged(index, db, tmp_path):
    source = "import functools\n@functools.cache\ndef f(a: int = 1) -> str:  # noqa\n    return str(a)"
    folder = write(tmp_path / "app", {"m.py": source})
    index.scan(write(tmp_path / "other", {"other.py": "x = 1"}))  # So that the ids differ.
    with typeindex.open(tmp_path / "shard.db") as shard:
        shard.scan(folder, label="1")
    run("db", "merge", tmp_path / "shard.db", db=db)
    sizes = "SELECT (SELECT count(*) FROM ti_source_symbol), (SELECT count(*) FROM ti_occurrence)"
    before = one(index, sizes)
    assert [each.status for each in index.scan(folder, label="1").snapshots] == ["unchanged"]
    assert one(index, sizes) == before


def test_the_later_of_two_current_snapshots_stays_current(shard, index):
    early, late = shard("early = 1"), shard("late = 1", at=ledger.NOON + timedelta(days=1))
    for sources in ([late, early], [early], [early, late]):
        index.merge(sources)
        assert column(index, "SELECT name FROM symbols WHERE module = 'm'") == ["late"]
        assert len(index.snapshots()) == 2
    assert index.verify() == []


def test_a_clash_is_told_before_anything_is_written(shard, db, index):
    ours, other_content, other_repository = (shard(f"{name} = 1", label="v1") for name in "abc")
    execute(other_repository, "UPDATE ti_project SET remote = 'example.org/them/app', folder = '/elsewhere'")
    told = run("db", "merge", ours, other_content, other_repository, db=db, status=2).stderr
    assert "app@v1 exists, with other content. Pass --replace" in told
    assert "'app' is example.org/them/app, and the name is taken by /checkouts/app" in told
    assert index.snapshots() == []

    assert "one source" in run("db", "merge", ours, other_repository, "--rename", "app=b", db=db, status=2).stderr
    assert "no project 'ap'" in run("db", "merge", ours, "--rename", "ap=b", db=db, status=2).stderr
    for _ in range(2):
        run("db", "merge", ours, other_content, "--replace", db=db)
        run("db", "merge", other_repository, "--rename", "app=theirs", db=db)
    query = "SELECT s.project, label, name FROM symbols_history JOIN snapshots s USING (snapshot_id) WHERE module = 'm'"
    assert Counter(rows(index, query)) == Counter([("app", None, "a"), ("app", "v1", "b"), ("theirs", "v1", "c")])


def test_a_later_merge_follows_what_the_source_has_done_since(shard, index, checked):
    source = shard("first = 1", label="main")

    def merged(hours):
        execute(source, f"UPDATE ti_snapshot SET last_seen_at = '2025-03-02T0{hours}:00:00Z'")
        statuses = [each.status for each in index.merge(source)]
        labels = [(each.label, each.is_current) for each in sorted(index.snapshots(), key=lambda it: it.snapshot_id)]
        return statuses, labels

    assert merged(1) == (["added"], [("main", True)])
    assert merged(2) == (["unchanged"], [("main", True)])
    execute(source, "UPDATE ti_snapshot_module SET is_test = true", "UPDATE ti_current_module SET is_test = true")
    assert merged(3) == (["refreshed"], [("main", True)])
    assert column(index, "SELECT is_test_code FROM symbols WHERE module = 'm'") == [True]
    with typeindex.open(source) as opened:
        opened.ingest(checked("second = 1"), project="app", label="main", replace=True)
    assert merged(4) == (["unchanged", "added"], [(None, False), ("main", True)])
    assert index.verify() == []


@pytest.mark.parametrize("step", [1, -1], ids=["moved first", "moved last"])
def test_two_shards_share_a_label_and_one_moves_it(shard, index, checked, step):
    moved, kept = shard("a = 1", label="main"), shard("a = 1", label="main", at=ledger.NOON + timedelta(hours=1))
    with typeindex.open(moved) as opened:
        opened.ingest(checked("b = 1"), project="app", label="main", replace=True)
    for _ in range(2):
        index.merge([moved, kept][::step])
        query = "SELECT name, label FROM symbols_history JOIN snapshots USING (snapshot_id) WHERE module = 'm'"
        assert sorted(rows(index, query)) == [("a", None), ("b", "main")]


@pytest.mark.parametrize("step", [1, -1], ids=["moved first", "moved last"])
@pytest.mark.parametrize("hours", [0, 1], ids=["a copy", "its own"])
def test_a_label_clashes_if_one_shard_saw_what_the_other_had_left(shard, index, checked, hours, step):
    index.merge(shard("a = 1", label="main"))
    moved, kept = (shard("a = 1", label="main", at=ledger.NOON + timedelta(hours=it)) for it in (0, hours))
    with typeindex.open(moved) as opened:
        opened.ingest(checked("b = 1"), project="app", label="main", replace=True)
    execute(kept, "UPDATE ti_snapshot SET last_seen_at = '2100-01-01T00:00:00Z'")
    with pytest.raises(typeindex.InputError, match=r"(?s)nothing was merged.*app@main exists, with other content"):
        index.merge([moved, kept][::step])


def test_a_label_does_not_go_back_to_what_the_target_left_later(shard, index, checked):
    def moved(first, second, hours):
        source = shard(first, label="main", at=ledger.NOON + timedelta(hours=hours))
        with typeindex.open(source) as opened:
            later = ledger.NOON + timedelta(hours=hours + 1)
            opened.ingest(checked(second), project="app", source=True, label="main", replace=True, at=later)
        execute(source, "UPDATE ti_snapshot SET last_seen_at = taken_at")
        return source

    index.merge([moved("a = 1", "b = 1", hours=5), moved("b = 1", "a = 1", hours=0)])
    query = "SELECT name, label FROM symbols_history JOIN snapshots USING (snapshot_id) WHERE module = 'm'"
    assert sorted(rows(index, query)) == [("a", None), ("b", "main")]


def test_replace_moves_a_label_back_to_a_snapshot_that_is_there(shard, index):
    one_shard, other = shard("a = 1", label="main"), shard("b = 1", label="main")
    for source, holder in ((one_shard, 1), (other, 2), (one_shard, 1)):
        index.merge(source, replace=True)
        assert column(index, "SELECT snapshot_id FROM snapshots WHERE label = 'main'") == [holder]


def test_a_scan_as_history_keeps_no_old_release_current(shard, index):
    old, again = shard("a = 1", label="1"), shard("a = 1", label="1", current=False)
    new = shard("b = 1", label="2", at=ledger.NOON + timedelta(days=1))
    execute(again, "UPDATE ti_snapshot SET last_seen_at = '2030-01-01T00:00:00Z'")
    index.merge([old, again, new])
    assert column(index, "SELECT label FROM snapshots WHERE is_current") == ["2"]


def test_two_tags_of_one_commit_are_two_snapshots(shard, index):
    merged = index.merge([shard("a = 1", label="1rc1"), shard("a = 1", label="1")])
    assert [(each.label, each.status) for each in merged] == [("1rc1", "added"), ("1", "added")]


def test_a_snapshot_that_its_source_replaced_keeps_its_last_time(shard, index, checked):
    source = shard("a = 1", label="1")
    index.merge(source)
    execute(source, "UPDATE ti_snapshot SET last_seen_at = '2026-01-01T00:00:00Z'")
    with typeindex.open(source) as opened:
        opened.ingest(checked("b = 1"), project="app", label="2")
    index.merge(source)
    assert rows(index, "SELECT label FROM snapshots WHERE is_current") == [("2",)]
    assert str(one(index, "SELECT last_seen_at FROM snapshots WHERE label = '1'")).startswith("2026-01-01")


def test_a_label_that_a_snapshot_gains_in_the_merge_clashes_before_anything_is_written(shard, db, index):
    sources = shard("a = 1"), shard("a = 1", label="v1"), shard("b = 1", label="v1")
    assert "app@v1 exists" in run("db", "merge", *sources, db=db, status=2).stderr
    assert index.snapshots() == []


@pytest.mark.parametrize("label", [None, "v1"])
def test_a_snapshot_of_the_first_release_is_known_after_the_source_refreshed_it(shard, index, label):
    older, newer = shard("x = 1", label=label), shard("x = 1", label=label)
    execute(older, "UPDATE ti_snapshot SET rules = NULL, inputs = NULL, fingerprint = 'first'")
    assert [each.status for each in index.merge([older, newer])] == ["added", "refreshed"]


def test_newer_rules_refresh_a_snapshot_and_older_ones_do_not(shard, index):
    older, newer = shard("x: int = 1", label="v1"), shard("x: int = 1", label="v1")
    execute(older, "UPDATE ti_snapshot SET rules = 'schema=2'", "UPDATE ti_source_symbol SET annotation = NULL")
    merged = index.merge([older, newer]) + index.merge(older)
    assert [(each.status, each.snapshot_id) for each in merged] == [("added", 1), ("refreshed", 1), ("unchanged", 1)]
    assert column(index, "SELECT annotation FROM symbols WHERE module = 'm'") == ["int"]
    assert index.verify() == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM ti_mro", "the index is damaged, so nothing was merged"),
        ("UPDATE ti_alembic_version SET version_num = '9999'", "a newer typeindex wrote this index"),
        ("DELETE FROM ti_alembic_version", "it holds no typeindex index"),
    ],
)
def test_a_bad_source_is_refused_before_a_good_one_is_copied(shard, tmp_path, damage, message):
    good, bad = shard("x = 1"), shard("y = 1", project="other")
    execute(bad, damage)
    assert message in run("db", "merge", good, bad, db=tmp_path / "new.db", status=2).stderr
    assert not (tmp_path / "new.db").exists()


@only_sqlite
def test_what_is_no_source_is_named(shard, tmp_path):
    source = shard("x = 1")
    (tmp_path / "notes.txt").write_text("This is no database, though it is long enough to have a header." * 9)
    assert "absent.db: no such file" in run("db", "merge", "absent.db", db=source, status=2).stderr
    assert "notes.txt: it is not a SQLite database.\n" in run("db", "merge", "notes.txt", db=source, status=2).stderr
    assert "is the index that is merged into" in run("db", "merge", source, db=source, status=2).stderr
    assert f"typeindex db merge {source}" in run("ingest", source, db="new.db", status=2).stderr


@pytest.mark.stdlib("scanned")
def test_a_killed_merge_leaves_whole_snapshots_and_goes_on(ledger_db, db, index):
    assert subprocess.run([sys.executable, "-c", KILLED, db, ledger_db]).returncode == -9
    assert ([each.label for each in index.snapshots()], index.verify()) == (["v1"], [])
    statuses = [each["status"] for each in records("db", "merge", ledger_db, db=db)]
    assert statuses == ["unchanged", "added", "added"]
    assert all_rows(db) == all_rows(ledger_db)
