"""What a snapshot was made from and by which rules, more of what mypy knows of a class, and the code inside modules."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _add_flag(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))


def _key(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names]


def _optional(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names]


def _add_index(table: str, *columns: str, where: str | None = None, name: str = "", **options: Any) -> None:
    condition = None if where is None else sa.text(where)
    name = f"{table}_by_{name or columns[0]}"
    op.create_index(name, table, list(columns), sqlite_where=condition, postgresql_where=condition, **options)


def upgrade() -> None:
    op.add_column("ti_snapshot", sa.Column("inputs", TEXT))
    op.add_column("ti_snapshot", sa.Column("rules", TEXT))
    op.add_column("ti_snapshot", sa.Column("git_commit", TEXT))
    _add_flag("ti_snapshot", "is_library")
    _add_flag("ti_snapshot", "is_dated")
    op.add_column("ti_snapshot", sa.Column("permalinks", TEXT))
    _add_flag("ti_snapshot_module", "is_test")
    _add_flag("ti_current_module", "is_test")
    _add_flag("ti_class", "is_closed")
    _add_flag("ti_class", "transforms_heirs")
    op.add_column("ti_field", sa.Column("alias", TEXT))
    for table in ("ti_source_symbol", "ti_source_signature"):
        op.add_column(table, sa.Column("end_line", sa.Integer()))
        op.add_column(table, sa.Column("docstring", TEXT))
    op.create_table("ti_entry_point", _key("snapshot_id", ID), _key("path", TEXT), sqlite_with_rowid=False)
    keys = [_key(name, TEXT) for name in ("kind", "name", "value")]
    op.create_table("ti_source_runtime", _key("set_id", ID), *keys, sqlite_with_rowid=False)
    _add_code()
    _revise_indexes()


def _revise_indexes() -> None:
    connection = op.get_bind()
    for name in ("ti_base_by_base", "ti_signature_by_return_type_id", "ti_signature_by_return_type"):
        op.drop_index(name, if_exists=True)
    _add_index("ti_signature", "return_type_id", "module_id", where="return_type_id IS NOT NULL")
    _add_index("ti_signature", "return_type", where="return_type IS NOT NULL", postgresql_using="spgist")
    for table in ("ti_symbol", "ti_signature"):
        _add_index(table, "module_id", where="deprecation_message IS NOT NULL", name="deprecated")
        # SQLite keeps its statistics by index, so a new one has none.
        if connection.dialect.name == "sqlite" and connection.scalar(sa.text(f"SELECT 1 FROM {table} LIMIT 1")):
            op.execute(f"ANALYZE {table}")


def _add_code() -> None:
    for table in ("ti_snapshot_module", "ti_current_module"):
        op.add_column(table, sa.Column("code_set_id", ID))
        _add_index(table, "code_set_id", where="code_set_id IS NOT NULL")
    op.create_table(
        "ti_occurrence",
        _key("id", ID),
        *_required(ID, "set_id"),
        *_required(sa.Integer(), "line", "col", "end_col"),
        *_required(TEXT, "role", "name"),
        *_optional(TEXT, "target", "written_path"),
        *_required(TEXT, "user_fullname"),
        *_optional(TEXT, "receiver_type"),
        *_required(sa.Boolean(), "is_implicit", "is_guarded"),
        *_optional(TEXT, "hidden_by"),
    )
    op.create_table(
        "ti_call",
        _key("id", ID),
        *_required(ID, "set_id"),
        *_required(sa.Integer(), "line"),
        *_optional(TEXT, "target"),
        *_optional(sa.Integer(), "overload_index"),
        *_optional(TEXT, "result_type"),
    )
    op.create_table(
        "ti_call_argument",
        _key("occurrence_id", ID),
        _key("number", sa.Integer()),
        *_required(sa.Integer(), "position"),
        *_required(TEXT, "kind"),
        *_optional(TEXT, "keyword", "parameter"),
        *_optional(sa.Integer(), "parameter_position"),
        *_optional(TEXT, "type", "value"),
        *_required(sa.Boolean(), "is_certain"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ti_decorator",
        _key("set_id", ID),
        _key("number", sa.Integer()),
        *_optional(ID, "occurrence_id", "symbol_id", "signature_id"),
        *_required(TEXT, "fullname"),
        *_required(sa.Integer(), "position"),
        *_optional(TEXT, "decorator"),
        *_required(TEXT, "text"),
        *_required(sa.Integer(), "line"),
        sqlite_with_rowid=False,
    )
    _add_index("ti_occurrence", "set_id", "line")
    _add_index("ti_occurrence", "target", where="target IS NOT NULL")
    _add_index("ti_occurrence", "written_path", where="written_path IS NOT NULL")
    _add_index("ti_occurrence", "name", where="target IS NULL", name="unresolved")
    _add_index("ti_call", "set_id")
    _add_index("ti_call", "target", where="target IS NOT NULL")
    _add_index("ti_decorator", "decorator")
    _add_index("ti_decorator", "symbol_id")
    _add_index("ti_decorator", "occurrence_id")
