"""Checkouts change between scans: they are edited, renamed, regrouped and deleted."""

import shlex
import shutil
import sys

import pytest
from support import column, one, records, rows, run
from support.databases import execute, on_both, only_sqlite
from support.git import commit, git, repository
from support.mypy_runs import write

from typeindex.ingest.inputs.scans import History, Subjects, plan_scan
from typeindex.ingest.records import Options
from typeindex.scan.records import ScanRequest

pytestmark = only_sqlite


def planned(each=None, manifest=None):
    return plan_scan(Subjects(None, None, (), each, manifest), History(), ScanRequest(), Options())


@on_both
def test_a_renamed_remote_and_a_deleted_checkout(tmp_path, db, index):
    for name in ("kept", "shop"):
        git(repository(tmp_path / "co" / name, {"m.py": ""}), "remote", "add", "origin", f"git@example.com:a/{name}")
    each = ("scan", "--each", "co", "--jobs", "1")
    run(*each, db=db)
    git(tmp_path / "co/shop", "remote", "set-url", "origin", "git@example.com:b/shop")
    advice = run(*each, db=db, status=3).stderr.split("`")[-2]
    assert advice == f"typeindex scan {tmp_path}/co/shop --project shop"
    run(*shlex.split(advice)[1:], db=db)
    assert "warning" not in run(*each, db=db).stderr

    (tmp_path / "co/shop").rename(tmp_path / "co/store")
    assert "the project 'shop' is now scanned as 'store'" in run(*each, db=db).stderr
    index.remove("store")

    shutil.rmtree(tmp_path / "co/store")
    execute(db, "UPDATE ti_snapshot SET last_seen_at = NULL")
    assert "`typeindex remove shop`" in run(*each, db=db).stderr
    assert column(index, "SELECT project FROM snapshots WHERE last_seen_at >= taken_at") == ["kept"]


def test_other_folders_do_not_make_a_project_of_an_owner(tmp_path):
    write(tmp_path, {f"co/org/{name}/{file}": "" for name in "ab" for file in (".git/HEAD", "m.py")})
    (tmp_path / "co/org/empty").mkdir()
    assert [job.project.name for job in planned(tmp_path / "co").jobs] == ["org/a", "org/b"]
    write(tmp_path, {"co/org/unpacked/m.py": "", "co/app/src/m.py": "", "co/app/vendored/.git/HEAD": ""})
    assert [job.project.name for job in planned(tmp_path / "co").jobs] == ["app", "org/a", "org/b", "org/unpacked"]


@on_both
def test_an_unchanged_scan_has_the_problems_and_tests_of_a_cold_one(tmp_path, index):
    app = write(tmp_path / "app", {"m.py": "", "bad.py": "def (", "requirements.txt": "what ever ?"})
    index.scan(app)
    write(app, {"bad.py": "a = 1\nb = 2\nx = = 1", "requirements.txt": ""})
    assert index.scan(app).snapshots[0].status == "unchanged"
    index.scan(app, project="cold", cache=False)
    problems = "SELECT path, module, severity, code, reason FROM problems WHERE project = :project"
    assert rows(index, problems, project="app") == rows(index, problems, project="cold")
    assert "line 3" in one(index, problems, project="app")[-1]
    index.scan(write(app, {"pyproject.toml": '[tool.typeindex]\ntests = ["m.py"]'}))
    assert one(index, "SELECT is_test FROM modules WHERE project = 'app' AND module = 'm'")


@on_both
def test_a_snapshot_tells_of_its_commit(tmp_path, index):
    app = repository(tmp_path / "app", {"m.py": ""})
    commit(app, {"m.py": "x = 1"}, "2024-05-06T07:08:09+02:00")
    index.scan(app)
    index.scan(write(app, {"m.py": "y = 1"}))
    index.scan(app, revs="HEAD~1")
    found = rows(index, "SELECT committed_at, has_edits FROM snapshots ORDER BY snapshot_id")
    expected = [("2024-05-06", False), ("2024-05-06", True), ("2024-01-01", False)]
    assert [(str(time)[:10], has_edits) for time, has_edits in found] == expected
    assert "05:08:09" in str(found[0][0])


def test_a_row_that_looks_like_a_comment_is_quoted(tmp_path):
    write(tmp_path, {"fleet.csv": "project;path\n#1 team;a\n# left out;b\n#note\nc;c\n"})
    plan = planned(manifest=tmp_path / "fleet.csv")
    assert [job.project.name for job in plan.jobs] == ["c"]
    assert ["'#1 team;a'" in warning.reason for warning in plan.warnings] == [True]


def test_windows_is_pointed_to_wsl(tmp_path, monkeypatch):
    run("scan", "absent", status=2)  # Other packages ask for the platform while they are imported.
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL" in run("scan", tmp_path, status=2).stderr


@pytest.mark.filterwarnings("error")
def test_a_refused_module_is_named_by_its_source(tmp_path, db):
    write(tmp_path / "app", {"m.py": f"{'x' * 3000} = 1", "two\nlines.py": ""})
    (result,) = records("scan", "app", db=db, status=3)
    assert result["errors"] == 2
    assert sorted(execute(db, "SELECT path FROM problems WHERE severity = 'error'")) == [("m.py",), ("two\\nlines.py",)]
    assert "no first-party module" not in run("scan", "app", db=db, status=3).stderr


def test_a_project_that_pins_another_mypy_still_has_the_standard_library(tmp_path, index):
    index.scan(write(tmp_path / "app", {"requirements.txt": "mypy==1.0", "m.py": "import os, mypy.api"}))
    assert column(index, "SELECT module FROM modules WHERE module IN ('os', 'mypy.api')") == ["os"]
