import shutil

import pytest
from support import records, run, spawn
from support.change_cases import CASES, sources
from support.databases import on_both, only_sqlite
from support.golden import unpack
from support.mypy_runs import JSON_FILES

pytestmark = only_sqlite


def summary(changes):
    return sorted(f"{change.severity} {change.rule} {change.path}" for change in changes)


@pytest.fixture
def compared(indexed):
    def compare(old, new, **options):
        indexed(old, project="p", label="old")
        return indexed(new, project="p", label="new").diff("p@old", "p@new", **options)

    return compare


@on_both
def test_each_rule(index, checked):
    for side in (0, 1):
        index.ingest(checked(sources(side)), project="p", label=str(side), source=True)
    changes = summary(index.diff("p@0", "p@1"))
    wrong = []
    for number, (old, new, *expected) in enumerate(CASES):
        found = [change.replace(f" case{number}.", " ") for change in changes if f" case{number}." in change]
        if found != sorted(expected):
            wrong.append(f"{old!r} -> {new!r}: {found}")
    assert not wrong, "\n".join(wrong)


@on_both
def test_a_class_that_moves_and_stays_importable_changes_nothing(compared):
    class_ = "import enum\nclass C:\n  def m(self) -> 'C': return self\nclass E(enum.Enum):\n  A = 1\n"
    user = """
        from typing import Literal
        from p.a import C, E
        class D(C): ...
        def f(c: C, e: Literal[E.A]) -> list[C]: return [c]
    """
    old = {"p/__init__.py": "", "p/a.py": class_, "p/user.py": user}
    assert compared(old, {**old, "p/a.py": "from p._b import C, E", "p/_b.py": class_}) == []


def test_a_change_is_told_once_at_the_best_path_and_a_lost_path_by_itself(compared):
    package = {"p/__init__.py": "from p.a import f, g", "p/a.py": "def f(x: int): ...\ndef g(): ..."}
    changes = compared(package, {"p/__init__.py": "from p.a import f", "p/a.py": "def f(x: str): ...\ndef g(): ..."})
    assert [(c.rule, c.path, c.old, c.new, c.fullname) for c in changes] == [
        ("parameter_type_changed", "p.f", "x: builtins.int", "x: builtins.str", "p.a.f"),
        ("name_removed", "p.g", "function ()", None, "p.a.g"),
    ]


def test_a_private_base_s_change_is_told_of_each_public_heir_but_not_of_theirs(compared):
    heirs = "class Sync(_Base): ...\nclass Async(_Base): ...\nclass Further(Sync): ..."
    old = "class _Base:\n  def get(self, x: int): ...\n  def close(self): ...\n"
    assert summary(compared(old + heirs, "class _Base:\n  def get(self): ...\n" + heirs)) == [
        "breaking name_removed m.Async.close",
        "breaking name_removed m.Sync.close",
        "breaking parameter_removed m.Async.get",
        "breaking parameter_removed m.Sync.get",
    ]


def test_a_changed_alias_is_spelled_out(compared):
    (change,) = compared(*(f"_A = int | {other}\ndef f(x: _A): ..." for other in ("str", "None")))
    assert (change.old, change.new) == (
        "x: m._A; m._A = builtins.int | builtins.str",
        "x: m._A; m._A = builtins.int | None",
    )


PACKAGE = {"p/__init__.py": "from p.a import *", "p/a.py": "def f(): ...", "p/b.py": "import decimal"}


@on_both
def test_a_deleted_module_is_removed_and_a_library_that_is_no_longer_reached_is_not(compared, index):
    new = {"p/__init__.py": PACKAGE["p/__init__.py"], "p/a.py": PACKAGE["p/a.py"], "p/c.py": "x = 1"}
    assert summary(compared(PACKAGE, new)) == ["breaking module_removed p.b", "compatible module_added p.c"]
    assert summary(index.diff("p@old", "p@new", packages=["decimal"])) == ["unknown module_removed decimal"]


@on_both
def test_a_lost_module_is_not_removed(indexed, json_project):
    index = indexed(PACKAGE, project="old")
    (json_project(PACKAGE) / ".mypy_cache/3.13/p/a.data.json").write_text("")
    index.ingest("app", project="new")
    assert summary(index.diff("old", "new")) == ["unknown module_removed p.a", "unknown name_removed p.f"]


@on_both
def test_a_module_that_mypy_never_reached_is_not_removed(indexed, check, tmp_path):
    index = indexed(PACKAGE, project="old")
    index.ingest(check(tmp_path / "app", PACKAGE, targets=["p/a.py"]), project="new")
    assert summary(index.diff("old", "new")) == ["unknown module_removed p.b"]


def test_a_package_beside_those_that_mypy_reached_is_not_removed(indexed, check, tmp_path):
    files = {**PACKAGE, "q/__init__.py": "", "top.py": ""}
    index = indexed(files, project="old")
    index.ingest(check(tmp_path / "app", files, targets=["p"]), project="new")
    assert summary(index.diff("old", "new")) == ["unknown module_removed q", "unknown module_removed top"]


@pytest.mark.parametrize("is_archive", [False, True])
def test_a_cache_away_from_its_sources_does_not_show_that_a_module_is_gone(indexed, checked, tmp_path, is_archive):
    index = indexed(PACKAGE, project="old")
    beside = checked({"p/__init__.py": "", "top.py": ""})
    away = shutil.copytree(beside / ".mypy_cache", tmp_path / "away/.mypy_cache").parent
    index.ingest(shutil.make_archive("cache", "tar", away) if is_archive else away, project="new")
    gone = ["module_removed p.a", "module_removed p.b"]
    assert summary(index.diff("old", "new")) == [
        "breaking name_removed p.f",
        "compatible module_added top",
        *(f"unknown {change}" for change in gone),
    ]
    index.ingest(beside, project="new")
    assert {f"breaking {change}" for change in gone} <= set(summary(index.diff("old", "new")))


def test_a_module_that_only_one_project_reached_is_not_added(indexed):
    indexed("import json", project="old")
    changes = indexed("import json.tool", project="new").diff("old", "new", packages=["json"])
    assert changes == []
    assert changes.notes == ("Only the new snapshot has json.tool, which the old one may just have missed.",)


@on_both
def test_a_default_is_told_with_its_constant_and_unread_sources_are_a_gap(indexed, db):
    for number in (1, 2):
        code = f"LIMIT = {number}\ndef f(n: int = LIMIT): ..."
        indexed(code, project=f"read{number}", source=True)
        index = indexed(code, project=f"unread{number}")
    read = index.diff("read1", "read2")
    assert [(change.old, change.new) for change in read if change.rule == "default_changed"] == [
        ("n: builtins.int = LIMIT; LIMIT = 1", "n: builtins.int = LIMIT; LIMIT = 2")
    ]
    assert read.notes == ()
    run("diff", "read1", "read2", "--fail-on", "unknown", db=db, status=1)
    blind = ("diff", "unread1", "unread2", "--fail-on", "unknown")
    said = run(*blind, db=db, status=3).stderr
    assert "The source facts of 1 module (unread2) are unknown, so a change in a default" in said
    run(*blind, "--allow-incomplete", db=db)


@pytest.mark.stdlib("binary", "json")
def test_one_source_differs_in_nothing(zoo, index, tmp_path):
    index.ingest(zoo(), project="binary")
    index.ingest(zoo(JSON_FILES), project="json")
    assert index.diff("binary", "binary") == index.diff("binary", "json", modules=["*"]) == []
    unpack("1.14.1-store", tmp_path / "older")
    index.ingest("older")
    assert [change for change in index.diff("older", "binary") if change.severity == "breaking"] == []


def test_the_command(compared, db):
    compared("def f(x: int | None) -> None: ...", "def f(x: int) -> None: ...\ny = 1")
    *_, note, totals = run("diff", "p@old", "p", db=db).stderr.splitlines()
    assert "`scan` records them, and so does an ingest with --source;" in note
    assert totals == "1 breaking, 0 unknown, 1 compatible."
    assert (
        records("diff", "p@old", "p@new", "--fail-on", "breaking", db=db, status=1)[0]["rule"]
        == "parameter_type_changed"
    )
    with spawn("diff", "p@old", "p@new", "--fail-on", "breaking", "--db", db) as process:
        process.stdout.close()  # A reader that leaves early does not open the gate.
        assert process.wait() == 1
    run("diff", "p@new", "p@new", "--fail-on", "compatible", "--allow-incomplete", db=db)
    lines = run("diff", "p@old", "p@new", "--format", "markdown", db=db).stdout.splitlines()
    assert lines[0] == "## API changes from `p@old` to `p@new`"
    assert "| `m.f` | parameter type changed | `x: builtins.int \\| None` | `x: builtins.int` |" in lines
    assert "<details><summary>Compatible (1)</summary>" in lines
    assert "Did you mean p@old" in run("diff", "p@olde", "p", db=db, status=2).stderr
    assert "a module that matches 'nope'" in run("diff", "p@old", "p", "--package", "nope", db=db, status=2).stderr
