"""Whether an index is sound, and holds the same as another."""

from collections.abc import Iterator
from typing import Final

import typeindex
from typeindex.db.database import Database
from typeindex.db.views import all_views

# Ids depend on the order in which modules arrive, and these times on the clock.
_ARBITRARY: Final = frozenset(
    {"snapshot_id", "symbol_id", "signature_id", "class_id", "occurrence_id", "taken_at", "last_seen_at"}
)
# It is slow, and only joins the rows that `mros` and `symbols` show.
_DERIVED: Final = "members"

Contents = dict[str, tuple[int, int]]


def of(target: str) -> Contents:
    """For each view, its number of rows and a sum of their hashes, which holds within this process."""
    result = {}
    with typeindex.open(target) as index:
        for view in all_views():
            if not view.is_history and view.name != _DERIVED:
                columns = ", ".join(column.name for column in view.columns if column.name not in _ARBITRARY)
                with index.sql(f"SELECT {columns} FROM {view.name}") as rows:
                    hashes = [hash(tuple(row)) for row in rows]
                result[view.name] = (len(hashes), sum(hashes))
    return result


def breaches(target: str) -> list[str]:
    """What `db verify` finds. An ingest that ended before it made the schema leaves nothing to check."""
    database = Database(target)
    try:
        if database.stored_revision() is None:
            return []
    finally:
        database.close()
    with typeindex.open(target) as index:
        return [f"`db verify` found {breach}" for breach in index.verify()]


def differences(target: str, clean: Contents) -> Iterator[str]:
    """The breaches of an index, and the views in which it differs from a clean run's."""
    yield from breaches(target)
    for view, found in of(target).items():
        if found != clean[view]:
            yield f"`{view}` differs from a clean run's: {found[0]} rows for {clean[view][0]}"
