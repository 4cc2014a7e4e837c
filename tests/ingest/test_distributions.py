"""Which installed package each third-party module came from."""

import os
import shutil

import pytest
from support import rows
from support.databases import on_both, only_sqlite
from support.mypy_runs import write

pytestmark = only_sqlite

SITE = "env/site-packages"
INSTALLED = {
    ("Big_Tool", "1.2"): ["tool/__init__.py", "tool/part.py"],
    ("types-plain", "3.0"): ["plain-stubs/__init__.pyi"],
    ("cloud-a", "1"): ["cloud/a.py"],
    ("cloud-b", "2"): ["cloud/b.py"],
    ("solo", "5"): ["space/only.py"],
    ("rival-a", "1"): ["shared.py"],
    ("rival-b", "1"): ["shared.py"],
}
EXPECTED = {
    "tool": ("big-tool", "1.2"),
    "tool.part": ("big-tool", "1.2"),
    "plain": ("types-plain", "3.0"),
    "cloud": (None, None),
    "cloud.a": ("cloud-a", "1"),
    "cloud.b": ("cloud-b", "2"),
    "space": ("solo", "5"),
    "space.only": ("solo", "5"),
    "shared": (None, None),
    "unlisted": (None, None),
}


@pytest.fixture(scope="module")
def original(check, tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributions") / "app"
    site = write(folder / SITE, {"unlisted.py": ""})
    for (name, version), files in INSTALLED.items():
        info = f"{name}-{version}.dist-info"
        write(site, dict.fromkeys(files, "x = 1\n"))
        write(site, {f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n\nVersion: 9\n"})
        write(site, {f"{info}/RECORD": '"odd,name.py",,\n' + "".join(f"{file},,\n" for file in files)})
    python = write(folder, {"python": f"#!/bin/sh\necho \"(['{site}'], ['{site}'])\"\n"}) / "python"
    python.chmod(0o700)
    targets = ("--python-executable", python, "--follow-untyped-imports", "m.py")
    check(folder, f"import {', '.join(EXPECTED)}", targets=targets)
    shutil.copytree(site, folder.parent / "pristine")
    return folder


@pytest.fixture
def app(original):
    """The cache names the environment by its full path, so it is restored in place."""
    yield original
    shutil.copytree(original.parent / "pristine", original / SITE, dirs_exist_ok=True)


def found(index):
    listed = rows(index, "SELECT module, name, version FROM distributions")
    return {module: (name, version) for module, name, version in listed}


@on_both
def test_each_third_party_module_has_its_package(app, index):
    index.ingest(app)
    assert found(index) == EXPECTED
    assert index.verify() == []


def test_without_the_environment_they_are_null(app, index):
    shutil.rmtree(app / SITE)
    assert index.ingest(app).is_complete
    assert found(index) == dict.fromkeys(EXPECTED, (None, None))


def test_an_upgrade_since_the_check_is_not_credited(app, index):
    write(app / SITE, {"space/only.py": "x = 2\n", "solo-5.dist-info/METADATA": "Name: solo\nVersion: 6\n"})
    index.ingest(app)
    assert found(index) == EXPECTED | dict.fromkeys(["space", "space.only"], (None, None))


def test_nor_is_one_that_keeps_a_files_time_and_size(app, index):
    file = app / SITE / "space/only.py"
    before = file.stat()
    file.write_text("x = 2\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    index.ingest(app)
    assert found(index) == EXPECTED | dict.fromkeys(["space", "space.only"], (None, None))


@on_both
def test_a_new_version_with_the_same_files_is_a_change(app, index):
    index.ingest(app)
    write(app / SITE, {"solo-5.dist-info/METADATA": "Name: solo\nVersion: 6\n"})
    assert index.ingest(app).snapshots[0].status == "added"
    history = "SELECT version FROM distributions_history WHERE module = 'space.only' ORDER BY snapshot_id"
    assert rows(index, history) == [("5",), ("6",)]
