"""Finds the words in double quotes that SQLite took as text, as it does if no column has that name.

PostgreSQL gives an error for those.
"""

from collections.abc import Mapping
from typing import Final

from typeindex.db import user_sql
from typeindex.db.database import Database
from typeindex.errors import QueryError

_MOST_WORDS: Final = 5


def words_taken_as_text(database: Database, sql: str, parameters: Mapping[str, object]) -> list[str]:
    """Gives a hint for each such word.

    A word in backticks can only be a name. So SQLite itself tells which they are, when it plans the statement with
    backticks in the place of the quotes.
    """
    if not database.is_local or user_sql.first_word(sql) in ("EXPLAIN", "PRAGMA"):
        return []
    words = {token: token[1:-1].replace('""', '"') for token in user_sql.tokens(sql) if token.startswith('"')}
    hints: list[str] = []
    while words and len(hints) < _MOST_WORDS:
        strict = user_sql.with_tokens(sql, {token: f"`{word.replace('`', '``')}`" for token, word in words.items()})
        error = _planning_error(database, strict, parameters)
        token = next((token for token, word in words.items() if error == f"no such column: {word}."), None)
        if token is None:
            break
        del words[token]
        hints.append(f"No column is called {token}, so SQLite took it as text. Write text in single quotes.")
    return hints


def _planning_error(database: Database, sql: str, parameters: Mapping[str, object]) -> str | None:
    try:
        with database.user_query(f"EXPLAIN {sql}", parameters):
            return None
    except QueryError as error:
        return str(error)
