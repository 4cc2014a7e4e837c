"""Rows with named columns, from records, SQL or a recipe."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from typeindex.api.index import Index
from typeindex.query.cookbook import recipe

Row = Sequence[object]


class ReportRows(NamedTuple):
    """All the rows of one table of a report."""

    columns: list[str]
    rows: list[Row]


def of_records(records: Iterable[object], columns: str) -> ReportRows:
    names = columns.split()
    return ReportRows(names, [[getattr(record, name) for name in names] for record in records])


def of_sql(index: Index, sql: str, **parameters: object) -> ReportRows:
    with index.sql(sql, parameters) as found:
        return ReportRows(list(found.columns), list(found))


def of_recipe(index: Index, name: str) -> ReportRows:
    return of_sql(index, recipe(name).sql)
