"""Projects, snapshots, labels and sharing."""

import os
import pty
import shutil
import signal
import sqlite3
import subprocess
import time
from datetime import UTC, datetime

import psycopg
import pytest
from support import column, one, project_rows, records, rows, run, spawn
from support.databases import execute, only_sqlite
from support.mypy_runs import JSON_FILES, run_mypy, write

import typeindex

V1, V2 = "def f() -> int: return 1", "def f() -> str: return ''"


def current_type(index):
    return column(index, "SELECT return_type FROM functions WHERE fullname = 'm.f'")


def test_the_first_ingest_makes_the_default_database(checked, tmp_path, monkeypatch):
    result = run("ingest", checked(V1))
    with typeindex.open() as index:
        count = one(index, "SELECT count(*) FROM modules")
    assert result.stdout == f"app: added snapshot @1 for Python 3.13, {count} modules ({count} new).\n"
    assert (result.stderr, os.listdir(tmp_path)) == ("", ["typeindex.db"])
    monkeypatch.setenv("TYPEINDEX_DB", "other.db")
    assert "other.db: no such database" in run("projects", status=2).stderr


def test_the_same_content_adds_nothing(checked, db, index):
    run("ingest", checked(V1), db=db)
    assert "unchanged since snapshot @1" in run("ingest", checked(V1), db=db).stdout
    assert "added snapshot @2" in run("ingest", checked(V1), "--label", "v1", db=db).stdout
    assert "unchanged since snapshot @2" in run("ingest", checked(V1), "--label", "v1", db=db).stdout
    assert [(s.snapshot_id, s.label, s.is_current) for s in index.snapshots()] == [(1, None, False), (2, "v1", True)]


def test_a_moved_import_or_a_new_error_is_a_change(checked, index):
    sources = ["import os\n" + V1, "\n#\nimport os\n" + V1, "\n#\nimport os\ndef f() -> int: return ''"]
    results = [index.ingest(checked(source), project="p").snapshots[0] for source in sources]
    assert [(result.status, result.new_modules) for result in results] == [("added", 1), ("added", 0), ("added", 0)]


def test_views_show_the_current_snapshot_and_their_twins_all(indexed):
    indexed(V1, project="p")
    index = indexed(V2, project="p")
    assert current_type(index) == ["builtins.str"]
    history = "SELECT snapshot_id, return_type FROM functions_history WHERE fullname = 'm.f' ORDER BY 1"
    assert rows(index, history) == [(1, "builtins.int"), (2, "builtins.str")]


def test_history_can_be_loaded_later(checked, db, index):
    run("ingest", checked(V2), "--project", "p", db=db)
    run("ingest", checked(V1), "--project", "p", "--no-current", "--at", "2020-01-02T03:04:05+01:00", db=db)
    assert current_type(index) == ["builtins.str"]
    assert index.snapshots()[1].taken_at == datetime(2020, 1, 2, 2, 4, 5, tzinfo=UTC)
    assert records("snapshots", db=db)[1]["taken_at"] == "2020-01-02T02:04:05Z"
    assert records("sql", "SELECT taken_at FROM snapshots WHERE taken_at < '2021-01-01'", db=db) == [
        {"taken_at": "2020-01-02T02:04:05Z"}
    ]
    (project,) = records("projects", db=db)
    assert (project["project"], project["snapshots"], project["snapshot_id"]) == ("p", 2, 1)
    run("ingest", checked(V1), "--project", "p", db=db)
    assert (current_type(index), len(index.snapshots())) == (["builtins.int"], 2)


def test_a_label_moves_only_when_told_to(checked, db, index):
    options = ("--project", "p", "--label", "v1")
    run("ingest", checked(V1), *options, db=db)
    assert "--replace" in run("ingest", checked(V2), *options, db=db, status=2).stderr
    assert current_type(index) == ["builtins.int"]
    run("ingest", checked(V2), *options, "--replace", db=db)
    assert [snapshot.label for snapshot in index.snapshots()] == [None, "v1"]


@pytest.mark.stdlib("binary", "json")
@only_sqlite
@pytest.mark.parametrize("flags", [(), JSON_FILES], ids=["binary", "json"])
def test_a_module_is_stored_once_wherever_it_lies(check, index, tmp_path, flags):
    for name in ("one", "a-longer-name"):
        folder = write(tmp_path / name, {"m.py": V1})
        (result,) = index.ingest(check(folder, {}, flags, targets=[str(folder / "m.py")])).snapshots
    assert result.new_modules == 0
    paths = rows(index, "SELECT path, symbol_id FROM modules JOIN symbols USING (project, module) WHERE module = 'm'")
    assert len({path for path, _ in paths}) == 2
    assert len({symbol_id for _, symbol_id in paths}) == 1


@only_sqlite
def test_origins(checked, index):
    folder = checked("import click")
    query = "SELECT origin FROM modules WHERE module IN ('builtins', 'click.core', 'm') ORDER BY module"
    index.ingest(folder)
    assert column(index, query) == ["stdlib", "third_party", "first_party"]
    index.ingest(folder, first_party=["click"])
    assert column(index, query) == ["stdlib", "first_party", "first_party"]


@only_sqlite
def test_python_folders(check, db, index, tmp_path):
    folder = check(tmp_path / "app", V1)
    time.sleep(1.1)  # mypy records whole seconds.
    run_mypy(folder, "--python-version", "3.10", "m.py")
    assert "Passed over Python 3.13" in run("ingest", folder, db=db).stderr
    assert [(s.python_version, s.is_current) for s in index.snapshots()] == [("3.10", True)]
    run("ingest", folder, "--python", "all", db=db)
    assert [(s.python_version, s.is_current) for s in index.snapshots()] == [("3.10", False), ("3.13", True)]
    assert "only for 3.10, 3.13" in run("ingest", folder, "--python", "3.9", db=db, status=2).stderr
    assert "for Python 3.10" in run("ingest", folder / ".mypy_cache" / "3.10", db=db).stdout


def clone(source, folder, remote):
    shutil.copytree(source, folder / "backend")
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", remote], check=True)
    return folder / "backend"


def test_a_default_name_belongs_to_one_repository(checked, db, index, tmp_path):
    first = clone(checked(V1), tmp_path / "a/shop", "https://me:hunter2@example.com/us/shop.git")
    same = clone(checked(V2), tmp_path / "b/shop", "git@example.com:us/shop")
    other = clone(checked(V1), tmp_path / "c/shop", "https://example.com/them/shop")
    run("ingest", first, db=db)
    run("ingest", same / ".mypy_cache", db=db)
    message = run("ingest", other, db=db, status=2).stderr
    assert "'shop/backend' belongs to another repository (example.com/us/shop)" in message
    assert "--project" in message
    assert [(p.project, p.snapshots) for p in index.projects()] == [("shop/backend", 2)]
    assert "hunter2" not in repr(execute(db, "SELECT * FROM ti_project"))


@only_sqlite
def test_outside_git_names_start_at_the_argument(checked, db, index, tmp_path):
    for name in ("fleet/a", "fleet/b@2/sub", "elsewhere/fleet/a"):
        shutil.copytree(checked(V1), tmp_path / name)
    run("ingest", "fleet", db=db)
    assert [p.project for p in index.projects()] == ["fleet/a", "fleet/b_2/sub"]
    assert "another repository" in run("ingest", "elsewhere/fleet", db=db, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere: no such file or folder"),
        (["empty"], "Run `mypy .` in the project"),
        (["hollow"], "Looked for .mypy_cache/X.Y/"),
        (["notes.txt"], "notes.txt: it holds no JSON object"),
        (["other.json"], "other.json: it is not a mypy data file"),
        (["empty", "--project", "a@b"], "cannot be a project name"),
        (["empty", "--python", "three"], "not a Python version"),
        (["empty", "--at", "01/02/2024"], "could be day/month or month/day"),
    ],
)
def test_bad_input_leaves_no_database(tmp_path, arguments, message):
    write(tmp_path, {"empty/m.py": "", "notes.txt": "hello", "other.json": '{"a": 1}'})
    (tmp_path / "hollow/.mypy_cache/3.12").mkdir(parents=True)
    assert message in run("ingest", *arguments, status=2).stderr
    assert not list(tmp_path.glob("typeindex.db*"))


def stored_modules(db):
    try:
        return execute(db, "SELECT count(*) FROM ti_module")[0][0] if "://" in db or os.path.exists(db) else 0  # noqa: PTH110
    except (sqlite3.Error, psycopg.Error):
        return 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
def test_a_stopped_ingest_leaves_no_snapshot(checked, empty_db, seeded_db, how):
    folder = checked("import asyncio, unittest")  # Enough for several batches.
    process = spawn("ingest", folder, "--db", empty_db, "--jobs", "1")
    while not stored_modules(empty_db):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(how)
    _, errors = process.communicate()
    assert (process.returncode, errors) == ((130, "Interrupted.\n") if how == signal.SIGINT else (-9, ""))
    assert records("snapshots", db=empty_db) == records("sql", "SELECT * FROM symbols_history", db=empty_db) == []
    run("ingest", folder, db=empty_db)
    never_stopped = seeded_db("asyncio", lambda index: index.ingest(folder))
    assert project_rows(empty_db, "app") == project_rows(never_stopped, "app")


@only_sqlite
def test_a_terminal_gets_a_progress_bar(checked, db):
    ours, theirs = pty.openpty()
    process = spawn("ingest", checked(V1), "--db", db, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"\n" not in shown:
        shown += os.read(ours, 4096)
    assert "added snapshot" in process.communicate()[0]
    os.close(ours)
    assert b"Ingesting  [####" in shown
