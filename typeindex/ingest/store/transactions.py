"""The transactions of one snapshot's ingest."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from typeindex.db.database import Database
from typeindex.db.writer import COLLECTIONS, Writer, counter, writing


class Overtaken(Exception):
    """Unused rows were freed during the ingest, and some that it relies on may be among them."""


class Transactions:
    """Takes the writer's lock for one step at a time, so that other ingests can interleave.

    Given a `held` transaction it does everything in that one, where nothing can overtake it.
    """

    def __init__(self, database: Database, held: Writer | None = None) -> None:
        self.database = database
        self._held = held
        self._collections: int | None = None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if self._held:
            yield self._held.connection
            return
        with self.database.reading() as connection:
            self._check(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        if self._held:
            yield self._held
            return
        with writing(self.database) as writer:
            self._check(writer.connection)
            yield writer

    def _check(self, connection: Connection) -> None:
        collections = counter(connection, COLLECTIONS)
        if self._collections not in (None, collections):
            raise Overtaken
        self._collections = collections
