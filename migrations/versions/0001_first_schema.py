"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True).with_variant(sa.Text(), "sqlite")
INT = sa.Integer()
FLAG = sa.Boolean()


def _table(name: str, key: str, /, **columns: sa.types.TypeEngine[Any]) -> None:
    """A column whose name ends in `_or_null` is nullable, and is called by the rest."""
    op.create_table(
        name,
        *(
            sa.Column(column.removesuffix("_or_null"), type_, nullable=column.endswith("_or_null"), autoincrement=False)
            for column, type_ in columns.items()
        ),
        sa.PrimaryKeyConstraint(*key.split()),
        sqlite_with_rowid=key == "id",
    )


def _index(name: str, columns: str, where: str | None = None, **options: Any) -> None:
    condition = None if where is None else sa.text(where)
    table = name.partition("_by_")[0]
    op.create_index(name, table, columns.split(), sqlite_where=condition, postgresql_where=condition, **options)


def upgrade() -> None:
    _table("ti_counter", "name", name=TEXT, value=ID)
    _table("ti_view", "name", name=TEXT)
    _table("ti_project", "id", id=ID, name=TEXT, remote_or_null=TEXT, folder_or_null=TEXT)
    _table(
        "ti_snapshot",
        "id",
        id=ID,
        project_id=ID,
        label_or_null=TEXT,
        python_version_or_null=TEXT,
        taken_at=TIME,
        is_current=FLAG,
        is_complete=FLAG,
        module_count=INT,
        fingerprint=TEXT,
    )
    _table(
        "ti_problem",
        "snapshot_id position",
        snapshot_id=ID,
        position=INT,
        path=TEXT,
        module_or_null=TEXT,
        severity=TEXT,
        code=TEXT,
        reason=TEXT,
    )
    _table("ti_unreached", "snapshot_id module", snapshot_id=ID, module=TEXT)
    _table(
        "ti_snapshot_module",
        "snapshot_id module_id",
        snapshot_id=ID,
        module_id=ID,
        name_set_id=ID,
        origin=TEXT,
        path=TEXT,
        mypy_version_or_null=TEXT,
        import_set_id_or_null=ID,
        diagnostic_set_id_or_null=ID,
        source_set_id_or_null=ID,
        distribution_or_null=TEXT,
        distribution_version_or_null=TEXT,
        use_set_id_or_null=ID,
    )
    _table(
        "ti_current_module",
        "snapshot_id module_id",
        snapshot_id=ID,
        module_id=ID,
        project=TEXT,
        name_set_id=ID,
        origin=TEXT,
        source_set_id_or_null=ID,
    )
    _table("ti_import", "set_id imported", set_id=ID, imported=TEXT, line_or_null=INT, kind=TEXT, is_suppressed=FLAG)
    _table("ti_use", "set_id user_fullname used", set_id=ID, user_fullname=TEXT, used=TEXT)
    _table(
        "ti_diagnostic",
        "set_id position",
        set_id=ID,
        position=INT,
        line_or_null=INT,
        severity=TEXT,
        code_or_null=TEXT,
        message=TEXT,
    )
    _table("ti_source_symbol", "set_id symbol_id", set_id=ID, symbol_id=ID, line=INT, doc_or_null=TEXT)
    _table(
        "ti_source_signature",
        "set_id signature_id",
        set_id=ID,
        signature_id=ID,
        line=INT,
        doc_or_null=TEXT,
        signature=TEXT,
    )
    _table(
        "ti_source_argument",
        "set_id signature_id position",
        set_id=ID,
        signature_id=ID,
        position=INT,
        name=TEXT,
        default_value_or_null=TEXT,
    )
    _table("ti_source_missing", "set_id symbol_id number", set_id=ID, symbol_id=ID, number=INT, package=TEXT)
    _table("ti_public_name", "set_id symbol_id", set_id=ID, symbol_id=ID, public_name=TEXT)
    _table("ti_public_path", "set_id path", set_id=ID, path=TEXT, target=TEXT, symbol_id=ID)
    _table("ti_public_slots", "set_id", set_id=ID, typed_slots=INT, any_slots=INT, unannotated_slots=INT)
    _table("ti_naming", "inputs module_id", inputs=ID, module_id=ID, name_set_id=ID)
    _table(
        "ti_module",
        "id",
        id=ID,
        digest=TEXT,
        name=TEXT,
        top_package=TEXT,
        is_stub=FLAG,
        is_public=FLAG,
        has_all=FLAG,
        symbol_count=INT,
        signature_count=INT,
        cross_ref_count=INT,
        typed_slots=INT,
        any_slots=INT,
        unannotated_slots=INT,
    )
    _table(
        "ti_symbol",
        "id",
        id=ID,
        module_id=ID,
        class_id_or_null=ID,
        name=TEXT,
        fullname=TEXT,
        kind=TEXT,
        type_id_or_null=ID,
        type_or_null=TEXT,
        return_type_or_null=TEXT,
        any_cause_or_null=TEXT,
        value_or_null=TEXT,
        setter_type_id_or_null=ID,
        deprecation_message_or_null=TEXT,
        is_final=FLAG,
        is_classvar=FLAG,
        is_abstract=FLAG,
        is_read_only=FLAG,
        is_instance_attribute=FLAG,
        is_generated=FLAG,
        is_local=FLAG,
        is_listed=FLAG,
        typed_slots=INT,
        any_slots=INT,
        unannotated_slots=INT,
    )
    _table(
        "ti_any_slot",
        "symbol_id number",
        symbol_id=ID,
        number=INT,
        cause=TEXT,
        signature_id_or_null=ID,
        position_or_null=INT,
    )
    _table(
        "ti_class",
        "id",
        id=ID,
        module_id=ID,
        fullname=TEXT,
        metaclass_or_null=TEXT,
        type_params_or_null=TEXT,
        is_protocol=FLAG,
        is_enum=FLAG,
        is_dataclass=FLAG,
        is_named_tuple=FLAG,
        is_tuple=FLAG,
        is_typed_dict=FLAG,
        is_new_type=FLAG,
        has_unknown_base=FLAG,
    )
    _table("ti_base", "class_id position", class_id=ID, position=INT, base=TEXT, type_id=ID)
    _table("ti_mro", "class_id position", class_id=ID, position=INT, ancestor=TEXT)
    _table(
        "ti_field",
        "class_id name",
        class_id=ID,
        name=TEXT,
        position_or_null=INT,
        type_id_or_null=ID,
        is_required=FLAG,
        is_keyword_only=FLAG,
        is_in_init=FLAG,
    )
    _table(
        "ti_signature",
        "id",
        id=ID,
        module_id=ID,
        symbol_id=ID,
        overload_index_or_null=INT,
        fullname=TEXT,
        signature=TEXT,
        return_type_id_or_null=ID,
        return_type_or_null=TEXT,
        any_cause_or_null=TEXT,
        decorated_type_id_or_null=ID,
        type_params_or_null=TEXT,
        deprecation_message_or_null=TEXT,
        is_async=FLAG,
        is_abstract=FLAG,
        argument_count=INT,
    )
    _table(
        "ti_argument",
        "signature_id position",
        signature_id=ID,
        position=INT,
        name_or_null=TEXT,
        kind=TEXT,
        has_default=FLAG,
        is_self=FLAG,
        type_id_or_null=ID,
    )
    _table(
        "ti_type_parameter",
        "symbol_id number",
        symbol_id=ID,
        number=INT,
        signature_id_or_null=ID,
        position=INT,
        name=TEXT,
        kind=TEXT,
        bound_or_null=TEXT,
        constraints_or_null=TEXT,
        default_type_or_null=TEXT,
        variance=TEXT,
    )
    _table(
        "ti_cross_ref",
        "module_id position",
        module_id=ID,
        position=INT,
        class_id_or_null=ID,
        name=TEXT,
        fullname=TEXT,
        target_or_null=TEXT,
        is_exported=FLAG,
        is_listed=FLAG,
        is_foreign=FLAG,
    )
    _table("ti_type", "id", id=ID, kind=TEXT, name=TEXT, text=TEXT, any_cause_or_null=TEXT)
    _table("ti_type_arg", "type_id position", type_id=ID, position=INT, arg_id=ID)
    _table("ti_type_mention", "type_id name", type_id=ID, name=TEXT, relation=TEXT)

    _index("ti_project_by_name", "name", unique=True)
    _index("ti_snapshot_by_project_id", "project_id")
    _index("ti_snapshot_by_current", "project_id", "is_current", unique=True)
    _index("ti_snapshot_module_by_module_id", "module_id")
    _index("ti_current_module_by_project", "project module_id")
    _index("ti_current_module_by_module_id", "module_id name_set_id origin source_set_id project snapshot_id")
    _index("ti_current_module_by_origin", "origin module_id", "origin = 'first_party'")
    _index("ti_import_by_imported", "imported")
    _index("ti_use_by_used", "used")
    _index("ti_snapshot_module_by_use_set_id", "use_set_id", "use_set_id IS NOT NULL")
    _index("ti_public_name_by_public_name", "public_name")
    _index("ti_public_path_by_symbol_id", "symbol_id")
    _index("ti_module_by_digest", "digest", unique=True)
    _index("ti_module_by_name", "name")
    _index("ti_symbol_by_module_id", "module_id")
    _index("ti_symbol_by_fullname", "fullname module_id")
    _index("ti_symbol_by_name", "name")
    _index("ti_symbol_by_class_id", "class_id name", "class_id IS NOT NULL")
    _index("ti_symbol_by_type_id", "type_id", "type_id IS NOT NULL")
    _index("ti_symbol_by_aliased", "type_id", "kind = 'alias'")
    _index("ti_class_by_module_id", "module_id")
    _index("ti_class_by_fullname", "fullname module_id")
    _index("ti_base_by_base", "base")
    _index("ti_mro_by_ancestor", "ancestor class_id")
    _index("ti_signature_by_module_id", "module_id")
    _index("ti_signature_by_symbol_id", "symbol_id")
    _index("ti_signature_by_fullname", "fullname")
    _index("ti_signature_by_return_type_id", "return_type_id module_id")
    _index("ti_signature_by_return_type", "return_type", postgresql_using="spgist")
    _index("ti_argument_by_type_id", "type_id", "type_id IS NOT NULL")
    _index("ti_cross_ref_by_fullname", "fullname")
    _index("ti_cross_ref_by_target", "target")
    _index("ti_cross_ref_by_foreign", "module_id", "is_foreign")
    _index("ti_type_by_text", "text", postgresql_using="spgist")
    _index("ti_type_mention_by_name", "name type_id")
