"""Keeps the planners' statistics fresh enough. Without them, both databases choose ruinous joins for the views."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Final

from sqlalchemy import Connection, Table

from typeindex.db import tables as t
from typeindex.db.database import Database
from typeindex.db.facts import CODE
from typeindex.db.writer import Writer, counter, writing

_GROWTH: Final = 1.5
_LINKS: Final = (t.project, t.snapshot, t.snapshot_module, t.current_module)
_LARGEST_OF_MODULES: Final = (
    t.symbol,
    t.signature,
    t.argument,
    t.cross_ref,
    t.mro,
    t.type_,
    t.type_arg,
    t.type_mention,
)


def refresh(writer: Writer, fresh: Collection[Table] = ()) -> None:
    """Analyzes the tables that have grown by half, which keeps the cost per ingest constant, and those that were empty.

    `fresh` are done already.
    """
    writer.database.backend.analyze_refilled(writer.connection)
    for name, tables in (("module", list(t.metadata.tables.values())), ("occurrence", CODE.tables), ("links", _LINKS)):
        if _has_grown(writer.connection, name):
            size = counter(writer.connection, name)
            writer.database.backend.analyze(writer.connection, [table for table in tables if table not in fresh])
            writer.set_counter(f"analyzed_{name}", size)
            for covered in ("occurrence", "links") if name == "module" else ():
                writer.set_counter(f"analyzed_{covered}", counter(writer.connection, covered))


@contextmanager
def refreshing_in_background(database: Database) -> Iterator[Collection[Table]]:
    """Has a server analyze the largest tables, if they are due, while the caller goes on. Gives those tables.

    Enter and leave it outside any transaction.
    """
    if not database.is_local:
        with database.reading() as connection:
            is_due = _has_grown(connection, "module")
        if is_due:
            with ThreadPoolExecutor(1) as thread:
                analysis = thread.submit(_analyze, database, _LARGEST_OF_MODULES)
                yield _LARGEST_OF_MODULES
                analysis.result()
            return
    yield ()


def _analyze(database: Database, tables: tuple[Table, ...]) -> None:
    with writing(database, shared=True) as writer:
        writer.database.backend.analyze(writer.connection, tables)


def _has_grown(connection: Connection, name: str) -> bool:
    return counter(connection, name) > _GROWTH * counter(connection, f"analyzed_{name}")


def expire(writer: Writer) -> None:
    """Makes the next `refresh` cover every table, however little has grown."""
    writer.set_counter("analyzed_module", 0)
