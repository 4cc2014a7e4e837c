"""Lists with named columns, which can be sorted, filtered and cut into pages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from typeindex.api.index import Index
from typeindex.output.formats import as_text
from typeindex.query.cookbook import recipe

Record = dict[str, Any]
"""One row, by column."""


@dataclass(frozen=True)
class Window:
    """The part of a list that a reader asks for."""

    size: int
    number: int = 1
    """The page, from 1. One past the end gives the last."""
    sort: str | None = None
    """A column. Rows without a value come last, and equal rows keep the list's own order."""
    is_descending: bool = False
    words: tuple[str, ...] = ()
    """Each must be in some column of a row, in any case."""

    def pages(self, total: int) -> int:
        return max(1, -(-total // self.size))


class ListPage(NamedTuple):
    """The rows in a window."""

    records: list[Record]
    number: int
    total: int
    """How many rows pass the filter, on all pages."""


class Listing(Protocol):
    """A list that gives one page at a time."""

    @property
    def columns(self) -> Sequence[str]: ...

    def page(self, window: Window) -> ListPage: ...


@dataclass(frozen=True)
class SqlListing:
    """A query that the database sorts, filters and pages, so that only one page is fetched.

    Columns named `is_…` or `has_…` come as flags, and those named `…_at` as times, from either database.
    """

    index: Index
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
        with self.index.sql(query, {**self.parameters, **words}) as found:
            rows = list(found)
        records = [_record(self.columns, row[:-1]) for row in rows]
        return ListPage(records, number, int(str(rows[0][-1])) if rows else 0)


@dataclass(frozen=True)
class RecordListing:
    """Rows that are all at hand: the answer of a question that is judged in Python, or a list that is always short."""

    columns: Sequence[str]
    records: Sequence[Record]

    def page(self, window: Window) -> ListPage:
        records = [record for record in self.records if _has_words(record, window.words)]
        if (column := window.sort) in self.columns:
            assert column
            valued = [record for record in records if record[column] is not None]
            valued.sort(key=lambda record: _rank(record[column]), reverse=window.is_descending)
            records = valued + [record for record in records if record[column] is None]
        number = min(window.number, window.pages(len(records)))
        return ListPage(records[(number - 1) * window.size : number * window.size], number, len(records))


def of_records(records: Iterable[object], columns: str) -> RecordListing:
    """`columns` are attributes of the records, with spaces between."""
    names = columns.split()
    return RecordListing(names, [{name: getattr(record, name) for name in names} for record in records])


def of_sql(index: Index, sql: str, **parameters: object) -> RecordListing:
    """Fetches every row."""
    with index.sql(sql, parameters) as found:
        return RecordListing(found.columns, [_record(found.columns, row) for row in found])


def of_recipe(index: Index, name: str) -> RecordListing:
    return of_sql(index, recipe(name).sql)


def _record(columns: Sequence[str], row: Sequence[object]) -> Record:
    return {column: _value(column, value) for column, value in zip(columns, row, strict=True)}


def _value(column: str, value: object) -> object:
    """SQLite has no flags or times, and PostgreSQL's sums are decimals."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, int) and column.startswith(("is_", "has_")):
        return bool(value)
    if isinstance(value, str) and column.endswith("_at"):
        return datetime.fromisoformat(value)
    return value


def _like_pattern(word: str) -> str:
    return "%" + word.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"


def _has_words(record: Record, words: Sequence[str]) -> bool:
    if not words:
        return True
    text = " ".join(as_text(value) for value in record.values() if isinstance(value, str | tuple | list)).lower()
    return all(word.lower() in text for word in words)


def _rank(value: object) -> tuple[int, Any]:
    """A column of SQLite can hold numbers beside text."""
    return (0, value) if isinstance(value, int | float | Decimal) else (1, as_text(value))
