"""Runs Alembic, and keeps the views in step with the tables."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, delete, insert, inspect, select

from typeindex.db import indexes, tables
from typeindex.db.views import all_views
from typeindex.db.views.common import View
from typeindex.errors import DatabaseError


def config(connection: Connection | None = None) -> Config:
    package = Path(__file__).parent.parent
    # The wheel carries the migrations inside the package; a checkout has them beside it.
    folder = package / "_migrations" if (package / "_migrations").is_dir() else package.parent / "migrations"
    result = Config(attributes={"connection": connection})
    result.set_main_option("script_location", str(folder).replace("%", "%%"))
    return result


def upgrade(connection: Connection, database_name: str, is_new: bool) -> None:
    """Within the caller's transaction."""
    views = all_views()
    own_views = set() if is_new else set(connection.scalars(select(tables.view.c.name)))
    wanted = {view.name for view in views} - own_views
    if is_new:
        wanted |= set(tables.metadata.tables) | {str(index.name) for index in indexes.INDEXES}
    if clashes := sorted(wanted & _existing_names(connection)):
        raise DatabaseError(
            f"{database_name}: it already has a table or view named {', '.join(clashes)}, which typeindex will not "
            "replace. Use another database or schema."
        )
    # SQLite cannot alter a table that a view uses. PostgreSQL replaces views in place, which keeps grants
    # and users' own views on top of them.
    if connection.dialect.name == "sqlite":
        for name in own_views:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
    command.upgrade(config(connection), "head")
    for view in views:
        _create_view(connection, view)
    connection.execute(delete(tables.view))
    connection.execute(insert(tables.view), [{"name": view.name} for view in views])


def _existing_names(connection: Connection) -> set[str]:
    inspector = inspect(connection)
    names = inspector.get_table_names() + inspector.get_view_names()
    if connection.dialect.name == "sqlite":
        return {name.lower() for name in names}
    return {*names, *inspector.get_materialized_view_names()}


def view_sql(connection: Connection, view: View) -> str:
    return str(view.query.compile(dialect=connection.dialect, compile_kwargs={"literal_binds": True}))


def _create_view(connection: Connection, view: View) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"CREATE VIEW {view.name} AS {view_sql(connection, view)}")
        return
    scope = ", in every snapshot" if view.is_history else ""
    comments = {f"VIEW {view.name}": f"One row is {view.row}{scope}."}
    comments |= {f"COLUMN {view.name}.{column.name}": column.meaning for column in view.columns}
    statements = [f"CREATE OR REPLACE VIEW {view.name} AS {view_sql(connection, view)}"]
    statements += [f"COMMENT ON {what} IS $${text.replace('%', '%%')}$$" for what, text in comments.items()]
    connection.exec_driver_sql(";".join(statements))
