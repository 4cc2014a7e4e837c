"""Which tables, indexes and views a database has, and which of ours it lacks."""

from sqlalchemy import Connection, column, inspect, select, table

from typeindex.db import indexes, tables


def existing_names(connection: Connection) -> set[str]:
    """Lists every name that a new table or view cannot take, whether typeindex or the user made what has it."""
    if connection.dialect.name == "sqlite":
        query = "SELECT lower(name) FROM sqlite_master WHERE type != 'trigger'"
        return set(connection.exec_driver_sql(query).scalars())
    inspector = inspect(connection)
    names = {*inspector.get_table_names(), *inspector.get_view_names(), *inspector.get_materialized_view_names()}
    return names | {str(index["name"]) for found in inspector.get_multi_indexes().values() for index in found}


def own_views(connection: Connection) -> set[str]:
    """The views that typeindex made here."""
    return set(connection.scalars(select(tables.view.c.name)))


def table_and_index_names() -> set[str]:
    return {*tables.metadata.tables, *(str(index.name) for index in indexes.INDEXES)}


def missing_names(connection: Connection) -> list[str]:
    """Lists the tables, indexes and views that the index has lost.

    A view that yielded its name to a user's is not lost, nor is what an upgrade adds.
    """
    wanted = own_views(connection)
    if connection.scalar(select(column("version_num")).select_from(table(tables.VERSION_TABLE))) == tables.REVISION:
        wanted |= table_and_index_names()
    return sorted(wanted - existing_names(connection))
