"""The backend for PostgreSQL, through psycopg 3."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Final

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Column, Connection, Dialect, Table, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from typeindex.db import tables, user_sql
from typeindex.db.backend import Row, Rows, UnstorableText
from typeindex.errors import DatabaseError, QueryError
from typeindex.log import logger

_WRITER_LOCK: Final = 0x74797065  # "type"
# A limit on time is meant for work, and not for waiting one's turn.
_LIFT_LIMITS: Final = "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0"
_RESTORE_LIMITS: Final = "SET LOCAL statement_timeout TO DEFAULT; SET LOCAL lock_timeout TO DEFAULT"
_UNIVERSAL_ENCODINGS: Final = ("UTF8", "SQL_ASCII")  # The second stores whatever bytes it is given.
# The schema in which the search path finds an index, or else would make one; and the first schema on that path.
_SCHEMAS: Final = f"""
    SELECT coalesce((
        SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE relname = '{tables.VERSION_TABLE}' AND nspname = ANY (current_schemas(false))
        ORDER BY array_position(current_schemas(false), nspname) LIMIT 1
    ), current_schema(), ''), coalesce(current_schema(), '')"""
_FETCH_SIZE: Final = 2000
# JIT compiling takes longer than it saves on queries of this size. The default cost of a page is that of a spinning
# disk, and makes the planner scan a table for a few hundred keys.
_SETTINGS: Final = "; ".join(
    f"SET LOCAL {setting}"
    for setting in ("jit = off", "random_page_cost = 1.1", "TIME ZONE 'UTC'", "cursor_tuple_fraction = 1")
)
# A shared writer only looks up keys, often in tables that it has just filled, of which the planner knows nothing.
_BY_KEY: Final = "; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"
# The planner multiplies a table's pages by the rows per page that it last saw. If all rows were deleted then, it
# takes the table as empty however it grows, and joins it by reading all of it for each row.
_SEEN_EMPTY: Final = """
    SELECT name FROM unnest(%s::text[]) AS name JOIN pg_class ON oid = to_regclass(name)
    WHERE reltuples = 0 AND relpages > 0 ORDER BY name"""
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
    """The backend for a PostgreSQL server."""

    upgrades_on_write = False
    driver_error: type[Exception] = psycopg.Error

    def __init__(self, target: str) -> None:
        url = _parsed(target)
        self._has_named_schema = False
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
        """Does nothing: making a database is the administrator's job."""

    @contextmanager
    def reading(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {_SETTINGS}")
        yield

    def begin_write(self, connection: Connection, *, shared: bool = False) -> None:
        # Whatever the server's default, each statement must see what other writers have committed.
        connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; {_LIFT_LIMITS}")
        lock = f"pg_advisory_xact_lock{'_shared' if shared else ''}({_WRITER_LOCK}, hashtext(own))"
        locking = f"SELECT own, first, {lock} FROM ({_SCHEMAS}) AS schemas (own, first)"
        schema, first_schema, _ = connection.exec_driver_sql(locking).one()
        # The writer before may have made the index, in another schema. For a shared writer it was there already.
        while not shared and connection.exec_driver_sql(_SCHEMAS).scalar() != schema:
            schema, first_schema, _ = connection.exec_driver_sql(locking).one()
        connection.exec_driver_sql(_RESTORE_LIMITS + (_BY_KEY if shared else ""))
        if schema != first_schema:
            # What an upgrade creates belongs beside the tables.
            connection.exec_driver_sql("SELECT set_config('search_path', quote_ident(%s), true)", (schema,))
            if not self._has_named_schema:
                self._has_named_schema = True
                logger.warning(
                    "%s: using the index in the schema %s, since %s, the first on the search path, has none.",
                    self.name,
                    schema,
                    first_schema,
                )

    @contextmanager
    def waiting(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql(_LIFT_LIMITS)
        yield
        connection.exec_driver_sql(_RESTORE_LIMITS)

    def lock(self, connection: Connection, keys: Collection[int]) -> None:
        connection.exec_driver_sql(f"{_LIFT_LIMITS}; {for_keys('pg_advisory_xact_lock', keys)}; {_RESTORE_LIMITS}")

    def require_unicode(self, connection: Connection) -> None:
        encoding = _driver(connection).info.parameter_status("server_encoding")
        if encoding not in _UNIVERSAL_ENCODINGS:
            raise DatabaseError(
                f"{self.name}: its encoding is {encoding}, which cannot hold every Python name. "
                "Use a database that was created with ENCODING 'UTF8'."
            )

    def can_store(self, text: str) -> bool:
        if text.isascii():
            return True
        try:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("SELECT length(%s)", (text,))
        except DBAPIError as error:
            if isinstance(error.orig, psycopg.errors.UntranslatableCharacter):
                return False
            raise DatabaseError(f"{self.name}: {self.explain(error.orig or error).rstrip('.')}.") from None
        return True

    def unstorable(self, error: BaseException) -> UnstorableText | None:
        if not isinstance(error, psycopg.errors.UntranslatableCharacter):
            return None
        # In any language, the server's message has the character's bytes, and names its own encoding last.
        message = error.diag.message_primary or ""
        character = bytes.fromhex("".join(re.findall(r"0x([0-9a-f]{2})", message))).decode(errors="replace")
        encoding = "/".join(name for name in re.findall(r"[A-Z][A-Z0-9_]{2,}", message) if name != "UTF8")
        return UnstorableText(f"the database's encoding, {encoding}, has no character {character!r}.")

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        statement = f"COPY {table.name} ({', '.join(table.columns.keys())}) FROM STDIN (FORMAT binary)"
        with _driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(_type_names(table, connection.dialect))
            for row in rows:
                copy.write_row(row)

    def insert_missing(self, connection: Connection, key: Column[Any], rows: Sequence[Row]) -> set[Any]:
        # COPY cannot skip a row. All writers add in the order of the keys, so no two can wait for each other.
        table, names = key.table.name, [str(column.name) for column in key.table.columns]
        statement = (
            f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s::json) ORDER BY {key.name}"
            f" ON CONFLICT ({key.name}) DO NOTHING RETURNING {key.name}"
        )
        records = orjson.dumps([dict(zip(names, row, strict=True)) for row in rows]).decode()
        with self.waiting(connection):
            return {added for (added,) in _driver(connection).execute(statement, (records,)).fetchall()}

    def analyze(self, connection: Connection, tables: Sequence[Table]) -> None:
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(table.name for table in tables)}")

    def analyze_refilled(self, connection: Connection) -> None:
        for name in connection.exec_driver_sql(_SEEN_EMPTY, (list(tables.metadata.tables),)).scalars().all():
            if connection.exec_driver_sql(f"SELECT EXISTS (SELECT FROM {name})").scalar():
                with self.waiting(connection):
                    connection.exec_driver_sql(f"ANALYZE {name}")

    @contextmanager
    def user_query(self, connection: Connection, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        user_sql.require_start(sql, (*user_sql.QUERIES, "EXPLAIN", "SHOW"))
        statement, values = user_sql.numbered(sql, parameters, lambda number: f"${number}")
        driver = _driver(connection)
        try:
            # Both ways use the extended protocol, in which the server itself refuses a second statement.
            if user_sql.first_word(sql) in ("EXPLAIN", "SHOW"):
                statement = user_sql.from_first_word(statement)
                if user_sql.first_word(sql) == "EXPLAIN":
                    statement = _checked_explain(driver, statement, values)
                with psycopg.RawCursor(driver) as cursor:
                    yield _rows(cursor.execute(statement, values, binary=True))
            else:
                with psycopg.RawServerCursor(driver, "typeindex") as streaming:
                    streaming.itersize = _FETCH_SIZE
                    yield _rows(streaming.execute(statement, values))
        except psycopg.Error as error:
            if driver.broken or self.unstorable(error):
                raise
            message = error.diag.message_primary or str(error)
            if error.sqlstate == "25006" or any(part in message for part in ("multiple commands", "DECLARE CURSOR")):
                raise QueryError(f"{user_sql.READ_ONLY}.") from None
            raise QueryError(f"{message}. {error.diag.message_hint or ''}".strip()) from None

    def limit_query(self, connection: Connection) -> None:
        """Does nothing: the server's own settings do that."""

    def stopper(self, connection: Connection) -> Callable[[], None]:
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


def for_keys(function: str, keys: Collection[int]) -> str:
    """A query that calls one of the advisory lock functions for each key, and gives each key with the result.

    The keys are taken in order, which rules out a deadlock. Mixing in a table's id keeps two indexes apart.
    """
    listed = ",".join(map(str, sorted(keys)))
    own = f"'{tables.VERSION_TABLE}'::regclass::oid::bigint"
    return f"SELECT key, {function}(key # {own}) FROM unnest('{{{listed}}}'::bigint[]) AS key"


def _checked_explain(driver: psycopg.Connection[Any], statement: str, values: Sequence[object]) -> str:
    """Gives an EXPLAIN to run, if it explains a query that only reads.

    A read-only transaction lets EXPLAIN ANALYZE create a table. But the server declares no cursor for what writes.
    """
    start, query = user_sql.split_explain(statement)
    user_sql.require_start(query, user_sql.QUERIES)
    with psycopg.RawServerCursor(driver, "typeindex") as unread:
        unread.execute(query, values)
    return f"{start} {query}"


def _type_names(table: Table, dialect: Dialect) -> list[str]:
    return [column.type.compile(dialect).partition(" COLLATE")[0].lower() for column in table.columns]


def _parsed(target: str) -> URL:
    # No message may echo the target: a mistyped URL still holds its password.
    malformed = DatabaseError(
        "the database URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with any of `@:/?#` in the "
        "password or an option percent-encoded."
    )
    scheme, separator, address = target.partition("://")
    hosts = address.partition("?")[0].rpartition("@")[2].partition("/")[0]
    try:
        address = _with_encoded_options(address)
        url = _as_libpq_reads(address) if "," in hosts or "%" in hosts else make_url(scheme + separator + address)
    except (ArgumentError, ValueError, psycopg.Error):
        raise malformed from None
    if "@" in f"{url.host}{url.database}":
        raise malformed
    return url


def _with_encoded_options(address: str) -> str:
    """Percent-encodes each `@` in a URL's options. libpq takes it as it is, and SQLAlchemy as the end of a password."""
    # For libpq, the user and the password end at the first `@`, unless a `/` comes before that.
    credentials = match[0] if (match := re.match(r"[^@/]*@", address)) else ""
    if re.search(r"\?\w+=", credentials):
        raise ValueError("part of an option would be read as the host")
    place, _, options = address.removeprefix(credentials).partition("?")
    if "@" not in options:
        return address
    _as_libpq_reads(address)  # It raises if what looks like options is the rest of a password.
    return f"{credentials}{place}?{options.replace('@', '%40')}"


def _as_libpq_reads(address: str) -> URL:
    """Parses a URL with libpq.

    SQLAlchemy takes several hosts, or a socket's folder as the host, only in a URL's query.
    """
    options = {key: str(value) for key, value in conninfo_to_dict(f"postgresql://{address}").items()}
    if "@" in options.get("host", "") or not re.fullmatch(r"[\d,]*", options.get("port", "")):
        raise ValueError("part of the password was read as a host or a port")
    user, password, database = (options.pop(key, None) for key in ("user", "password", "dbname"))
    return URL.create("postgresql", user, password, database=database, query=options)


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver


def _rows(cursor: psycopg.Cursor[Any]) -> Rows:
    return Rows(tuple(column.name for column in cursor.description or ()), iter(cursor))
