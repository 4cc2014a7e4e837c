"""The half of `Index` that only reads."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from typeindex.analysis.matching import Match
from typeindex.db.database import Database
from typeindex.query import by_type
from typeindex.query.records import Answer, Hit, Scope
from typeindex.query.selection import Selection

R = TypeVar("R")

EVERYTHING = Scope()


class Questions:
    _database: Database

    def returns(self, type: str, *, match: Match = "exact", scope: Scope = EVERYTHING) -> Answer[Hit]:
        """The functions and callable variables that return a type, closest matches first."""
        return self._ask(scope, lambda selection: by_type.returns(selection, type, match))

    def _ask(self, scope: Scope, question: Callable[[Selection], Iterable[R]]) -> Answer[R]:
        with self._database.reading() as connection:
            selection = Selection(connection, scope)
            return Answer(question(selection), selection.notes)
