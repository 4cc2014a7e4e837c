"""Makes a new index's tables, runs Alembic on an older one, and keeps the views in step with the tables."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, delete, insert
from sqlalchemy.schema import CreateIndex, CreateTable

from typeindex.db import indexes, postgres_views, structure, tables
from typeindex.db.views import all_views
from typeindex.db.views.common import View
from typeindex.errors import DatabaseError
from typeindex.log import logger

if TYPE_CHECKING:
    from alembic.config import Config


def config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config  # Only an older index needs Alembic, which is slow to import.

    package = Path(__file__).parent.parent
    # The wheel carries the migrations inside the package; a checkout has them beside it.
    folder = package / "_migrations" if (package / "_migrations").is_dir() else package.parent / "migrations"
    result = Config(attributes={"connection": connection})
    result.set_main_option("script_location", str(folder).replace("%", "%%"))
    return result


def upgrade(connection: Connection, database_name: str, is_new: bool) -> None:
    """Creates or migrates the tables, and makes the views anew, within the caller's transaction."""
    views = all_views()
    names = {view.name for view in views}
    own_views = set() if is_new else structure.own_views(connection)
    taken = structure.existing_names(connection) - own_views
    if is_new and (clashes := sorted((names | structure.table_and_index_names()) & taken)):
        raise DatabaseError(
            f"{database_name}: it already has a table or view named {', '.join(clashes)}, which typeindex will not "
            "replace. Use another database or schema."
        )
    # Neither database can alter a column that a view reads.
    for name in sorted(own_views):
        if connection.dialect.name == "sqlite" or name not in names:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        else:
            postgres_views.detach(connection, name)
    if is_new:
        _create_tables(connection)
    else:
        run_migrations(connection)
    for view in views:
        if view.name in taken:
            logger.warning(
                "%s: your own table or view is named %s, so typeindex's view of that name is left out. "
                "To get it, rename yours and run `typeindex db upgrade`.",
                database_name,
                view.name,
            )
        else:
            _create_view(connection, view)
    connection.execute(delete(tables.view))
    connection.execute(insert(tables.view), [{"name": name} for name in sorted(names - taken)])


def run_migrations(connection: Connection) -> None:
    from alembic import command

    command.upgrade(config(connection), "head")


def _create_tables(connection: Connection) -> None:
    """Creates what all the migrations would, in a fraction of their time. A test holds the two to be equal."""
    version = Table(
        tables.VERSION_TABLE,
        MetaData(),
        Column("version_num", String(32), nullable=False),
        PrimaryKeyConstraint("version_num", name=f"{tables.VERSION_TABLE}_pkc"),
    )
    version.create(connection, checkfirst=True)
    connection.execute(insert(version).values(version_num=tables.REVISION))
    for table in tables.metadata.tables.values():
        connection.execute(CreateTable(table))
    # `create_all` would take the indexes in a random order, and SQLite's planner breaks ties by it.
    for index in indexes.INDEXES:
        connection.execute(CreateIndex(index))


def has_left_out_views(connection: Connection) -> bool:
    return not structure.own_views(connection).issuperset(view.name for view in all_views())


def view_sql(connection: Connection, view: View) -> str:
    return str(view.query.compile(dialect=connection.dialect, compile_kwargs={"literal_binds": True}))


def _create_view(connection: Connection, view: View) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"CREATE VIEW {view.name} AS {view_sql(connection, view)}")
        return
    scope = ", in every snapshot" if view.is_history else ""
    comments = {f"VIEW {view.name}": f"One row is {view.row}{scope}."}
    comments |= {f"COLUMN {view.name}.{column.name}": column.meaning for column in view.columns}
    postgres_views.replace(connection, view.name, view_sql(connection, view))
    statements = [f"COMMENT ON {what} IS $${text.replace('%', '%%')}$$" for what, text in comments.items()]
    connection.exec_driver_sql(";".join(statements))
