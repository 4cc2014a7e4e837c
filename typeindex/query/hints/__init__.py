"""Notes on a user's SQL that ran without an error, and yet may not ask what its author meant."""

from collections.abc import Mapping, Sequence

from typeindex.db.database import Database
from typeindex.query.hints import comparisons, lacking, quotes


def sql_hints(
    database: Database, sql: str, parameters: Mapping[str, object], first_rows: Sequence[Sequence[object]]
) -> list[str]:
    """`first_rows` are the first two of the answer, or more. The statement is not run again."""
    return spelling_hints(database, sql, parameters, first_rows) + lacking.unknown_dependencies(database, sql)


def spelling_hints(
    database: Database, sql: str, parameters: Mapping[str, object], first_rows: Sequence[Sequence[object]]
) -> list[str]:
    """Only those on how the statement is written, for a caller that seeks the gaps itself."""
    hints = quotes.words_taken_as_text(database, sql, parameters)
    is_nothing = not first_rows or (len(first_rows) == 1 and all(value in (0, None) for value in first_rows[0]))
    if is_nothing and (compared := comparisons.compared_texts(sql, parameters)):
        from typeindex.query.hints import spellings  # Most queries need not wait for all that it imports.

        hints += spellings.other_spellings(database, compared)
    return hints
