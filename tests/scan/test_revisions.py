"""Commits and tags of real git repositories. git makes them, and says what is right."""

import os

import pytest
from support import column, records, rows, run
from support.git import commit, git
from support.mypy_runs import write

import typeindex
from typeindex.scan import commits, revisions

VERSIONS = {
    "v9": "def total(items: list[int]) -> int: return 1\ndef old() -> None: ...\n",
    "v10": "def total(items: list[int]) -> int: return 1\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Two tags on main. The branch `work` left main at the last, and has an edit that is not committed."""
    folder = tmp_path_factory.mktemp("git") / "shop"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    for month, (tag, source) in enumerate(VERSIONS.items(), 1):
        commit(
            folder, {"src/shop/__init__.py": source, ".gitattributes": "*.py filter=spy"}, f"2024-0{month}-01T10:00Z"
        )
        git(folder, "tag", *(["-a", "-m", "Release"] if month == 1 else []), tag)
    git(folder, "branch", "work")
    commit(folder, {"src/shop/later.py": "x = 1"}, "2024-03-01T10:00Z")
    git(folder, "checkout", "work")
    git(folder, "gc")
    write(folder, {"src/shop/__init__.py": "def total(items: list[int], tax: float) -> int: return 1\n"})
    spy = f"touch {folder.parent / 'ran'}"
    for key in ("filter.spy.smudge", "filter.spy.clean", "core.fsmonitor"):
        git(folder, "config", key, spy)
    write(folder, {".git/hooks/post-checkout": f"#!/bin/sh\n{spy}"})
    (folder / ".git/hooks/post-checkout").chmod(0o700)
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.parent.rglob("*")}


def test_tags_are_history_and_nothing_runs(shop, db, index):
    before = contents(shop)
    run("scan", shop, db=db)
    run("scan", shop, "--tags", "5", db=db)
    assert contents(shop) == before
    found = [(s.label, s.git_commit, s.is_current, s.is_library) for s in index.snapshots("shop")]
    hashes = {name: git(shop, "rev-parse", f"{name}^{{commit}}") for name in ("HEAD", *VERSIONS)}
    assert found == [(None, hashes["HEAD"], True, False), *((tag, hashes[tag], False, False) for tag in VERSIONS)]
    assert [f"{s.taken_at:%F %H}" for s in index.snapshots()[1:]] == ["2024-01-01 10", "2024-02-01 10"]
    assert column(index, "SELECT DISTINCT path FROM modules_history WHERE module = 'shop'") == ["src/shop/__init__.py"]
    assert [(change.rule, change.path) for change in index.diff("shop@v9", "shop@v10")] == [
        ("name_removed", "shop.old")
    ]
    assert [result.status for result in index.scan(shop, revs="v10").snapshots] == ["unchanged"]
    assert rows(index, "SELECT path FROM problems") == []


@pytest.mark.parametrize(
    "name", ["main", "main~2", "HEAD^", "refs/heads/work", "v9", "v10~1", "@", "@~1", "v10^{commit}~1"]
)
def test_a_revision_is_what_git_says(shop, name):
    expected = git(shop, "rev-parse", f"{name}^{{commit}}")
    for spelling in (name, expected, expected[:8]):
        found = revisions.find_revision(shop / "src", spelling)
        assert (found.commit, found.label) == (expected, spelling if spelling in VERSIONS else expected[:12])


def test_a_pull_request_is_compared_with_where_it_left(shop):
    (change,) = records("diff", "--against", "main", shop, "--fail-on", "breaking", status=1)
    assert (change["severity"], change["path"]) == ("breaking", "shop.total")
    assert os.listdir() == []
    run("diff", "--against", "main", shop, "--fail-on", "breaking", "--baseline", "accepted.jsonl", "--update-baseline")
    new = typeindex.diff_against("main", shop, baseline="accepted.jsonl")
    assert list(new) == []
    assert "where this branch left main" in new.notes[0]


def test_no_link_leads_out_of_an_export(tmp_path):
    folder = write(tmp_path / "app", {"real/m.py": "x = 1", "notes.md": ""})
    (folder / "inside").symlink_to("real")
    (folder / "outside.py").symlink_to(write(tmp_path, {"secret.py": ""}) / "secret.py")
    git(folder, "init")
    commit(folder, {}, "2024-01-01T00:00Z")
    (tmp_path / "out").mkdir()
    top, _ = commits.export(folder, git(folder, "rev-parse", "HEAD"), tmp_path / "out", whole=False)
    assert sorted(os.listdir(top)) == [".git", "inside", "outside.py", "real"]
    assert str((top / "outside.py").readlink()) == "outside.py"
    assert (top / "inside/m.py").read_text() == "x = 1"


def test_bad_revisions_are_explained(shop, tmp_path):
    for arguments, words in [
        (["scan", shop, "--rev", "nope"], "has no commit 'nope'"),
        (["scan", shop, "--rev", "HEAD~9"], "has no commit 'HEAD~9'"),
        (["scan", shop, "--rev", "main@{1}"], "git rev-parse"),
        (["scan", shop, "--rev=--help"], "has no commit '--help'"),
        (["scan", shop, "--tags", "2", "--label", "x"], "one --label cannot name several"),
        (["scan", tmp_path, "--tags", "1"], "not in a git repository"),
        (["scan", "--package", "click", "--rev", "HEAD"], "--rev goes only with PATH"),
        (["diff", "--against", "nope", shop], "has no commit 'nope'"),
        (["diff", "a", "b", "--deps"], "only with --against"),
        (["diff", "a"], "Give OLD and NEW"),
    ]:
        assert words in run(*arguments, status=2).stderr
    assert os.listdir() == []
