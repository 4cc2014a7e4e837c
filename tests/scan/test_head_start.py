"""Modules are stored while mypy is still running. A plugin holds mypy back until that has happened."""

import shutil
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from support.databases import execute, only_sqlite
from support.mypy_runs import write

import typeindex
from typeindex.db.database import Database
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.parallel import ahead
from typeindex.ingest.parallel.ahead import HeadStart
from typeindex.model.code import ModuleCode
from typeindex.scan import run as scan_run
from typeindex.scan.messages import pack_code
from typeindex.scan.records import ScanRequest
from typeindex.scan.spool import add_to_spool, spooling

pytestmark = pytest.mark.real_child

FILES = {
    "early.py": "import functools, typing\nSPARE: typing.Final = 'x1'\n"
    "@functools.cache\ndef make() -> int: return len(dict(password=SPARE))\n",
    "login.py": "import os\nNAME = os.getenv('NAME', 'made-up')\n",
    "joined.py": "import os\nNAME = os.getcwd() + 'made-up-too'\n",
    "late.py": "import early, joined, login\ndef enter(password): ...\n"
    "def use(): enter(login.NAME), enter(joined.NAME), ord(str(early.make()))\n",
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
        walked, cache = check.newly_walked(), shutil.copytree(check.cache, folder / "cache")
        assert (sorted(walked), check.newly_walked()) == (["early", "joined", "login"], {})
        assert check.has_new_libraries()  # A scan with plugins shares none.
        checks.append(replace(check, cache=cache, newly_walked=lambda: walked, has_new_libraries=lambda: True))
        (folder / "go").touch()

    request = ScanRequest(write(folder / "app", FILES), exclude=("plug.py",), trust_config=True)
    with scan_run.scanning(request, meanwhile=meanwhile) as workspace:
        yield workspace, *checks


def counts(target):
    tables = ("module", "public_name", "decorator", "occurrence")
    return {table: execute(target, f"SELECT count(*) FROM ti_{table}")[0][0] for table in tables}


@pytest.fixture
def scan(halfway, monkeypatch):
    """`scan(target)` plays that run again. It gives the result, and what was stored before the end."""
    workspace, check = halfway

    def play(target):
        stored = {}

        @contextmanager
        def scanning(request, key, scratch, meanwhile, may_be_put_off):
            # The pauses are the long waits. It ends at the second.
            pauses = iter([False, True])
            meanwhile(replace(check, ends_within=lambda seconds: seconds > 0.01 and next(pauses)))
            with closing(Database(target)) as database:
                is_made = database.stored_revision() is not None
            if is_made:
                stored.update(counts(target))
                assert execute(target, "SELECT * FROM modules") == []
            yield workspace

        monkeypatch.setattr(scan_run, "scanning", scanning)
        with typeindex.open(target) as index:
            (result,) = index.scan(check.top, jobs=2).snapshots
            assert index.verify() == []
        return result, stored

    return play


def test_what_mypy_has_finished_is_stored_unseen_and_just_once(scan, empty_db):
    result, stored = scan(empty_db)
    assert stored["module"] == result.modules == result.new_modules
    shown = dict(execute(empty_db, "SELECT module, count(*) FROM occurrences GROUP BY module"))
    assert (stored["occurrence"], stored["decorator"]) == (shown["early"], 1)
    values = execute(empty_db, "SELECT value FROM ti_call_argument WHERE keyword = 'password'")
    assert values == execute(empty_db, "SELECT value FROM ti_symbol WHERE name = 'SPARE'") == [("'<hidden>'",)]
    assert counts(empty_db) == stored | {"occurrence": sum(shown.values())}
    assert execute(empty_db, "SELECT * FROM ti_call_argument WHERE value LIKE '%made-up%'") == []


@only_sqlite
@pytest.mark.parametrize("is_small", [True, False])
def test_no_index_is_made_until_mypy_has_finished_a_file_of_a_small_project(halfway, empty_db, monkeypatch, is_small):
    monkeypatch.setattr(ahead, "_FEW_FILES", len(halfway[1].modules) + is_small)
    pauses = iter([False, False, True])
    check = replace(halfway[1], newly_walked=dict, ends_within=lambda _: next(pauses))
    with closing(Database(empty_db)) as database:
        HeadStart(database, ProjectName("app", is_default=False)).follow(check)
    assert Path(empty_db).exists() != is_small


@only_sqlite
@pytest.mark.parametrize(("is_large", "has_new_libraries"), [(False, False), (True, False), (False, True)])
def test_an_index_in_use_gets_a_head_start_only_for_much_work(halfway, db, monkeypatch, is_large, has_new_libraries):
    monkeypatch.setattr(ahead, "_MANY_FILES", len(halfway[1].modules) + (not is_large))
    pauses, before = iter([False, False, True]), counts(db)["module"]
    check = replace(halfway[1], has_new_libraries=lambda: has_new_libraries)
    with closing(Database(db)) as database:
        head_start = HeadStart(database, ProjectName("app", is_default=False))
        head_start.follow(replace(check, ends_within=lambda seconds: seconds > 0.01 and next(pauses)))
    assert 0 < before <= counts(db)["module"]
    assert (counts(db)["module"] > before) == (is_large or has_new_libraries)


def test_a_record_is_taken_from_the_spool_only_when_it_is_whole(tmp_path):
    with spooling(tmp_path) as spool:
        add_to_spool(tmp_path, "m", pack_code(ModuleCode(is_whole=False)))
        (file,) = tmp_path.iterdir()
        record = file.read_bytes()
        for end in range(len(record)):
            file.write_bytes(record[:end])
            assert spool.take() == {}
        file.write_bytes(record)
        assert spool.take() == {"m": ModuleCode(is_whole=False)}
    assert not file.exists()
