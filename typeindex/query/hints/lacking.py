"""The note on projects that lack the facts that a query reads."""

import re

from typeindex.db import user_sql
from typeindex.db.database import Database
from typeindex.query.gaps import GapFinder
from typeindex.query.records import Scope
from typeindex.query.scope import inventory


def reads(sql: str, view: str) -> bool:
    """Whether the statement names the view where a table can stand."""
    words = " ".join(token.strip('"') for token in user_sql.tokens(sql.lower()) if not token.endswith("'"))
    return re.search(rf"(\bfrom|\bjoin|,) (\( )*((main|public) \. )?{view}\b", words) is not None


def unknown_dependencies(database: Database, sql: str) -> list[str]:
    if not reads(sql, "dependencies"):
        return []
    with database.reading() as connection:
        finder = GapFinder(connection, inventory.current_snapshots(connection), Scope())
        return [gap.message for gap in finder.missing_declarations()]
