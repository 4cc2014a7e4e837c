"""`--format github` and `--format sarif` in a real git repository, whose project is in a subfolder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, lacking, run
from support.annotations import commands, sarif_places, sarif_run
from support.databases import execute, on_both, only_sqlite
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from typeindex.api.checkout import Checkout, ProjectHome

pytestmark = only_sqlite

(WORKFLOW,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/pull-requests.md").read_text("utf-8"), re.DOTALL)
FOLDER = "services/my shop"
LIB, APP = f"{FOLDER}/lib/__init__.py", f"{FOLDER}/app.py"
BASE = {
    "pyproject.toml": "",
    f"{FOLDER}/pyproject.toml": "[project]\nname = 'shop'\n",
    LIB: "def total(price: int) -> int: return 1\nclass Cart:\n    def clear(self) -> None: ...\n",
}
BRANCH = {
    LIB: """
        from typing_extensions import deprecated
        class Cart:
            @deprecated("count it")
            def size(self) -> int: return 0
        def total(price: int, tax: int) -> int: return 1
        def loose(cart: Cart): return "é" * cart.size()
    """
}
USER = """
    import lib
    def main(cart: lib.Cart) -> None:
        if hasattr(cart, "clear"): cart.clear()
        lib.total(1)
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    variables = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *identity, "-C", folder, *arguments], env=variables, check=True, capture_output=True)


def repository(folder, files, remote):
    git(write(folder, files), "init", "-b", "main")
    git(folder, "remote", "add", "origin", f"https://example.com/{remote}.git")
    return folder


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = repository(tmp_path_factory.mktemp("pull") / "shop", BASE, "shop")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Start")
    git(folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    return write(folder, BRANCH)


@pytest.fixture(scope="module")
def user_scan(tmp_path_factory):
    installed = {"lib/__init__.py": BASE[LIB], "lib/py.typed": ""}
    with scanned(tmp_path_factory.mktemp("user"), {"app.py": USER}, installed) as add:
        yield add


@pytest.fixture(scope="module")
def shop_cache(shop, check):
    return check(shop / FOLDER, {})


@pytest.fixture
def shop_index(shared_db, shop_cache, checked):
    def fill(index):
        index.ingest(shop_cache, project="shop", source=True)
        index.ingest(checked({"lib/__init__.py": BASE[LIB]}), project="shop", label="base", current=False, source=True)

    return shared_db("pull request", fill)


def places(annotations):
    return [(found["level"], found.get("file"), int(found.get("line", 0))) for found in annotations]


CHANGES = [("error", LIB, 2), ("error", LIB, 5), ("notice", LIB, 4), ("notice", LIB, 6)]


def test_actionlint_accepts_the_workflow(tmp_path):
    (tmp_path / "typeindex.yml").write_text(WORKFLOW)
    program = shutil.which("actionlint") or lacking("actionlint")
    result = subprocess.run([program, "typeindex.yml"], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_workflows_commands_run(shop, tmp_path):
    variables = {"GITHUB_BASE_REF": "main", "TYPEINDEX_DB": str(tmp_path / "index.db")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": shop / FOLDER, "env": os.environ | variables, "capture_output": True, "text": True}
    steps = [subprocess.run(["bash", "-ec", step], **options) for step in re.findall("run: (typeindex .*)", WORKFLOW)]
    assert [step.returncode for step in steps] == [0, 0, 1], [step.stderr for step in steps]
    column = (shop / LIB).read_text("utf-8").splitlines()[5].index("size") + 1
    log = (shop / FOLDER / "rules.sarif").read_text()
    assert sarif_places(sarif_run(log)) == [("services/my%20shop/lib/__init__.py", 6, column)]
    assert places(commands(steps[2].stdout)) == CHANGES


def test_with_an_unparsable_file_the_workflow_fails_and_still_reports(shop, tmp_path):
    folder = write(shutil.copytree(shop, tmp_path / "shop") / FOLDER, {"broken.py": "def ("})
    later_steps = WORKFLOW.partition("run: typeindex scan .")[2].split("\n      - ")[1:]
    assert ["if: ${{ !cancelled()" in step for step in later_steps] == [True] * 3
    variables = {"TYPEINDEX_DB": str(tmp_path / "index.db")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | variables, "capture_output": True, "text": True}
    scan, check, _ = re.findall("run: (typeindex .*)", WORKFLOW)
    assert [subprocess.run(["bash", "-ec", step], **options).returncode for step in (scan, check)] == [3, 0]
    assert len(sarif_run((folder / "rules.sarif").read_text())["results"]) == 1


def test_a_work_tree_that_lost_a_module_does_not_pass(tmp_path):
    """The function is gone, but its file cannot be parsed."""
    files = {"lib/__init__.py": "import absent", "lib/a.py": "def f() -> None: ...", "requirements.txt": "?!"}
    folder = repository(tmp_path / "lib", files, "lib")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Start")
    write(folder, {"lib/a.py": "def ("})
    said = run("diff", "--against", "main", folder, "--fail-on", "breaking", status=3).stderr
    assert "In the work tree, lib/a.py is not compared" in said
    assert "The work tree lost 1 module (lib.a), so the answer may lack some results. Mend each" in said
    assert "mypy did not find absent" in said
    assert said.count("In the base and the work tree, requirements.txt") == 1
    with pytest.raises(typeindex.IncompleteAnswerError):
        typeindex.diff_against("main", folder, baseline=tmp_path / "accepted", update_baseline=True)

    git(folder, "commit", "-am", "Break")
    write(folder, files)
    said = run("diff", "--against", "main", folder, "--fail-on", "breaking", status=3).stderr
    assert "The base lost 1 module (lib.a)" in said
    assert "cannot be mended, so accept this with --allow-incomplete" in said.replace("`", "")
    assert "Mend each" not in said


def test_a_shallow_clone_says_what_it_is_compared_with(tmp_path):
    full = repository(tmp_path / "full", {"lib.py": ""}, "lib")
    git(full, "add", "-A")
    git(full, "commit", "-m", "Start")
    git(full, "branch", "topic")
    git(write(full, {"lib.py": "def later() -> None: ..."}), "commit", "-am", "Add")
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", "--branch=topic", full.as_uri(), "shallow")
    changes = typeindex.diff_against("origin/main", tmp_path / "shallow")
    assert [change.path for change in changes] == ["lib.later"]
    assert changes.notes[0].startswith("Compared with origin/main itself, since the history does not show")


@on_both
def test_diff_annotates_this_repository_its_clones_and_no_other(shop_index, shop, tmp_path, monkeypatch):
    def annotations(folder):
        monkeypatch.chdir(folder)
        return commands(run("diff", "shop@base", "shop", "--format", "github", db=shop_index).stdout)

    clone = repository(tmp_path / "clone", BRANCH, "shop")
    for folder in (tmp_path, shop, shop / "services", clone):
        assert places(annotations(folder)) == CHANGES
    elsewhere = annotations(repository(tmp_path / "other", BRANCH, "other"))
    assert [found.get("file") for found in elsewhere] == [None] * 4
    assert elsewhere[1]["message"] == (
        "lib.total: parameter added (breaking).\nNew: tax: builtins.int\nAt lib/__init__.py:5."
    )


def test_files_are_found_from_where_mypy_ran(tmp_path):
    """A scan of a package names its files from the folder above it."""
    names = ("src/p/__init__.py", "src/p/p/__init__.py")
    top = repository(tmp_path / "top", dict.fromkeys((*names, "../outside.py"), ""), "top")
    checkout, home = Checkout(top), ProjectHome(None, str(top / "src/p"))
    for path in ("p/__init__.py", "p\\__init__.py", str(top / names[0])):
        assert checkout.name_of(home, path) == names[0]
    for path in ("p/absent.py", "p", "../outside.py", "x" * 5000, "\0"):
        assert checkout.name_of(home, path) is None


def test_limits_baselines_and_the_gate(shop_index):
    diff = ("diff", "shop@base", "shop", "--fail-on", "breaking", "--format")
    result = run(*diff, "github", "--limit", 1, db=shop_index, status=1)
    first, note = commands(result.stdout)
    assert (first["line"], note["message"]) == ("2", "The answer is cut by --limit to 1 row, of 4.")
    assert result.stderr == "2 breaking, 0 unknown, 2 compatible.\n"
    log = sarif_run(run(*diff, "sarif", "--baseline", "accepted", "--update-baseline", db=shop_index).stdout)
    assert [result["level"] for result in log["results"]] == ["note", "note"]
    assert log["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"] == "accepted accepts 2 changes."


@on_both
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("'shop' AS project, 'lib' AS module, 3 AS line, 5 AS col", (LIB, "3", "5")),
        ("'lib' AS module, 0 AS line, 5 AS col", (LIB, None, None)),
        ("'lib' AS module, 'lib.total' AS fullname", (LIB, "5", None)),
        ("'lib/__init__.py' AS path, 2 AS line", (LIB, "2", None)),
        ("'lib.loose' AS public_name", (LIB, "6", None)),
        ("'lib' AS user_fullname, 1 AS line", (LIB, "1", None)),
        ("'other' AS project, 'lib' AS module, 3 AS line", (None, None, None)),
        ("'builtins' AS module, 3 AS line", (None, None, None)),
        ("'lib.total' AS path, 'x' AS line, 1 AS module", (None, None, None)),
    ],
)
def test_a_violation_is_located_by_its_columns(shop_index, tmp_path, columns, expected):
    (tmp_path / "rule.sql").write_text(f"-- It is bad.\nSELECT {columns}")
    (found,) = commands(run("check", "rule.sql", "--format", "github", db=shop_index, status=1).stdout)
    assert (found.get("file"), found.get("line"), found.get("col")) == expected
    assert (found["level"], found["title"], found["message"].split("\n")[0]) == ("error", "rule", "It is bad.")


def test_a_check_that_finds_nothing(shop_index):
    check = ("check", "--example", "private-import", "--format")
    assert run(*check, "github", db=shop_index).stdout == ""
    assert sarif_run(run(*check, "sarif", db=shop_index).stdout)["results"] == []


@on_both
def test_impact_annotates_only_this_repositorys_files(databases, shop_index, user_scan, tmp_path, monkeypatch):
    target = databases.new(like=shop_index)
    for name in ("one", "two"):
        folder = repository(tmp_path / name, {"setup.py": "", APP: USER}, name) / FOLDER
        with typeindex.open(target) as index:
            user_scan(index, name)
        execute(target, f"UPDATE ti_project SET folder = '{folder}' WHERE name = '{name}'")
    monkeypatch.chdir(tmp_path / "two")
    impact = ("impact", "shop@base", "shop", "--no-recheck", "--fail-on", "breaks", "--format")
    found = commands(run(*impact, "github", db=target, status=1).stdout)
    assert places(found) == [("error", APP, 4), ("error", None, 0), ("warning", APP, 3), ("warning", None, 0)]
    assert found[1]["message"].endswith("\nIn app.main of one, at app.py:4.")
    log = sarif_run(run(*impact, "sarif", "--limit", 2, db=target, status=1).stdout)
    assert sarif_places(log) == [("services/my%20shop/app.py", 4), ("setup.py", 1)]
    assert "does not go with --by" in run(*impact, "sarif", "--by", "change", db=target, status=2).stderr

    (tmp_path / "rule.sql").write_text("SELECT 'app' AS module UNION ALL SELECT 'lib'")
    found = commands(run("check", tmp_path / "rule.sql", "--format", "github", db=target, status=1).stdout)
    assert places(found) == [("error", None, 0)] * 2  # Several projects have each.
    databases.drop(target)
