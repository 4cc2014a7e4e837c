"""Caches as they are found: damaged, mixed, stale, half written, or in use."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support import COMMAND, column, lacking, one, rows, run, view_rows
from support.databases import on_both, only_sqlite
from support.golden import unpack
from support.mypy_runs import BINARY_FILES, JSON_FILES

pytestmark = only_sqlite

TWO = {"a.py": "def f() -> int: return 1", "b.py": "from a import f\ndef g() -> str: return ''"}
OWN = "SELECT module FROM modules WHERE origin = 'first_party' ORDER BY 1"
PROBLEMS = "SELECT module, severity, code FROM problems WHERE code <> 'missing_dependency' ORDER BY 1, 3"


def state(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest()) for path in files}


def store_with(folder, name):
    for path in folder.rglob("cache*.db"):
        with closing(sqlite3.connect(path)) as store:
            if store.execute("SELECT 1 FROM files2 WHERE path = ?", [name]).fetchone():
                return path
    raise AssertionError(name)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "it is cut short"),
        (lambda data: b"", "it is empty"),
        (lambda data: b"<<<<<<< HEAD\n%b\n=======\n%b\n>>>>>>> main\n" % (data, data), "merge-conflict markers"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (lambda data: data.replace(b'"FuncDef"', b'"Mystery"'), "'Mystery' is missing or unknown"),
        (lambda data: data.replace(b'"_fullname":"a"', b'"_fullname":"z"'), "holds the module z"),
    ],
    ids=["cut", "empty", "conflict", "lfs", "node", "name"],
)
def test_one_bad_data_file_loses_one_module(json_project, db, index, damage, cause):
    path = json_project(TWO) / ".mypy_cache/3.13/a.data.json"
    path.write_bytes(damage(path.read_bytes()))
    assert cause in run("ingest", "app", db=db, status=3).stderr
    assert column(index, OWN) == ["b"]
    where, module, reason = one(index, "SELECT path, module, reason FROM problems WHERE severity = 'error'")
    assert (where, module, cause in reason) == (str(path), "a", True)
    assert not index.snapshots()[0].is_complete
    assert one(index, "SELECT target, target_kind FROM cross_refs WHERE fullname = 'b.f'") == ("a.f", None)
    assert "unchanged" in run("ingest", "app", db=db, status=3).stdout


@on_both
def test_half_of_a_pair(json_project, db, index):
    cache = json_project({**TWO, "c.py": ""}) / ".mypy_cache/3.13"
    (cache / "a.meta.json").unlink()
    (cache / "b.meta.json").write_text("<<<<<<< HEAD\n")
    run("ingest", "app", db=db)
    assert rows(index, PROBLEMS) == [("a", "warning", "no_meta"), ("b", "warning", "bad_meta")]
    assert one(index, "SELECT mypy_version, has_imports, path FROM modules WHERE module = 'a'") == (None, False, "a.py")
    (cache / "c.data.json").unlink()
    assert "c.meta.json: its data entry is missing" in run("ingest", "app", db=db, status=3).stderr


def test_files_that_are_no_modules_are_ignored(check, index, tmp_path):
    cache = check(tmp_path / "app", TWO, ("--cache-fine-grained", *JSON_FILES)) / ".mypy_cache/3.13"
    assert (cache / "@deps.meta.json").exists()
    (cache / "a.data.json.0123456789abcdef").touch()
    (cache / "a.data.json").rename(cache / "A.data.json")
    (cache / "a.meta.json").rename(cache / "A.meta.json")
    assert index.ingest("app").snapshots[0].problems == ()
    assert column(index, OWN) == ["a", "b"]


def test_mixed_versions_formats_and_stores_are_chosen_module_by_module(index, tmp_path):
    """The archives were written in the order of their versions, as successive runs in one folder would be."""
    cache = tmp_path / "app/.mypy_cache/3.13"
    for name in ("0.910", "1.14.1-store", "1.19.1-binary", "2.0.0"):
        shutil.copytree(next((unpack(name, tmp_path / name) / ".mypy_cache").iterdir()), cache, dirs_exist_ok=True)
    # Each module is taken out of the newer runs, as if they had not reached it.
    for path in cache.glob("cache*.db"):
        gone = ["zoo/core.%", "zoo/funcs.%"] + ([] if path.name == "cache.db" else ["zoo/lazy.%", "zoo/native.%"])
        with closing(sqlite3.connect(path, isolation_level=None)) as store:
            store.executemany("DELETE FROM files2 WHERE path LIKE ?", [[pattern] for pattern in gone])
    for path in (*cache.glob("zoo/core.*.ff"), *cache.glob("zoo/lazy.*.ff")):
        path.unlink()
    assert index.ingest("app").is_complete
    found = rows(index, "SELECT module, mypy_version FROM modules")
    assert len(found) == len(dict(found))
    expected = {"core": "0.910", "lazy": "1.14.1", "funcs": "1.19.1", "native": "1.19.1", "records": "2.0.0"}
    assert {name: dict(found)[f"zoo.{name}"] for name in expected} == expected
    assert column(index, "SELECT code FROM problems WHERE module = 'zoo.records'") == ["superseded"] * 3


def test_a_module_that_became_a_package(check, index, tmp_path):
    check(tmp_path / "app", "old = 1")
    (tmp_path / "app/m.py").unlink()
    index.ingest(check(tmp_path / "app", {"m/__init__.py": "new = 1"}))
    assert column(index, "SELECT fullname FROM symbols WHERE module = 'm'") == ["m.new"]


def test_a_deleted_source_is_stale_but_a_moved_cache_is_not(check, db, index, tmp_path):
    folder = check(tmp_path / "app", {**TWO, "old.py": "x = 1", "gone/__init__.py": ""})
    (folder / "old.py").unlink()
    shutil.rmtree(folder / "gone")
    run("ingest", check(folder, {}), db=db)
    assert column(index, OWN) == ["a", "b"]
    assert rows(index, PROBLEMS) == [("gone", "warning", "stale"), ("old", "warning", "stale")]
    shutil.copytree(folder / ".mypy_cache", "artifact/.mypy_cache")
    run("ingest", "artifact", "--project", "app", db=db)
    assert column(index, OWN) == ["a", "b", "gone", "old"]


@on_both
def test_an_entry_that_names_a_definition_that_has_since_moved(check, index, tmp_path):
    old = "from lib import A\ndef make() -> A: return A()"
    folder = check(tmp_path / "app", {"lib.py": "class A: ...", "old.py": old + "\n__all__ = ['A']"})
    check(folder, {"lib.py": "from lib2 import A", "lib2.py": "class A: ..."}, targets=["lib.py"])
    index.ingest(folder)
    assert one(index, "SELECT target, target_kind FROM cross_refs WHERE fullname = 'old.A'") == ("lib.A", "class")
    assert one(index, "SELECT target FROM public_paths WHERE path = 'old.A'") == "lib2.A"
    assert [hit.fullname for hit in index.returns("lib2.A")] == ["old.make"]


def test_an_old_mypy_caches_nothing_that_has_an_error(db, tmp_path):
    cache = unpack("1.8.0", tmp_path / "app")
    for path in cache.rglob("*.meta.json"):  # Leaves what such a run leaves: only libraries.
        meta = json.loads(path.read_bytes())
        path.write_text(json.dumps({**meta, "path": f"/env/site-packages/{meta['path']}"}))
    message = run("ingest", "app", db=db).stderr
    assert "no first-party module was found: mypy 1.8.0 caches no module that has a type error" in message
    assert "typeindex scan" in message


def test_windows_paths(checked, index, tmp_path):
    folder = shutil.copytree(
        checked({"p/__init__.py": "from p._a import x", "p/_a.py": "x = 1"}, JSON_FILES), tmp_path / "app"
    )
    index.ingest(folder, project="posix")
    with closing(sqlite3.connect(folder / ".mypy_cache/3.13/cache.db", isolation_level=None)) as store:
        store.execute("CREATE TABLE files (path TEXT UNIQUE NOT NULL, mtime REAL, data TEXT)")
        for path in sorted(folder.rglob("*.json")):
            entry = json.loads(path.read_bytes())
            if "path" in entry:
                entry["path"] = ("C:" * entry["path"].startswith("/") + entry["path"]).replace("/", "\\")
            name = str(path.relative_to(folder / ".mypy_cache/3.13")).replace("/", "\\")
            store.execute("INSERT INTO files VALUES (?, 1, ?)", [name, json.dumps(entry)])
            path.unlink()
    assert index.ingest(folder, project="windows").snapshots[0].problems == ()
    assert one(index, "SELECT path FROM modules WHERE project = 'windows' AND module = 'p._a'") == "p\\_a.py"
    windows, posix = (view_rows(index, f"project = '{name}'", without=["path"]) for name in ("windows", "posix"))
    assert windows == posix


def test_a_cache_in_use_is_read_whole_and_left_untouched(checked, index, tmp_path):
    folder = shutil.copytree(checked(TWO), tmp_path / "app")
    path = store_with(folder, "a.data.ff")
    before = state(folder)
    index.ingest(folder)
    assert state(folder) == before
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as writer:
        # As a running mypy has it: one change only in the log, and a transaction open.
        writer.execute("DELETE FROM files2 WHERE path LIKE 'a.%'")
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM files2")
        before = state(folder)
        assert index.ingest(folder).is_complete
        assert state(folder) == before
        writer.execute("COMMIT")
    assert column(index, OWN) == ["b"]


def test_a_damaged_shard_loses_only_its_modules(checked, db, index, tmp_path):
    folder = shutil.copytree(checked(TWO), tmp_path / "app")
    path = store_with(folder, "a.data.ff")
    path.write_bytes(b"not a database" * 100)
    assert f"{path}: it cannot be read as a SQLite store" in run("ingest", folder, db=db, status=3).stderr
    assert "a" not in column(index, OWN)


def test_changed_bytes_that_still_decode_are_doubted(checked, db, index, tmp_path):
    path = shutil.copytree(checked(TWO, BINARY_FILES), tmp_path / "app") / ".mypy_cache/3.13/b.data.ff"
    path.write_bytes(path.read_bytes().replace(b"a.f", b"a.x"))
    run("ingest", "app", db=db)
    assert rows(index, PROBLEMS) == [("b", "warning", "mismatch")]


def test_a_plugins_data_is_no_mismatch(check, index, tmp_path):
    plugin = """
        from mypy.plugin import Plugin
        class Reporting(Plugin):
            def report_config_data(self, ctx): return {"z": [1, "é"], "a": True}
        def plugin(version): return Reporting
    """
    files = {**TWO, "plug.py": plugin, "mypy.ini": "[mypy]\nplugins = plug.py"}
    folder = check(tmp_path / "app", files, targets=["--config-file", "mypy.ini", "b.py"])
    assert index.ingest(folder).snapshots[0].problems == ()


def test_a_newer_mypy_is_tried_with_a_warning(checked, db, index, tmp_path):
    cache = shutil.copytree(checked(TWO, BINARY_FILES), tmp_path / "app") / ".mypy_cache/3.13"
    for path in cache.glob("[ab].meta.ff"):
        path.write_bytes(b"\0\x63" + path.read_bytes()[2:])
    assert "upgrade typeindex" in run("ingest", "app", db=db).stderr
    assert (column(index, OWN), rows(index, PROBLEMS)) == (["a", "b"], [(None, "warning", "unknown_version")])
    data = (cache / "a.data.ff").read_bytes()
    (cache / "a.data.ff").write_bytes(data[:-1] + b"\x02\xff")  # One more field.
    message = run("ingest", "app", db=db, status=3).stderr
    assert "a MypyFile record has more than 6 fields" in message
    assert "--no-fixed-format-cache" in message
    (cache / "a.meta.ff").write_bytes(b"\x01" + (cache / "a.meta.ff").read_bytes()[1:])
    assert "binary encoding 1" in run("ingest", "app", db=db, status=3).stderr


def test_a_refused_python_folder_is_an_error_on_the_others(checked, db, index, tmp_path):
    folder = unpack("0.610", shutil.copytree(checked(TWO), tmp_path / "app"))
    run("ingest", folder, "--python", "3.13", db=db)
    assert "mypy 0.610" in run("ingest", folder, "--python", "all", db=db, status=3).stderr
    assert rows(index, "SELECT path, code FROM problems") == [(str(folder / ".mypy_cache/3.6"), "unsupported_version")]


def test_loops_and_pipes_are_passed_over(json_project, db, index, tmp_path):
    folder = json_project(TWO)
    (folder / "loop").symlink_to(folder)
    (folder / "self").symlink_to(folder / "self")
    (folder / ".mypy_cache/3.13/again").symlink_to(folder / ".mypy_cache")
    os.mkfifo(folder / ".mypy_cache/3.13/pipe.data.json")
    os.mkfifo(folder / ".mypy_cache/3.13/cache.db")
    message = run("ingest", folder, db=db).stderr
    for name in ("loop", "self", "again", "pipe.data.json", "cache.db"):
        assert f"/{name}: it " in message
    assert column(index, OWN) == ["a", "b"]
    assert (
        "neither a regular file nor a folder"
        in run("ingest", folder / ".mypy_cache/3.13/pipe.data.json", db=db, status=2).stderr
    )


def test_unreadable_and_read_only_folders(checked, db, index, tmp_path):
    folder = shutil.copytree(checked(TWO), tmp_path / "app")
    (folder / "secret").mkdir(mode=0)
    for path in (folder / ".mypy_cache").rglob("*"):
        path.chmod(0o555)
    try:
        result = run_without_privileges("ingest", folder, "--db", db)
    finally:
        for path in (folder / "secret", *(folder / ".mypy_cache").rglob("*")):
            path.chmod(0o755)
    assert (result.returncode, result.stderr) == (
        0,
        f"warning: {folder}/secret: it cannot be listed: Permission denied.\n",
    )
    assert column(index, OWN) == ["a", "b"]


def run_without_privileges(*arguments):
    """Root reads everything, unless the process gives up that right."""
    command = [*COMMAND, *map(str, arguments)]
    if os.geteuid() == 0:
        command = [
            shutil.which("setpriv") or lacking("setpriv"),
            "--bounding-set=-dac_override,-dac_read_search",
            *command,
        ]
    return subprocess.run(command, capture_output=True, text=True)
