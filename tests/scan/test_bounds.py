"""A repository cannot make a scan read outside it."""

import itertools
import shutil
from pathlib import Path

import pytest
from support import column, rows, run
from support.databases import only_sqlite
from support.git import git, repository
from support.mypy_runs import write
from support.scans import HOST_PYTHON

from typeindex.errors import InputError
from typeindex.scan.layout import find_layout

pytestmark = [only_sqlite, pytest.mark.real_child]

OUTSIDE = 'from typing import Final\nPLACE: Final = "elsewhere"\n'
SITE = f".venv/lib/python{HOST_PYTHON}/site-packages"
PASSED_OVER = "SELECT path FROM problems WHERE code = 'passed_over' AND snapshot_id = :id ORDER BY path"
PLACES = "SELECT fullname FROM symbols_history WHERE name = 'PLACE' AND snapshot_id = :id"


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
    return folder


@pytest.fixture
def outside(tmp_path):
    return write(tmp_path / "outside", {"far.py": OUTSIDE, "pyproject.toml": "[tool.mypy]\n[tool.typeindex]\nodd = 1"})


def test_mypy_follows_no_import_through_a_link_that_leaves(outside, tmp_path, index):
    main = "import file, folder.far, ignored.far, settings, hop, shared, script"
    files = {"app/main.py": main, "app/.env": OUTSIDE, ".gitignore": "ignored", "common/shared.py": "x = 1"}
    top = write(tmp_path / "repo", files | {"app/bin/script": "#!/usr/bin/env python\ny = 1"})
    links = {"file.py": outside / "far.py", "folder": "../../outside", "ignored": outside, "settings.py": ".env"}
    links |= {"hop.py": "folder/far.py", "shared.py": "../common/shared.py", "script.py": "bin/script"}
    link(top / "app", links)
    repository(top, {})
    for _ in ("cold", "warm"):
        (result,) = index.scan(top / "app").snapshots
        assert column(index, PLACES, id=result.snapshot_id) == []
        assert column(index, PASSED_OVER, id=1) == ["file.py", "folder", "hop.py", "ignored", "settings.py"]
    (past,) = index.scan(top / "app", revs="HEAD").snapshots
    for snapshot in (result, past):
        own = "SELECT module FROM modules_history WHERE origin = 'first_party' AND snapshot_id = :id ORDER BY 1"
        assert column(index, own, id=snapshot.snapshot_id) == ["main", "script", "shared"]
        lost = [problem.path for problem in snapshot.problems if problem.severity == "error"]
        assert sorted(lost) == ["file.py", "hop.py", "settings.py"]
    assert len(column(index, PASSED_OVER, id=past.snapshot_id)) == 4


def test_project_files_and_roots_behind_such_links_are_not_read(outside, tmp_path):
    top = write(tmp_path / "repo", {"m.py": "", "setup.cfg": "[mypy]\nmypy_path = lib"})
    link(top, {"pyproject.toml": outside / "pyproject.toml", "lib": outside})
    layout = find_layout(top)
    assert (list(layout.files.values()), layout.roots) == (["m"], (Path(),))
    assert {problem.path for problem in layout.problems} == {".", "lib", "pyproject.toml"}

    (top / "setup.cfg").unlink()
    assert "found no mypy configuration" in run("scan", top, "--trust-config", status=2).stderr
    (top / "pyproject.toml").unlink()
    assert sorted(find_layout(top, roots=[Path("lib")]).files.values()) == ["far", "m"]
    for setting in ('roots = ["lib"]', 'requirements = ["lib/far.py"]'):
        with pytest.raises(InputError, match="which is scanned"):
            find_layout(write(top, {"pyproject.toml": f"[tool.typeindex]\n{setting}"}))


def test_only_the_users_own_environment_leads_outside(outside, tmp_path, index):
    top = repository(tmp_path / "repo", {"m.py": "import far", ".venv/pyvenv.cfg": "", f"{SITE}/a.pth": str(outside)})

    def found(**options):
        (result,) = index.scan(top, **options).snapshots
        return column(index, PLACES, id=result.snapshot_id), column(index, PASSED_OVER, id=result.snapshot_id)

    assert found() == found(revs="HEAD") == ([], [".venv"])
    git(top, "rm", "-r", "--cached", ".venv")
    assert found() == (["far.PLACE"], [])
    (top / ".venv/pyvenv.cfg").unlink()
    assert found() == ([], [".venv"])


@pytest.mark.stdlib("binary", "scanned")
def test_ingest_reads_no_source_through_such_a_link(checked, tmp_path, index):
    documented = 'def f() -> None:\n    """Elsewhere."""\n'
    top = shutil.copytree(checked({"near.py": documented, "far.py": documented}), tmp_path / "repo")
    link(top, {"far.py": (top / "far.py").rename(tmp_path / "far.py")})
    (result,) = index.ingest(top, source=True).snapshots
    docs = "SELECT fullname, doc FROM functions WHERE origin = 'first_party' ORDER BY 1"
    assert rows(index, docs) == [("far.f", None), ("near.f", "Elsewhere.")]
    assert column(index, PASSED_OVER, id=result.snapshot_id) == ["far.py"]


def test_each_real_file_is_listed_once(tmp_path):
    folders = "abcdefg"
    write(tmp_path, {f"{name}/m.py": "" for name in folders} | {".hidden/kit/m.py": ""})
    link(tmp_path, {f"{one}/to_{other}": f"../{other}" for one, other in itertools.permutations(folders, 2)})
    link(tmp_path, {"alias.py": "a/m.py", "kit": ".hidden/kit", "kit_again": ".hidden/kit"})
    assert sorted(find_layout(tmp_path).files.values()) == [*(f"{name}.m" for name in folders), "kit.m"]


def test_a_checkout_that_serves_as_a_dependency_has_its_bounds_too(outside, tmp_path, index):
    needing = '[project]\nname = "app"\nversion = "1"\ndependencies = ["kit @ git+https://example.com/kit"]'
    write(tmp_path / "co/app", {"pyproject.toml": needing, "app.py": "import kit.near, kit.far"})
    kit = {"pyproject.toml": '[project]\nname = "kit"\nversion = "1"', "kit/__init__.py": "", "kit/near.py": ""}
    link(write(tmp_path / "co/kit", kit), {"kit/far.py": outside / "far.py"})
    index.scan(each=tmp_path / "co", deps=True, jobs=1)
    held = "SELECT module FROM modules WHERE project = 'app' AND module LIKE 'kit%' ORDER BY 1"
    assert column(index, held) == ["kit", "kit.near"]


def test_a_repository_that_is_a_package_sees_nothing_of_its_neighbours(outside, tmp_path, index):
    top = write(tmp_path / "plugin", {"__init__.py": "import outside.far, plugin.own", "own.py": ""})
    repository(link(top, {"linked.py": "../outside/far.py"}), {})
    (result,) = index.scan(top).snapshots
    assert column(index, PLACES, id=result.snapshot_id) == []
    assert column(index, "SELECT module FROM modules WHERE origin = 'first_party' ORDER BY 1") == [
        "plugin",
        "plugin.own",
    ]
    assert column(index, PASSED_OVER, id=result.snapshot_id) == ["plugin/linked.py"]
