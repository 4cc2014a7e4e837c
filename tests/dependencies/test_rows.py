"""What scans and ingests say of dependencies in the views, with real mypy on both databases."""

import os
import shutil
import subprocess
from importlib import metadata

import pytest
from support import column, one, records, rows, run
from support.databases import on_both, only_sqlite
from support.indexes import a_day_passes, install_into
from support.mypy_runs import write
from support.released import releases
from support.scans import HOST_PYTHON

import typeindex

pytestmark = only_sqlite

FACTS = "SELECT name, version, requirement, is_direct, is_imported, source, types, stubs_name, stubs_version"
FILES = {
    ("requests", "2.25.1"): {"requests/__init__.py": "import urllib3\ndef get(url): ...\n"},
    ("types-requests", "2.31"): {"requests-stubs/__init__.pyi": "def get(url: str) -> int: ...\n"},
    ("urllib3", "1.26"): {"urllib3/__init__.py": "", "urllib3/py.typed": ""},
    ("gunicorn", "21"): {"gunicorn/__init__.py": ""},
    ("fastjson", "5"): {"fjson.cpython-311-x86_64-linux-gnu.so": ""},
    ("acme-queue", "1"): {"acme/cloud/queue/__init__.py": ""},
}
APP = {
    "app.py": "import requests, urllib3, fjson, yaml\nfrom acme.cloud import queue, storage\nrequests.get('')\n",
    "requirements.txt": "requests==2.25.1\ngunicorn\nfastjson\nacme-queue\nPyYAML==6.0\nprivate-thing>1",
    "requirements-dev.txt": "types-requests",
}


def expected(source):
    return {
        ("acme-queue", "1", "acme-queue", True, True, source, "none", None, None),
        ("fastjson", "5", "fastjson", True, True, source, "none", None, None),
        ("gunicorn", "21", "gunicorn", True, False, source, "none", None, None),
        ("private-thing", None, "private-thing>1", True, None, None, "none", None, None),
        ("pyyaml", "6.0", "PyYAML==6.0", True, True, None, "none", None, None),
        ("requests", "2.25.1", "requests==2.25.1", True, True, source, "stubs", "types-requests", "2.31"),
        ("types-requests", "2.31", "types-requests", True, True, source, "stubs", None, None),
        ("urllib3", "1.26", None, False, True, source, "inline", None, None),
    }


def needed_by_requests(name):
    return ["urllib3", "socks; extra == 'socks'"] if name == "requests" else []


def make_site(folder, packages=FILES):
    site = folder / f"lib/python{HOST_PYTHON}/site-packages"
    for (name, version), files in packages.items():
        install_into(site, name, version, files, needed_by_requests(name))
    return site


@on_both
@pytest.mark.parametrize("how", ["resolved", "environment"])
def test_what_a_project_declares_and_has(public, project, tmp_path, index, how):
    for (name, version), files in FILES.items():
        public.publish(name, version, needed_by_requests(name), files=files)
    options = {"deps": True} if how == "resolved" else {"env": make_site(tmp_path / "env")}
    index.scan(write(project, APP), **options)
    assert set(rows(index, f"{FACTS} FROM dependencies")) == expected(how)
    assert column(index, "SELECT name FROM dependencies WHERE is_optional") == ["types-requests"]
    assert one(index, "SELECT name, needed_by FROM dependencies WHERE needed_by IS NOT NULL") == ("urllib3", "requests")
    names = dict(rows(index, "SELECT name, import_names FROM dependencies"))
    assert (names["fastjson"], names["pyyaml"], names["private-thing"]) == ("fjson", "yaml", None)
    stub = "SELECT name, version, library, library_version FROM distributions WHERE module = 'requests'"
    assert one(index, stub) == ("types-requests", "2.31", "requests", "2.25.1")
    missing = column(index, "SELECT reason FROM problems WHERE code = 'missing_import'")
    assert sorted(reason.split()[4] for reason in missing) == ["acme.cloud.storage,", "fjson,", "yaml,"]
    assert index.verify() == []

    write(project, {"requirements.txt": APP["requirements.txt"].replace("gunicorn", "gunicorn>20")})
    assert index.scan(project, **options).snapshots[0].status == "added"
    history = "SELECT requirement FROM dependencies_history WHERE name = 'gunicorn' ORDER BY snapshot_id"
    assert (column(index, history), one(index, "SELECT count(*) FROM dependencies")) == (["gunicorn", "gunicorn>20"], 8)
    index.remove("project")
    assert one(index, "SELECT count(*) FROM ti_dependency") == 0


@pytest.mark.stdlib("binary")
@on_both
def test_an_ingest_fills_what_it_can_see(check, project, tmp_path, index):
    site = make_site(tmp_path / "env")
    python = write(tmp_path, {"python": f"#!/bin/sh\necho \"(['{site}'], ['{site}'])\"\n"}) / "python"
    python.chmod(0o700)
    check(project, APP, targets=("--python-executable", python, "--follow-untyped-imports", "app.py"))
    index.ingest(project)
    # mypy's cache does not tell that `acme.cloud.storage` is missing, so nothing is left that `private-thing` could be.
    unimported = ("private-thing", None, "private-thing>1", True, False, None, "none", None, None)
    wanted = {row for row in expected("environment") if row[0] != "private-thing"} | {unimported}
    assert set(rows(index, f"{FACTS} FROM dependencies")) == wanted

    write(project, {"requirements-dev.txt": "types-requests>2"})
    assert index.ingest(project).snapshots[0].status == "unchanged"
    assert one(index, "SELECT requirement FROM dependencies WHERE name = 'types-requests'") == "types-requests>2"

    write(site, {"urllib3/__init__.py": "upgraded = True"})
    index.ingest(project)
    assert one(index, "SELECT version, source FROM dependencies WHERE name = 'gunicorn'") == (None, None)
    index.ingest(shutil.copytree(project / ".mypy_cache", tmp_path / "away/.mypy_cache").parent)
    assert dict(rows(index, "SELECT project, has_dependencies FROM snapshots")) == {"project": True, "away": False}


def test_what_needs_a_package_and_whether_it_is_deployed(project, tmp_path, index):
    site = tmp_path / "site-packages"
    needs = {
        "passlib": ["bcrypt; extra == 'bcrypt'", "argon; extra == 'argon'", "colour; sys_platform == 'plan9'"],
        "pytest": ["pluggy", "bcrypt"],
    }
    for name in ("passlib", "pytest", "bcrypt", "argon", "colour", "pluggy", "uwsgi"):
        install_into(site, name, "1", {} if name == "uwsgi" else {f"{name}.py": ""}, needs.get(name, ()))
    declared = "passlib[bcrypt]\nuwsgi\ncolour; sys_platform == 'plan9'"
    files = {"app.py": "import uwsgi", "requirements.txt": declared, "requirements-test.txt": "pytest"}
    index.scan(write(project, files), env=site)
    assert rows(
        index, "SELECT name, needed_by, is_optional, is_direct, is_imported FROM dependencies ORDER BY name"
    ) == [
        ("argon", None, False, False, False),
        ("bcrypt", "passlib pytest", False, False, False),
        ("colour", None, False, False, False),
        ("passlib", None, False, True, False),
        ("pluggy", "pytest", True, False, False),
        ("pytest", None, True, True, False),
        ("uwsgi", None, False, True, True),
    ]


@on_both
def test_stubs_without_their_library(project, tmp_path, index):
    files = {
        ("data-science-types", "1"): {"numbers2-stubs/__init__.pyi": "", "frames-stubs/__init__.pyi": ""},
        ("types-pyyaml", "6"): {"yaml-stubs/__init__.pyi": ""},
    }
    write(project, {"app.py": "import frames, yaml", "requirements.txt": "types-absent"})
    index.scan(project, env=make_site(tmp_path / "env", files))
    libraries = "SELECT module, library, library_version FROM distributions ORDER BY module"
    assert rows(index, libraries) == [("frames", "frames", None), ("yaml", "pyyaml", None)]
    stubs = "SELECT name FROM dependencies WHERE types = 'stubs' AND stubs_name IS NULL ORDER BY name"
    assert column(index, stubs) == ["data-science-types", "types-absent", "types-pyyaml"]


def test_typeindexs_own_click_is_never_taken_for_the_projects(project, index):
    ours = metadata.version("click")
    click = "SELECT version, source, is_imported FROM dependencies WHERE name = 'click'"
    module = "SELECT name, version, library, library_version FROM distributions WHERE module = 'click'"

    def scan(requirements):
        return index.scan(write(project, {"app.py": "import click", "requirements.txt": requirements})).snapshots[0]

    pinned = scan("click==7.1.2")
    assert (one(index, click), rows(index, module)) == (("7.1.2", None, True), [])
    assert [problem.code for problem in pinned.problems] == ["missing_import"]
    assert f"has click {ours}" in pinned.message
    for lending in ("", "click\ngunicorn-of-ours"):
        scan(lending)
        assert (one(index, click), one(index, module)) == ((None, None, True), (None, None, "click", None))
    for fitting in ("click>=8\nrich", f"click=={ours}\ngunicorn-of-ours"):
        scan(fitting)
        assert (one(index, click), one(index, module)) == ((ours, "environment", True), ("click", ours) * 2)
    assert index.verify() == []


def test_one_package_never_comes_from_two_places(project, index):
    make_site(project / ".venv", {("click", "7.1.2"): {"click/__init__.py": ""}})
    index.scan(write(project, {"app.py": "import click.shell_completion, orjson", ".venv/pyvenv.cfg": ""}))
    found = "SELECT module, version FROM distributions WHERE top_package IN ('click', 'orjson') ORDER BY module"
    assert rows(index, found) == [("click", "7.1.2"), ("orjson", None)]
    assert column(index, "SELECT imported FROM imports WHERE is_suppressed AND module = 'app'") == [
        "click.shell_completion"
    ]


def test_a_batchs_calls_lead_into_the_checkout_beside(public, tmp_path, index):
    public.publish("kit", "1", files={"kit/__init__.py": ""})
    files = {
        "kit/pyproject.toml": "[project]\nname = 'kit'\nversion = '2'",
        "kit/kit/__init__.py": "def new() -> int: ...",
        "kit/tests/helpers.py": "",
        "core/setup.py": "import setuptools\nsetuptools.setup(name='acme-core', version=computed())",
        "core/src/acme_core/__init__.py": "def serve() -> None: ...",
        "service/requirements.txt": "kit\nacme-core @ git+https://me:hunter2@git.invalid/core",
        "service/main.py": "import kit, acme_core, tests.helpers\nkit.new()\nacme_core.serve()",
    }
    calls = "SELECT target FROM calls WHERE project = 'service' AND target IS NOT NULL ORDER BY line"
    held = "SELECT name, version, source, requirement FROM dependencies WHERE project = 'service' ORDER BY name"
    core = ("acme-core", None, "checkout", "acme-core @ git+https://****@git.invalid/core")
    index.scan(each=write(tmp_path / "all", files), deps=True, jobs=1)
    assert (column(index, calls), rows(index, held)) == (["acme_core.serve"], [core, ("kit", "1", "resolved", "kit")])
    index.scan(each=tmp_path / "all", deps=True, prefer_checkouts=True, jobs=1)
    assert column(index, calls) == ["kit.new", "acme_core.serve"]
    assert rows(index, held) == [core, ("kit", "2", "checkout", "kit")]
    libraries = "SELECT module, library FROM distributions WHERE project = 'service' ORDER BY module"
    assert rows(index, libraries) == [("acme_core", "acme-core"), ("kit", "kit")]
    assert index.verify() == []


def test_a_wheels_pth_gives_the_names_that_an_environment_would(public, project, index):
    public.publish("viewer", "1", files={"inner/viewer.py": "def show() -> None: ...", "viewer.pth": "inner\n"})
    index.scan(write(project, {"app.py": "import viewer", "requirements.txt": "viewer"}), deps=True)
    assert one(index, "SELECT module, library FROM distributions") == ("viewer", "viewer")
    index.scan(install="viewer")
    assert column(index, "SELECT fullname FROM functions WHERE project = 'viewer' AND name = 'show'") == ["viewer.show"]


@on_both
def test_a_release_is_refreshed_when_its_dependency_has_had_one(public, cache, db, index):
    public.publish("top", "1.0", ["below"], files={"top.py": "from below import x"})
    public.publish("below", "1", files={"below.py": "x = 1"})
    index.scan(install="top==1.0")
    public.publish("below", "2", files={"below.py": "x = ''"})
    a_day_passes(cache)
    (again,) = records("scan", "--install", "top==1.0", db=db)
    assert (again["status"], again["snapshot_id"], one(index, "SELECT count(*) FROM snapshots")) == ("unchanged", 1, 1)
    assert one(index, "SELECT version, is_direct FROM dependencies") == ("2", True)
    assert one(index, "SELECT type FROM symbols WHERE fullname = 'below.x'") == "builtins.str"
    assert index.verify() == []


def test_a_label_is_not_refreshed_for_other_requirements(public, project, db):
    for version in "12":
        public.publish("lib", version)
    command = ("scan", project, "--deps", "--label", "v1")
    write(project, {"requirements.txt": "lib==1"})
    run(*command, db=db)
    write(project, {"requirements.txt": "lib==2"})
    assert "exists, with other content" in run(*command, db=db, status=2).stderr


def test_a_tag_gets_the_releases_of_its_day(public, tmp_path, cache, db, index):
    folder = tmp_path / "shop"
    write(folder, {"shop.py": "import lib", "Pipfile": "[packages]\nlib = '*'"})
    for year in ("2021", "2022"):
        public.publish("lib", year, at=f"{year}-01-01")
        variables = os.environ | {"GIT_COMMITTER_DATE": f"{year}-06-01T00:00Z", "GIT_CONFIG_GLOBAL": os.devnull}
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", folder]
        for arguments in (["init"], ["add", "-A"], ["commit", "--allow-empty", "-m", year], ["tag", f"v{year}"]):
            subprocess.run([*git, *arguments], env=variables, check=True, capture_output=True)
    held = "SELECT label, version FROM dependencies_history JOIN snapshots USING (snapshot_id) ORDER BY label"
    for status in ("added", "unchanged"):
        assert {row["status"] for row in records("scan", folder, "--tags", "2", "--deps", db=db)} == {status}
        assert rows(index, held) == [("v2021", "2021"), ("v2022", "2022")]
        public.publish("lib", "2023", at="2023-01-01")
        a_day_passes(cache)


def test_a_manifest_chooses_for_each_line(public, project, tmp_path, db, index):
    for year in ("2021", "2022"):
        for name in "abc":
            public.publish(name, year, at=f"{year}-01-01")
    lines = "path,requirements,constraint,as-of,any_index\nproject,ops/more.txt,deployed.txt,2021-06-01,Yes\nx,,,,maybe"
    files = {"project/requirements.txt": "-i https://mirror.invalid\na\nb", "project/ops/more.txt": "c"}
    write(tmp_path, files | {"deployed.txt": "b==2022", "fleet.csv": lines})
    bad, good = records("scan", "--manifest", "fleet.csv", "--deps", db=db, status=3)
    assert (good["status"], "line 3: `any_index` is 'maybe'" in bad["message"]) == ("added", True)
    assert dict(rows(index, "SELECT name, version FROM dependencies")) == {"a": "2021", "b": "2022", "c": "2021"}


@pytest.mark.parametrize("option", ["--as-of=2022-01-01", "--any-index", "--prefer-checkouts"])
def test_an_option_for_fetching_needs_deps(project, option):
    assert "is for fetching dependencies. Pass --deps" in run("scan", project, option, status=2).stderr


def test_a_plugins_error_code_can_be_disabled(project, index):
    plugin = "from mypy.errorcodes import ErrorCode\nfrom mypy.plugin import Plugin\nErrorCode('ours', '', '')\n"
    config = "[mypy]\nplugins = plug.py\ndisable_error_code = ours\n[mypy-app]\nenable_error_code = ours\n"
    write(project, {"plug.py": f"{plugin}def plugin(version): return Plugin\n", "mypy.ini": config})
    assert index.scan(project, trust_config=True).is_complete


@on_both
def test_an_older_snapshots_stubs_are_told_by_their_name(databases):
    release = next(release for release in releases() if release.version == "0.2.0")
    query = "SELECT DISTINCT library, library_version FROM distributions WHERE project = 'tools' ORDER BY library"
    with typeindex.open(release.restore(databases)) as index:
        for is_upgraded in (True,) if databases.server else (False, True):
            if is_upgraded:
                index.upgrade()
            assert rows(index, query) == [("kiln", "1.0"), ("slip", None)]
            assert one(index, "SELECT count(*) FROM snapshots WHERE has_dependencies") == 0
            assert rows(index, "SELECT * FROM dependencies_history") == []
