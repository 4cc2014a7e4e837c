"""Turns types into rows."""

from typing import Final, NamedTuple

from typeindex.cache.faults import over_limit
from typeindex.db.backend import Row
from typeindex.db.sql import content_id
from typeindex.model import types
from typeindex.model.mentions import mentions
from typeindex.model.types import Type

MAX_TYPE_ROWS: Final = 1_000_000
# Nothing has one of these as its whole type, so no search looks for them.
_FRAGMENTS: Final = frozenset({types.PARAMETERS, types.KEY, *types.PARAMETER_FORMS})


class TypeRow(NamedTuple):
    """A type's row, with what the tables of its arguments and mentions need."""

    row: Row
    args: list[int]
    mentions: dict[str, str]
    is_fragment: bool


class TypeRows:
    """The distinct types of one batch of modules."""

    def __init__(self) -> None:
        self.by_id: dict[int, TypeRow] = {}
        self.rows_left = MAX_TYPE_ROWS
        self._ids: dict[str, int] = {}

    def id(self, type_: Type | None) -> int | None:
        return None if type_ is None else self._ids.get(type_.key) or self._add(type_)

    def _add(self, type_: Type) -> int:
        ids, by_id = self._ids, self.by_id
        args, of_args = [], []
        for arg in type_.args:
            arg_id = ids.get(arg.key) or self._add(arg)
            args.append(arg_id)
            of_args.append(by_id[arg_id].mentions)
        names = mentions(type_, of_args)
        self.rows_left -= 1 + len(args) + len(names)
        if self.rows_left < 0:
            raise over_limit(f"{MAX_TYPE_ROWS:,} rows of types for one module")
        type_id = ids[type_.key] = content_id(type_.key)
        row = (type_id, type_.kind, type_.name, type_.text, type_.any_cause)
        by_id[type_id] = TypeRow(row, args, names, type_.kind in _FRAGMENTS)
        return type_id

    def keep_first(self, count: int) -> None:
        """Forgets all but the first `count` types, to drop those of a module that was refused halfway."""
        while len(self.by_id) > count:
            self.by_id.popitem()
            self._ids.popitem()
