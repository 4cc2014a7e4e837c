"""The backend for SQLite."""

import math
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, Final, TypeVar

from sqlalchemy import Boolean, Column, Connection, QueuePool, Table, create_engine, event
from sqlalchemy.pool import ConnectionPoolEntry

from typeindex.db import parameter_types, user_sql
from typeindex.db.backend import Row, Rows, UnstorableText
from typeindex.db.sql_log import logged
from typeindex.db.stopping import ABANDONED
from typeindex.errors import DatabaseError, QueryError
from typeindex.log import logger

_READING_ACTIONS: Final = frozenset(
    {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
)
_READING_PRAGMAS: Final = frozenset({"table_info", "table_xinfo", "table_list", "index_list", "index_info"})
_REFUSAL: Final = re.compile("one statement at|cannot modify|not authorized|authorization denied")
_ROWS_PER_INSERT: Final = 40
_OLDEST_VERSION: Final = (3, 35)  # The first with MATERIALIZED.
_QUIET_WAIT: Final = 5.0  # Seconds.
_PAGE_BYTES: Final = 8 << 10
"""The page size of a new file.

A first ingest is slower with the usual 4 KB, and a further project takes more room with 16 KB.
"""
_LOG_BYTES: Final = 64 << 20


_AnyConnection = TypeVar("_AnyConnection", bound=sqlite3.Connection)


class _ReadOnlyConnection(sqlite3.Connection):
    """A connection for a user who cannot write the file or its folder. It is closed after one transaction."""

    opened_at: tuple[int, int] | None = None
    """The file's time and size, if it is read without locks."""


class SQLite:
    """The backend for a SQLite file."""

    upgrades_on_write = True
    driver_error: type[Exception] = sqlite3.Error

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise DatabaseError(
                f"{path}: typeindex needs SQLite {'.'.join(map(str, _OLDEST_VERSION))} or later, and this Python has "
                f"{sqlite3.sqlite_version}. Use a Python with a newer one, or PostgreSQL."
            )
        self.name = str(path)
        self.path = path.absolute()
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        event.listen(self.engine, "checkin", _close_if_read_only)
        self._identity: tuple[int, int] | None = None

    def was_replaced(self) -> bool:
        """Whether the path has come to name another file since this was last asked."""
        try:
            status = self.path.stat()
        except OSError:
            return False
        before, self._identity = self._identity, (status.st_dev, status.st_ino)
        return before not in (None, self._identity)

    def exists(self) -> bool:
        if self.path.exists() and not self.path.is_file():
            raise DatabaseError(f"{self.name}: it is not a file. Name a SQLite file or a postgresql:// URL.")
        return self.path.exists()

    def create(self) -> None:
        if self.exists():
            return
        try:
            self.path.touch()
        except OSError as error:
            raise DatabaseError(f"{self.name}: cannot create the database: {error.strerror}.") from None

    def _connect(self) -> sqlite3.Connection:
        path = Path(os.path.realpath(self.path))  # SQLite keeps its log beside the file, and not beside a link to it.
        connection: sqlite3.Connection
        if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
            # Even readers open it for writing, or they could not remove the -wal and -shm files when they finish.
            connection = self._open("mode=rw", sqlite3.Connection)
        elif any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal")):
            # A writer is at work, and its files serve this user too, for writing if their permissions allow.
            connection = self._open("mode=rw", _ReadOnlyConnection)
        else:
            # Locking would make -wal and -shm files that the owner cannot write. `reading` checks instead.
            version = self._time_and_size()
            connection = unlocked = self._open("immutable=1", _ReadOnlyConnection)
            unlocked.opened_at = version
        try:
            self._execute_when_unlocked(connection, "PRAGMA cache_size = -65536")
        except BaseException:
            connection.close()
            raise
        return connection

    def _open(self, mode: str, kind: type[_AnyConnection]) -> _AnyConnection:
        uri = f"{self.path.as_uri()}?{mode}"
        return kind(uri, uri=True, timeout=_QUIET_WAIT, isolation_level=None, check_same_thread=False)

    def _time_and_size(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _execute_when_unlocked(self, driver: sqlite3.Connection, statement: str) -> None:
        """Runs a statement once no other writer blocks it, however long that takes. Short waits keep Ctrl-C working."""
        started = time.monotonic()
        with logged(statement):
            try:
                driver.execute(statement).fetchall()
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
                self._retry_while_locked(driver, statement, started)

    def _retry_while_locked(self, driver: sqlite3.Connection, statement: str, started: float) -> None:
        import tenacity  # Most commands never wait, and need not pay for the import.

        has_told = False

        def tell(_: tenacity.RetryCallState) -> None:
            nonlocal has_told
            if not has_told and time.monotonic() - started >= _QUIET_WAIT / 2:
                has_told = True
                logger.warning("%s: waiting for another process, which has locked the database.", self.name)

        is_busy = tenacity.retry_if_exception(_is_busy)
        stop = tenacity.stop_when_event_set(ABANDONED.get() or threading.Event())
        tenacity.Retrying(retry=is_busy, wait=tenacity.wait_fixed(0.01), stop=stop, before_sleep=tell, reraise=True)(
            lambda: driver.execute(statement).fetchall()
        )

    @contextmanager
    def reading(self, connection: Connection) -> Iterator[None]:
        driver = _driver(connection)
        connection.exec_driver_sql("PRAGMA query_only = ON")
        connection.exec_driver_sql("BEGIN")
        self._execute_when_unlocked(driver, "PRAGMA schema_version")  # The first read takes the lock.
        try:
            yield
        finally:
            if isinstance(driver, _ReadOnlyConnection) and driver.opened_at not in (None, self._time_and_size()):
                raise DatabaseError(f"{self.name}: its owner changed it while it was being read. Ask again.")

    def begin_write(self, connection: Connection, *, shared: bool = False) -> None:
        """Starts a write transaction. A file has one writer at a time, shared or not."""
        driver = _driver(connection)
        connection.exec_driver_sql("PRAGMA query_only = OFF")
        # With a write-ahead log, readers and the writer do not block each other. Someone else's file keeps its mode.
        self._execute_when_unlocked(driver, "PRAGMA schema_version")
        if connection.exec_driver_sql("PRAGMA page_count").scalar() == 0:
            connection.exec_driver_sql(f"PRAGMA page_size = {_PAGE_BYTES}")
            self._execute_when_unlocked(driver, "PRAGMA journal_mode = WAL")
        if connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal":
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
            pages = _LOG_BYTES // connection.exec_driver_sql("PRAGMA page_size").scalar_one()
            connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {pages}").close()
        self._execute_when_unlocked(driver, "BEGIN IMMEDIATE")

    def waiting(self, connection: Connection) -> AbstractContextManager[None]:
        return nullcontext()

    def lock(self, connection: Connection, keys: Collection[int]) -> None:
        """Does nothing: the one writer holds all keys."""

    def require_unicode(self, connection: Connection) -> None:
        """Does nothing: each of SQLite's encodings is Unicode."""

    def can_store(self, text: str) -> bool:
        return True

    def unstorable(self, error: BaseException) -> UnstorableText | None:
        return None

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        # Any failure undoes the whole transaction, so OR FAIL can spare each statement a journal of its own.
        start = f"INSERT OR FAIL INTO {table.name} ({', '.join(table.columns.keys())}) VALUES "
        markers = f"({', '.join('?' * len(table.columns))})"
        values = _flat_values(table, rows)
        # Many rows to a statement open each index once for them all.
        done = 0
        for count in (_ROWS_PER_INSERT, 1):
            size = count * len(table.columns)
            if starts := range(done, len(values) - size + 1, size):
                groups = (values[at : at + size] for at in starts)
                _driver(connection).executemany(start + ", ".join([markers] * count), groups)
                done = starts[-1] + size

    def insert_missing(self, connection: Connection, key: Column[Any], rows: Sequence[Row]) -> set[Any]:
        self.insert(connection, key.table, rows)
        place = key.table.columns.keys().index(key.name)
        return {row[place] for row in rows}

    def analyze(self, connection: Connection, tables: Sequence[Table]) -> None:
        for table in tables:
            connection.exec_driver_sql(f"ANALYZE {table.name}")

    def analyze_refilled(self, connection: Connection) -> None:
        """SQLite keeps no statistics of an empty table."""

    @contextmanager
    def user_query(self, connection: Connection, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        user_sql.require_start(sql, ("SELECT", "WITH", "VALUES", "EXPLAIN", "PRAGMA"))
        statement, values = user_sql.numbered(sql, parameters, lambda number: f"?{number}")
        values = [int(value) if isinstance(value, bool) else value for value in parameter_types.typed(sql, values)]
        for name in user_sql.parameter_names(sql):
            if isinstance(value := parameters[name], int) and not -(1 << 63) <= value < 1 << 63:
                raise QueryError(f"the parameter :{name} does not fit SQLite's 64-bit integers. Give it as a float.")
        driver = _driver(connection)
        driver.set_authorizer(_authorize)
        # Python runs its signal handlers only between bytecodes, so without this Ctrl-C would wait for the query.
        driver.set_progress_handler(lambda: 0, 100_000)
        try:
            with closing(driver.execute(statement, values)) as cursor:
                yield Rows(tuple(column[0] for column in cursor.description or ()), cursor)
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            is_refusal = code == sqlite3.SQLITE_AUTH or _REFUSAL.search(str(error))
            raise QueryError(f"{user_sql.READ_ONLY if is_refusal else error}.") from None
        finally:
            driver.set_authorizer(None)

    def limit_query(self, connection: Connection) -> None:
        driver = _driver(connection)
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 20)
        driver.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, 200)

    def stopper(self, connection: Connection) -> Callable[[], None]:
        return _driver(connection).interrupt

    def file_access(self, connection: Connection) -> str | None:
        return None  # The authorizer refuses ATTACH and extensions, and nothing else in SQLite opens a file.

    def is_transient(self, error: BaseException) -> bool:
        return False

    def explain(self, error: BaseException) -> str:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return "it is not a SQLite database. Name another file with `target=`"
        return str(error)


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def _close_if_read_only(driver: object, entry: ConnectionPoolEntry) -> None:
    if isinstance(driver, _ReadOnlyConnection):
        entry.invalidate()


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _flat_values(table: Table, rows: Sequence[Row]) -> list[Any]:
    """All the rows' values in one list, with numbers for bools and None.

    The driver looks for an adapter for each of those, which is slow, and may find the host program's. It binds numbers
    as they are, and SQLite stores NaN as NULL.
    """
    width, null = len(table.columns), math.nan
    assert set(map(len, rows)) <= {width}, table.name
    values: list[Any] = [*chain.from_iterable(rows)]
    for place, column in enumerate(table.columns):
        is_flag = isinstance(column.type, Boolean)
        if is_flag and column.nullable:
            values[place::width] = [null if value is None else int(value) for value in values[place::width]]
        elif is_flag:
            values[place::width] = bytes(values[place::width])
        elif column.nullable:
            values[place::width] = [null if value is None else value for value in values[place::width]]
    return values


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        is_allowed = first in _READING_PRAGMAS
    elif action == sqlite3.SQLITE_UPDATE:
        is_allowed = first == "sqlite_master"  # Asked when json_each() starts; `query_only` stops a real update.
    else:
        is_allowed = action in _READING_ACTIONS and second != "load_extension"
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY
