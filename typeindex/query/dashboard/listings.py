"""Runs SQL text for a list: all its rows, or one page that the database sorts and filters."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from typeindex.db.backend import Rows
from typeindex.query.dashboard.records import ListPage, Record, Window


class SqlReader(Protocol):
    """Runs one read-only statement with `:name` parameters, as `Index` does."""

    def sql(self, query: str, parameters: Mapping[str, object] | None = None) -> AbstractContextManager[Rows]: ...


@dataclass(frozen=True)
class SqlListing:
    """A query that the database sorts, filters and pages, so that only one page is fetched."""

    reader: SqlReader
    sql: str
    columns: Sequence[str]
    order: str
    """The list's own ORDER BY, over its columns. It must leave no ties, or a row could be on two pages."""
    searched: Sequence[str]
    """The columns of text that a filter looks in."""
    parameters: Mapping[str, object] = field(default_factory=dict)

    def page(self, window: Window) -> ListPage:
        found = self._fetch(window, window.number)
        if not found.records and window.number > 1:
            first = self._fetch(window, 1)
            return self._fetch(window, window.pages(first.total)) if first.total > window.size else first
        return found

    def _fetch(self, window: Window, number: int) -> ListPage:
        text = " || ' ' || ".join(f"""coalesce(CAST("{column}" AS TEXT), '')""" for column in self.searched) or "''"
        words = {f"word_{place}": _like_pattern(word) for place, word in enumerate(window.words)}
        where = " AND ".join(f"lower({text}) LIKE lower(:{name}) ESCAPE '\\'" for name in words) or "1 = 1"
        order = self.order
        if window.sort in self.columns:
            order = f'"{window.sort}" {"DESC" if window.is_descending else "ASC"} NULLS LAST, {order}'
        chosen = ", ".join(f'"{column}"' for column in self.columns)
        query = (
            f"SELECT {chosen}, count(*) OVER () FROM (\n{self.sql}\n) AS listed WHERE {where} "
            f"ORDER BY {order} LIMIT {window.size} OFFSET {(number - 1) * window.size}"
        )
        with self.reader.sql(query, {**self.parameters, **words}) as found:
            rows = list(found)
        records = [_record(self.columns, row[:-1]) for row in rows]
        return ListPage(records, number, int(str(rows[0][-1])) if rows else 0)


def read_all(reader: SqlReader, sql: str, **parameters: object) -> list[Record]:
    with reader.sql(sql, parameters) as found:
        return as_records(found)


def as_records(rows: Rows) -> list[Record]:
    return [_record(rows.columns, row) for row in rows]


def _record(columns: Sequence[str], row: Sequence[object]) -> Record:
    return {column: _value(column, value) for column, value in zip(columns, row, strict=True)}


def _value(column: str, value: object) -> object:
    """Gives a value the same type on both databases: a flag in `is_…` or `has_…`, and a time in `…_at`.

    SQLite has no flags or times, and PostgreSQL's sums are decimals.
    """
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, int) and column.startswith(("is_", "has_")):
        return bool(value)
    if isinstance(value, str) and column.endswith("_at"):
        return datetime.fromisoformat(value)
    return value


def _like_pattern(word: str) -> str:
    return "%" + word.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"
