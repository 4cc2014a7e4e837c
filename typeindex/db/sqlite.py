"""SQLite."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Final

from sqlalchemy import Connection, QueuePool, Table, create_engine

from typeindex.db import user_sql
from typeindex.db.backend import Row, Rows
from typeindex.errors import DatabaseError, QueryError

_READING_ACTIONS: Final = frozenset(
    {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
)
_READING_PRAGMAS: Final = frozenset({"table_info", "table_xinfo", "table_list", "index_list", "index_info"})
_NUMBER: Final = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d{0,14}[1-9])?", re.ASCII)
_ROWS_PER_INSERT: Final = 40

# The driver searches at length for a way to adapt each bool and None, and then binds them as they are. Telling it so
# changes no result, for us or for other users of the module.
for _kind, _adapter in ((bool, int), (type(None), {}.get)):
    if (_kind, sqlite3.PrepareProtocol) not in sqlite3.adapters:
        sqlite3.adapters[_kind, sqlite3.PrepareProtocol] = _adapter


class SQLite:
    upgrades_on_write = True
    driver_error: type[Exception] = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.path = path.absolute()
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)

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
        # Even readers open it for writing, or they could not remove the -wal and -shm files when they finish.
        # Where those cannot be made, nobody can be writing, and the file can be read as it is.
        is_frozen = not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists()
        uri = f"{self.path.as_uri()}?{'immutable=1' if is_frozen else 'mode=rw'}"
        connection = sqlite3.connect(uri, uri=True, timeout=5, isolation_level=None, check_same_thread=False)
        try:
            _when_free(lambda: connection.execute("PRAGMA cache_size = -65536"))
        except BaseException:
            connection.close()
            raise
        return connection

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA query_only = ON")
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: Connection) -> None:
        driver = _driver(connection)
        driver.execute("PRAGMA query_only = OFF")
        # With a write-ahead log, readers and the writer do not block each other. Someone else's file keeps its mode.
        if driver.execute("PRAGMA page_count").fetchone() == (0,):
            _when_free(lambda: driver.execute("PRAGMA journal_mode = WAL"))
        if driver.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            driver.execute("PRAGMA synchronous = NORMAL")
            driver.execute("PRAGMA wal_autocheckpoint = 16384")
        connection.begin()
        _when_free(lambda: driver.execute("BEGIN IMMEDIATE"))

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        # Any failure undoes the whole transaction, so OR FAIL can spare each statement a journal of its own.
        start = f"INSERT OR FAIL INTO {table.name} ({', '.join(table.columns.keys())}) VALUES "
        markers = f"({', '.join('?' * len(table.columns))})"
        # Many rows to a statement open each index once for them all.
        whole = len(rows) - len(rows) % _ROWS_PER_INSERT
        groups = (
            tuple(chain.from_iterable(rows[at : at + _ROWS_PER_INSERT])) for at in range(0, whole, _ROWS_PER_INSERT)
        )
        _driver(connection).executemany(start + ", ".join([markers] * _ROWS_PER_INSERT), groups)
        _driver(connection).executemany(start + markers, rows[whole:])

    def analyze(self, connection: Connection, tables: Sequence[Table]) -> None:
        for table in tables:
            connection.exec_driver_sql(f"ANALYZE {table.name}")

    @contextmanager
    def user_query(self, connection: Connection, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        statement, values = user_sql.numbered(sql, parameters, lambda number: f"?{number}")
        if user_sql.first_word(sql) not in ("SELECT", "WITH", "VALUES", "EXPLAIN", "PRAGMA"):
            raise QueryError(f"{user_sql.READ_ONLY}.")
        driver = _driver(connection)
        driver.set_authorizer(_authorize)
        # Python runs its signal handlers only between bytecodes, so without this Ctrl-C would wait for the query.
        driver.set_progress_handler(lambda: 0, 100_000)
        try:
            with closing(driver.execute(statement, [_inferred(value) for value in values])) as cursor:
                yield Rows(tuple(column[0] for column in cursor.description or ()), cursor)
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            is_refusal = code == sqlite3.SQLITE_AUTH or re.search("one statement at|cannot modify|authoriz", str(error))
            raise QueryError(f"{user_sql.READ_ONLY if is_refusal else error}.") from None
        finally:
            driver.set_authorizer(None)

    def confine(self, connection: Connection) -> Callable[[], None]:
        driver = _driver(connection)
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1 << 20)
        driver.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, 200)
        return driver.interrupt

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


def _when_free(action: Callable[[], object]) -> None:
    """Wait for other writers, however long they take. Short waits keep Ctrl-C working."""
    while True:
        try:
            action()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.01)
        else:
            return


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        is_allowed = first in _READING_PRAGMAS
    elif action == sqlite3.SQLITE_UPDATE:
        is_allowed = first == "sqlite_master"  # Asked when json_each() starts; `query_only` stops a real update.
    else:
        is_allowed = action in _READING_ACTIONS and second != "load_extension"
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _inferred(value: object) -> object:
    """PostgreSQL reads '5' as a number where one is needed. SQLite would make `count(*) > '5'` always false."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        number = float(value) if "." in value else int(value)
        return number if str(number) == value else value
    return value
