"""Opens an index on either database, checks its schema's version, and hands out transactions."""

import os
import re
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import Connection, column, event, inspect, make_url, select, table
from sqlalchemy.exc import ArgumentError, DBAPIError

from typeindex.db import sql_log, tables
from typeindex.db.backend import Backend, Rows
from typeindex.db.sqlite import SQLite
from typeindex.db.stopping import ABANDONED, raise_if_abandoned, stopping_when
from typeindex.errors import DatabaseError, QueryError
from typeindex.model.text import storable


class Unreachable(DatabaseError):
    """The connection dropped or was refused, which may pass."""


class Database:
    """An index's database. It connects when first used, so that a command that fails early leaves no file behind."""

    def __init__(self, target: str | os.PathLike[str]) -> None:
        self.backend = _backend(os.fspath(target))
        self.address = str(self.backend.path) if isinstance(self.backend, SQLite) else os.fspath(target)
        """What opens it again, whatever the current folder is by then. Unlike `name`, it may hold a password."""
        self.name = self.backend.name
        self.is_local = isinstance(self.backend, SQLite)
        self._is_checked = False
        self._requests = 0
        self._lock = threading.Lock()

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def serving(self, abandoned: threading.Event | None = None) -> Iterator[None]:
        """Marks the time during which a server handles a request. Its reading stops once it is `abandoned`.

        A SQLite file is closed while there is none, so that it can be replaced.

        An open connection would keep the old file's pages, and its write-ahead log, which would damage the new file.
        """
        with self._lock:
            self._requests += 1
        token = ABANDONED.set(abandoned)
        try:
            yield
        finally:
            ABANDONED.reset(token)
            with self._lock:
                self._requests -= 1
                if self.is_local and not self._requests:
                    self._forget_file()

    def _forget_file(self) -> None:
        self.close()
        self._is_checked = False

    def _notice_replacement(self) -> None:
        if isinstance(self.backend, SQLite) and self.backend.was_replaced():
            self._forget_file()

    def traceback_of(self, error: BaseException) -> str:
        """Formats an error for a log: where it was raised, and its message without the database's password."""
        frames = "".join(traceback.format_tb(error.__traceback__))
        return f"{type(error).__name__}: {self.backend.explain(error)}\n{frames}".rstrip()

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """Gives a connection, without a lock or a check of the schema."""
        self._notice_replacement()
        with self.translating_errors(), self.backend.engine.connect() as connection:
            sql_log.watch(connection)
            yield connection

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turns a driver's errors into typeindex's own."""
        try:
            yield
        except (DBAPIError, self.backend.driver_error) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            if unstorable := self.backend.unstorable(cause):
                raise unstorable from None
            kind = Unreachable if self.backend.is_transient(cause) else DatabaseError
            raise kind(f"{self.name}: {self.backend.explain(cause).rstrip('.')}.") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        self._require_existing()
        with self.connected() as connection, self._until_abandoned(connection), self.backend.reading(connection):
            if not self._is_checked:
                revision = self._revision(connection)
                if self._upgrades_on_write(revision):
                    from typeindex.db import older_schema  # It imports both dialects, which takes time.

                    older_schema.shadow(connection)
                else:
                    self._require_current(revision)
            yield connection

    @contextmanager
    def reading_any_revision(self) -> Iterator[Connection]:
        """Like `reading`, but the tables of an older index on a server can be read too, though not its views."""
        if self.is_local or self.stored_revision() in (None, tables.REVISION):
            with self.reading() as connection:
                yield connection
            return
        from typeindex.db import older_schema

        with self.connected() as connection, self._until_abandoned(connection), self.backend.reading(connection):
            older_schema.shadow_in_each_query(connection)
            yield connection

    @contextmanager
    def writing_dry_run(self) -> Iterator[Connection]:
        """Gives a write transaction that is undone at the end, together with any upgrade that it needed."""
        self._require_existing()
        with self.connected() as connection:
            self.backend.begin_write(connection)
            revision = self._revision(connection)
            if self._upgrades_on_write(revision):
                from typeindex.db import migrate

                migrate.upgrade(connection, self.name, is_new=False)
            else:
                self._require_current(revision)
            yield connection

    @contextmanager
    def writing(self, *, shared: bool = False) -> Iterator[Connection]:
        """Gives a write transaction, and commits it at the end.

        Call `prepare` first. Writers that only add rows can be `shared`, and then run at the same time.
        """
        with self.connected() as connection:
            self.backend.begin_write(connection, shared=shared)
            yield connection
            with sql_log.logged("COMMIT"):
                connection.commit()

    @contextmanager
    def user_query(
        self, sql: str, parameters: Mapping[str, object], untrusted_for: float | None = None
    ) -> Iterator[Rows]:
        if storable(sql) != sql:
            raise QueryError("the query holds a NUL, or bytes that are not text.")
        values = {name: storable(value) if isinstance(value, str) else value for name, value in parameters.items()}
        with (
            _advising(sql),
            self.reading() as connection,
            nullcontext() if untrusted_for is None else self._limited(connection, untrusted_for),
            sql_log.logged(sql, values),
            self.backend.user_query(connection, sql, values) as rows,
        ):
            yield rows

    @contextmanager
    def _limited(self, connection: Connection, seconds: float) -> Iterator[None]:
        if reason := self.backend.file_access(connection):
            raise QueryError(reason)
        self.backend.limit_query(connection)
        deadline = time.monotonic() + seconds
        try:
            with stopping_when(lambda: time.monotonic() > deadline, self.backend.stopper(connection)):
                yield
        except (QueryError, KeyboardInterrupt):  # SQLite reports a stop as an interrupt.
            if time.monotonic() > deadline:
                raise QueryError(f"the query took more than {seconds:g} seconds, and was stopped.") from None
            raise
        finally:
            # It may have taken a lock or changed a setting that outlives its transaction.
            connection.invalidate()

    @contextmanager
    def _until_abandoned(self, connection: Connection) -> Iterator[None]:
        """Ends the work of a request that nobody waits for any more: in its running statement, or at the next."""
        if (abandoned := ABANDONED.get()) is None:
            yield
            return
        event.listen(connection, "before_cursor_execute", lambda *_: raise_if_abandoned())
        try:
            with stopping_when(abandoned.is_set, self.backend.stopper(connection)):
                yield
        except KeyboardInterrupt:  # SQLite reports a stop as an interrupt.
            raise_if_abandoned()
            raise
        finally:
            if abandoned.is_set():
                connection.invalidate()  # A stop that is still on its way must not meet the next request.

    def prepare(self, *, create: bool) -> None:
        """Make the database ready for writing."""
        self._notice_replacement()
        if self._is_checked:
            return
        revision = self.stored_revision()
        if (revision is None and create) or self._upgrades_on_write(revision):
            self.upgrade()
        else:
            self._require_existing()
            self._require_current(revision)

    def stored_revision(self) -> str | None:
        if not self.backend.exists():
            return None
        with self.connected() as connection:
            return self._revision(connection)

    def upgrade(self) -> str | None:
        """Create the schema or bring it up to date, all or nothing. Gives the revision that it had."""
        from typeindex.db import migrate

        self.backend.create()
        with self.writing() as connection:
            before = self._revision(connection)
            if before is None:
                self.backend.require_unicode(connection)
            if before != tables.REVISION or migrate.has_left_out_views(connection):
                migrate.upgrade(connection, self.name, is_new=before is None)
        self._is_checked = True
        return before

    def _revision(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table(tables.VERSION_TABLE):
            return None
        revision = connection.scalar(select(column("version_num")).select_from(table(tables.VERSION_TABLE)))
        if revision is not None and revision > tables.REVISION:
            raise DatabaseError(
                f"{self.name}: a newer typeindex wrote this index (schema {revision}; this one knows "
                f"{tables.REVISION}). Upgrade typeindex."
            )
        return None if revision is None else str(revision)

    def _upgrades_on_write(self, revision: str | None) -> bool:
        return revision is not None and revision < tables.REVISION and self.backend.upgrades_on_write

    def _require_existing(self) -> None:
        if not self.backend.exists():
            raise DatabaseError(f"{self.name}: no such database. Make one with `typeindex ingest`, or pass `target=`.")

    def _require_current(self, revision: str | None) -> None:
        if revision is None:
            raise DatabaseError(f"{self.name}: this database holds no typeindex index. Run `typeindex ingest` first.")
        if revision != tables.REVISION:
            raise DatabaseError(f"{self.name}: the index has an older schema ({revision}). Run `typeindex db upgrade`.")
        self._is_checked = True


@contextmanager
def _advising(sql: str) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        from typeindex.db.ambiguity import advice_on_ambiguity  # It defines the views, which takes time.

        raise QueryError(f"{error}{advice_on_ambiguity(sql, str(error))}") from None


def _backend(target: str) -> Backend:
    # Nothing here may echo the target: a mistyped URL still holds its password.
    scheme = re.match(r"([\w+:]+)://|(postgres(?:ql)?):", target)
    if not scheme:
        if not target or target == ":memory:" or re.search(r"(^|\s)(password|dbname)\s*=", target):
            raise DatabaseError("the database must be a SQLite file or a postgresql:// URL.")
        return SQLite(Path(target).expanduser())
    kind = (scheme[1] or scheme[2]).partition("+")[0].lower()
    if kind not in ("sqlite", "postgres", "postgresql"):
        raise DatabaseError(f"{kind!r} databases are not supported. Name a SQLite file or a postgresql:// URL.")
    if kind == "sqlite":
        try:
            return _backend(make_url(target).database or "")
        except (ArgumentError, ValueError):
            raise DatabaseError("the database URL is malformed. Write sqlite:///PATH, or just the path.") from None
    try:
        from typeindex.db.postgres import Postgres
    except ImportError:
        raise DatabaseError(
            "PostgreSQL needs the `postgres` extra: pip install '.[postgres]' in typeindex's folder."
        ) from None
    return Postgres(target)
