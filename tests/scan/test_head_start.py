"""Modules are stored while mypy is still running. A plugin holds mypy back until that has happened."""

import shutil
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from support.databases import execute
from support.mypy_runs import write

import typeindex
from typeindex.db.database import Database
from typeindex.scan import run as scan_run
from typeindex.scan.records import ScanRequest

FILES = {
    "early.py": "def make() -> int: return 1\n",
    "late.py": "import early\ndef use(): ord(str(early.make()))\n",
    "mypy.ini": "[mypy]\nplugins = plug.py\n",
    "plug.py": """
        import os, time
        from mypy.plugin import Plugin
        class Waiting(Plugin):
            def get_function_hook(self, fullname):
                while fullname == "builtins.ord" and not os.path.exists("../go"):
                    open("../waiting", "w").close()
                    time.sleep(0.02)
        def plugin(version): return Waiting
    """,
}


@pytest.fixture(scope="module")
def halfway(tmp_path_factory):
    """A scan's workspace, and its run as it was while mypy waited in the last module, with a copy of that cache."""
    folder, checks = tmp_path_factory.mktemp("halfway"), []

    def meanwhile(check):
        while not (folder / "waiting").exists():
            assert not check.ends_within(0.05)
        checks.append(replace(check, cache=shutil.copytree(check.cache, folder / "cache")))
        (folder / "go").touch()

    request = ScanRequest(write(folder / "app", FILES), exclude=("plug.py",), trust_config=True)
    with scan_run.scanning(request, meanwhile=meanwhile) as workspace:
        yield workspace, *checks


@pytest.fixture
def scan(halfway, monkeypatch):
    """`scan(target)` plays that run again. It gives the result, and how many modules were stored before the end."""
    workspace, check = halfway

    def play(target, **changes):
        stored = []

        @contextmanager
        def scanning(request, key, scratch, meanwhile):
            # The pauses are the long waits. It ends at the second.
            pauses = iter([False, True])
            meanwhile(replace(check, ends_within=lambda seconds: seconds > 0.1 and next(pauses), **changes))
            with closing(Database(target)) as database:
                is_made = database.stored_revision() is not None
            if is_made:
                stored.extend(execute(target, "SELECT count(*) FROM ti_module")[0])
                assert execute(target, "SELECT * FROM modules") == []
            yield workspace

        monkeypatch.setattr(scan_run, "scanning", scanning)
        with typeindex.open(target) as index:
            (result,) = index.scan(check.top, jobs=2).snapshots
            assert index.verify() == []
        return result, stored

    return play


def test_what_mypy_has_written_is_stored_unseen_and_counts_as_new(scan, empty_db):
    result, stored = scan(empty_db)
    assert stored == [result.modules] == [result.new_modules]
    assert execute(empty_db, "SELECT name FROM functions WHERE origin = 'first_party' ORDER BY 1") == [
        ("make",),
        ("use",),
    ]


@pytest.mark.parametrize("databases", ["sqlite"], indirect=True)
def test_no_index_is_made_until_mypy_has_taken_a_file_of_the_project(scan, halfway, empty_db):
    workspace, _ = halfway
    assert scan(empty_db, blanked=frozenset(workspace.files))[1] == []
