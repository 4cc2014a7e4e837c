"""Replaces views on PostgreSQL in a way that keeps their grants, and the users' views that stand on them."""

from typing import Final

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

_COLUMNS_DIFFER: Final = "42P16"
_NULL_COLUMNS: Final = text("""
    SELECT 'NULL::' || format_type(atttypid, atttypmod)
        || CASE WHEN attcollation = 0 THEN '' ELSE ' COLLATE ' || (
            SELECT collnamespace::regnamespace::text || '.' || quote_ident(collname)
            FROM pg_collation WHERE oid = attcollation) END
        || ' AS ' || quote_ident(attname)
    FROM pg_attribute WHERE attrelid = to_regclass(:name) AND attnum > 0 ORDER BY attnum""")
_GRANTS: Final = text("""
    SELECT 'GRANT ' || privilege_type || columns || ' ON ' || :name || ' TO '
        || CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
    FROM (
        SELECT relacl, '' FROM pg_class WHERE oid = to_regclass(:name)
        UNION ALL
        SELECT attacl, ' (' || quote_ident(attname) || ')' FROM pg_attribute WHERE attrelid = to_regclass(:name)
    ) AS lists (list, columns), aclexplode(list)
    UNION ALL
    SELECT 'ALTER VIEW ' || :name || ' OWNER TO ' || relowner::regrole::text
    FROM pg_class WHERE oid = to_regclass(:name)""")


def detach(connection: Connection, name: str) -> None:
    """Leave a view its columns but no tables, so that a migration can drop or retype the columns that it read."""
    if columns := connection.scalars(_NULL_COLUMNS, {"name": name}).all():
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS SELECT {', '.join(columns)}")


def replace(connection: Connection, name: str, query: str) -> None:
    """Replaces a view's query, in place if the columns allow it.

    Otherwise the view is made anew with its grants. The server refuses that while a user's view stands on it, and names
    that view.
    """
    try:
        with connection.begin_nested():
            connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS {query}")
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) != _COLUMNS_DIFFER:
            raise
        grants = connection.scalars(_GRANTS, {"name": name}).all()
        connection.exec_driver_sql(f"DROP VIEW {name}; CREATE VIEW {name} AS {query}")
        for grant in grants:
            connection.exec_driver_sql(grant.replace("%", "%%"))
