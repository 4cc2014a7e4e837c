"""Write transactions, bulk inserts and counters."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Table, insert, select, update

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.database import Database
from typeindex.db.sql import among
from typeindex.db.sql_log import logged

COLLECTIONS: Final = "collections"
"""Counts the times that unused rows were freed. What a writer saw before one may be gone after it."""


class Writer:
    """One transaction, during which no other writer runs."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self.database = database
        self.connection = connection

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            with logged(f"INSERT INTO {table.name} -- {len(rows)} rows"):
                self.database.backend.insert(self.connection, table, rows)

    def present(self, column: ColumnElement[Any], values: Sequence[int]) -> set[int]:
        return set(self.connection.scalars(select(column).where(among(column, values)).distinct()))

    def insert_sets(self, table: Table, sets: Mapping[int, Sequence[Row]]) -> None:
        """Add the sets of rows that the table lacks. A set's id is a digest of its rows."""
        present = self.present(table.c.set_id, list(sets))
        self.insert(table, [(set_id, *row) for set_id in sorted(sets.keys() - present) for row in sets[set_id]])

    def advance(self, name: str, count: int = 1) -> int:
        """Take `count` numbers from a counter, and give the first."""
        before = counter(self.connection, name)
        self.set_counter(name, before + count)
        return before + 1

    def set_counter(self, name: str, value: int) -> None:
        if not self.connection.execute(update(t.counter).where(t.counter.c.name == name).values(value=value)).rowcount:
            self.connection.execute(insert(t.counter).values(name=name, value=value))


def counter(connection: Connection, name: str) -> int:
    return int(connection.scalar(select(t.counter.c.value).where(t.counter.c.name == name)) or 0)


@contextmanager
def writing(database: Database) -> Iterator[Writer]:
    with database.writing() as connection:
        yield Writer(database, connection)
