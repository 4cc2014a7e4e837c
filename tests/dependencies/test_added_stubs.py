"""The well-known stubs that `--deps` adds: which, in what release, and what they leave as it is."""

import re
import shutil

import pytest
from mypy import stubinfo
from support import column, one, rows, run
from support.databases import on_both, only_sqlite
from support.indexes import a_day_passes, install_into, make_wheel, versions
from support.mypy_runs import write

import typeindex
from typeindex.errors import InputError
from typeindex.source import known_stubs
from typeindex.source.distributions import normalized

pytestmark = only_sqlite

SOURCE = "class Response:\n    def json(self): ...\ndef get(url):\n    return eval(url)\ndef old(): ...\n"
STUB = "class Response:\n    extra: int\n    def json(self) -> int: ...\ndef get(url: str) -> Response: ...\n"
APP = {"app.py": "import requests\nrequests.get('').json()\n", "requirements.txt": "requests==2.31.0"}


def library(server, version="2.31.0", name="requests", module=None, source=SOURCE, **options):
    return server.publish(name, version, files={f"{module or name}/__init__.py": source}, **options)


def stubs(server, version="2.31.0.1", name="types-requests", module="requests", requires=(), **options):
    return server.publish(name, version, requires, files={f"{module}-stubs/__init__.pyi": STUB}, **options)


def added(environment):
    return {name: held.package.version for name, held in environment.packages.held.items() if held.source == "added"}


@on_both
def test_stubs_resolve_members_and_are_marked_as_added(public, project, db, index):
    library(public)
    public.publish("urllib3", "2")
    stubs(public, requires=["urllib3>=2", "requests>=3", "mypy"])
    result = run("scan", write(project, APP), "--deps", db=db)
    assert "Added stubs: types-requests." in result.stderr
    assert result.stdout.endswith("Resolved 100% of 1 member.\n")
    query = "SELECT name, version, source, types, stubs_name, stubs_version, is_direct, needed_by FROM dependencies"
    assert set(rows(index, query)) == {
        ("requests", "2.31.0", "resolved", "stubs", "types-requests", "2.31.0.1", True, None),
        ("types-requests", "2.31.0.1", "added", "stubs", None, None, False, None),
    }
    assert rows(index, "SELECT target, resolution FROM occurrences WHERE name = 'json'") == [
        ("requests.Response.json", "checked")
    ]
    assert rows(index, "SELECT library, library_version FROM distributions") == [("requests", "2.31.0")]
    for recipe in ("package-versions", "imported-not-declared", "declared-not-imported"):
        assert "types-requests" not in run("sql", "--named", recipe, db=db).stdout
    assert {path.split("/")[2] for path in public.requests if "simple" in path} == {"requests", "types-requests"}


@pytest.mark.parametrize(
    ("version", "options", "expected"),
    [
        ("2.28.1", {}, "2.28.9"),
        ("2.29.0", {}, "2.31.0.2"),
        ("2.40.0", {}, "2.32.0.1"),
        ("2.40.0", {"python": "3.10"}, "2.31.0.1"),
        ("3.0.0", {}, None),
    ],
)
def test_the_release_fits_the_library_and_the_python(public, fetch, version, options, expected):
    library(public, version)
    for release, python in {
        "2.28.1": "3",
        "2.28.9": "3",
        "2.31.0.1": "3",
        "2.31.0.2": "3.11",
        "2.32.0.1": "3.11",
    }.items():
        stubs(public, release, python=f">={python}")
    stubs(public, "2.28.10", yanked=True)
    environment = fetch("requests", **options)
    assert added(environment).get("types-requests") == expected
    assert ("for requests: none fit the version" in environment.notes[-1]) == (expected is None)


@pytest.mark.parametrize(
    ("version", "expected"), [("1.11", None), ("3.2", "4.2.7"), ("4.1", "4.2.7"), ("5.0", "5.0.1")]
)
def test_djangos_stubs_were_not_always_numbered_after_it(public, fetch, version, expected):
    library(public, version, "django")
    for release in ("1.11.0", "4.2.7", "5.0.1"):
        stubs(public, release, "django-stubs", "django")
    assert added(fetch("django")).get("django-stubs") == expected


def test_a_date_and_constraints_choose_the_release(public, fetch, project):
    library(public, at="2023-01-01")
    for number in (1, 2, 3):
        stubs(public, f"2.31.0.{number}", at=f"2023-0{number}-01")
    assert added(fetch({"pyproject.toml": "[tool.typeindex]\nas-of = 2023-02-15", **APP})) == {
        "types-requests": "2.31.0.2"
    }
    files = {"pyproject.toml": "", "deployed.txt": "types-requests==2.31.0.1"}
    assert added(fetch(files, constraints=(project / "deployed.txt",))) == {"types-requests": "2.31.0.1"}


@pytest.mark.parametrize("case", ["typed", "unknown", "declared", "declared in vain", "other stubs", "archive", "tied"])
def test_no_stubs_are_added(public, private, fetch, project, monkeypatch, case):
    stubs(public)
    stubs(public, "2.31.0.1", "types-acme", "acme")
    library(public, name="acme")
    public.publish("all-stubs", "1", files={"requests-stubs/__init__.pyi": ""})
    files = {"requests/__init__.py": ""} | ({"requests/py.typed": ""} if case == "typed" else {})
    (private if case == "tied" else public).publish("requests", "2.31.0", files=files)
    wheel = make_wheel(project, "requests", "2.31.0", files=files)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    requirements = {
        "unknown": "acme",
        "declared": "requests\ntypes-requests",
        "declared in vain": "requests\ntypes-requests==9",
        "other stubs": "requests\nall-stubs",
        "archive": f"./{wheel.name}",
        "tied": f"--index-url {private.url}\nrequests",
    }
    environment = fetch(requirements.get(case, "requests"))
    assert ({"requests", "acme"} & versions(environment).keys() != set(), added(environment)) == (True, {})
    assert any("types-" in path for path in public.requests) == case.startswith("declared")
    assert ("another source than the public index" in environment.notes[-1]) == (case in ("archive", "tied"))


def test_each_way_to_turn_them_off(public, project, db, index, tmp_path):
    library(public)
    stubs(public)
    write(project, APP)
    (tmp_path / "fleet.csv").write_text("path,project,added_stubs\nproject,column,false\n")
    run("scan", project, "--deps", "--no-added-stubs", "--project", "option", db=db)
    run("scan", "--manifest", tmp_path / "fleet.csv", "--deps", db=db)
    write(project, {"pyproject.toml": "[tool.typeindex]\nadded-stubs = false"})
    run("scan", project, "--deps", "--project", "key", db=db)
    assert sorted(rows(index, "SELECT project, name FROM dependencies")) == [
        (name, "requests") for name in ("column", "key", "option")
    ]
    write(project, {"pyproject.toml": "[tool.typeindex]\nadded-stubs = 'no'"})
    with pytest.raises(InputError, match="added-stubs must be true or false"):
        index.scan(project, deps=True)


def test_the_choice_is_kept_and_needs_no_network(public, fetch, cache):
    library(public)
    stubs(public)
    before = fetch(APP)
    stubs(public, "2.31.0.2")
    a_day_passes(cache)
    public.requests.clear()
    assert (fetch({}), public.requests) == (before, [])
    assert added(fetch({}, use_cache=False)) == {"types-requests": "2.31.0.2"}


def test_stubs_that_no_index_has_cost_a_note_until_they_come(public, fetch, cache):
    library(public)
    environment = fetch(APP)
    assert (environment.problems, environment.notes[-1]) == ((), "no stubs were added for requests: no index has them")
    stubs(public)
    public.requests.clear()
    assert (added(fetch({})), public.requests) == ({}, [])
    a_day_passes(cache)
    assert added(fetch({})) == {"types-requests": "2.31.0.1"}


def test_an_outage_is_bridged_or_fails_the_project(public, fetch, cache):
    library(public)
    stubs(public, "2.28.1")
    before = fetch(APP)
    a_day_passes(cache)
    public.fault = 503
    during = fetch({})
    assert (during.sites, during.packages) == (before.sites, before.packages)
    assert "503" in during.notes[-1]
    shutil.rmtree(before.added_sites[0].parent)
    with pytest.raises(InputError, match=r"503.*To scan without types-requests, pass `added_stubs=False`"):
        fetch({})
    assert versions(fetch({}, added_stubs=False)) == {"requests": "2.31.0"}


def test_stubs_that_vanish_do_not_leave_the_snapshot(public, project, db, cache):
    library(public)
    wheel = stubs(public)
    with typeindex.Index(db) as index:
        index.scan(write(project, APP), deps=True)
        wheel.unlink()
        assert index.scan(project, deps=True, cache=False).snapshots[0].status == "unchanged"
        shutil.rmtree(cache)
        with pytest.raises(InputError, match="no index has types-requests any more"):
            index.scan(project, deps=True)
        assert index.scan(project, deps=True, replace=True).snapshots[0].status == "added"


@on_both
def test_a_labelled_snapshot_gains_stubs(public, project, db, index):
    library(public)
    stubs(public)
    run("scan", write(project, APP), "--deps", "--no-added-stubs", "--label", "v1", db=db)
    run("scan", project, "--deps", "--label", "v1", db=db)
    assert rows(index, "SELECT snapshot_id, label FROM snapshots") == [(1, "v1")]
    assert one(index, "SELECT target FROM occurrences WHERE name = 'json'") == "requests.Response.json"


def test_only_the_librarys_stubs_are_seen_and_no_plugin_runs(public, project, index, tmp_path):
    library(public)
    plugin = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    files = {"requests-stubs/__init__.pyi": STUB, "other-stubs/__init__.pyi": "", "its_plugin.py": plugin}
    public.publish("types-requests", "2.31.0.1", files=files)
    write(project, APP | {"app.py": "import requests, other, its_plugin"})
    index.scan(project, deps=True)
    assert column(index, "SELECT module FROM modules WHERE origin = 'third_party'") == ["requests"]
    write(project, {"mypy.ini": "[mypy]\nplugins = its_plugin"})
    with pytest.raises(InputError, match="its_plugin"):
        index.scan(project, deps=True, trust_config=True)
    assert not (tmp_path / "ran").exists()


def test_an_installed_release_gets_stubs_only_for_its_dependencies(public, db, index):
    library(public)
    stubs(public)
    public.publish("client", "1", ["requests"], files={"client.py": "import requests"})
    run("scan", "--install", "requests", "--install", "client", "--jobs", "1", db=db)
    query = "SELECT project, path FROM modules WHERE module = 'requests' ORDER BY 1"
    assert [(project, path.endswith(".pyi")) for project, path in rows(index, query)] == [
        ("client", True),
        ("requests", False),
    ]


@on_both
def test_impact_judges_from_the_release_that_runs(public, project, db):
    without_old = SOURCE.replace("def old(): ...\n", "")
    for version, source in {"2.30.0": SOURCE, "2.31.0": SOURCE, "2.32.0": without_old}.items():
        library(public, version, source=source)
    stubs(public)
    # Only the stubs have `extra`, and only the source has `old`.
    write(project, APP | {"app.py": "import requests\nrequests.get('').extra\nrequests.old()\n"})
    with typeindex.Index(db) as index:
        index.scan(project, deps=True, project="newer")
        index.scan(write(project, {"requirements.txt": "requests==2.30.0"}), deps=True, project="older", replace=True)
        index.scan(install="requests==2.32.0", current=False)
        blind = index.impact(to="requests@2.32.0")
        assert (blind, [(gap.projects, "only stubs" in gap.description) for gap in blind.gaps]) == (
            [],
            [(("older",), True), (("newer",), True)],
        )
        for to in ("requests==2.32.0", "requests@2.32.0"):
            found = index.impact(to=to)
            assert ([(row.projects, row.location, row.path, row.verdict) for row in found], list(found.gaps)) == (
                [(("newer", "older"), "app.py:3", "requests.old", "breaks")],
                [],
            )


def test_impact_names_the_release_that_an_outage_kept_it_from_scanning(public, project, db, cache):
    library(public, "2.31.0")
    library(public, "2.32.0")
    stubs(public)
    with typeindex.Index(db) as index:
        index.scan(write(project, APP), deps=True)
        index.scan(install="requests==2.32.0", current=False)
        shutil.rmtree(cache)
        public.fault = 503
        found = index.impact(to="requests==2.32.0")
    assert re.match(r"requests==2.31.0: its dependencies cannot be fetched now.*503", found.notes[0])
    unscanned, unchecked = (gap.description for gap in found.gaps)
    assert "only stubs for requests==2.31.0" in unscanned
    assert re.match(r"mypy did not check \w+ again.*503", unchecked)


@on_both
def test_a_comparison_of_added_stubs_is_a_gap(public, project, db):
    library(public, "2.31.0")
    library(public, "2.31.1", source=SOURCE.replace("def get", "def fetch"))
    stubs(public)
    with typeindex.Index(db) as index:
        index.scan(write(project, APP), deps=True, project="app", label="old")
        for label, files in {"edited": {"app.py": "import requests"}, "new": {"requirements.txt": "requests"}}.items():
            index.scan(write(project, files), deps=True, project="app", label=label, current=False)
        # The same stubs serve for both releases, and so hide that `get` is gone.
        for found, releases in [
            (index.diff("app@old", "app@new", packages=["requests"]), ["2.31.0", "2.31.1"]),
            (index.impact("app@old", "app@new", packages=["requests"]), ["2.31.0", "2.31.1"]),
            (index.impact(to="app@new", packages=["requests"]), ["2.31.1"]),
            (index.diff("app@old", "app@edited", packages=["requests"]), []),
            (index.diff("app@old", "app@new"), []),
        ]:
            said = [re.findall(r"added stubs for requests==([\d.]+), so", gap.description) for gap in found.gaps]
            assert (found, said) == ([], [[release] for release in releases])
    run("diff", "app@old", "app@new", "--package", "requests", "--fail-on", "breaking", db=db, status=3)


@on_both
def test_with_an_environment_a_note_names_the_stubs_that_would_help_most(project, db, tmp_path):
    site = tmp_path / "env/lib/python3.11/site-packages"
    for name in ("requests", "bleach", "six", "acme"):
        install_into(site, name, "1", {f"{name}/__init__.py": SOURCE})
    write(
        project, {"app.py": "import acme, bleach, requests\nrequests.old()\nrequests.old()\nbleach.old()\nacme.old()"}
    )
    said = run("scan", project, "--env", tmp_path / "env", db=db).stderr
    assert "lacks stubs that would help: types-requests, types-bleach." in said


def test_the_names_of_typesheds_stubs_are_those_that_mypy_recommends():
    namespaced = (name for names in stubinfo.non_bundled_packages_namespace.values() for name in names.values())
    recommended = set(map(normalized, (*stubinfo.non_bundled_packages_flat.values(), *namespaced)))
    assert {f"types-{name}" for name in known_stubs._IN_TYPESHED.split()} <= recommended
