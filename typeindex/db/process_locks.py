"""Locks that outlast a transaction, and end with their process. Nobody waits for one, so they cannot deadlock."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Final, Protocol

from sqlalchemy import Connection

from typeindex.db.database import Database
from typeindex.db.sqlite import SQLite

if sys.platform != "win32":
    import fcntl

_IN_USE: Final = 0
"""The byte of the lock file on which each process that has it open holds a shared lock."""


class ProcessLocks(Protocol):
    """Locks on 64-bit keys, among the processes that write one index."""

    def take(self, keys: Collection[int]) -> list[int]:
        """Locks the keys that are free, without waiting, and gives them."""

    def release(self, keys: Collection[int]) -> None: ...


def process_locks(database: Database) -> AbstractContextManager[ProcessLocks | None]:
    """Opens the locks for a database. Gives None where they are not available, as for SQLite on Windows."""
    if not isinstance(database.backend, SQLite):
        return _on_server(database)
    return nullcontext() if sys.platform == "win32" else _in_file(Path(f"{database.backend.path.resolve()}-claims"))


class _AdvisoryLocks:
    """PostgreSQL's locks for a session, on a connection of their own."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self._database = database
        self._connection = connection

    def take(self, keys: Collection[int]) -> list[int]:
        return self._call("pg_try_advisory_lock", keys)

    def release(self, keys: Collection[int]) -> None:
        self._call("pg_advisory_unlock", keys)

    def _call(self, function: str, keys: Collection[int]) -> list[int]:
        from typeindex.db.postgres import for_keys  # Its driver is in an extra.

        with self._database.translating_errors():
            return [key for key, is_done in self._connection.exec_driver_sql(for_keys(function, keys)) if is_done]


@contextmanager
def _on_server(database: Database) -> Iterator[ProcessLocks]:
    with database.connected() as connection:
        try:
            # The transaction stays open, so that a connection pooler cannot pass the session on. It reads no table.
            connection.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0"
            )
            yield _AdvisoryLocks(database, connection)
        finally:
            connection.invalidate()


class _ByteLocks:
    """The system's locks on single bytes of an empty file."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def take(self, keys: Collection[int]) -> list[int]:
        return [key for key in keys if _try_lock(self._descriptor, fcntl.LOCK_EX, _byte(key))]

    def release(self, keys: Collection[int]) -> None:
        for key in keys:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN, 1, _byte(key))


@contextmanager
def _in_file(path: Path) -> Iterator[ProcessLocks | None]:
    """Opens locks in a file beside the database, which the last process to leave removes.

    The database's own file would not do: closing it would drop SQLite's locks.
    """
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except OSError:  # It is another user's.
        yield None
        return
    try:
        yield _ByteLocks(descriptor) if _try_lock(descriptor, fcntl.LOCK_SH, _IN_USE) else None
    finally:
        if _try_lock(descriptor, fcntl.LOCK_EX, _IN_USE) and os.fstat(descriptor).st_size == 0:
            with suppress(OSError):
                path.unlink()
        os.close(descriptor)


def _byte(key: int) -> int:
    return _IN_USE + 1 + key % (1 << 62)


def _try_lock(descriptor: int, kind: int, byte: int) -> bool:
    try:
        fcntl.lockf(descriptor, kind | fcntl.LOCK_NB, 1, byte)
    except OSError:
        return False
    return True
