"""`unused` as a gate: `--fail-on`, gaps, baselines and the formats for pull requests."""

import json
from contextlib import ExitStack

import pytest
from support import records, run
from support.databases import only_sqlite
from support.mypy_runs import write
from support.scans import scanned

import typeindex

MAIN = {"main.py": "import shop.parts, shop.tools", "shop/__init__.py": "", "shop/tools.py": ""}
PARTS = "def dead(): ...\ndef tested(): ...\n"
TEST = {"tests/test_it.py": "import shop.parts\nshop.parts.tested()"}
BROKEN = "def ("
SCANS = {
    "first": {**MAIN, **TEST, "shop/parts.py": PARTS},
    "moved": {**MAIN, "shop/parts.py": f"# Moved.\n{PARTS}", "shop/tools.py": "def fresh(): ..."},
    "clean": {**MAIN, "shop/parts.py": ""},
    "lost": {**MAIN, "shop/parts.py": PARTS, "shop/job.py": BROKEN},
    "lost_test": {**MAIN, "shop/parts.py": "", "tests/test_it.py": BROKEN},
}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with ExitStack() as stack:
        yield {key: stack.enter_context(scanned(tmp_path_factory.mktemp(key), files)) for key, files in SCANS.items()}


@pytest.fixture
def fleet(seeded_db, scans):
    return seeded_db("unused-gate", lambda index: [add(index, name) for name, add in scans.items()])


def blind(*options, db):
    """The gate exits with 3, and passes only if the gaps are accepted. Gives what it said."""
    run("unused", "--fail-on", "high", *options, "--allow-incomplete", db=db)
    said = run("unused", "--fail-on", "high", *options, db=db, status=3).stderr
    assert "--allow-incomplete accepts" in said
    return said


def entries(file):
    return [tuple(json.loads(line)["row"].values()) for line in file.read_text().splitlines()]


def test_the_findings_decide_and_other_projects_gaps_do_not(fleet):
    run("unused", "--project", "first", db=fleet)
    run("unused", "--project", "first", "--fail-on", "high", "--limit", "1", db=fleet, status=1)
    run("unused", "--project", "first", "--module", "shop.tools", "--fail-on", "low", db=fleet)
    run("unused", "--project", "clean", "--fail-on", "low", db=fleet)
    assert "Not all could be judged" in run("unused", "--fail-on", "high", db=fleet, status=1).stderr


def test_a_lost_module_is_a_gap_also_outside_the_chosen_modules(fleet):
    """It makes `shop.parts.dead` only medium."""
    assert "lost lost 1 module (shop.job)" in blind("--project", "lost", db=fleet)
    assert "lost lost 1 module (shop.job)" in blind("--project", "lost", "--module", "shop.parts", db=fleet)
    run("unused", "--project", "lost", "--fail-on", "medium", db=fleet, status=1)
    run("unused", "--project", "lost", db=fleet)
    blind("--project", "lost_test", db=fleet)
    run("unused", "--project", "lost_test", "--no-tests", "--fail-on", "high", db=fleet)


def test_a_project_without_occurrences_is_a_gap_only_in_scope(db, indexed, scans):
    scans["clean"](indexed("def dead(): ..."), "clean")
    assert "The occurrences of 1 module (app) are unknown" in blind(db=db)
    assert "a use there may be missed" in run("unused", "--project", "clean", "--fail-on", "high", db=db).stderr


@only_sqlite
def test_a_gate_that_can_judge_nothing_is_an_error(fleet):
    assert "nothing to judge" in run("unused", "--fail-on", "high", "--module", "shpo.*", db=fleet, status=2).stderr
    assert "would hide" in run("unused", "--fail-on", "low", "--confidence", "high", db=fleet, status=2).stderr
    assert "needs --baseline" in run("unused", "--update-baseline", db=fleet, status=2).stderr
    assert "no such baseline" in run("unused", "--baseline", "absent.jsonl", db=fleet, status=2).stderr


def test_a_baseline_accepts_what_is_no_surer_than_it_was(index, db, scans, tmp_path):
    gate = ("unused", "--fail-on", "medium", "--baseline", file := tmp_path / "unused.jsonl")
    scans["first"](index)
    assert records(*gate, "--update-baseline", db=db) == records(*gate, db=db) == []
    assert entries(file) == [("app", "shop.parts.dead", "high"), ("app", "shop.parts.tested", "medium")]
    scans["moved"](index)
    assert [row.fullname for row in index.unused(baseline=file)] == ["shop.parts.tested", "shop.tools.fresh"]
    assert index.unused(baseline=file, limit=1).is_cut
    run(*gate, db=db, status=1)
    run(*gate, "--update-baseline", "--confidence", "medium", db=db)
    assert [entry[2] for entry in entries(file)] == ["high"] * 3
    scans["first"](index)
    assert "has 1 definition no longer found" in run(*gate, db=db).stderr


@only_sqlite
def test_a_narrowed_or_incomplete_run_drops_no_entry(index, db, scans, tmp_path):
    update = ("unused", "--baseline", file := tmp_path / "unused.jsonl", "--update-baseline")
    scans["first"](index)
    run(*update, db=db)
    before = entries(file)
    scans["lost_test"](index)
    assert "lost 1 module" in run(*update, db=db, status=3).stderr
    with pytest.raises(typeindex.IncompleteAnswerError):
        index.unused(baseline=file, update_baseline=True)
    run(*update, "--allow-incomplete", db=db)
    scans["clean"](index)
    scans["clean"](index, "other")
    for narrowed in (("--project", "other"), ("--module", "shop.tools"), ("--public",)):
        run(*update, *narrowed, db=db)
    assert entries(file) == before
    run(*update, "--confidence", "high", "--module", "shop.parts", db=db)
    assert entries(file) == before[1:]
    run(*update, db=db)
    assert entries(file) == []


@pytest.mark.stdlib("scanned")
@only_sqlite
def test_the_formats_for_pull_requests(db, tmp_path, monkeypatch):
    def results():
        return json.loads(run("unused", "--format", "sarif", db=db).stdout)["runs"][0]["results"]

    monkeypatch.chdir(write(tmp_path / "app", SCANS["first"]))
    run("scan", ".", db=db)
    lines = run("unused", "--format", "github", "--fail-on", "high", db=db, status=1).stdout.splitlines()
    assert lines[0].startswith("::error file=shop/parts.py,line=1,")
    assert lines[0].endswith("::shop.parts.dead: nothing names it.")
    assert lines[1].startswith("::warning file=shop/parts.py,line=2,")
    before = results()
    assert [(each["ruleId"], each["level"]) for each in before] == [("unused", "error"), ("unused", "warning")]
    write(tmp_path / "app", {"shop/parts.py": f"# Moved.\n{PARTS}"})
    run("scan", ".", db=db)
    after = results()
    assert [each["locations"][0]["physicalLocation"]["region"]["startLine"] for each in after] == [2, 3]
    assert [each["partialFingerprints"] for each in after] == [each["partialFingerprints"] for each in before]
