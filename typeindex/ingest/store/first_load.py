"""Loads a large cache into an empty SQLite index, and builds the tables' indexes afterwards, which takes far less time.

All of it is one transaction. So readers never find an index missing, and a killed load leaves nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Final

from sqlalchemy import Connection, select

from typeindex.db import statistics
from typeindex.db import tables as t
from typeindex.db.sqlite import without_indexes
from typeindex.ingest.draft import SelectedModule
from typeindex.ingest.rows.pool import Decoders
from typeindex.ingest.store.transactions import Transactions
from typeindex.log import logger

LEAST_BYTES: Final = 8 << 20
"""With less, building the indexes on one core takes longer than filling them while the others decode."""


@contextmanager
def first_load(
    transactions: Transactions, modules: Sequence[SelectedModule], decoders: Decoders
) -> Iterator[Transactions]:
    """Gives the transactions in which to store the modules: those given, unless this is such a load."""
    if _is_worthwhile(transactions, modules, decoders):
        decoders.start()
        with transactions.writing() as writer:
            if _is_empty(writer.connection):  # Another ingest may have come first.
                logger.info("the index is empty, so the modules are loaded in one transaction")
                with without_indexes(writer.connection):
                    yield Transactions(transactions.database, writer)
                statistics.expire(writer)  # Those of an index are dropped with it.
                return
    yield transactions


def _is_worthwhile(transactions: Transactions, modules: Sequence[SelectedModule], decoders: Decoders) -> bool:
    # An ingest without processes of its own may be one of a batch, whose other ingests would have to wait.
    if not transactions.database.is_local or not decoders.is_parallel:
        return False
    if sum(module.entry.data.size for module in modules if module.entry.data) < LEAST_BYTES:
        return False
    with transactions.reading() as connection:
        return _is_empty(connection)


def _is_empty(connection: Connection) -> bool:
    return connection.scalar(select(t.module.c.id).limit(1)) is None
