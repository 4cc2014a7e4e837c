"""Unpacking releases, and the store that keeps them."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.indexes import a_day_passes, make_sdist, make_wheel, versions
from support.scans import HOST_PYTHON

from typeindex.errors import InputError
from typeindex.scan.dependencies import run, store, unpack
from typeindex.scan.folders import shown, wheels_folder
from typeindex.scan.records import ScanRequest


def install(requirement):
    return run.install(ScanRequest(requirement=str(requirement)), None)


def files_in(environment):
    paths = (path.relative_to(site) for site in environment.sites for path in site.rglob("*") if path.is_file())
    return sorted(str(path) for path in paths if "dist-info" not in str(path))


def test_a_wheel_is_unpacked_as_an_installer_would_and_only_inside_its_folder(tmp_path):
    kept = ["kit/__init__.py", "kit/fast.so", "kit/a,b.pyi", "kit-1.data/platlib/moved.py"]
    odd = ["../../../../out.py", f"{tmp_path}/out.py", "kit/../../out.py", "..\\out.py", "kit-1.data/purelib/../out.py"]
    names = [*kept, *odd, "kit/__pycache__/x.pyc", "kit-1.data/scripts/run.py"]
    wheel, files, environment = install(make_wheel(tmp_path, "kit", "1", (), dict.fromkeys(names, ""), python=">=3.25"))
    assert (wheel.package[:3], environment.python) == (("kit", "1", ("kit", "moved")), "3.25")
    assert files == ("kit/__init__.py", "kit/a,b.pyi", "moved.py")
    assert sorted(map(shown, tmp_path.rglob("*.py"))) == ["site-packages/kit/__init__.py", "site-packages/moved.py"]
    assert ((wheel.site / "kit/fast.so").exists(), list(tmp_path.rglob("*.pyc"))) == (True, [])


def test_a_bad_wheel_file_is_explained_and_leaves_nothing(tmp_path, monkeypatch):
    (tmp_path / "text-1-py3-none-any.whl").write_text("no archive")
    make_wheel(tmp_path, "clash", "1", files={"a": "", "a/b.py": ""})
    make_wheel(tmp_path, "other", "1").rename(tmp_path / "named-1-py3-none-any.whl")
    make_wheel(tmp_path, "huge", "1", files={"huge.py": " " * 2000})
    monkeypatch.setattr(unpack, "MAX_UNPACKED_BYTES", 1000)
    for name, words in {
        "text": "not be unpacked",
        "clash": "not be unpacked",
        "named": "no metadata",
        "huge": "more than",
    }.items():
        with pytest.raises(InputError, match=f"{name}-1-py3-none-any.whl: .*{words}"):
            install(tmp_path / f"{name}-1-py3-none-any.whl")
    assert os.listdir(wheels_folder()) == []


TRAP = "import setuptools, pathlib; pathlib.Path({mark!r}).touch()\n"


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        (
            {"mail.py": "", "tests.py": "", "docs/conf.py": "", "Old_Mail.egg-info/top_level.txt": "mail"}
            | {"Old_Mail.egg-info/PKG-INFO": "Name: x", "Old_Mail.egg-info/requires.txt": "base<2\n[x]\nabsent"},
            ["mail.py"],
        ),
        (
            {
                "src/mail/__init__.py": "",
                "src/mail/py.typed": "",
                "tests/test_a.py": "",
                "release.py": "",
                "contrib/x.py": "",
            }
            | {"pyproject.toml": "[project]\nname = 'old-mail'\ndependencies = ['base<2']"},
            ["mail/__init__.py", "mail/py.typed"],
        ),
        (
            {"lib/__init__.py": "", "lib/pool.py": "", "../../out.py": ""}
            | {"setup.py": TRAP + "setuptools.setup(package_dir={{'pg': 'lib'}}, install_requires=['base<2'])"},
            ["pg/__init__.py", "pg/pool.py"],
        ),
    ],
    ids=["egg-info", "src", "renamed"],
)
def test_an_sdist_gives_the_python_files_that_its_build_would_install(public, fetch, tmp_path, files, installed):
    files = {"setup.py": TRAP} | files
    files["setup.py"] = files["setup.py"].format(mark=str(tmp_path / "ran"))
    make_sdist(public.folder, "Old-Mail", "0.9.1", files)
    public.publish("base", "1")
    public.publish("base", "2")
    found = fetch("old_mail==0.9.1")
    assert (versions(found), found.problems) == ({"old-mail": "0.9.1", "base": "1"}, ())
    assert files_in(found) == sorted(["base.py", *installed])
    assert not (tmp_path / "ran").exists()
    assert list(tmp_path.rglob("out.py")) == []


def test_a_wheels_pth_adds_only_its_own_folders(public, fetch, tmp_path):
    public.publish("viewer", "1", files={"inner/viewer.py": "", "v.pth": f"inner\n{tmp_path}\n..\nimport os\n"})
    site, inner = fetch("viewer").sites
    assert inner == site / "inner"


def test_scans_at_once_download_and_unpack_a_wheel_once(public):
    file = public.publish("a", "1", files={f"a/m{number}.py": "" for number in range(200)})
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(install, ["a==1", file] * 4))
    assert {(result.wheel.site, len(result.files)) for result in results} == {(results[0].wheel.site, 200)}
    assert (public.downloads, len(os.listdir(wheels_folder()))) == ([file.name], 1)


def test_what_is_unpinned_is_asked_for_once_a_day_and_a_pin_never_again(public, fetch, cache):
    public.publish("a", "1", ["b==1"])
    public.publish("b", "1")
    public.publish("c", "1")
    fetch("a==1\nc")
    public.publish("c", "2")
    public.requests.clear()
    assert (versions(fetch("a==1\nc"))["c"], public.requests) == ("1", [])
    a_day_passes(cache)
    assert (versions(fetch("a==1.0")), versions(fetch("c==1")), public.requests) == (
        {"a": "1", "b": "1"},
        {"c": "1"},
        [],
    )
    assert versions(fetch("a==1\nc"))["c"] == "2"
    public.publish("c", "3")
    assert versions(fetch("a==1\nc", use_cache=False))["c"] == "3"
    assert os.listdir(cache / "downloads") == []


def test_a_release_that_was_lacking_a_moment_ago_can_be_installed(public):
    public.publish("a", "1")
    with pytest.raises(InputError, match=r"a>1: it cannot be fetched: no release matches\. The newest is 1"):
        install("a>1")
    public.publish("a", "2")
    assert install("a>1").wheel.package.version == "2"


def test_the_store_drops_only_what_no_scan_has_used_lately(public, monkeypatch):
    def add(name):
        public.publish(name, "1")
        return install(f"{name}==1").wheel.site

    monkeypatch.setattr(store, "MAX_STORE_BYTES", 1)
    idle, used = add("idle"), add("used")
    for file in wheels_folder().glob("*/wheel.json"):
        os.utime(file, (time.time() - 2 * store.DAY,) * 2)
    install("used==1")
    assert [site.exists() for site in (add("new"), used, idle)] == [True, True, False]


def test_a_wheel_that_was_deleted_from_the_store_is_fetched_again(public, fetch):
    public.publish("a", "1")
    (site,) = fetch("a==1").sites
    site.rename(site.with_name("gone"))
    assert files_in(fetch("a==1")) == ["a.py"]


@pytest.mark.parametrize("damage", [Path.unlink, Path.touch, lambda file: file.write_text("x")])
def test_a_wheel_is_fetched_again_if_one_of_its_files_is_damaged(public, fetch, damage):
    public.publish("a", "1", files={"a/__init__.py": "", "a/deep/b.py": "x = 1\n"})
    (site,) = fetch("a==1").sites
    inode = site.stat().st_ino
    damage(site / "a/deep/b.py")
    assert fetch("a==1").sites == (site,)
    assert (site / "a/deep/b.py").read_text() == "x = 1\n"
    assert (site.stat().st_ino == inode) == (damage is Path.touch)


def test_a_version_may_be_that_of_python(public, fetch):
    public.publish("idna", HOST_PYTHON)
    assert [versions(fetch(text)) for text in ("idna", "idna>1")] == [{"idna": HOST_PYTHON}] * 2


def test_damaged_answers_are_asked_again(public, fetch, cache):
    public.publish("a", "1", ["b"])
    public.publish("b", "1")
    fetch("a")
    for file in (cache / "answers").glob("*.json"):
        file.write_bytes(file.read_bytes()[:-1])
    assert versions(fetch("a")) == {"a": "1", "b": "1"}


def test_a_cache_folder_that_cannot_be_made_is_explained(fetch, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(Path(__file__, "below")))
    with pytest.raises(InputError, match="TYPEINDEX_CACHE_DIR"):
        fetch("a")
