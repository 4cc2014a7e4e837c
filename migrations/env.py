"""Alembic's entry point. `typeindex.db.migrate` supplies the connection and the transaction, and makes the views."""

from alembic import context

from typeindex.db.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
