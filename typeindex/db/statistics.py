"""Keeps the planners' statistics fresh enough. Without them, both databases choose ruinous joins for the views."""

from typing import Final

from typeindex.db import tables as t
from typeindex.db.facts import CODE
from typeindex.db.writer import Writer, counter

_GROWTH: Final = 1.5
_LINKS: Final = (t.project, t.snapshot, t.snapshot_module, t.current_module)


def refresh(writer: Writer) -> None:
    """Only after growth by half, so that the cost per ingest stays constant."""
    for name, tables in (("module", list(t.metadata.tables.values())), ("occurrence", CODE.tables), ("links", _LINKS)):
        size = counter(writer.connection, name)
        if size > _GROWTH * counter(writer.connection, f"analyzed_{name}"):
            writer.database.backend.analyze(writer.connection, tables)
            writer.set_counter(f"analyzed_{name}", size)
            for covered in ("occurrence", "links") if name == "module" else ():
                writer.set_counter(f"analyzed_{covered}", counter(writer.connection, covered))


def expire(writer: Writer) -> None:
    """The next `refresh` covers every table, however little has grown."""
    writer.set_counter("analyzed_module", 0)
