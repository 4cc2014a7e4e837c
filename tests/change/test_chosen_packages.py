"""A name in `--package` does not hide code that both snapshots lack."""

import pytest
from support import run
from support.databases import only_sqlite
from support.harbour import package
from support.mypy_runs import write
from support.scans import scanned

from typeindex import InputError

TOOLS = {"tools/__init__.py": "def tidy() -> None: ..."}


@pytest.mark.parametrize("command", ["diff", "impact"])
def test_a_package_that_both_sides_lost_fails_the_gate(index, tmp_path, command):
    with scanned(tmp_path, {**TOOLS, "core/__init__.py": "def ("}) as add:
        for project in ("core", "my-dist"):
            for label in "ab":
                add(index, project, label)
    ask = getattr(index, command)
    with pytest.raises(InputError, match=r"core/__init__\.py"):
        ask("core@a", "core@b", packages=["core"])
    answer = ask("my-dist@a", "my-dist@b", packages=["My_Dist"])
    assert "My_Dist is taken to mean tools." in answer.notes
    assert any("my-dist@a lost 1 module (core)" in gap.description for gap in answer.gaps)
    assert not any("my-dist" in gap.description for gap in ask("my-dist@a", "my-dist@b", packages=["tools"]).gaps)


@only_sqlite
def test_an_excluded_package_is_not_taken_for_its_project(index, tmp_path):
    folder = write(tmp_path / "core", {**TOOLS, "core/__init__.py": "def run() -> None: ..."})
    for label in "ab":
        index.scan(folder, project="core", label=label, exclude=["core/*"])
    for command in ("diff", "impact"):
        error = run(command, "core@a", "core@b", "--package", "core", db=index.name, status=2).stderr
        assert "The scan excluded 'core/*'" in error


@only_sqlite
def test_the_project_s_own_settings_exclude_a_package_too(index, tmp_path):
    files = {**TOOLS, "core/__init__.py": "", "pyproject.toml": '[tool.typeindex]\nexclude = ["core"]'}
    asked = ("diff", "core", "core", "--package", "core")
    index.scan(write(tmp_path / "core", files), project="core")
    assert "The scan excluded 'core'." in run(*asked, db=index.name, status=2).stderr
    index.scan(write(tmp_path / "core", {"main.py": "import core"}), project="core")
    assert "only the modules of core that code imports" in run(*asked, db=index.name).stderr
    write(tmp_path / "core", {"pyproject.toml": '[tool.typeindex]\nexclude = ["tests/core"]'})
    index.scan(tmp_path / "core", project="core")
    assert "excluded" not in run(*asked, db=index.name).stderr


@only_sqlite
def test_a_glob_in_another_folder_excludes_no_package(index, tmp_path):
    index.scan(write(tmp_path / "core", TOOLS), project="core", exclude=["docs/co*"])
    assert "core is taken to mean tools" in run("diff", "core", "core", "--package", "core", db=index.name).stderr


def test_a_lost_package_of_an_installed_distribution_is_a_gap(index, tmp_path):
    files = {**TOOLS, "tools/py.typed": "", "core/__init__.py": "def (", "core/py.typed": ""}
    with scanned(tmp_path, {"app.py": "import core, tools"}, package("my_dist", "1", files)) as add:
        add(index)
    gaps = index.diff("app", "app", packages=["my-dist"]).gaps
    assert any("core" in gap.description for gap in gaps)
