"""A cache beside its sources: where they are, and which of them it lacks."""

import json
import shutil

import pytest
from support import column, records, rows, run
from support.databases import on_both, only_sqlite
from support.mypy_runs import JSON_FILES, write

pytestmark = only_sqlite

SHOP = {"shop/__init__.py": "", "shop/a.py": "def a() -> int: return 1", "shop/b.py": "def b() -> int: return 2"}


@pytest.mark.parametrize("place", [".cache/mypy", "build/.mypy_cache", "tmp/tools/mypy"])
def test_the_root_is_where_the_recorded_paths_exist(checked, db, index, tmp_path, place):
    folder = shutil.copytree(checked(SHOP), tmp_path / "shop")
    (folder / place).parent.mkdir(parents=True)
    (folder / ".mypy_cache").rename(folder / place)
    run("ingest", folder, "--label", "old", "--source", db=db)
    assert rows(index, "SELECT project, line FROM functions WHERE fullname = 'shop.a.a'") == [("shop", 1)]
    (folder / "shop/b.py").unlink()
    run("ingest", folder / place, "--source", db=db)
    changes = records("diff", "shop@old", "shop", "--fail-on", "breaking", db=db, status=1)
    assert [(change["rule"], change["path"]) for change in changes] == [("module_removed", "shop.b")]


def test_namesakes_above_a_moved_cache_are_not_its_sources(checked, index, tmp_path):
    write(tmp_path / "other", {"shop/__init__.py": "", "shop/a.py": "unrelated = 1"})
    shutil.copytree(checked(SHOP) / ".mypy_cache", tmp_path / "other/artifacts/.mypy_cache")
    (result,) = index.ingest(tmp_path / "other/artifacts").snapshots
    assert (result.project, result.warnings) == ("artifacts", 0)


def written_by(folder, version):
    for path in folder.glob(".mypy_cache/**/*.meta.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version_id": version}))


@pytest.mark.stdlib("binary", "json")
@on_both
@pytest.mark.parametrize(
    ("version", "expected"),
    [("1.11.2", ["shop.api", "shop.api.routes", "shop.main", "tests.conftest"]), ("1.19.0", [])],
)
def test_files_that_an_old_mypy_did_not_cache(checked, index, tmp_path, version, expected):
    folder = shutil.copytree(checked(SHOP, JSON_FILES), tmp_path / "shop")
    written_by(folder, version)
    index.ingest(folder, label="v1")
    own = ["shop/main.py", "shop/api/__init__.py", "shop/api/routes.py", "tests/conftest.py"]
    foreign = ["build/lib/shop/main.py", ".tox/x.py", "env/pyvenv.cfg", "env/x.py", "shop/a.pyi"]
    write(folder, dict.fromkeys(own + foreign, ""))
    # The cache is as it was, so the snapshot is; but it must learn of the new files.
    (result,) = index.ingest(folder, label="v1").snapshots
    assert (result.status, result.errors) == ("unchanged", 0)
    assert column(index, "SELECT module FROM problems WHERE code = 'uncached' ORDER BY module") == expected
    assert index.verify() == []


@on_both
def test_a_package_that_moves_has_its_new_paths(check, index, tmp_path):
    index.ingest(check(tmp_path / "a", {"pkg/__init__.py": "x = 1"}), project="p", label="v1")
    moved = check(tmp_path / "b", {"src/pkg/__init__.py": "x = 1"}, targets=["src/pkg"])
    (result,) = index.ingest(moved, project="p", label="v1", current=False).snapshots
    assert (result.status, result.snapshot_id) == ("unchanged", 1)
    assert column(index, "SELECT path FROM modules WHERE module = 'pkg'") == ["src/pkg/__init__.py"]
    assert index.verify() == []
