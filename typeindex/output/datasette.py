"""A configuration for Datasette, from the same descriptions as the schema reference."""

from typeindex.db import tables
from typeindex.db.views import all_views
from typeindex.query.cookbook import recipes


def metadata(database: str) -> dict[str, object]:
    """Builds the metadata. `database` is the file's name without its suffix, which is what Datasette calls it."""
    described: dict[str, object] = {name: {"hidden": True} for name in (*tables.metadata.tables, tables.VERSION_TABLE)}
    for view in all_views():
        described[view.name] = {
            "description": f"One row is {view.row}{', in every snapshot' if view.is_history else ''}.",
            "columns": {column.name: column.meaning for column in view.columns},
        }
    queries = {found.name: {"title": found.question, "sql": found.sql} for found in recipes()}
    return {"title": "typeindex", "databases": {database: {"tables": described, "queries": queries}}}
