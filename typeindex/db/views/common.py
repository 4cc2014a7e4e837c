"""What all views share: the links that they start from, and the columns that each has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, CompoundSelect, FromClause, Select, Table, and_, exists, select

from typeindex.db import tables as t
from typeindex.model.facts import FIRST_PARTY


class Col(NamedTuple):
    """A column of a view, with the sentence that documents it."""

    name: str
    value: ColumnElement[Any]
    meaning: str


@dataclass(frozen=True)
class View:
    """A view that users query: its SQL and its documentation."""

    name: str
    row: str
    """What one row is."""
    columns: list[Col]
    query: Select[Any] | CompoundSelect[Any]
    is_history: bool = False


def selecting(columns: list[Col], source: FromClause) -> Select[Any]:
    return select(*(column.value.label(column.name) for column in columns)).select_from(source)


class Links:
    """The start of a view: the links to the modules of the current snapshots, or with `is_history` of all."""

    def __init__(self, is_history: bool) -> None:
        self.is_history = is_history
        self.table = t.snapshot_module if is_history else t.current_module
        self.c = self.table.c
        self.source: FromClause = self.table
        if is_history:
            self.source = self.source.join(t.snapshot, t.snapshot.c.id == self.c.snapshot_id)
            self.source = self.source.join(t.project, t.project.c.id == t.snapshot.c.project_id)
        self.source = self.source.join(t.module, t.module.c.id == self.c.module_id)
        self.columns = [
            Col("project", t.project.c.name if is_history else self.c.project, "The project's name."),
            Col("snapshot_id", self.c.snapshot_id, "The snapshot."),
            Col("module", t.module.c.name, "The module's dotted name."),
            Col("top_package", t.module.c.top_package, "The first part of `module`."),
            Col("origin", self.c.origin, "`first_party`, `third_party` or `stdlib`."),
        ]
        self.flags = [
            Col("is_test_code", self.c.is_test, "The module is a first-party test: `modules.is_test`."),
            Col(
                "is_library_code",
                (self.c.origin != FIRST_PARTY) | self._is_of_scanned_library(),
                "The module is none of your own: a dependency's, the standard library's, or in a snapshot that "
                "`is_library`.",
            ),
        ]
        """Further columns of every view. Each view lists them where it gained them, since columns never move."""

    def _is_of_scanned_library(self) -> ColumnElement[bool]:
        if self.is_history:
            return t.snapshot.c.is_library
        # A join would be one more table for the planners in every query, and few read this.
        query = select(t.snapshot.c.is_library).where(t.snapshot.c.id == self.c.snapshot_id)
        return query.correlate_except(t.snapshot).scalar_subquery()

    def joined(self, table: FromClause) -> FromClause:
        return self.source.join(table, table.c.module_id == self.c.module_id)

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """The condition that the link's snapshot also holds this module.

        As a join, DuckDB would begin by pairing all of a snapshot's modules, since it cannot count the links.
        """
        peer = self.table.alias()
        is_peer = (peer.c.snapshot_id == self.c.snapshot_id) & (peer.c.module_id == module_id)
        return exists().where(is_peer).correlate_except(peer)

    def with_details(self) -> FromClause:
        """Joins `ti_snapshot_module`, for the columns that `ti_current_module` does not copy."""
        full = t.snapshot_module
        if self.is_history:
            return self.source
        return self.source.join(
            full, (full.c.snapshot_id == self.c.snapshot_id) & (full.c.module_id == self.c.module_id)
        )

    def with_names(self, source: FromClause, symbol_id: ColumnElement[Any]) -> FromClause:
        names = t.public_name
        return source.outerjoin(names, (names.c.set_id == self.c.name_set_id) & (names.c.symbol_id == symbol_id))

    def with_source(self, source: FromClause, facts: Table, *key: ColumnElement[Any]) -> FromClause:
        """Joins a table of facts from source files. `key` is the rest of its primary key, after the set's id."""
        pairs = zip(facts.primary_key, (self.c.source_set_id, *key), strict=True)
        return source.outerjoin(facts, and_(*(column == value for column, value in pairs)))

    def view(
        self, name: str, row: str, source: FromClause, *columns: Col, where: ColumnElement[bool] | None = None
    ) -> View:
        all_columns = [*self.columns, *columns]
        query = selecting(all_columns, source)
        return View(name, row, all_columns, query if where is None else query.where(where))


def with_history(define: Callable[[Links], View]) -> tuple[View, View]:
    history = define(Links(is_history=True))
    return define(Links(is_history=False)), replace(history, name=f"{history.name}_history", is_history=True)


PUBLIC_NAME = Col(
    "public_name", t.public_name.c.public_name, "The best public path to it in this snapshot; NULL if it has none."
)
IS_PUBLIC = Col("is_public", t.public_name.c.symbol_id.is_not(None), "It has a `public_name`.")
NEEDS_SOURCE = "NULL unless the source was read and leaves no doubt."
AS_WRITTEN = (
    "as the source spells it, in Python's own spacing and quotes. NULL if it has none, or if `modules.lines` is NULL."
)
FULLNAME_MEANING = "Where it is defined: the module, any classes, and the name."
ANY_CAUSES = "`explicit`, `missing_import`, `omitted_generics`, `error` or `other`; NULL if there is no Any."


def quoted(words: Iterable[str]) -> str:
    """Lists a column's values in its description."""
    return ", ".join(f"`{word}`" for word in words)


def end_and_docstring(end_line: ColumnElement[Any], docstring: ColumnElement[Any]) -> tuple[Col, Col]:
    return (
        Col("end_line", end_line, "The last line of its definition, if `line` is known."),
        Col("docstring", docstring, "The whole docstring, dedented, if `line` is known."),
    )
