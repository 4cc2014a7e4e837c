"""PostgreSQL, through psycopg 3."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Final

import psycopg
from sqlalchemy import URL, Connection, Table, create_engine

from typeindex.db import user_sql
from typeindex.db.backend import Row, Rows
from typeindex.errors import QueryError

_WRITER_LOCK: Final = 0x74797065  # "type"
_FETCH_SIZE: Final = 2000
# JIT compiling takes longer than it saves on queries of this size. The default cost of a page is that of a spinning
# disk, and makes the planner scan a table for a few hundred keys.
_SETTINGS: Final = "; ".join(
    f"SET LOCAL {setting}"
    for setting in ("jit = off", "random_page_cost = 1.1", "TIME ZONE 'UTC'", "cursor_tuple_fraction = 1")
)
# A query can switch to any role that its own is a member of, so each of those counts.
_PRIVILEGED: Final = """
    SELECT session_user FROM pg_roles r
    WHERE pg_has_role(session_user, r.oid, 'MEMBER') AND (
        r.rolsuper OR r.rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
        OR EXISTS (
            SELECT FROM pg_proc p WHERE has_function_privilege(r.oid, p.oid, 'EXECUTE') AND p.proname IN (
                'pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file', 'lo_import', 'lo_export',
                'dblink', 'dblink_connect_u')))
    LIMIT 1"""


class Postgres:
    upgrades_on_write = False
    driver_error: type[Exception] = psycopg.Error

    def __init__(self, url: URL) -> None:
        secret_keys = [key for key in url.query if "password" in key.lower()]
        self._secrets = [str(secret) for secret in (url.password, *map(url.query.get, secret_keys)) if secret]
        self.name = url.difference_update_query(secret_keys).render_as_string(hide_password=True)
        defaults = {"connect_timeout": "10", "application_name": "typeindex", "client_encoding": "utf8"}
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        # A prepared statement's generic plan misjudges common types, and connection poolers refuse them.
        self.engine = create_engine(url, pool_pre_ping=True, connect_args={"prepare_threshold": None})

    def exists(self) -> bool:
        return True

    def create(self) -> None:
        """Making a database is the administrator's job."""

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {_SETTINGS}")

    def begin_write(self, connection: Connection) -> None:
        # Whatever the server's default, each statement must see what the writer before committed.
        connection.exec_driver_sql(
            f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {_SETTINGS};"
            f" SELECT pg_advisory_xact_lock({_WRITER_LOCK}, hashtext(coalesce(current_schema(), '')))"
        )

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        statement = f"COPY {table.name} ({', '.join(table.columns.keys())}) FROM STDIN"
        with _driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def analyze(self, connection: Connection, tables: Sequence[Table]) -> None:
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(table.name for table in tables)}")

    @contextmanager
    def user_query(self, connection: Connection, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        statement, values = user_sql.numbered(sql, parameters, lambda number: f"${number}")
        word = user_sql.first_word(sql)
        if word not in ("SELECT", "WITH", "VALUES", "TABLE", "EXPLAIN", "SHOW"):
            raise QueryError(f"{user_sql.READ_ONLY}.")
        driver = _driver(connection)
        try:
            # Both ways use the extended protocol, in which the server itself refuses a second statement.
            if word in ("EXPLAIN", "SHOW"):
                with psycopg.RawCursor(driver) as cursor:
                    yield _rows(cursor.execute(statement, values, binary=True))
            else:
                with psycopg.RawServerCursor(driver, "typeindex") as streaming:
                    streaming.itersize = _FETCH_SIZE
                    yield _rows(streaming.execute(statement, values))
        except psycopg.Error as error:
            if driver.broken:
                raise
            message = error.diag.message_primary or str(error)
            if error.sqlstate == "25006" or any(part in message for part in ("multiple commands", "DECLARE CURSOR")):
                raise QueryError(f"{user_sql.READ_ONLY}.") from None
            raise QueryError(f"{message}. {error.diag.message_hint or ''}".strip()) from None

    def confine(self, connection: Connection) -> Callable[[], None]:
        return _driver(connection).cancel_safe

    def file_access(self, connection: Connection) -> str | None:
        role = connection.exec_driver_sql(_PRIVILEGED).scalar()
        return role and (
            f"the PostgreSQL role {role} can reach the server's files. Connect as a role that can only read the "
            "index, such as typeindex_reader in docs/other-tools.md."
        )

    def is_transient(self, error: BaseException) -> bool:
        # No state means that no answer came. 08 is a connection's failure, 57P a shutdown, 53300 a full server.
        return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(
            ("08", "57P", "53300")
        )

    def explain(self, error: BaseException) -> str:
        text = " ".join(str(error).split("\nCONTEXT:")[0].split("\nMultiple connection attempts")[0].split())
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver


def _rows(cursor: psycopg.Cursor[Any]) -> Rows:
    return Rows(tuple(column.name for column in cursor.description or ()), iter(cursor))
