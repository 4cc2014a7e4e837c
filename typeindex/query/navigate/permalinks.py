"""Which of a snapshot's files can be linked to in its repository."""

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.permalinks import Permalinks


def permalinks(connection: Connection, snapshot_id: int) -> Permalinks | None:
    text = connection.scalar(select(t.snapshot.c.permalinks).where(t.snapshot.c.id == snapshot_id))
    return Permalinks.parse(text) if text else None


def own_paths(connection: Connection, snapshot_id: int) -> set[str]:
    """Of the first-party modules. That of a namespace package is a folder."""
    link = t.snapshot_module.c
    return set(connection.scalars(select(link.path).where(link.snapshot_id == snapshot_id, link.origin == FIRST_PARTY)))
