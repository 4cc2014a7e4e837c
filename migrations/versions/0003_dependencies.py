"""Dependencies, each third-party module's library, more causes of an Any, entry points, upgrades and metrics."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True).with_variant(sa.Text(), "sqlite")

# Nothing stored says whose stubs a package has, so its name tells. The library's version stays unknown.
_LIBRARY = """CASE
    WHEN path NOT LIKE '%-stubs%' THEN distribution
    WHEN distribution LIKE 'types-%' THEN substr(distribution, 7)
    WHEN distribution LIKE '%-stubs' OR distribution LIKE '%-types'
        THEN substr(distribution, 1, length(distribution) - 6)
    ELSE distribution END"""


def _add_flag(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))


def _add_entry_points() -> None:
    op.add_column("ti_snapshot_module", sa.Column("entry_set_id", ID))
    is_known = sa.text("entry_set_id IS NOT NULL")
    op.create_index(
        "ti_snapshot_module_by_entry_set_id",
        "ti_snapshot_module",
        ["entry_set_id"],
        sqlite_where=is_known,
        postgresql_where=is_known,
    )
    tables: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
        "ti_start": {"fullname": TEXT, "kind": TEXT, "detail": TEXT, "line": sa.Integer()},
        "ti_edge": {"caller": TEXT, "callee": TEXT, "kind": TEXT, "line": sa.Integer(), "is_certain": sa.Boolean()},
        "ti_span": {"owner": TEXT, "kind": TEXT, "user_fullname": TEXT, "line": sa.Integer(), "end_line": sa.Integer()},
    }
    for table, columns in tables.items():
        op.create_table(
            table,
            sa.Column("set_id", ID, primary_key=True, autoincrement=False),
            sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
            *(sa.Column(name, type_, nullable=name == "detail") for name, type_ in columns.items()),
            sqlite_with_rowid=False,
        )
    op.create_index("ti_start_by_fullname", "ti_start", ["fullname"])
    op.create_index("ti_edge_by_callee", "ti_edge", ["callee"])


def _add_upgrades() -> None:
    _add_flag("ti_symbol", "is_inferred")
    op.add_column("ti_snapshot", sa.Column("source_digest", TEXT))
    op.add_column("ti_snapshot", sa.Column("recipe", TEXT))
    op.add_column("ti_snapshot_module", sa.Column("runtime_set_id", ID))
    op.create_table(
        "ti_runtime_name",
        sa.Column("set_id", ID, primary_key=True, autoincrement=False),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("note", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ti_recheck",
        sa.Column("snapshot_id", ID, primary_key=True, autoincrement=False),
        sa.Column("upgrade", TEXT, primary_key=True),
        sa.Column("errors", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )


def _add_metrics() -> None:
    _add_flag("ti_import", "is_implied")
    op.add_column("ti_occurrence", sa.Column("context", TEXT))
    op.add_column("ti_source_symbol", sa.Column("annotation", TEXT))
    op.add_column("ti_source_signature", sa.Column("return_annotation", TEXT))
    op.add_column("ti_source_argument", sa.Column("annotation", TEXT))
    op.add_column("ti_snapshot", sa.Column("non_test_members", sa.Integer()))
    op.add_column("ti_snapshot", sa.Column("non_test_resolved_members", sa.Integer()))
    op.create_table(
        "ti_source_file",
        sa.Column("set_id", ID, primary_key=True, autoincrement=False),
        sa.Column("lines", sa.Integer(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ti_suppression",
        sa.Column("set_id", ID, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("tool", TEXT, nullable=False),
        sa.Column("code", TEXT),
        sa.Column("is_in_stub", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )


def _add_constructs() -> None:
    op.add_column("ti_snapshot_module", sa.Column("construct_set_id", ID))
    op.create_table(
        "ti_construct",
        sa.Column("set_id", ID, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("end_line", sa.Integer(), nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("detail", TEXT),
        sa.Column("parent", sa.Integer()),
        sa.Column("part", TEXT),
        sa.Column("function", TEXT),
        sa.Column("function_line", sa.Integer()),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("statements", sa.Integer()),
        sa.Column("passed_to", TEXT),
        sqlite_with_rowid=False,
    )


def upgrade() -> None:
    _add_flag("ti_import", "is_dynamic")
    _add_flag("ti_source_symbol", "has_secret")
    _add_flag("ti_occurrence", "is_inferred")
    op.add_column("ti_occurrence", sa.Column("cause", TEXT))
    _add_flag("ti_occurrence", "is_guessed")
    _add_flag("ti_call", "is_inferred")
    _add_flag("ti_snapshot", "has_dependencies")
    op.add_column("ti_snapshot", sa.Column("committed_at", TIME))
    _add_flag("ti_snapshot", "has_edits")
    op.add_column("ti_snapshot", sa.Column("last_seen_at", TIME))
    op.add_column("ti_snapshot", sa.Column("declared_in", TEXT))
    op.add_column("ti_snapshot", sa.Column("members", sa.Integer()))
    op.add_column("ti_snapshot", sa.Column("resolved_members", sa.Integer()))
    op.add_column("ti_snapshot", sa.Column("advice", TEXT))
    op.add_column("ti_snapshot", sa.Column("former_label", TEXT))
    op.add_column("ti_snapshot_module", sa.Column("library", TEXT))
    op.add_column("ti_snapshot_module", sa.Column("library_version", TEXT))
    _add_flag("ti_snapshot_module", "is_lent")
    op.execute(
        f"""UPDATE ti_snapshot_module
        SET library = {_LIBRARY}, library_version = CASE WHEN {_LIBRARY} = distribution THEN distribution_version END
        WHERE distribution IS NOT NULL"""
    )
    op.create_table(
        "ti_dependency",
        sa.Column("snapshot_id", ID, primary_key=True, autoincrement=False),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("version", TEXT),
        sa.Column("requirement", TEXT),
        sa.Column("is_direct", sa.Boolean(), nullable=False),
        sa.Column("is_imported", sa.Boolean()),
        sa.Column("source", TEXT),
        sa.Column("types", TEXT, nullable=False),
        sa.Column("stubs_name", TEXT),
        sa.Column("stubs_version", TEXT),
        sa.Column("is_optional", sa.Boolean(), nullable=False),
        sa.Column("needed_by", TEXT),
        sa.Column("import_names", TEXT),
        sa.Column("requires", TEXT),
        sa.Column("requires_python", TEXT),
        sqlite_with_rowid=False,
    )
    op.create_index("ti_dependency_by_name", "ti_dependency", ["name"])
    op.add_column("ti_any_slot", sa.Column("missing_name", TEXT))
    op.add_column("ti_snapshot_module", sa.Column("alias_set_id", ID))
    op.add_column("ti_current_module", sa.Column("alias_set_id", ID))
    is_alias = sa.text("kind = 'alias'")
    op.create_index(
        "ti_symbol_by_alias_module", "ti_symbol", ["module_id"], sqlite_where=is_alias, postgresql_where=is_alias
    )
    op.create_table(
        "ti_aliased_slot",
        sa.Column("set_id", ID, primary_key=True, autoincrement=False),
        sa.Column("symbol_id", ID, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("alias", TEXT, nullable=False),
        sa.Column("signature_id", ID),
        sa.Column("position", sa.Integer()),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ti_aliased_count",
        sa.Column("set_id", ID, primary_key=True, autoincrement=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("public_slots", sa.Integer(), nullable=False),
        sqlite_with_rowid=False,
    )
    _add_entry_points()
    _add_upgrades()
    _add_metrics()
    _add_constructs()
    _add_flag("ti_occurrence", "is_use")
