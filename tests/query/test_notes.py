"""The notes on what snapshots lack, and on how they were made."""

from dataclasses import replace

from support import run
from support.databases import execute

from typeindex import Scope
from typeindex.model.rules import Rules
from typeindex.web.app import create_app

SOURCE = {"m.py": "class C: ..."}


def test_every_answer_tells_of_uncached_files(indexed, db):
    indexed(SOURCE, project="lib")
    index = indexed(SOURCE, project="app")
    row = "INSERT INTO ti_problem VALUES ({0}, 10{1}, 'f{1}.py', 'f{1}', 'warning', 'uncached', '')"
    execute(db, *(row.format(index.snapshot("app").snapshot_id, number) for number in (1, 2)))
    note = "The index lacks 2 source files of app"
    for command in ("find C", "coverage", "check --example private-import", "diff lib app", "impact lib lib"):
        said = run(*command.split(), db=db, status=3 if command.startswith("check") else 0).stderr
        assert (said.count(note), "`scan` gets them" in said) == (1, True), command
    client = create_app(index).test_client()
    for page in ("/", "/project/app", "/search?q=C", "/name/m.C", "/diff?old=lib&new=app"):
        assert client.get(page).text.count(note) == 1, page
    assert index.find("C", scope=Scope(projects="lib")).notes == ()


def test_a_diff_tells_of_unlike_rules(indexed, db):
    indexed(SOURCE, project="old")
    index = indexed(SOURCE, project="new")
    old = index.snapshot("old")
    for name, matters in {"rows": True, "names": True, "facts": True, "schema": False, "mentions": False}.items():
        rules = replace(Rules.parse(old.rules), **{name: 99})
        execute(db, f"UPDATE ti_snapshot SET rules = '{rules}' WHERE id = {old.snapshot_id}")
        for answer in (index.diff("old", "new"), index.impact("old", "new")):
            assert any("different rules" in note for note in answer.notes) == matters, name
