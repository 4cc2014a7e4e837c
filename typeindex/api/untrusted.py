"""Other people's SQL, within the limits that the console and the assistants' tool share."""

from collections.abc import Mapping
from typing import Final, NamedTuple

from typeindex.api.index import Index
from typeindex.db.backend import Row
from typeindex.output.formats import as_text

SECONDS: float = 10
MOST_ROWS: Final = 10_000
_MOST_CHARACTERS: Final = 20_000_000


class BoundedRows(NamedTuple):
    """The start of a query's answer."""

    columns: tuple[str, ...]
    rows: list[Row]
    is_cut: bool
    notes: tuple[str, ...] = ()


def bounded_query(index: Index, sql: str, parameters: Mapping[str, object], most_rows: int = MOST_ROWS) -> BoundedRows:
    rows: list[Row] = []
    size, is_cut = 0, False
    with index.sql(sql, parameters, untrusted_for=SECONDS) as found:
        for row in found:
            size += sum(len(as_text(value)) for value in row)
            if is_cut := len(rows) == most_rows or size > _MOST_CHARACTERS:
                break
            rows.append(row)
    # The row at which the answer was cut is part of it too.
    hints = index.sql_hints(sql, parameters, [*rows[:2], row] if is_cut else rows)
    return BoundedRows(found.columns, rows, is_cut, tuple(hints))
