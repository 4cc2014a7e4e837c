"""Which environment a scan takes, and the editable installs in it."""

import json
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest
from support.indexes import install_into, versions
from support.scans import HOST_PYTHON

from typeindex.errors import InputError
from typeindex.scan.environment import choose_environment, package_environments
from typeindex.scan.folders import cache_folder, shown
from typeindex.scan.records import Layout, ScanRequest

OWN_SITE = Path(sysconfig.get_path("purelib")).resolve()
NEWER = f"3.{sys.version_info.minor + 1}"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def make_env(folder, python="3.12"):
    site = folder / f"lib/python{python}/site-packages"
    site.mkdir(parents=True)
    (folder / "pyvenv.cfg").touch()
    return site


def install_editable(site, name, project, files, *, direct_url=True):
    info = f"{name}-1.5.dist-info"
    files = files | {f"{info}/METADATA": f"Name: {name}\nVersion: 1.5\n"}
    if direct_url:
        files[f"{info}/direct_url.json"] = json.dumps({"url": project.as_uri(), "dir_info": {"editable": True}})
    write(site, files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in files)})


def choose(top, **options):
    return choose_environment(ScanRequest(path=top, **options), Layout(top, {}, (Path(),)), None)


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {".git/HEAD": "", "src/app/__init__.py": ""})


def test_the_order_of_environments(project, tmp_path):
    assert OWN_SITE in choose(project).sites
    assert choose(project).notes == ("environment: typeindex's own",)
    plain = make_env(project / "venv")
    assert choose(project).sites[0] == plain
    hidden = make_env(project / ".venv", "3.13")
    found = choose(project)
    assert (found.sites[0], found.python) == (hidden, "3.13")
    assert (OWN_SITE in found.sites, plain in found.sites) == (True, False)
    assert found.notes == ("environment: .venv, then typeindex's own",)
    assert choose(project, deps=True).sites == ()
    named = make_env(tmp_path / "named")
    given = choose(project, deps=True, env=tmp_path / "named")
    assert (given.sites, given.python) == ((named,), "3.12")
    assert len({found.identity, given.identity, choose(project, deps=True).identity}) == 3
    assert choose(project, python="3.10").python == "3.10"


def test_a_part_of_a_project_uses_its_environment_but_none_above_the_repository(project, tmp_path):
    outside = make_env(tmp_path / ".venv")
    assert outside not in choose(project / "src/app").sites
    inside = make_env(project / ".venv")
    assert choose(project / "src/app").sites[0] == inside


def test_a_broken_environment_is_passed_over_unless_it_was_named(project):
    (project / ".venv").mkdir()
    make_env(project / "venv", "3.7")
    assert choose(project).python == "3.7"
    with pytest.raises(InputError, match="not a Python environment"):
        choose(project, env=project / ".venv")


@pytest.mark.parametrize(
    ("name", "text", "python"),
    [
        ("pyproject.toml", f"[project]\nrequires-python = '>={NEWER}.2'", NEWER),
        ("pyproject.toml", f"[project]\nrequires-python = '=={NEWER}.4'", NEWER),
        ("pyproject.toml", f"[tool.poetry.dependencies]\npython = '^{NEWER}'", NEWER),
        ("setup.cfg", f"[options]\npython_requires = >={NEWER}", NEWER),
        ("pyproject.toml", "[project]\nrequires-python = '>=3.8,<3.10'", "3.9"),
        ("pyproject.toml", "[project]\nrequires-python = 'any'", HOST_PYTHON),
        ("pyproject.toml", "[project", HOST_PYTHON),
    ],
)
def test_a_project_is_checked_for_a_python_that_it_allows(project, name, text, python):
    assert choose(write(project, {name: text})).python == python


def test_editable_installs_of_each_kind_are_found_and_never_run(project, tmp_path):
    site, code = make_env(tmp_path / "env"), tmp_path / "the code"
    trap = f"import pathlib; pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
    sources = ["a/src/a.py", "b/b/__init__.py", "b/solo.py", "b/ns/part/x.py", "b/lib/x.py", "c/c/__init__.py"]
    write(code, dict.fromkeys([*sources, "d/src/d.py", "e/e.py", "f/f.py", "g/g.py"], ""))
    install_editable(site, "a", code / "a", {"_a.pth": f"{trap}{code}/a/src\n"})
    mapping = {"b": f"{code}/b/b", "solo": f"{code}/b/solo", "ns.part": f"{code}/b/ns/part", "other": f"{code}/b/lib"}
    finder = f"{trap}MAPPING: dict[str, str] = {mapping!r}\n"
    install_editable(site, "b", code / "b", {"b.pth": trap, "__editable___b_1_5_finder.py": finder})
    install_editable(site, "c", code / "c", {"_editable_impl_c.py": f"F.map_module('c', '{code}/c/c/__init__.py')"})
    install_editable(site, "d", code / "d", {"d.pth": trap})
    install_editable(site, "e", code / "e", {"e.pth": f"{code}/e"}, direct_url=False)
    write(code, {"f/f.egg-info/PKG-INFO": "Name: F\nVersion: 1.5\n"})
    write(site, {"easy-install.pth": f"{code}/f\n{code}/g\n{code}/absent\n", "x-1.dist-info/direct_url.json": "[{"})
    found = choose(project, env=tmp_path / "env")
    owners = {
        "a/src": "a",
        "b/b": "b",
        "b/solo.py": "b",
        "b/ns/part": "b",
        "c/c": "c",
        "d/src": "d",
        "e": "e",
        "f": "f",
    }
    assert found.editable == {code / path: (name, "1.5") for path, name in owners.items()}
    assert set(found.sites) == {site, *(code / path for path in ("a/src", "b", "c", "d/src", "e", "f", "g"))}
    assert [(problem.path, problem.code) for problem in found.problems] == [(f"{code}/b/lib", "editable_renamed")]
    assert not (tmp_path / "ran").exists()


def test_the_projects_own_editable_install_is_no_dependency(project):
    site = make_env(project / ".venv")
    checkout = write(project / ".venv/src/dep", {"dep.py": ""})
    install_editable(site, "app", project, {"app.pth": str(project / "src")})
    install_editable(site, "dep", checkout, {"dep.pth": str(checkout)})
    found = choose(project, env=project / ".venv")
    assert (found.sites, found.editable) == ((site, checkout), {checkout: ("dep", "1.5")})
    (as_package,) = package_environments(ScanRequest(package="app", env=project / ".venv"))
    assert project / "src" in as_package.sites


def test_only_a_stored_wheels_files_are_renamed(project, tmp_path):
    assert cache_folder() == tmp_path / "cache"
    assert shown(tmp_path / "cache/wheels/a-1-f00/site-packages/a/b.py") == "site-packages/a/b.py"
    assert shown(tmp_path / "env/site-packages/a/b.py") == f"{tmp_path}/env/site-packages/a/b.py"


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_an_active_environment_comes_before_ours_unless_it_is_another_projects(
    project, tmp_path, monkeypatch, variable
):
    site = install_into(make_env(tmp_path / "active"), "click", "7.1.2", {"click/__init__.py": ""})
    monkeypatch.setenv(variable, str(tmp_path / "active"))
    for requirements in ("", "click<8\nadded-today"):
        found = choose(write(project, {"requirements.txt": requirements}))
        assert (found.sites[0], found.python, versions(found)) == (site, "3.12", {"click": "7.1.2"})
        assert OWN_SITE / "click" in found.masked
    for requirements in ("click==6", "unrelated"):
        assert versions(choose(write(project, {"requirements.txt": requirements}))) == {}
    own = make_env(project / ".venv")
    assert choose(write(project, {"requirements.txt": ""})).sites[:2] == (own, OWN_SITE)


def test_condas_base_is_no_projects_by_default(project, tmp_path, monkeypatch):
    install_into(make_env(tmp_path / "base"), "click", "7.1.2", {"click/__init__.py": ""})
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "base"))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert versions(choose(project)) == {}
    assert versions(choose(write(project, {"requirements.txt": "click"}))) == {"click": "7.1.2"}


def test_ours_is_the_projects_with_all_that_the_declared_packages_need(project):
    assert {"rich", "pygments", "mdurl"} <= versions(choose(write(project, {"requirements.txt": "rich"}))).keys()
    assert "click" not in versions(choose(project))
    locked = choose(write(project, {"poetry.lock": "[[package]]\nname = 'rich'\nversion = '1'"}))
    assert (versions(locked), OWN_SITE / "rich" in locked.masked) == ({}, True)


def test_an_environment_that_breaks_a_requirement_gets_a_warning(project):
    install_into(make_env(project / ".venv"), "click", "8", {"click/__init__.py": ""})
    found = choose(write(project, {"requirements.txt": "click==7"}))
    assert (versions(found), [problem.code for problem in found.problems]) == ({"click": "8"}, ["dependency_conflict"])


def test_a_lock_tells_another_projects_environment_and_hides_no_declaration(project, tmp_path, monkeypatch):
    install_into(make_env(tmp_path / "active"), "lib", "9", {"lib.py": ""})
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert versions(choose(write(project, {"pylock.toml": "packages = [{name = 'lib', version = '1'}]"}))) == {}
    make_env(project / ".venv")
    found = choose(write(project, {"pylock.toml": "", "requirements.txt": "lib"}))
    assert [need.name for need in found.packages.needs.declared] == ["lib"]


def test_what_is_deployed_rules_our_version_out(project):
    files = {"requirements.lock": f"click=={metadata.version('click')}", "deployed.txt": "click==7.1.2"}
    assert versions(choose(write(project, files), constraints=(Path("deployed.txt"),))) == {}
