"""The transactions of one snapshot's ingest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Final, TypeVar

from sqlalchemy import Connection

from typeindex.db.database import Database
from typeindex.db.writer import PRUNE_COUNTER, Writer, counter, writing

_SHARED_ATTEMPTS: Final = 2
_Result = TypeVar("_Result")


class PrunedMeanwhile(Exception):
    """Unused rows were freed during the ingest, and some that it relies on may be among them."""


class Transactions:
    """Gives each step of an ingest a transaction, so that other ingests and `prune` can run between the steps.

    Given a `held` transaction it does everything in that one, where no rows can be freed meanwhile.
    """

    def __init__(self, database: Database, held: Writer | None = None) -> None:
        self.database = database
        self._held = held
        self._prune_count: int | None = None

    @property
    def is_exclusive(self) -> bool:
        """Whether all other writers are waiting for this ingest to end."""
        return self._held is not None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if self._held:
            yield self._held.connection
            return
        with self.database.reading() as connection:
            self._raise_if_pruned(connection)
            yield connection

    @contextmanager
    def writing(self, *, shared: bool = True) -> Iterator[Writer]:
        if self._held:
            yield self._held
            return
        with writing(self.database, shared=shared) as writer:
            self._raise_if_pruned(writer.connection)
            yield writer

    def reserve(self, counter_name: str, count: int) -> int:
        """Reserves `count` ids, and gives the first.

        The transaction is for this alone, so nobody waits long for the counter.
        """
        with self.writing() as writer:
            return writer.advance(counter_name, count)

    def analyze_refilled(self) -> None:
        """Tells a server's planner of the rows just stored, if it believes that their tables are empty."""
        if not self.database.is_local:
            with self.writing() as writer:
                self.database.backend.analyze_refilled(writer.connection)

    def _raise_if_pruned(self, connection: Connection) -> None:
        prune_count = counter(connection, PRUNE_COUNTER)
        if self._prune_count not in (None, prune_count):
            raise PrunedMeanwhile
        self._prune_count = prune_count


def retry_if_pruned(database: Database, ingest: Callable[[Transactions], _Result]) -> _Result:
    """Runs an ingest, and starts it again if rows were freed meanwhile.

    If that keeps happening, it runs in one exclusive transaction.
    """
    for _ in range(_SHARED_ATTEMPTS):
        with suppress(PrunedMeanwhile):
            return ingest(Transactions(database))
    with writing(database) as held:
        return ingest(Transactions(database, held))
