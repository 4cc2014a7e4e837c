"""Fresh databases of either kind, and direct access to them."""

import itertools
import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import Dialect

only_sqlite = pytest.mark.databases("sqlite")
"""For a test whose subject is not SQL. Another test must run the same queries on PostgreSQL."""
only_postgres = pytest.mark.databases("postgres")
on_both = pytest.mark.databases("sqlite", "postgres")
"""The default. It marks the exceptions in a module that is `only_sqlite`."""


class Databases:
    def __init__(self, folder, server=None):
        self.folder = folder
        self.server = server
        self._numbers = itertools.count()
        self._names = {}

    def new(self, like=None):
        if self.server:
            name = self.server.create(self._names.get(like))
            self._names[self.server.url(name)] = name
            return self.server.url(name)
        path = self.folder / f"index{next(self._numbers)}.db"
        if like:
            shutil.copy(like, path)
        return str(path)

    def drop(self, target):
        if self.server:
            self.server.drop(self._names[target])
        else:
            for path in self.folder.glob(f"{target.rpartition('/')[2]}*"):
                path.unlink()


class CompiledStatements(dict):
    """SQLAlchemy's cache of compiled statements, shared by all engines. Their keys differ only in the dialect."""

    def get(self, key):
        return super().get(self._shared(key))

    def __setitem__(self, key, compiled):
        super().__setitem__(self._shared(key), compiled)

    @staticmethod
    def _shared(key):
        return tuple(part.name if isinstance(part, Dialect) else part for part in key)


def is_postgres(target):
    return str(target).startswith("postgres")


def execute(target, *statements):
    """Behind typeindex's back. Gives the last statement's rows."""
    connection = psycopg.connect(target) if is_postgres(target) else sqlite3.connect(target)
    with closing(connection):
        if is_postgres(target):
            connection.execute("SET jit = off")  # Compiling a query of the views takes far longer than running it.
        for statement in statements:
            cursor = connection.execute(statement)
        found = cursor.fetchall() if cursor.description else None
        connection.commit()
        return found
