"""Write transactions, bulk inserts and counters."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

from sqlalchemy import Column, ColumnElement, Connection, Table, select, text

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.database import Database
from typeindex.db.sql import among
from typeindex.db.sql_log import logged

PRUNE_COUNTER: Final = "collections"
"""The counter that is raised whenever unused rows are freed. Rows that a writer saw before may be gone after."""
MOST_LOCKS: Final = 128
"""How many keys a writer should lock at once. By default, PostgreSQL has room for this many per two connections."""


class Writer:
    """One write transaction."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self.database = database
        self.connection = connection

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            with logged(f"INSERT INTO {table.name} -- {len(rows)} rows"):
                self.database.backend.insert(self.connection, table, rows)

    def insert_missing(self, key: Column[Any], rows: Sequence[Row]) -> set[Any]:
        """Add rows that were missing when this transaction looked, and give the unique `key` of each that still was.

        It waits for a writer that is adding one of them, so all writers must come to the tables in the same order.
        """
        if not rows:
            return set()
        with logged(f"INSERT INTO {key.table.name} -- {len(rows)} rows"):
            return self.database.backend.insert_missing(self.connection, key, rows)

    def lock(self, keys: Collection[int]) -> None:
        """Keep out the shared writers that ask for any of these keys. Call it once, before all else."""
        self.database.backend.lock(self.connection, keys)

    def advance(self, name: str, count: int = 1) -> int:
        """Take `count` numbers from a counter, and give the first. Others who need it wait until the commit."""
        return self._update_counter(name, count, "ti_counter.value + excluded.value") - count + 1

    def set_counter(self, name: str, value: int) -> None:
        self._update_counter(name, value, "excluded.value")

    def _update_counter(self, name: str, value: int, new_value: str) -> int:
        upsert = text(
            "INSERT INTO ti_counter (name, value) VALUES (:name, :value)"
            f" ON CONFLICT (name) DO UPDATE SET value = {new_value} RETURNING value"
        )
        with self.database.backend.waiting(self.connection):
            return int(self.connection.execute(upsert, {"name": name, "value": value}).scalar_one())


def stored_values(connection: Connection, column: ColumnElement[Any], values: Collection[int]) -> set[int]:
    """Gives the subset of `values` that occurs in the column."""
    return set(connection.scalars(select(column).where(among(column, values)).distinct()).all()) if values else set()


def counter(connection: Connection, name: str) -> int:
    return int(connection.scalar(select(t.counter.c.value).where(t.counter.c.name == name)) or 0)


@contextmanager
def writing(database: Database, *, shared: bool = False) -> Iterator[Writer]:
    with database.writing(shared=shared) as connection:
        yield Writer(database, connection)
