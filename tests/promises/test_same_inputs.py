"""A job that filled an index under a release goes on working: the same input is the same snapshot."""

import shlex
import shutil

import pytest
from support import records, run
from support.databases import execute, is_postgres, only_sqlite
from support.released import invoke, repeat, snapshot_identities

CONTENT = (
    "SELECT snapshot_id, fullname, public_name, kind, type, line, doc FROM symbols_history WHERE origin <> 'stdlib'",
    "SELECT snapshot_id, module, name, version FROM distributions_history",
    "SELECT snapshot_id, module, line, code FROM diagnostics_history",
    "SELECT snapshot_id, module, severity, code FROM problems",
    "SELECT snapshot_id, user_fullname FROM uses_history WHERE used = 'kiln._core.Kiln.fire'",
    "SELECT snapshot_id, is_current, is_complete FROM snapshots",
)


def content(target):
    return [set(execute(target, query)) for query in CONTENT]


def test_the_same_caches_and_sources_are_the_same_snapshots(release, old_db, inputs):
    before, held = snapshot_identities(old_db), content(old_db)
    assert all(held)
    if is_postgres(old_db):  # A SQLite file is upgraded by its first writer.
        run("db", "upgrade", db=old_db)
    for step in release.steps:
        repeat(release, step, old_db)
    assert snapshot_identities(old_db) == before
    assert content(old_db) == held
    assert execute(old_db, "SELECT snapshot_id FROM snapshots WHERE rules IS NULL") == []
    run("db", "verify", db=old_db)

    # The rows that only the older rules needed can go.
    run("prune", db=old_db)
    assert content(old_db) == held
    run("db", "verify", db=old_db)


def test_a_refreshed_snapshot_shows_no_change_against_an_older_one(release, upgraded_db, inputs):
    before = records("diff", "kiln@1.0", "kiln@2.0", db=upgraded_db)
    assert before
    repeat(release, "new_label", upgraded_db)
    assert records("diff", "kiln@1.0", "kiln@2.0", db=upgraded_db) == before


def assert_refused(command, target):
    before, held = snapshot_identities(target), content(target)
    result = invoke(command, target)
    assert result.exit_code == 2, result.output
    assert "exists, with other content" in result.output
    assert (snapshot_identities(target), content(target)) == (before, held)


@pytest.mark.parametrize("is_refreshed", [False, True], ids=["as released", "refreshed"])
def test_another_cache_under_the_label_is_refused(release, upgraded_db, inputs, is_refreshed):
    if is_refreshed:
        repeat(release, "old_label", upgraded_db)
    shutil.rmtree(inputs / "kiln-1.0")
    (inputs / "kiln-2.0").rename(inputs / "kiln-1.0")
    command = release.steps["old_label"]["command"]
    assert_refused(command, upgraded_db)
    (moved,) = records(*shlex.split(command), "--replace", db=upgraded_db)
    assert (moved["status"], moved["label"]) == ("added", "1.0")


def test_a_scan_of_other_code_under_the_label_is_refused(release, upgraded_db, inputs):
    """Only a function's body changes, which the module's entry in the cache does not show."""
    source = inputs / "studio/studio/work.py"
    source.write_text(source.read_text().replace("cool(Kiln().fire(Pot(name)))", "cool(Pot(name))"))
    assert_refused(release.steps["labelled_scan"]["command"], upgraded_db)


@only_sqlite
def test_without_a_label_an_added_call_is_a_new_snapshot(release, upgraded_db, inputs):
    """The call stands on a line that was there, so no definition moves."""
    source = inputs / "studio/studio/work.py"
    source.write_text(source.read_text().replace("Pot(name)", "Pot(ascii(name))"))
    (result,) = records("scan", "studio", "--env", "env", "--project", "studio", db=upgraded_db)
    assert result["status"] == "added"
