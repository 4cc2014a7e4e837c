"""Checking the standard library takes mypy seconds, and storing it another. So each is done once for all scans."""

import shutil
import sys

import pytest
from support.databases import execute
from support.mypy_runs import write

from typeindex.scan import checker, run
from typeindex.scan.messages import cache_in
from typeindex.scan.records import ScanRequest

HOST_PYTHON = "{}.{}".format(*sys.version_info)


@pytest.fixture(scope="session")
def stdlib(tmp_path_factory):
    """`stdlib()` is what a scan of an empty module left in its folder."""
    folder = tmp_path_factory.mktemp("stdlib")

    def get():
        if not (folder / "checked").exists():
            request = ScanRequest(write(folder / "app", {"seed.py": ""}), use_cache=False)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(run, "Checker", checker.Checker)
                with run.scanning(request) as workspace:
                    shutil.copytree(workspace.cache.parents[1], folder / "checked", ignore=lambda *_: ["observed"])
        return folder / "checked"

    return get


@pytest.fixture(autouse=True)
def start_cold(stdlib, monkeypatch):
    """A scan without a kept cache starts with the standard library checked, until a test calls `start_cold()`."""

    def warm_checker(order, places, folder, subject):
        if order.python in (None, HOST_PYTHON) and not cache_in(folder.path).exists():
            shutil.copytree(stdlib(), folder.path, dirs_exist_ok=True)
        return checker.Checker(order, places, folder, subject)

    monkeypatch.setattr(run, "Checker", warm_checker)
    return lambda: monkeypatch.setattr(run, "Checker", checker.Checker)


@pytest.fixture
def db(databases, shared_db, stdlib):
    """An index without snapshots that has stored the standard library of the running Python."""

    def fill(index):
        index.ingest(cache_in(stdlib()), project="seed")
        tables = ("ti_current_module", "ti_snapshot_module", "ti_problem", "ti_snapshot", "ti_project")
        target = index._database.target
        execute(target, *(f"DELETE FROM {table}" for table in tables), "DELETE FROM ti_counter WHERE name = 'snapshot'")

    target = databases.new(like=shared_db("scanned stdlib", fill))
    yield target
    databases.drop(target)
