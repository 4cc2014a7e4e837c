"""Fetching, resolving and storing wheels, with the real pip and a folder of wheels as its index."""

import os
import socket
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from typeindex.errors import InputError
from typeindex.scan.dependencies import fetch_declared, install, pip_child, store
from typeindex.scan.folders import shown, wheels_folder
from typeindex.scan.records import Layout
from typeindex.source import distributions


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    (tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "wheels"


@pytest.fixture
def started(monkeypatch):
    """The processes that were started."""
    processes, start = [], subprocess.Popen

    def record(*arguments, **options):
        processes.append(process := start(*arguments, **options))
        return process

    monkeypatch.setattr(subprocess, "Popen", record)
    return processes


@pytest.fixture
def fetch(tmp_path):
    def fetch(requirements, deadline=None, ask_again=False):
        (tmp_path / "project").mkdir(exist_ok=True)
        (tmp_path / "project/requirements.txt").write_text(requirements)
        return fetch_declared(Layout(tmp_path / "project", {}, ()), None, deadline, ask_again=ask_again)

    return fetch


def make_wheel(folder, name, version, requires=(), files=None, tag="py3-none-any", python=">=3"):
    info = f"{name}-{version}.dist-info"
    headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: {python}\n"
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in (files or {f"{name}.py": ""}).items():
            wheel.writestr(member, text)
        wheel.writestr(f"{info}/METADATA", headers + "".join(f"Requires-Dist: {item}\n" for item in requires))
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
    return path


def versions(environment):
    return dict(distributions.describe(info) for site in environment.sites for info in distributions.info_folders(site))


def age(files):
    for file in files:
        os.utime(file, (time.time() - 2 * store.DAY,) * 2)


def test_what_has_a_wheel_is_fetched_with_few_pips_and_then_with_none(wheels, tmp_path, fetch, started):
    make_wheel(wheels, "top", "1", ["below<2", "more; extra == 'x'", "unasked; extra == 'y'", "top"])
    make_wheel(wheels, "below", "1")
    make_wheel(wheels, "below", "2")
    make_wheel(wheels, "more", "1", ["top[x]"])
    make_wheel(wheels, "ancient", "1", tag="cp36-cp36m-win_amd64")
    make_wheel(wheels, "ancient", "2")
    make_wheel(wheels, "future", "1", python=">=3.99")
    (wheels / "broken-1-py3-none-any.whl").write_text("no archive")
    make_wheel(tmp_path, "absent", "1")
    text = f"--find-links {tmp_path}\nabsent==1\nbroken==1\ntop[x]\nancient==1\nfuture==1\n"
    first = fetch(text)
    assert versions(first) == {"top": "1", "below": "1", "more": "1", "ancient": "1", "future": "1"}
    assert [(problem.severity, problem.reason.split(":")[0]) for problem in first.problems] == [
        ("warning", "absent==1"),
        ("warning", "broken==1"),
    ]
    assert first.notes == ("environment: 5 wheels for requirements.txt",)
    assert 1 <= len(started) <= 4
    assert all(process.returncode is not None for process in started)
    started.clear()
    again = fetch(text.replace("broken==1", ""))
    assert (again.sites, again.problems, started) == (first.sites, first.problems[:1], [])
    assert os.listdir(tmp_path / "cache/downloads") == []


def test_only_a_pin_is_remembered_for_longer_than_a_day(wheels, tmp_path, fetch, started):
    make_wheel(wheels, "a", "1")
    fetch("a==1\nabsent")
    age((tmp_path / "cache/answers").iterdir())
    started.clear()
    assert (versions(fetch("a==1")), started) == ({"a": "1"}, [])
    fetch("absent")
    assert len(started) == 1
    fetch("a==1", ask_again=True)
    assert len(started) == 2


def test_a_conflict_is_settled_by_an_older_release_or_is_a_warning(wheels, fetch):
    for version in "12":
        make_wheel(wheels, "base", version)
        make_wheel(wheels, "plugin", version, [f"base>={version}"])
    settled = fetch("plugin\nbase<2")
    assert (versions(settled), settled.problems) == ({"base": "1", "plugin": "1"}, ())
    forced = fetch("plugin==2\nbase==1")
    assert versions(forced) == {"base": "1", "plugin": "2"}
    assert [(problem.path, problem.code) for problem in forced.problems] == [("plugin 2", "dependency_conflict")]
    assert versions(fetch("base\nbase==1\nbase==2")) == {"base": "1"}


def test_no_url_in_a_wheel_is_followed(wheels, tmp_path, fetch):
    hidden = make_wheel(tmp_path, "hidden", "1")
    make_wheel(wheels, "a", "1", [f"hidden @ {hidden.as_uri()}"])
    found = fetch("a")
    assert (versions(found), [problem.code for problem in found.problems]) == ({"a": "1"}, ["dependency_not_fetched"])
    with pytest.raises(InputError, match="typeindex builds nothing"):
        install("a", None, None)


def test_nothing_is_built_for_a_url_in_pips_own_constraints(tmp_path, fetch, monkeypatch):
    source = tmp_path / "built-1.zip"
    with zipfile.ZipFile(source, "w") as archive:
        system = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
        archive.writestr("built-1/pyproject.toml", system)
        archive.writestr("built-1/backend.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "constraints.txt").write_text(f"built @ {source.as_uri()}")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "constraints.txt"))
    with pytest.raises(InputError, match="typeindex builds nothing"):
        install("built", None, None)
    assert not (tmp_path / "ran").exists()


def test_pip_may_start_a_process_to_learn_the_platform(tmp_path):
    """As it runs the loader on musl."""
    (tmp_path / "pip").mkdir()
    (tmp_path / "pip/__main__.py").write_text("import subprocess, sys; sys.exit(subprocess.run(['true']).returncode)")
    command = [sys.executable, "-I", "-S", pip_child.__file__, tmp_path]
    assert subprocess.run(command, input="[]\n", capture_output=True, text=True).stdout == '[0, ""]\n'


def test_an_index_that_is_silent_or_down_is_not_remembered(tmp_path, fetch, monkeypatch, started):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/")
        monkeypatch.setenv("PIP_RETRIES", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(InputError, match="time limit"):
            fetch("a", deadline=time.monotonic() + 0.5)
        assert [process.returncode is not None for process in started] == [True]
        monkeypatch.setenv("PIP_DEFAULT_TIMEOUT", "0.1")
        assert [problem.reason for problem in fetch("a").problems] == ["a: pip could not reach its index"]
    assert list((tmp_path / "cache/answers").glob("*.json")) == []


def test_a_wheel_is_unpacked_as_an_installer_would_and_only_inside_its_folder(tmp_path):
    kept = ["kit/__init__.py", "kit/fast.so", "kit/a,b.pyi", "kit-1.data/platlib/moved.py"]
    odd = ["../../../../out.py", f"{tmp_path}/out.py", "kit/../../out.py", "..\\out.py", "kit-1.data/purelib/../out.py"]
    names = [*kept, *odd, "kit/__pycache__/x.pyc", "kit-1.data/scripts/run.py"]
    installed = install(
        str(make_wheel(tmp_path, "kit", "1", files=dict.fromkeys(names, ""), python=">=3.25")), None, None
    )
    assert (installed.distribution, installed.environment.python) == (("kit", "1"), "3.25")
    assert installed.files == ("kit/__init__.py", "kit/a,b.pyi", "moved.py")
    assert sorted(map(shown, tmp_path.rglob("*.py"))) == ["site-packages/kit/__init__.py", "site-packages/moved.py"]
    assert ((installed.site / "kit/fast.so").exists(), list(tmp_path.rglob("*.pyc"))) == (True, [])


def test_a_bad_wheel_file_is_explained_and_leaves_nothing(tmp_path, monkeypatch):
    (tmp_path / "text-1-py3-none-any.whl").write_text("no archive")
    make_wheel(tmp_path, "clash", "1", files={"a": "", "a/b.py": ""})
    make_wheel(tmp_path, "other", "1").rename(tmp_path / "named-1-py3-none-any.whl")
    make_wheel(tmp_path, "huge", "1", files={"huge.py": " " * 2000})
    monkeypatch.setattr(store, "MAX_WHEEL_BYTES", 1000)
    for name, words in {
        "text": "not be unpacked",
        "clash": "not be unpacked",
        "named": "no metadata",
        "huge": "more than",
    }.items():
        with pytest.raises(InputError, match=f"{name}-1-py3-none-any.whl: .*{words}"):
            install(str(tmp_path / f"{name}-1-py3-none-any.whl"), None, None)
    assert os.listdir(wheels_folder()) == []


def test_scans_at_once_download_and_unpack_a_wheel_once(wheels, started):
    file = make_wheel(wheels, "a", "1", files={f"a/m{number}.py": "" for number in range(200)})
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda asked: install(asked, None, None), ["a==1", str(file)] * 4))
    assert {(result.site, len(result.files)) for result in results} == {(results[0].site, 200)}
    assert (len(started), len(os.listdir(wheels_folder()))) == (1, 1)


def test_the_store_drops_only_what_no_scan_has_used_lately(tmp_path, monkeypatch):
    def add(name):
        return install(str(make_wheel(tmp_path, name, "1")), None, None).site

    monkeypatch.setattr(store, "MAX_STORE_BYTES", 1)
    idle, used = add("idle"), add("used")
    age(wheels_folder().glob("*/wheel.json"))
    install(str(tmp_path / "used-1-py3-none-any.whl"), None, None)
    assert [site.exists() for site in (add("new"), used, idle)] == [True, True, False]


def test_a_wheel_that_was_deleted_from_the_store_is_fetched_again(wheels, fetch):
    make_wheel(wheels, "a", "1")
    (site,) = fetch("a==1").sites
    site.rename(site.with_name("gone"))
    assert versions(fetch("a==1")) == {"a": "1"}


def test_a_cache_folder_that_cannot_be_made_is_explained(fetch, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(Path(__file__, "below")))
    with pytest.raises(InputError, match="TYPEINDEX_CACHE_DIR"):
        fetch("a")
