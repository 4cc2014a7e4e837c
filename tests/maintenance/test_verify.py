import pytest
from support import records, run
from support.databases import execute

SOURCE = "import os\nclass C: ...\ndef f(x: int) -> C: return 1\n"


def test_a_sound_index(zoo_db):
    assert "all invariants hold" in run("db", "verify", db=zoo_db).stderr


@pytest.mark.parametrize(
    ("damage", "invariant"),
    [
        ("DELETE FROM ti_symbol WHERE fullname = 'm.f'", "a module has all its rows of ti_symbol"),
        ("DELETE FROM ti_argument WHERE name = 'x'", "a signature has all its parameters"),
        ("DELETE FROM ti_type WHERE text = 'm.C'", "ti_signature.return_type_id refers to a row of ti_type"),
        ("DELETE FROM ti_type_mention WHERE name = 'm.C'", "a named type mentions its name"),
        ("DELETE FROM ti_mro WHERE ancestor = 'm.C'", "a class has an MRO"),
        ("DELETE FROM ti_snapshot_module WHERE origin = 'first_party'", "a snapshot links as many modules as it says"),
        ("DELETE FROM ti_current_module WHERE origin = 'first_party'", "the views show all of a current snapshot"),
        ("UPDATE ti_snapshot SET is_current = FALSE", "the views show only current snapshots, as they were stored"),
        ("UPDATE ti_snapshot SET is_complete = FALSE", "a snapshot is complete unless it has an error"),
        ("DELETE FROM ti_diagnostic", "a link's set of rows is in ti_diagnostic"),
        ("DROP VIEW mros", "every table, index and view exists"),
    ],
)
def test_a_breach_is_named(indexed, db, damage, invariant):
    indexed(SOURCE)
    execute(db, damage)
    assert invariant in [breach["invariant"] for breach in records("db", "verify", db=db, status=1)]
