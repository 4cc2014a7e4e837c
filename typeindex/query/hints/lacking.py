"""The note on projects that lack the facts that a query reads."""

import re
from typing import Final

from typeindex.db import user_sql
from typeindex.db.database import Database
from typeindex.model.text import listed

_MOST_NAMED: Final = 10
_UNDECLARED: Final = "SELECT project FROM snapshots WHERE is_current AND NOT has_dependencies ORDER BY project"


def reads(sql: str, view: str) -> bool:
    """Whether the statement names the view where a table can stand."""
    words = " ".join(token.strip('"') for token in user_sql.tokens(sql.lower()) if not token.endswith("'"))
    return re.search(rf"(\bfrom|\bjoin|,) (\( )*((main|public) \. )?{view}\b", words) is not None


def unknown_dependencies(database: Database, sql: str) -> list[str]:
    if not reads(sql, "dependencies"):
        return []
    with database.user_query(_UNDECLARED, {}) as rows:
        projects = [str(project) for (project,) in rows]
    if not projects:
        return []
    return [
        f"The declared dependencies of {listed(projects, _MOST_NAMED)} are unknown, so the answer may lack some. "
        "`scan` records them, and so does `ingest` beside a project's files; `snapshots.has_dependencies` says which."
    ]
