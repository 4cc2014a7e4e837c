"""Fresh databases of either kind, and direct access to them."""

import itertools
import shutil
import sqlite3
from contextlib import closing

import psycopg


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


def is_postgres(target):
    return str(target).startswith("postgres")


def execute(target, *statements):
    """Behind typeindex's back. Gives the last statement's rows."""
    connection = psycopg.connect(target) if is_postgres(target) else sqlite3.connect(target)
    with closing(connection):
        for statement in statements:
            cursor = connection.execute(statement)
        found = cursor.fetchall() if cursor.description else None
        connection.commit()
        return found
