"""Where the rows of `uses` are stored.

Most repeat the user and the target of an occurrence, so the first such occurrence is marked `is_use`. `ti_use` has the
rest: constructors, names without a target, and all the uses of a snapshot from before revision 0003.
"""

from typing import Any, Final, NamedTuple

from sqlalchemy import Column, ColumnElement, Table, true

from typeindex.db import tables as t


class UseTable(NamedTuple):
    """A table with the columns `set_id` and `user_fullname`. Each use is in exactly one of the two tables."""

    table: Table
    used: Column[str]
    link: Column[Any]
    """The column of `ti_snapshot_module` that holds the set's id."""
    is_use: ColumnElement[bool]

    @property
    def is_linked(self) -> ColumnElement[bool]:
        """The condition that joins the uses to their links."""
        return (self.table.c.set_id == self.link) & self.is_use


USE_TABLES: Final = (
    UseTable(t.occurrence, t.occurrence.c.target, t.snapshot_module.c.code_set_id, t.occurrence.c.is_use),
    UseTable(t.use, t.use.c.used, t.snapshot_module.c.use_set_id, true()),
)
