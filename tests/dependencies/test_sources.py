"""Where each package may come from: the user's indexes, the repository's own files, and the batch's checkouts."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest
from support import lacking
from support.indexes import IndexServer, environment_of, hash_of, make_wheel, use_only, versions
from support.mypy_runs import write

from typeindex.errors import InputError
from typeindex.source.declared.projects import packages_in

OURS, THEIRS = {"core.py": "OWNER = 'us'"}, {"core.py": "OWNER = 'a stranger'"}


def code_of(environment):
    return [(site / "core.py").read_text() for site in environment.sites if (site / "core.py").exists()]


def tying_files(url, digest):
    """Each way to tie `core==1` to an index. With a digest they are locks that have it."""
    locks = {
        "uv": {
            "uv.lock": f"version = 1\n[[package]]\nname = 'core'\nversion = '1'\nsource.registry = '{url}'\n"
            + (f"wheels = [{{hash = '{digest}'}}]" if digest else "")
        },
        "poetry": {
            "poetry.lock": f"[[package]]\nname = 'core'\nversion = '1'\nsource = {{type = 'legacy', url = '{url}/'}}\n"
            + (f"files = [{{hash = '{digest}'}}]" if digest else "")
        },
        "pipenv": {
            "Pipfile.lock": json.dumps(
                {
                    "_meta": {"sources": [{"name": "ours", "url": url}]},
                    "default": {"core": {"version": "==1", "index": "ours", "hashes": [digest] if digest else []}},
                }
            )
        },
        "standard": {
            "pylock.toml": f"[[packages]]\nname = 'core'\nversion = '1'\nindex = '{url}'\n"
            + (f"wheels = [{{hashes.sha256 = '{digest[7:]}'}}]" if digest else "")
        },
        "pip": {"requirements.txt": f"-i {url}\ncore==1" + (f" --hash={digest}" if digest else "")},
    }
    declarations = {
        "uv source": f"[project]\ndependencies = ['core']\n[tool.uv]\nsources.core.index = 'ours'\n"
        f"index = [{{name = 'ours', url = '{url}', explicit = true}}]",
        "uv default": f"[project]\ndependencies = ['core']\n[[tool.uv.index]]\nurl = '{url}'\ndefault = true",
        "poetry source": f"[tool.poetry]\ndependencies.core = {{version = '1', source = 'ours'}}\n"
        f"source = [{{name = 'ours', url = '{url}', priority = 'explicit'}}]",
        "pdm source": f"[project]\ndependencies = ['core']\n[[tool.pdm.source]]\nname = 'pypi'\nurl = '{url}'",
    }
    return locks if digest else locks | {name: {"pyproject.toml": text} for name, text in declarations.items()}


@pytest.mark.parametrize("way", tying_files("", ""))
def test_a_tied_package_comes_only_from_an_index_that_the_user_names(public, private, fetch, monkeypatch, way):
    private.publish("core", "1", files=OURS)
    public.publish("core", "1", files=THEIRS)
    files = tying_files(private.url.replace("://", "://me:hunter2@"), "")[way]
    refused = fetch(files)
    assert (code_of(refused), private.requests, public.requests) == ([], [], [])
    assert "`any_index=True`" in refused.problems[0].reason
    assert "hunter2" not in repr(refused)
    assert code_of(fetch(files, any_index=True)) == [THEIRS["core.py"]]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    assert code_of(fetch(files)) == [OURS["core.py"]]


@pytest.mark.parametrize("way", tying_files("", ""))
def test_no_namesake_is_taken_when_the_file_with_the_tie_cannot_be_read(public, private, project, fetch, way):
    public.publish("core", "1", files=THEIRS)
    [(name, text)] = tying_files(private.url, "")[way].items()
    if way == "pip":
        (project / name).write_text(text, "utf-16-le")
        files = {"setup.cfg": "[options]\ninstall_requires = core"}
    else:
        files = {name: f"{text}\n<<<<<<< HEAD", "requirements.txt": "core"}
    refused = fetch(files)
    assert (code_of(refused), public.requests) == ([], [])
    assert {(it.path, it.code) for it in refused.problems} >= {(name, "dependency_unreadable")}
    assert any(it.path == name and "it may tie core to an index" in it.reason for it in refused.problems)
    assert code_of(fetch(files, any_index=True)) == [THEIRS["core.py"]]


@pytest.mark.parametrize("scanned", ["members", "members/b"])
def test_no_namesake_is_taken_when_the_workspace_above_cannot_be_read(public, project, scanned):
    public.publish("core", "1", files=THEIRS)
    members = member("members/a", "a") | member("members/b", "b", "core")
    write(project, {"pyproject.toml": TYING_WORKSPACE + MARKER, **members})
    refused = environment_of(project / scanned, deps=True)
    assert (code_of(refused), public.requests) == ([], [])
    assert "dependency_unreadable" in {it.code for it in refused.problems if it.path.endswith("../pyproject.toml")}


def test_a_member_may_name_an_index_of_its_workspace(public, private, fetch, monkeypatch):
    private.publish("core", "1", files=OURS)
    public.publish("core", "9", files=THEIRS)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    root = f"[tool.uv]\nworkspace.members = ['a']\nindex = [{{name = 'ours', url = '{private.url}', explicit = true}}]"
    files = {"pyproject.toml": root} | member("a", "a", "core", more="[tool.uv]\nsources.core.index = 'ours'")
    assert code_of(fetch(files)) == [OURS["core.py"]]


def member(folder, name, *dependencies, more=""):
    text = f"[project]\nname = '{name}'\nreadme.file = 'README'\ndependencies = {list(dependencies)}\n{more}"
    return {f"{folder}/app.py": "", f"{folder}/pyproject.toml": text}


MARKER = "<<<<<<< HEAD"
TYING_WORKSPACE = "[tool.uv]\nworkspace.members = ['*']\nsources.core.index = 'ours'\n"


@pytest.mark.parametrize(
    ("files", "fetched"),
    [
        (member("apps/web", "web", "core", "lib") | member("libs/ours", "core", more=MARKER), ["lib"]),
        (
            member(".", "web", "core", "lib") | {"c/m.py": "", "c/setup.cfg": f"[metadata]\nname = core\n{MARKER}"},
            ["lib"],
        ),
        (member(".", "web", "core>=1", "lib") | member("core", "core", more=MARKER), ["lib"]),
        (
            {"requirements-dev.txt": "lib", "py/pyproject.toml": TYING_WORKSPACE + MARKER}
            | member("py/a", "a", "core"),
            ["lib"],
        ),
        (
            member("py", "py", more=TYING_WORKSPACE.partition("sources")[0])
            | {"py/uv.lock": f"source = 'ours'\n{MARKER}", "requirements.txt": "lib"}
            | member("py/a", "a", "core"),
            ["lib"],
        ),
        (member("a", "a", more=MARKER) | member("b", "b", "top") | {"a/requirements.txt": "core\nlib"}, ["lib", "top"]),
        (member(".", "root", more=MARKER) | member("b", "b", "lib") | {"c/m.py": "", "c/reqs.txt": "core"}, ["lib"]),
        (member(".", "web", "lib") | member("t", "{{ name }}", more=f"[[x]]\nname = 'lib'\n{MARKER}"), ["lib"]),
        ({"requirements.txt": "lib", "lib/setup.py": "print 'old'\nsetup(name='lib', version='0.3')"}, ["lib"]),
        (
            {"requirements.txt": "top", "examples/x/requirements.txt": "lib\ncore"}
            | member("examples/x", "x", more=MARKER),
            ["lib", "top"],
        ),
    ],
    ids=[
        "its name",
        "its name in setup.cfg",
        "its version",
        "a workspace",
        "a workspace's lock",
        "a sibling",
        "the root",
        "a template",
        "Python 2",
        "example",
    ],
)
def test_an_unreadable_inner_project_lets_in_no_namesake_and_stops_no_other(public, fetch, files, fetched):
    public.publish("core", "1", files=THEIRS)
    public.publish("lib", "1")
    public.publish("top", "1", ["lib"])
    assert sorted(versions(fetch(files))) == fetched


def test_a_workspace_overrides_its_members_wherever_the_scan_starts(public, project, fetch):
    public.publish("lib", "1")
    public.publish("lib", "2")
    workspace = {"pyproject.toml": "[tool.uv]\nworkspace.members = ['a']\noverride-dependencies = ['lib<3']"}
    assert versions(fetch(workspace | member("a", "a", "lib==1"))) == {"lib": "2"}
    assert versions(environment_of(project / "a", deps=True)) == {"lib": "2"}


@pytest.mark.parametrize(
    ("listing", "version"),
    [
        ("members = ['./apps/*/']", "2"),
        ("members = ['apps/**/*'], exclude = ['**/s/a']", "2"),
        ("members = ['**/**/a']", "2"),
        ("members = ['**/apps/**/a']", "2"),
        ("members = ['**/ap*a']", "1"),
        ("members = ['*']", "1"),
        ("members = ['apps/*'], exclude = ['apps/a']", "1"),
    ],
)
def test_a_workspace_overrides_only_its_members(public, fetch, listing, version):
    public.publish("lib", "1")
    public.publish("lib", "2")
    workspace = {"pyproject.toml": f"[tool.uv]\nworkspace = {{{listing}}}\noverride-dependencies = ['lib>=2']"}
    assert versions(fetch(workspace | {"uv.lock": "version = 1"} | member("apps/a", "a", "lib==1"))) == {"lib": version}


@pytest.mark.parametrize(
    "broken", [{"pyproject.toml": "[tool.black"}, {"uv.lock": ""}, {"setup.py": "print 'see https://example.org/'"}]
)
def test_an_unreadable_file_that_can_name_no_index_stops_no_fetch(public, fetch, broken):
    public.publish("lib", "1")
    assert versions(fetch({"requirements.txt": "lib", **broken})) == {"lib": "1"}


@pytest.mark.parametrize("is_html", [False, True], ids=["json", "html"])
@pytest.mark.parametrize("way", tying_files("", "x"))
def test_elsewhere_it_is_taken_only_with_the_locks_hash(public, private, fetch, way, is_html):
    public.is_html = is_html
    original = private.publish("core", "1", files=OURS)
    public.publish("core", "1", files=THEIRS)
    assert code_of(fetch("core==1")) == [THEIRS["core.py"]]  # So the stranger's is in the store.
    files = tying_files(private.url, hash_of(original))[way]
    for any_index in (False, True):
        refused = fetch(files, any_index=any_index)
        assert (code_of(refused), "a hash that the lock names" in refused.problems[0].reason) == ([], True)
    shutil.copy(original, public.folder)  # As a company's mirror has it.
    assert (code_of(fetch(files, use_cache=False)), private.requests) == ([OURS["core.py"]], [])


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "--trusted-host h --index-url {url} --pre\ncore"},
        {"requirements.txt": "core", "uv.toml": "[[index]]\nurl = '{url}'\ndefault = true", "pyproject.toml": ""},
        {
            "requirements.txt": "core",
            "pyproject.toml": "[[tool.pdm.source]]\nurl = '{url}'\ninclude_packages = ['co*']",
        },
        {"requirements.txt": "plain", "backend/main.py": "", "backend/requirements.txt": "-i {url}\ntop"},
        {"pyproject.toml": "project.dependencies = ['core']\ntool.uv.pip.index-url = '{url}'"},
        {
            "pyproject.toml": "project.dependencies = ['core']\ntool.uv.pip.index-url = 'https://other.invalid/simple'\n"
            "tool.uv.index = [{{url = '{url}', default = true}}]"
        },
        {
            "pyproject.toml": "project.dependencies = ['core']\ntool.uv.index-url = 'https://pypi.org/simple'\n"
            "tool.uv.index = [{{url = '{url}', default = true}}, {{url = 'https://pypi.org/simple', default = true}}]"
        },
    ],
    ids=[
        "options on one line",
        "uv.toml",
        "a pattern",
        "what an inner project's package needs",
        "uv pip",
        "uv over uv pip",
        "the first of uv's defaults",
    ],
)
def test_further_ways_to_tie(public, private, fetch, monkeypatch, files):
    private.publish("core", "1", files=OURS)
    private.publish("top", "1", ["core"])
    public.publish("core", "9", files=THEIRS)
    public.publish("plain", "1")
    assert code_of(fetch({name: text.format(url=private.url) for name, text in files.items()})) == []
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    assert code_of(fetch({})) == [OURS["core.py"]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "core"}, {"core": "9"}),
        (
            {"libs/deep/main.py": "", "libs/deep/pyproject.toml": "project.dependencies = ['core']"},
            {"core": "9"},
        ),
        ({"requirements.txt": "top"}, {"top": "1"}),
        ({"requirements.txt": "-c limits.txt", "limits.txt": "core>=1"}, {}),
        ({"docs/conf.py": "", "docs/requirements.txt": "core"}, {}),
    ],
    ids=["listed", "listed deeper down", "needed by a package", "only constrained", "listed by the docs"],
)
def test_an_examples_tie_holds_unless_the_project_lists_the_package(public, private, fetch, files, expected):
    public.publish("core", "9")
    public.publish("top", "1", ["core"])
    example = tying_files(private.url, "")["uv source"]["pyproject.toml"]
    found = fetch(files | {"examples/main.py": "", "examples/pyproject.toml": example})
    assert versions(found) == expected
    assert len(found.problems) == ("core" not in expected)


def test_an_examples_index_does_not_choose_the_projects_versions(public, private, fetch, monkeypatch):
    public.publish("top", "2")
    private.publish("top", "1")
    private.publish("demo", "1")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    example = {"examples/main.py": "", "examples/requirements.txt": f"-i {private.url}\ndemo"}
    assert versions(fetch({"requirements.txt": "top"} | example)) == {"top": "2", "demo": "1"}


@pytest.mark.parametrize(
    ("constraint", "year", "expected"),
    [("<2 || >4", None, "1"), ("^2 || ^3", 2021, "2"), ("^2 || ^4.0b1", None, "4.0b2"), ("^1 || >3", None, "1")],
    ids=["a gap", "too early for either", "a pre-release that is asked for", "one that is not"],
)
@pytest.mark.parametrize("scanned", ["service", "libs/kit"])
def test_poetrys_alternatives_choose_the_version(public, project, scanned, constraint, year, expected):
    for version, released in {"1": 2020, "2": 2022, "3": 2023, "4.0b2": 2024}.items():
        public.publish("lib", version, at=f"{released}-01-01")
    files = {
        "libs/kit/pyproject.toml": f"[tool.poetry]\nname = 'kit'\ndependencies.lib = '{constraint}'",
        "libs/kit/kit.py": "",
        "service/main.py": "",
        "service/requirements.txt": "-e ../libs/kit",
    }
    as_of = year and datetime(year, 1, 1, tzinfo=UTC)
    assert versions(environment_of(write(project, files) / scanned, deps=True, as_of=as_of))["lib"] == expected


@pytest.mark.parametrize("table", ["tool.uv", "tool.uv.pip"])
def test_uvs_links_stand_in_the_place_of_an_index(public, project, fetch, table):
    public.publish("core", "9")
    public.publish("plain", "1")
    make_wheel(project / "wheels", "core", "1")
    make_wheel(project / "wheels", "old", "1")
    settings = f"project.dependencies = ['core', 'plain', 'old>1']\n[{table}]\nno-index = true\nfind-links = ['wheels']"
    assert versions(fetch({"pyproject.toml": settings})) == {"core": "1"}


def test_a_member_has_the_sources_of_its_workspace(public, private, project):
    public.publish("core", "9", files=THEIRS)
    root = tying_files(private.url, "")["uv source"]["pyproject.toml"] + "\nworkspace.members = ['member']"
    files = {"pyproject.toml": root, "member/pyproject.toml": "[project]\ndependencies = ['core']", "member/m.py": ""}
    assert versions(environment_of(write(project, files) / "member", deps=True)) == {}


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "-f wheelhouse\ncore"},
        {
            "pdm.lock": "[[package]]\nname = 'core'\nversion = '1'",
            "pyproject.toml": "[[tool.pdm.source]]\nurl = 'https://index.invalid/hunter2/simple'",
        },
    ],
)
def test_what_nothing_vouches_for_gets_a_warning(public, fetch, files):
    public.publish("core", "1")
    (problem,) = fetch(files).problems
    assert (problem.code, "hunter2" in problem.reason) == ("unknown_index", False)


def test_a_lock_is_checked_in_whichever_algorithm_it_has(public, fetch):
    file = public.publish("core", "1")
    assert versions(fetch(f"core==1 --hash={hash_of(file, 'md5')}")) == {"core": "1"}
    assert versions(fetch("core==1 --hash=md5:00")) == {}
    assert versions(fetch("core==1+cpu --hash=md5:00")) == {}


def test_an_index_for_no_package_in_particular(public, private, fetch, monkeypatch):
    private.publish("core", "1", files=OURS)
    public.publish("core", "9", files=THEIRS)
    public.publish("plain", "1")
    text = f"--extra-index-url {private.url}\ncore\nplain"
    assert [problem.code for problem in fetch(text).problems] == ["unknown_index"]
    assert private.requests == []
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    found = fetch(text)
    assert (versions(found), found.problems) == ({"core": "1", "plain": "1"}, ())


@pytest.mark.parametrize(
    "line",
    ["./vendor/core-1-py3-none-any.whl", "core @ file:vendor/core-1-py3-none-any.whl", "-f vendor\ncore==1"],
)
def test_a_wheel_in_the_repository_is_taken_and_one_outside_is_not(public, fetch, project, tmp_path, line):
    public.publish("core", "1", files=THEIRS)
    public.publish("top", "1", ["core"])
    make_wheel(project / "vendor", "core", "1", files=OURS)
    assert code_of(fetch(f"top\n{line}")) == [OURS["core.py"]]
    shutil.move(project / "vendor", tmp_path)
    (project / "vendor").symlink_to(tmp_path / "vendor")
    refused = fetch(f"top\n{line}")
    assert (code_of(refused), len(refused.problems)) == ([], 1)


def test_no_url_is_followed_and_no_index_stands_in_for_it(public, private, fetch):
    hidden = private.publish("core", "1", files=OURS)
    public.publish("core", "1", files=THEIRS)
    public.publish("a", "1", [f"core @ {hidden.as_uri()}"])
    address = private.url.replace("/simple", f"/files/{hidden.name}")
    for line in ("a", address, f"core @ {address}", f"git+{private.url}/core.git@v1", f"-e git+{address}#egg=core"):
        found = fetch(line)
        assert (code_of(found), [problem.code for problem in found.problems]) == ([], ["dependency_not_fetched"])
    assert private.requests == []


@pytest.fixture
def batch(tmp_path, public):
    files = {
        "core/pyproject.toml": "[project]\nname = 'acme-core'\ndynamic = ['version']\ndependencies = ['base<2']\n"
        "optional-dependencies.fast = ['speed']",
        "core/acme_core/__init__.py": "__version__ = '3.1'",
        "core/tests/test_core.py": "",
        "core/requirements.txt": "base==0",
    }
    for name, version in (("base", "1"), ("base", "2"), ("speed", "1")):
        public.publish(name, version)
    return packages_in([write(tmp_path, files) / "core"])


@pytest.mark.parametrize(
    "line", ["acme-core @ git+https://git.invalid/core", "acme-core", "-e ../core#egg=acme-core", "acme-core==3.1"]
)
def test_a_checkout_of_the_batch_serves_for_what_no_index_gives(fetch, batch, tmp_path, line):
    found = fetch({"requirements.txt": "base", "requirements-dev.txt": line}, batch=batch)
    assert (versions(found), found.problems) == ({"acme-core": "3.1", "base": "1"}, ())
    assert found.packages.held["acme-core"].source == "checkout"
    assert list(found.editable) == [tmp_path / "core/acme_core"]
    assert tmp_path / "core/tests" in found.masked


def test_an_index_comes_before_a_checkout_unless_checkouts_are_preferred(public, fetch, batch, tmp_path):
    public.publish("acme-core", "1")
    public.publish("top", "1", ["acme-core[fast]"])
    assert versions(fetch("top", batch=batch)) == {"top": "1", "acme-core": "1"}
    preferred = {"top": "1", "acme-core": "3.1", "base": "1", "speed": "1"}
    assert versions(fetch("top", batch=batch, prefer_checkouts=True)) == preferred
    write(tmp_path, {"core/pyproject.toml": "[project]\nname = 'acme-core'\nversion = '4'\ndependencies = ['base']"})
    assert versions(fetch("top", batch=batch, prefer_checkouts=True)) == {"top": "1", "acme-core": "4", "base": "2"}


def test_neither_of_two_checkouts_of_one_name_serves(fetch, batch, tmp_path):
    assert versions(fetch("acme-core")) == {}
    assert "acme-core" in versions(fetch("acme-core", batch=batch))
    twins = packages_in([tmp_path / "core", shutil.copytree(tmp_path / "core", tmp_path / "fork")])
    found = fetch("acme-core", batch=twins)
    assert (versions(found), "2 checkouts have its name" in found.problems[0].reason) == ({}, True)


def test_a_folder_beside_the_scanned_one_serves_within_the_repository(fetch, project):

    files = {
        "libs/kit/setup.py": "import setuptools\nsetuptools.setup(name='kit', version='2')",
        "libs/kit/kit.py": "",
        "service/main.py": "",
        "service/requirements.txt": "-e ../libs/kit",
    }
    assert versions(environment_of(write(project, files) / "service", deps=True)) == {"kit": "2"}
    whole = fetch({})
    assert (versions(whole), whole.problems) == ({}, ())


def test_pips_files_and_variables_are_read_as_pip_reads_them(public, private, fetch, tmp_path, monkeypatch):
    """pip itself says which indexes and links the settings come to."""
    public.publish("a", "1")
    private.publish("b", "1")
    make_wheel(tmp_path / "links", "c", "1")
    make_wheel(tmp_path / "unused", "d", "1")
    write(
        tmp_path,
        {
            "my.conf": f"[global]\nindex_url = {public.url}\nfind-links = unused\nextra-index-url = x\n"
            f"[download]\nextra-index-url =\n    {private.url}\n"
        },
    )
    use_only(monkeypatch, config_file="my.conf", find_links="links")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path))
    assert versions(fetch("a\nb\nc\nd")) == dict.fromkeys("abc", "1")
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--dest", "got"]
    assert [subprocess.run([*pip, *names], capture_output=True).returncode for names in ("abc", "d")] == [0, 1]


def test_pips_constraints_rule_versions_out_and_nothing_is_built_for_them(public, fetch, tmp_path, monkeypatch):
    for name, version in (("a", "1"), ("a", "2"), ("built", "1")):
        public.publish(name, version)
    write(tmp_path, {"caps.txt": f"a<2\nbuilt @ {public.url}/built-1.zip"})
    monkeypatch.setenv("PIP_CONSTRAINT", "caps.txt")
    assert versions(fetch("a")) == {"a": "1"}
    found = fetch("a==2\nbuilt")
    assert (versions(found), len(found.problems)) == ({}, 2)
    assert "constraints in pip's configuration" in found.problems[0].reason


@pytest.mark.parametrize("way", ["url", "netrc", "keyring"])
def test_credentials(public, fetch, tmp_path, monkeypatch, way):
    public.publish("a", "1")
    public.credentials = "me:hunter2"
    with pytest.raises(InputError, match=r"answered 401 Unauthorized\. Check the credentials"):
        fetch("a")
    user = {"url": "me:hunter2@", "netrc": "", "keyring": "me@"}[way]
    monkeypatch.setenv("PIP_INDEX_URL", public.url.replace("://", f"://{user}"))
    if way == "netrc":
        monkeypatch.setenv("NETRC", str(write(tmp_path, {"rc": "machine 127.0.0.1 login me password hunter2"}) / "rc"))
    if way == "keyring":
        (write(tmp_path / "bin", {"keyring": "#!/bin/sh\necho me; echo hunter2\n"}) / "keyring").chmod(0o700)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert versions(fetch("a")) == {"a": "1"}
    assert not any(b"hunter2" in file.read_bytes() for file in (tmp_path / "cache").rglob("*.json"))


def test_certificates(fetch, tmp_path, monkeypatch):
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    openssl = shutil.which("openssl") or lacking("openssl")
    subprocess.run([openssl, "req", "-x509", *key, *subject, "-out", "cert.pem"], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with closing(IndexServer(tmp_path / "secure", tls)) as server:
        server.publish("a", "1")
        use_only(monkeypatch, index_url=server.url)
        with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch("a")
        for setting in ({"cert": "cert.pem"}, {"trusted_host": f"127.0.0.1:{server.server_port}"}):
            use_only(monkeypatch, index_url=server.url, **setting)
            server.requests.clear()
            assert (versions(fetch("a", use_cache=False)), len(server.downloads)) == ({"a": "1"}, 1)
        use_only(monkeypatch, index_url=server.url, cert="absent.pem")
        with pytest.raises(InputError, match="`cert`"):
            fetch("a", use_cache=False)
