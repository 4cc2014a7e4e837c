"""What an upgrade does to views, ours and the users'."""

from contextlib import closing

import pytest
from support import run
from support.databases import Databases, execute

from typeindex.db import migrate, structure
from typeindex.db.database import Database
from typeindex.errors import DatabaseError


def upgrade(target, monkeypatch, migration="SELECT 1"):
    with closing(Database(target)) as database, database.writing() as connection:
        monkeypatch.setattr(
            migrate.command, "upgrade", lambda config, _: config.attributes["connection"].exec_driver_sql(migration)
        )
        migrate.upgrade(connection, "test", is_new=False)
        assert structure.missing_names(connection) == []


def test_a_users_table_keeps_the_name_of_a_new_view(empty_db, monkeypatch, caplog):
    run("db", "upgrade", db=empty_db)
    execute(empty_db, "DROP VIEW mros", "DELETE FROM ti_view WHERE name = 'mros'", "CREATE TABLE mros AS SELECT 7 AS x")
    upgrade(empty_db, monkeypatch)
    assert "named mros" in caplog.text
    assert execute(empty_db, "SELECT x FROM mros") == [(7,)]
    execute(empty_db, "DROP TABLE mros")
    run("db", "upgrade", db=empty_db)
    assert execute(empty_db, "SELECT ancestor FROM mros") == []


def test_postgres_changes_columns_under_views(server, tmp_path, monkeypatch):
    target = Databases(tmp_path, server).new()
    run("db", "upgrade", db=target)
    execute(
        target,
        "GRANT SELECT ON snapshots, mros TO PUBLIC",
        "CREATE VIEW mine AS SELECT project FROM snapshots",
        "CREATE VIEW retired AS SELECT name FROM ti_project",
        "INSERT INTO ti_view VALUES ('retired')",
        "CREATE VIEW on_retired AS SELECT * FROM retired",
    )
    with pytest.raises(DatabaseError, match="view on_retired depends on view retired"):
        upgrade(target, monkeypatch)
    execute(target, "DROP VIEW on_retired")
    upgrade(target, monkeypatch, "ALTER TABLE ti_mro ALTER position TYPE bigint")
    assert execute(target, "SELECT * FROM mine") == []
    granted = "has_table_privilege('public', 'snapshots', 'SELECT'), has_table_privilege('public', 'mros', 'SELECT')"
    assert execute(target, f"SELECT to_regclass('retired'), {granted}") == [(None, True, True)]
