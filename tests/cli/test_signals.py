"""However a command is ended, it leaves no process and no temporary file."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time

import psutil
import pytest
from support import spawn
from support.databases import execute
from support.mypy_runs import write


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def assert_nothing_is_left(children, scratch):
    def is_over(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(is_over, children)))
    assert os.listdir(scratch) == []


def test_a_terminated_scan(tmp_path, scratch):
    process = spawn("scan", write(tmp_path / "app", {"m.py": "import asyncio"}))
    children = wait_for(lambda: psutil.Process(process.pid).children())
    process.terminate()
    assert (process.communicate()[1], process.returncode) == ("", 143)
    assert not any(child.is_running() for child in children)
    assert os.listdir(scratch) == []


def test_mypy_does_not_outlive_a_killed_scan(tmp_path):
    # The plugin never lets another thread run.
    plugin = "import pathlib, itertools; pathlib.Path('started').touch(); any(itertools.repeat(0))"
    app = write(tmp_path / "app", {"mypy.ini": "[mypy]\nplugins = plug\n", "plug.py": plugin})
    process = spawn("scan", app, "--trust-config")
    wait_for((app / "started").exists)
    children = psutil.Process(process.pid).children()
    process.kill()
    process.communicate()
    (tmp_path / "empty").mkdir()
    assert children
    assert_nothing_is_left(children, tmp_path / "empty")


@pytest.fixture
def archives(checked, tmp_path):
    """Two archives, and an index whose writer's lock is taken, so that their ingests stop with them unpacked."""
    for name in "ab":
        shutil.make_archive(str(tmp_path / name), "tar", checked("x = 1"))
    assert spawn("db", "upgrade").wait() == 0
    holder = sqlite3.connect("typeindex.db", isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    yield holder
    holder.close()


def unpacked(scratch, count):
    return wait_for(lambda: sum("unpacked" in folders for _, folders, _ in os.walk(scratch)) >= count)


@pytest.mark.parametrize(
    ("names", "number"),
    [("a", signal.SIGTERM), ("ab", signal.SIGTERM), ("ab", signal.SIGINT), ("ab", signal.SIGHUP)],
)
def test_an_interrupted_ingest_of_archives(archives, scratch, names, number):
    process = spawn("ingest", *(f"{name}.tar" for name in names), "--jobs", "2")
    unpacked(scratch, len(names))
    children = psutil.Process(process.pid).children()
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert_nothing_is_left(children, scratch)


def test_a_killed_worker(archives, scratch):
    process = spawn("ingest", "a.tar", "b.tar", "--jobs", "2")
    unpacked(scratch, 2)
    children = psutil.Process(process.pid).children()
    children[0].kill()
    archives.rollback()
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert execute("typeindex.db", "SELECT project FROM snapshots ORDER BY 1") == [("a",), ("b",)]
    assert_nothing_is_left(children, scratch)


@pytest.mark.parametrize("size", ["16k", "2m"], ids=["at the start", "under mypy"])
@pytest.mark.parametrize("variable", ["TMPDIR", "TYPEINDEX_CACHE_DIR"])
def test_a_full_disk(tmp_path, monkeypatch, size, variable):
    small = tmp_path / "small"
    small.mkdir()
    monkeypatch.setenv(variable, str(small))
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", small], capture_output=True).returncode:
        pytest.skip("only root can mount a small file system")
    try:
        flags = ["--no-cache"] if variable == "TMPDIR" else []
        process = spawn("scan", write(tmp_path / "app", {"m.py": "import asyncio"}), *flags)
        errors = process.communicate()[1]
        assert (process.returncode, errors.count("\n")) == (2, 1), errors
        assert f"{small}: no space" in errors
        assert variable in errors
        assert [path for path in small.rglob("*") if path.name != "checked" and path.suffix != ".lock"] == []
    finally:
        subprocess.run(["umount", small], check=True)
