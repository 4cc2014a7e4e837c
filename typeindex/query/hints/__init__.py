"""Notes on a user's SQL that ran without an error, and yet may not ask what its author meant."""

import re
from collections.abc import Mapping, Sequence

from typeindex.db import user_sql
from typeindex.db.database import Database
from typeindex.query.gaps import GapFinder
from typeindex.query.hints import comparisons, quotes
from typeindex.query.records import Scope
from typeindex.query.scope import inventory


def sql_hints(
    database: Database, sql: str, parameters: Mapping[str, object], first_rows: Sequence[Sequence[object]]
) -> list[str]:
    """Gives all the hints on a statement, without running it again.

    `first_rows` are the first two rows of its answer, or more.
    """
    return spelling_hints(database, sql, parameters, first_rows) + _unknown_dependencies(database, sql)


def spelling_hints(
    database: Database, sql: str, parameters: Mapping[str, object], first_rows: Sequence[Sequence[object]]
) -> list[str]:
    """Gives only the hints on how the statement is written, for a caller that seeks the gaps itself."""
    hints = quotes.words_taken_as_text(database, sql, parameters)
    is_nothing = not first_rows or (len(first_rows) == 1 and all(value in (0, None) for value in first_rows[0]))
    if is_nothing and (compared := comparisons.compared_texts(sql, parameters)):
        from typeindex.query.hints import spellings  # Most queries need not wait for all that it imports.

        hints += spellings.other_spellings(database, compared)
    return hints


def reads(sql: str, view: str) -> bool:
    """Whether the statement names the view where a table can stand."""
    words = " ".join(token.strip('"') for token in user_sql.tokens(sql.lower()) if not token.endswith("'"))
    return re.search(rf"(\bfrom|\bjoin|,) (\( )*((main|public) \. )?{view}\b", words) is not None


def _unknown_dependencies(database: Database, sql: str) -> list[str]:
    """Names the projects whose declared dependencies are unknown, if the statement reads those."""
    if not reads(sql, "dependencies"):
        return []
    with database.reading() as connection:
        finder = GapFinder(connection, inventory.current_snapshots(connection), Scope())
        return [gap.message for gap in finder.missing_declarations()]
