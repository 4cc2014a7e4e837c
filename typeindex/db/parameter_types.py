"""Converts a query's parameters from text, as the command line gives them, to the types that SQLite needs.

`-p n=2` must mean on SQLite what it means on PostgreSQL, whose server takes each parameter's type from its place in
the statement. In SQLite a number never equals a text, so the wrong type gives wrong rows and no error. Neither SQLite
nor its driver can do the conversion:

- A prepared statement does not tell what types its parameters should have.
- Affinity converts a text only where it is compared with a column, and not in `length(name) = :n` or `count(*) > :n`.
  It neither reads `true` as a flag, nor refuses a word where a number belongs.
- The value alone cannot decide: `3.11` is a number beside `avg(line)`, and a text beside `substr(version, 1, 4)`.

So this module reads the tokens around each parameter, and knows the types of the views' columns.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, cached_property
from typing import Final

from sqlalchemy import Boolean, Float, Integer, Numeric, String

from typeindex.db import user_sql
from typeindex.errors import QueryError


class _Kind(Enum):
    """The type of value that a place in a statement calls for."""

    NUMBER = auto()
    TEXT = auto()
    FLAG = auto()


_COMPARISONS: Final = frozenset({"=", "==", "!=", "<>", "<", "<=", ">", ">=", "is", "between"})
_ARITHMETIC: Final = frozenset("+-*/%")
_FUNCTIONS: Final[dict[str, _Kind]] = {
    **dict.fromkeys(("count", "sum", "total", "avg", "length", "abs", "round", "instr"), _Kind.NUMBER),
    **dict.fromkeys(("lower", "upper", "substr", "substring", "trim", "ltrim", "rtrim", "replace"), _Kind.TEXT),
}
_LIKE_THEIR_ARGUMENT: Final = frozenset({"min", "max", "coalesce", "ifnull", "nullif"})
_CASTS: Final[dict[str, _Kind]] = {
    **dict.fromkeys(("int", "integer", "bigint", "real", "float", "numeric"), _Kind.NUMBER),
    "text": _Kind.TEXT,
}
_FLAGS: Final = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), 1),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), 0),
}
_NUMBER: Final = re.compile(r"\s*[-+]?(?:(?P<whole>\d{1,18})|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", re.ASCII)


def typed(sql: str, values: Sequence[object]) -> list[object]:
    """Converts the texts among `values`, which has an item for each `:name` in the statement, in order."""
    statement = _Statement(sql)
    places = [(at, token) for at, token in enumerate(user_sql.tokens(sql)) if re.match(r":\w", token)]
    return [
        _converted(name, value, statement.kind_wanted_at(at)) if isinstance(value, str) else value
        for (at, name), value in zip(places, values, strict=True)
    ]


def _converted(name: str, value: str, kind: _Kind | None) -> object:
    if kind is _Kind.TEXT:
        return value
    if kind is _Kind.FLAG:
        if (flag := _FLAGS.get(value.strip().lower())) is None:
            raise QueryError(f"the parameter {name} must be true or false, not {value!r}.")
        return flag
    match = _NUMBER.fullmatch(value)
    number = match and (int(value) if match["whole"] else float(value))
    if kind is None:
        # Where the place tells nothing, a number is what reads back the same: 3.1, but not 3.10.
        return number if match and str(number) == value else value
    if not match:
        raise QueryError(f"the parameter {name} must be a number, not {value!r}.")
    return number


class _Statement:
    """A statement's tokens, and what can be told of their types from their neighbours."""

    def __init__(self, sql: str) -> None:
        self.tokens = [token.strip('"').lower() for token in user_sql.tokens(sql)]

    def token(self, at: int) -> str:
        return self.tokens[at] if 0 <= at < len(self.tokens) else ""

    def kind_wanted_at(self, at: int) -> _Kind | None:
        before, after = self.token(at - 1), self.token(at + 1)
        if "||" in (before, after) or {before, after} & {"like", "glob"}:
            return _Kind.TEXT
        if before in ("limit", "offset") or {before, after} & _ARITHMETIC:
            return _Kind.NUMBER
        if (self.token(at - 2), before, after) == ("cast", "(", "as"):
            return _CASTS.get(self.token(at + 2))
        if before in _COMPARISONS:
            return self._kind_ending_at(at - 2)
        if before == "and" and self.token(at - 3) == "between":
            return self._kind_ending_at(at - 4)
        if after in _COMPARISONS:
            return self._kind_starting_at(at + 2)
        while self.token(at - 1) == ",":
            at -= 2
        if (self.token(at - 2), self.token(at - 1)) == ("in", "("):
            return self._kind_ending_at(at - 3)
        return None

    def _kind_ending_at(self, end: int) -> _Kind | None:
        start = end - 1 if self.token(end) == "not" else end
        if self.token(start) == ")":
            start = self._partner(start, -1)
            if self.token(start - 1).isidentifier() and self.token(start - 1) not in ("where", "and", "or", "having"):
                start -= 1
        elif self.token(start - 1) == ".":
            start -= 2
        if self.token(start - 1) == "||":
            return _Kind.TEXT
        return _Kind.NUMBER if self.token(start - 1) in _ARITHMETIC else self._kind_starting_at(start)

    def _kind_starting_at(self, at: int) -> _Kind | None:
        token, following = self.token(at), self.token(at + 1)
        if token.startswith("'") or following == "||":
            return _Kind.TEXT
        if token[:1].isdigit():
            return _Kind.NUMBER
        if following == "." or (following == "(" and token in _LIKE_THEIR_ARGUMENT):
            return self._kind_starting_at(at + 2)
        if following == "(":
            cast_to = self.token(self._partner(at + 1, 1) - 1)
            return _CASTS.get(cast_to) if token == "cast" else _FUNCTIONS.get(token)
        if (token, following) == ("(", "select"):
            return self._kind_starting_at(at + 2)
        # An alias has the type of what it names. Looking only backwards cannot go round in circles.
        for alias in range(at - 1, 0, -1):
            if (self.token(alias - 1), self.token(alias)) == ("as", token) and self.token(alias + 1) in (",", "from"):
                return self._kind_ending_at(alias - 2)
        return self._columns.get(token)

    def _partner(self, at: int, step: int) -> int:
        """Finds the position of the bracket that matches the one at `at`."""
        depth = 0
        while 0 <= at < len(self.tokens):
            depth += {"(": 1, ")": -1}.get(self.tokens[at], 0)
            if depth == 0:
                break
            at += step
        return at

    @cached_property
    def _columns(self) -> dict[str, _Kind | None]:
        """The types of the columns in the views that the statement names. None for a name with two types among them."""
        kinds: dict[str, _Kind | None] = {}
        for view, columns in _view_columns().items():
            if view in self.tokens:
                for name, kind in columns.items():
                    kinds[name] = kind if kinds.get(name, kind) == kind else None
        return kinds


@cache
def _view_columns() -> dict[str, dict[str, _Kind | None]]:
    from typeindex.db.views import all_views  # Building them takes time, which most statements need not spend.

    return {
        view.name: {name: _kind_of(column.type) for name, column in view.query.selected_columns.items()}
        for view in all_views()
    }


def _kind_of(sql_type: object) -> _Kind | None:
    if isinstance(sql_type, Boolean):
        return _Kind.FLAG
    if isinstance(sql_type, Integer | Numeric | Float):
        return _Kind.NUMBER
    return _Kind.TEXT if isinstance(sql_type, String) else None
