"""What makes one very large transaction on SQLite quick."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from typeindex.db import tables


@contextmanager
def without_indexes(connection: Connection) -> Iterator[None]:
    """Drops our tables' indexes, except the unique ones, and builds them again.

    After an error, the caller must roll back.
    """
    listed = "SELECT name, tbl_name, sql FROM sqlite_master WHERE sql GLOB 'CREATE INDEX *' ORDER BY rowid"
    indexes = [row for row in connection.exec_driver_sql(listed).all() if row.tbl_name in tables.metadata.tables]
    for index in indexes:
        connection.exec_driver_sql(f"DROP INDEX {connection.dialect.identifier_preparer.quote(index.name)}")
    yield
    for index in indexes:
        connection.exec_driver_sql(index.sql)


def shrink_cache(connection: Connection) -> None:
    """Saves memory in a connection that reads most pages only once. It does nothing on a server.

    The setting outlives the transaction, so close the database afterwards.
    """
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA cache_size = -4096").close()


def postpone_checkpoint(connection: Connection) -> None:
    """Makes this transaction's commit leave its pages in the write-ahead log. Later commits are as usual."""
    connection.exec_driver_sql("PRAGMA wal_autocheckpoint = 0").close()


@contextmanager
def checkpointing(engine: Engine) -> Iterator[None]:
    """Copies the write-ahead log into the file on another thread.

    That is mostly waiting for the disk, and blocks nobody.
    """

    def checkpoint() -> None:
        # What is not copied stays safe in the log.
        with suppress(DBAPIError), engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()

    thread = Thread(target=checkpoint)
    thread.start()
    try:
        yield
    finally:
        thread.join()
