"""Lets a SQLite file with an older schema be read as if it had today's, without changing it.

SQLite looks for a name among a connection's temporary objects first. These are made inside a read transaction and go
with it, so that no writer meets them, and the next read sees an upgrade that happened meanwhile.
"""

from functools import cache
from typing import Any

from sqlalchemy import Column, Connection, Table
from sqlalchemy.dialects import sqlite

from typeindex.db import structure, tables


def shadow(connection: Connection) -> None:
    """Makes a temporary twin of each table that the file lacks in whole or in part, and of each of our views."""
    statements = [
        statement for table in tables.metadata.tables.values() if (statement := _shadow_of(connection, table))
    ]
    users_own = structure.existing_names(connection) - structure.own_views(connection)
    statements += [statement for name, statement in _views().items() if name not in users_own]
    connection.exec_driver_sql("PRAGMA query_only = OFF")
    for statement in statements:
        connection.exec_driver_sql(statement)
    connection.exec_driver_sql("PRAGMA query_only = ON")


def _shadow_of(connection: Connection, table: Table) -> str | None:
    stored = {row.name for row in connection.exec_driver_sql(f"PRAGMA main.table_info({table.name})")}
    if not stored:
        return f"CREATE TEMP TABLE {table.name} ({', '.join(f'[{column.name}]' for column in table.columns)})"
    if stored.issuperset(table.columns.keys()):
        return None
    columns = (f"[{c.name}]" if c.name in stored else f"{_older_value(c)} AS [{c.name}]" for c in table.columns)
    return f"CREATE TEMP VIEW {table.name} AS SELECT {', '.join(columns)} FROM main.{table.name}"


def _older_value(column: Column[Any]) -> str:
    """Gives the SQL for a column that the file lacks.

    A column that a migration adds is nullable, or a flag that defaults to false, or follows from older ones.
    """
    return str(column.info.get("older", "NULL" if column.nullable else 0))


@cache
def _views() -> dict[str, str]:
    from typeindex.db.views import all_views  # Building them takes time, which only an older file needs to spend.

    return {
        view.name: f"CREATE TEMP VIEW {view.name} AS "
        f"{view.query.compile(dialect=sqlite.dialect(), compile_kwargs={'literal_binds': True})}"
        for view in all_views()
    }
