"""What the two databases do differently."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import Column, Connection, Engine, Table

from typeindex.errors import InputError

Row = tuple[object, ...]
"""A table's values in column order. Plain tuples, since an ingest makes, pickles and binds half a million."""


class UnstorableText(InputError):
    """A text has a character that the database's encoding lacks."""


@dataclass(frozen=True)
class Rows:
    """The answer to a user's SQL. Iterating fetches it piece by piece."""

    columns: tuple[str, ...]
    rows: Iterator[Row]

    def __iter__(self) -> Iterator[Row]:
        return self.rows


@dataclass(frozen=True, slots=True)
class Breach:
    """An invariant of the index that does not hold."""

    invariant: str
    rows: int
    example: str


class Backend(Protocol):
    """One database, behind the operations that SQLite and PostgreSQL do in different ways."""

    name: str
    """What messages call the database. It holds no password."""
    upgrades_on_write: bool
    driver_error: type[Exception]
    engine: Engine

    def exists(self) -> bool: ...

    def create(self) -> None:
        """Make an empty database, if this kind can be made."""

    def reading(self, connection: Connection) -> AbstractContextManager[None]:
        """Start a transaction that sees one state of the database, and cannot change it."""

    def require_unicode(self, connection: Connection) -> None:
        """Raise an error unless the database can hold any text, as a new index must."""

    def can_store(self, text: str) -> bool:
        """Whether the database's encoding has every character of the text."""

    def unstorable(self, error: BaseException) -> UnstorableText | None:
        """Translate a driver's error, if it is about a character that the encoding lacks."""

    def begin_write(self, connection: Connection, *, shared: bool = False) -> None:
        """Start a transaction once no other writer has one. A `shared` one may run beside others that are shared."""

    def waiting(self, connection: Connection) -> AbstractContextManager[None]:
        """Lift the limits on time, for statements that may have to wait for another shared writer."""

    def lock(self, connection: Connection, keys: Collection[int]) -> None:
        """Wait until no other transaction holds any of the keys, and hold them. A transaction may call it once."""

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None: ...

    def insert_missing(self, connection: Connection, key: Column[Any], rows: Sequence[Row]) -> set[Any]:
        """Add the rows whose unique `key` no other writer has added since the caller looked. Gives their keys."""

    def analyze(self, connection: Connection, tables: Sequence[Table]) -> None:
        """Refresh the planner's statistics."""

    def analyze_refilled(self, connection: Connection) -> None:
        """Analyze the tables that have rows, and that the planner believes to be empty."""

    def user_query(
        self, connection: Connection, sql: str, parameters: Mapping[str, object]
    ) -> AbstractContextManager[Rows]:
        """Run one statement that only reads, within a read transaction."""

    def limit_query(self, connection: Connection) -> None:
        """Limit what an untrusted query can use."""

    def stopper(self, connection: Connection) -> Callable[[], None]:
        """A function with which another thread can stop the running statement."""

    def file_access(self, connection: Connection) -> str | None:
        """Why a query on this connection could reach the server's files; None if it cannot."""

    def explain(self, error: BaseException) -> str:
        """A driver's error in a line or two, without secrets."""

    def is_transient(self, error: BaseException) -> bool:
        """Whether trying again on a new connection could help."""
