"""Loads a large cache into an empty SQLite index, and builds the tables' indexes afterwards, which takes far less time.

All of it is one transaction. So readers never find an index missing, and a killed load leaves nothing. SQLite builds
the indexes on one core and without Python, so later stages can work on another thread meanwhile.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Final, TypeVar

from typeindex.db import sqlite_bulk, statistics
from typeindex.ingest.draft import SelectedModule
from typeindex.ingest.rows.decode import Decoders
from typeindex.ingest.store.modules import has_modules
from typeindex.ingest.store.transactions import Transactions
from typeindex.log import logger

LEAST_BYTES: Final = 8 << 20
"""The smallest cache that is loaded in this way.

With less, building the indexes on one core takes longer than filling them while the others decode.
"""
_SWITCH_SECONDS: Final = 0.0001
"""How long a thread may keep Python from the other. By default each statement would wait 5 ms, several times."""
_Result = TypeVar("_Result")


class FirstLoad:
    """Wraps two steps of an ingest. They run as usual unless it is a large first load into SQLite."""

    def __init__(self, transactions: Transactions, decoders: Decoders) -> None:
        self._transactions, self._decoders = transactions, decoders
        self._thread: ThreadPoolExecutor | None = None

    @contextmanager
    def storing(self, modules: Sequence[SelectedModule]) -> Iterator[Transactions]:
        """Gives the transactions in which to store the modules."""
        if _is_worthwhile(self._transactions, modules, self._decoders):
            self._decoders.start()
            with _second_thread() as thread, self._transactions.writing() as writer:
                if not has_modules(writer.connection):  # Another ingest may have come first.
                    logger.info("the index is empty, so the modules are loaded in one transaction")
                    self._thread = thread
                    with sqlite_bulk.without_indexes(writer.connection):
                        yield Transactions(writer.database, writer)
                    statistics.expire(writer)  # Those of an index are dropped with it.
                    sqlite_bulk.postpone_checkpoint(writer.connection)
                    return
        yield self._transactions

    @property
    def is_under_way(self) -> bool:
        """Whether `storing` has found this ingest to be a first load."""
        return self._thread is not None

    def beside_indexing(self, work: Callable[[], _Result]) -> Callable[[], _Result]:
        """Gives a function for the result of work that needs no database. Call it last within `storing`.

        A first load starts the work now. Any other leaves it until the result is asked for.
        """
        return self._thread.submit(work).result if self._thread else work

    def flushing(self) -> AbstractContextManager[None]:
        """Moves what was stored from the log into the file, while the ingest goes on."""
        engine = self._transactions.database.backend.engine
        return sqlite_bulk.checkpointing(engine) if self.is_under_way else nullcontext()


@contextmanager
def _second_thread() -> Iterator[ThreadPoolExecutor]:
    """Gives a thread that starts with its first task, and from then on takes quick turns with this one."""
    before = sys.getswitchinterval()
    try:
        with ThreadPoolExecutor(1, initializer=sys.setswitchinterval, initargs=(_SWITCH_SECONDS,)) as thread:
            yield thread
    finally:
        sys.setswitchinterval(before)


def _is_worthwhile(transactions: Transactions, modules: Sequence[SelectedModule], decoders: Decoders) -> bool:
    # An ingest without processes of its own may be one of a batch, whose other ingests would have to wait.
    if not transactions.database.is_local or not decoders.is_parallel:
        return False
    if sum(module.entry.data.size for module in modules if module.entry.data) < LEAST_BYTES:
        return False
    with transactions.reading() as connection:
        return not has_modules(connection)
