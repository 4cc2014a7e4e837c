"""Reading a SQLite file that has an older schema."""

import pytest
from alembic import command
from support import records, run
from support.databases import execute

import typeindex
from typeindex.db import migrate
from typeindex.db.database import Database


@pytest.fixture
def older(tmp_path):
    path = tmp_path / "older.db"
    database = Database(path)
    database.backend.create()
    with database.writing() as connection:
        command.upgrade(migrate.config(connection), "0001")
    database.close()
    execute(path, "INSERT INTO ti_project (id, name) VALUES (1, 'shop')")
    return path


def rows(index, sql):
    with index.sql(sql) as found:
        return list(found)


def test_queries_and_dry_runs_leave_the_file_as_it_is(older):
    execute(older, "DROP TABLE ti_use")
    before = older.read_bytes()
    assert records("sql", "SELECT count(inputs) AS n FROM ti_snapshot", db=older) == [{"n": 0}]
    assert records("sql", "SELECT * FROM uses", db=older) == []
    assert older.read_bytes() == before


def test_a_dry_run_does_not_upgrade(older):
    before = older.read_bytes()
    assert "Would remove 0 snapshots" in run("prune", "--dry-run", db=older).stderr
    assert older.read_bytes() == before


def test_a_stand_in_is_searched_by_its_tables_index(older):
    with typeindex.open(older) as index:
        [step] = rows(index, "EXPLAIN QUERY PLAN SELECT inputs FROM ti_snapshot WHERE id = 1")
    assert step[-1].startswith("SEARCH")


def test_a_reader_follows_an_upgrade(older):
    with typeindex.open(older) as index:
        assert rows(index, "SELECT name FROM ti_project") == [("shop",)]
        assert rows(index, "SELECT count(*) > 0 FROM sqlite_temp_master") == [(1,)]
        run("db", "upgrade", db=older)
        assert rows(index, "SELECT count(*) FROM sqlite_temp_master") == [(0,)]
        assert rows(index, "SELECT count(rules) FROM ti_snapshot") == [(0,)]
