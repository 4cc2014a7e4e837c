"""A commit against its work tree, with submodules and sparse checkouts. git says what is right."""

import pytest
from support import run
from support.databases import only_sqlite
from support.git import commit, git, repository
from support.mypy_runs import write

import typeindex
from typeindex.scan import revisions
from typeindex.scan.edits import has_edits
from typeindex.scan.layout import find_layout

pytestmark = only_sqlite

FILES = {"kit/__init__.py": "", "kit/a/m.py": "def a() -> int: ...", "kit/b/m.py": "def b() -> int: ..."}


@pytest.fixture(params=["--no-sparse-index", "--sparse-index"])
def clean(tmp_path, request):
    """It has a submodule, and `kit/b` is not checked out."""
    top = repository(tmp_path / "app", FILES | {".gitignore": "local.py"})
    git(top, "submodule", "add", repository(tmp_path / "lib", {"m.py": "def f() -> int: ..."}), "kit/a/lib")
    (top / "kit/alias.py").symlink_to("a/m.py")
    commit(top, {})
    git(top, "sparse-checkout", "set", "--cone", request.param, "kit/a")
    assert not (top / "kit/b").exists()
    return top


def test_a_clean_tree_has_no_changes(clean):
    assert list(typeindex.diff_against("HEAD", clean)) == []


def test_edits_are_what_git_calls_so(clean):
    head = git(clean, "rev-parse", "HEAD")
    for name in ("kit/local.py", "kit/new.py", "kit/a/m.py", "kit/a/lib/m.py", None):
        write(clean, {name: "x = 1"}) if name else (clean / "kit/a/m.py").unlink()
        scanned = [clean / file for file in find_layout(clean).files]
        assert has_edits(clean, head, scanned) == bool(git(clean, "status", "--porcelain")), name
        git(clean, "clean", "-f")
        git(clean, "reset", "--hard", "--recurse-submodules")


def test_a_missing_commit_has_its_true_cause(tmp_path):
    full = repository(tmp_path / "full", {"m.py": ""})
    commit(full, {"m.py": "x = 1"})
    git(tmp_path, "clone", "--depth=1", full.as_uri(), "shallow")
    assert "shallow clone" in run("scan", "shallow", "--rev", "HEAD~1", status=2).stderr
    assert "shallow clone" not in run("scan", "full", "--rev", "HEAD~2", status=2).stderr

    head = git(full, "rev-parse", "HEAD")
    git(full, "config", "core.repositoryFormatVersion", "1")
    git(full, "config", "extensions.refStorage", "reftable")  # Only git 2.45 and later can write the tables.
    write(full, {".git/reftable/tables.list": "", ".git/HEAD": "ref: refs/heads/.invalid\n"})
    assert "in a reftable" in run("scan", "full", "--rev", "main", status=2).stderr
    assert revisions.head_revision(full) is None
    assert revisions.find_revision(full, head).commit == head


@pytest.mark.parametrize("revs", [(), "HEAD"])
def test_a_submodule_that_is_not_checked_out_is_lost_if_it_is_imported(tmp_path, index, revs):
    top = repository(tmp_path / "app", {"kit/__init__.py": "from kit.vendored.m import f"})
    for place in ("kit/vendored", "theme"):
        git(top, "submodule", "add", repository(tmp_path / place, {"m.py": "def f() -> int: ..."}), place)
    commit(top, {})
    git(tmp_path, "clone", top, "clone")
    (result,) = index.scan(tmp_path / "clone", revs=revs).snapshots
    assert [(found.path, found.module, found.severity) for found in result.problems if found.code == "submodule"] == [
        ("kit/vendored", "kit.vendored", "error"),
        ("theme", None, "warning"),
    ]
