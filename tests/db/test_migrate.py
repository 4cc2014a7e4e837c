"""That a new index equals a migrated one, and what an upgrade does to views, ours and the users'."""

import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect
from support import run
from support.databases import Databases, execute

from typeindex.db import indexes, migrate, structure, tables
from typeindex.db.database import Database
from typeindex.errors import DatabaseError


def test_the_migrations_build_what_a_new_index_has(empty_db, databases):
    assert ScriptDirectory.from_config(migrate.config()).get_current_head() == tables.REVISION
    run("db", "upgrade", db=empty_db)
    with closing(Database(empty_db)) as new, new.reading() as connection:
        declared = described(connection)
    assert sum(len(table["indexes"]) for table in declared["tables"].values()) == len(indexes.INDEXES)
    with closing(Database(databases.new())) as migrated:
        migrated.backend.create()
        with migrated.writing() as connection:
            migrate.run_migrations(connection)
            context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
            assert compare_metadata(context, tables.metadata) == []
            # Alembic's comparison overlooks primary keys, collations, the conditions of indexes, and rows.
            assert described(connection) == declared


def described(connection):
    inspector = inspect(connection)

    def plain(index):
        options = {key: str(value) for key, value in index.get("dialect_options", {}).items()}
        return {**index, "dialect_options": options}

    def table(name):
        return {
            "columns": [(c["name"], repr(c["type"]), c["nullable"], c["default"]) for c in inspector.get_columns(name)],
            "key": inspector.get_pk_constraint(name),
            "indexes": [plain(index) for index in inspector.get_indexes(name)],
            "rows": [] if name == tables.view.name else connection.exec_driver_sql(f"SELECT * FROM {name}").all(),
        }

    if connection.dialect.name == "sqlite":
        rest = """
            SELECT type, name, sql LIKE '%WITHOUT ROWID%' FROM sqlite_master
            WHERE type != 'view' AND name NOT GLOB 'sqlite_stat*'
        """
    else:
        rest = """
            SELECT relname, concat(reloptions, attname, attoptions, attstattarget, attstorage)
            FROM pg_class JOIN pg_attribute ON attrelid = oid
            WHERE relnamespace = current_schema()::regnamespace AND relkind != 'v' AND attnum > 0
            UNION ALL SELECT stxname, stxkeys::text FROM pg_statistic_ext
        """
    return {
        "tables": {name: table(name) for name in inspector.get_table_names()},
        "rest": sorted(connection.exec_driver_sql(rest)),
    }


def test_a_new_index_needs_no_alembic(tmp_path):
    code = "import sys, typeindex.db.database as d; d.Database(sys.argv[1]).upgrade(); print('alembic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "new.db"], text=True) == "False\n"


def upgrade(target, monkeypatch, migration="SELECT 1"):
    with closing(Database(target)) as database, database.writing() as connection:
        monkeypatch.setattr(migrate, "run_migrations", lambda connection: connection.exec_driver_sql(migration))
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
