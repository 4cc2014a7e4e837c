"""The tables. Users read the views; these may change with any migration.

Foreign keys would triple the time of a load, so a column only notes what it `refers` to, and `db verify` checks it.
"""

from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)
from sqlalchemy.types import TypeEngine

REVISION: Final = "0002"
"""The newest migration. Kept here because importing Alembic takes longer than most commands."""
VERSION_TABLE: Final = "ti_alembic_version"
MODULE_ID_SHIFT: Final = 20
"""The id of a symbol or a signature is its module's id, shifted by this, plus its number in the module."""

EMPTY_SET: Final = 0
"""The id of a set of facts, such as a module's imports, that has no rows."""

SLOT_COUNTS: Final = ("typed_slots", "any_slots", "unannotated_slots")

metadata = MetaData()

# PostgreSQL must sort bytewise, as SQLite does.
TEXT: Final = Text().with_variant(Text(collation="C"), "postgresql")
# In SQLite only a primary key spelled INTEGER is the row id itself.
ID: Final = BigInteger().with_variant(Integer(), "sqlite")


class UtcTime(TypeDecorator[datetime]):
    """ISO 8601 text on SQLite, so that it prints and compares as it does on PostgreSQL."""

    impl = DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | str | None:
        if value is None or dialect.name != "sqlite":
            return value
        return value.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        moment: datetime = datetime.fromisoformat(value) if isinstance(value, str) else value
        return moment.astimezone(UTC)


def _column(
    name: str, type_: TypeEngine[Any], *, key: bool = False, null: bool = False, refers: str | None = None
) -> Column[Any]:
    return Column(name, type_, primary_key=key, nullable=null, autoincrement=False, info={"refers": refers})


def _id(name: str = "id", refers: str | None = None, *, key: bool = False, null: bool = False) -> Column[Any]:
    return _column(name, ID, key=key or name == "id", null=null, refers=refers)


def _text(name: str, *, key: bool = False, null: bool = False) -> Column[Any]:
    return _column(name, TEXT, key=key, null=null)


def _int(name: str, *, key: bool = False, null: bool = False) -> Column[Any]:
    return _column(name, Integer(), key=key, null=null)


def _flags(*names: str) -> list[Column[Any]]:
    return [_column(name, Boolean()) for name in names]


def _added_flags(*names: str) -> list[Column[Any]]:
    """Flags that are false in the rows that were stored before their migration."""
    return [Column(name, Boolean(), nullable=False, server_default=false(), info={"refers": None}) for name in names]


def _slot_counts() -> list[Column[Any]]:
    return [_int(name) for name in SLOT_COUNTS]


def _table(name: str, row: str, *columns: Column[Any]) -> Table:
    has_row_id = [column.name for column in columns if column.primary_key] == ["id"]
    return Table(name, metadata, *columns, info={"row": row}, sqlite_with_rowid=has_row_id)


counter = _table(
    "ti_counter",
    "A number that only grows. Ids come from here, so that they are never used twice.",
    _text("name", key=True),
    _id("value"),
)
view = _table("ti_view", "A view that typeindex made, and so may replace.", _text("name", key=True))

project = _table(
    "ti_project",
    "A project, with the repository that its name belongs to.",
    _id(),
    _text("name"),
    _text("remote", null=True),
    _text("folder", null=True),
)
snapshot = _table(
    "ti_snapshot",
    "A snapshot. `fingerprint` is a digest of all that it holds, and `inputs` of what it was made from.",
    _id(),
    _id("project_id", "ti_project"),
    _text("label", null=True),
    _text("python_version", null=True),
    _column("taken_at", UtcTime()),
    *_flags("is_current", "is_complete"),
    _int("module_count"),
    _text("fingerprint"),
    _text("inputs", null=True),
    _text("rules", null=True),
    _text("git_commit", null=True),
    *_added_flags("is_library"),
)
problem = _table(
    "ti_problem",
    "Something that a snapshot lacks, or a doubt about it.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _int("position", key=True),
    _text("path"),
    _text("module", null=True),
    _text("severity"),
    _text("code"),
    _text("reason"),
)
unreached = _table(
    "ti_unreached",
    "A first-party module or package that was on disk, and not in the cache. `diff` must not call it removed.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _text("module", key=True),
)
snapshot_module = _table(
    "ti_snapshot_module",
    "A link from a snapshot to a module, with all that differs between checkouts. A set's id is a digest of its rows.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _id("module_id", "ti_module", key=True),
    _id("name_set_id"),
    _text("origin"),
    _text("path"),
    _text("mypy_version", null=True),
    _id("import_set_id", null=True),
    _id("diagnostic_set_id", null=True),
    _id("source_set_id", null=True),
    _text("distribution", null=True),
    _text("distribution_version", null=True),
    _id("use_set_id", null=True),
    *_added_flags("is_test"),
    _id("code_set_id", null=True),
)
current_module = _table(
    "ti_current_module",
    "A copy of a link of a current snapshot. The views start here, so history costs them nothing.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _id("module_id", "ti_module", key=True),
    _text("project"),
    _id("name_set_id"),
    _text("origin"),
    _id("source_set_id", null=True),
    *_added_flags("is_test"),
    _id("code_set_id", null=True),
)
import_ = _table(
    "ti_import",
    "An import, in a set that links share.",
    _id("set_id", key=True),
    _text("imported", key=True),
    _int("line", null=True),
    _text("kind"),
    *_flags("is_suppressed"),
)
use = _table(
    "ti_use",
    "A use of a definition, in a set that the links of the using module share.",
    _id("set_id", key=True),
    _text("user_fullname", key=True),
    _text("used", key=True),
)
diagnostic = _table(
    "ti_diagnostic",
    "An error or a note from mypy, in a set that links share.",
    _id("set_id", key=True),
    _int("position", key=True),
    _int("line", null=True),
    _text("severity"),
    _text("code", null=True),
    _text("message"),
)
source_symbol = _table(
    "ti_source_symbol",
    "What the source file says of a definition, in a set that links share.",
    _id("set_id", key=True),
    _id("symbol_id", "ti_symbol", key=True),
    _int("line"),
    _text("doc", null=True),
    _int("end_line", null=True),
    _text("docstring", null=True),
)
source_signature = _table(
    "ti_source_signature",
    "What the source file says of a `def`. Its `signature` has the defaults and names that the cache lacks. "
    "Its `docstring` is NULL where that is its symbol's.",
    _id("set_id", key=True),
    _id("signature_id", "ti_signature", key=True),
    _int("line"),
    _text("doc", null=True),
    _text("signature"),
    _int("end_line", null=True),
    _text("docstring", null=True),
)
source_argument = _table(
    "ti_source_argument",
    "What the source file says of a parameter.",
    _id("set_id", key=True),
    _id("signature_id", "ti_signature", key=True),
    _int("position", key=True),
    _text("name"),
    _text("default_value", null=True),
)
source_missing = _table(
    "ti_source_missing",
    "The package that mypy did not find, for a slot whose source names it.",
    _id("set_id", key=True),
    _id("symbol_id", "ti_symbol", key=True),
    _int("number", key=True),
    _text("package"),
)
occurrence = _table(
    "ti_occurrence",
    "A place where code names a definition, in a set that links share. A set's ids follow the order of the source.",
    _id(),
    _id("set_id"),
    _int("line"),
    _int("col"),
    _int("end_col"),
    _text("role"),
    _text("name"),
    _text("target", null=True),
    _text("written_path", null=True),
    _text("user_fullname"),
    _text("receiver_type", null=True),
    *_flags("is_implicit", "is_guarded"),
    _text("hidden_by", null=True),
)
call = _table(
    "ti_call",
    "An occurrence that is called. Its id is the occurrence's.",
    _id("id", "ti_occurrence"),
    _text("target", null=True),
    _int("overload_index", null=True),
    _text("result_type", null=True),
)
call_argument = _table(
    "ti_call_argument",
    "An argument, with a parameter that it binds to. `number` counts within the set of its occurrence.",
    _id("occurrence_id", "ti_call", key=True),
    _int("number", key=True),
    _int("position"),
    _text("kind"),
    _text("keyword", null=True),
    _text("parameter", null=True),
    _int("parameter_position", null=True),
    _text("type", null=True),
    _text("value", null=True),
    *_flags("is_certain"),
)
decorator = _table(
    "ti_decorator",
    "A decorator on a function or a class, in the set of the module's occurrences.",
    _id("set_id", key=True),
    _int("number", key=True),
    _id("occurrence_id", "ti_occurrence", null=True),
    _id("symbol_id", "ti_symbol", null=True),
    _id("signature_id", "ti_signature", null=True),
    _text("fullname"),
    _int("position"),
    _text("decorator", null=True),
    _text("text"),
    _int("line"),
)
public_name = _table(
    "ti_public_name",
    "The best public path to a symbol, in a name set.",
    _id("set_id", key=True),
    _id("symbol_id", "ti_symbol", key=True),
    _text("public_name"),
)
public_path = _table(
    "ti_public_path",
    "A public path that a module offers, in a name set.",
    _id("set_id", key=True),
    _text("path", key=True),
    _text("target"),
    _id("symbol_id", "ti_symbol"),
)
public_slots = _table(
    "ti_public_slots", "The slots of the symbols in a name set, summed.", _id("set_id", key=True), *_slot_counts()
)
naming = _table(
    "ti_naming",
    "A memo: the name set that a module gets, given a digest of all that its package's names depend on.",
    _id("inputs", key=True),
    _id("module_id", "ti_module", key=True),
    _id("name_set_id"),
)

module = _table(
    "ti_module",
    "One module's content, stored once however many snapshots hold it. The counts are for `db verify`.",
    _id(),
    _text("digest"),
    _text("name"),
    _text("top_package"),
    *_flags("is_stub", "is_public", "has_all"),
    _int("symbol_count"),
    _int("signature_count"),
    _int("cross_ref_count"),
    *_slot_counts(),
)
symbol = _table(
    "ti_symbol",
    "A definition. `is_listed` means that it is in `__all__`.",
    _id(),
    _id("module_id", "ti_module"),
    _id("class_id", "ti_class", null=True),
    _text("name"),
    _text("fullname"),
    _text("kind"),
    _id("type_id", "ti_type", null=True),
    _text("type", null=True),
    _text("return_type", null=True),
    _text("any_cause", null=True),
    _text("value", null=True),
    _id("setter_type_id", "ti_type", null=True),
    _text("deprecation_message", null=True),
    *_flags("is_final", "is_classvar", "is_abstract", "is_read_only"),
    *_flags("is_instance_attribute", "is_generated", "is_local", "is_listed"),
    *_slot_counts(),
)
any_slot = _table(
    "ti_any_slot",
    "A slot with Any in it: a variable, or the result of a `def`, or its parameter at `position`.",
    _id("symbol_id", "ti_symbol", key=True),
    _int("number", key=True),
    _text("cause"),
    _id("signature_id", "ti_signature", null=True),
    _int("position", null=True),
)
class_ = _table(
    "ti_class",
    "A class. Its id is its symbol's.",
    _id("id", "ti_symbol"),
    _id("module_id", "ti_module"),
    _text("fullname"),
    _text("metaclass", null=True),
    _text("type_params", null=True),
    *_flags("is_protocol", "is_enum", "is_dataclass", "is_named_tuple", "is_tuple", "is_typed_dict"),
    *_flags("is_new_type", "has_unknown_base"),
    *_added_flags("is_closed", "transforms_heirs"),
)
base = _table(
    "ti_base",
    "A direct base.",
    _id("class_id", "ti_class", key=True),
    _int("position", key=True),
    _text("base"),
    _id("type_id", "ti_type"),
)
mro = _table(
    "ti_mro", "A step of an MRO.", _id("class_id", "ti_class", key=True), _int("position", key=True), _text("ancestor")
)
field = _table(
    "ti_field",
    "A field of a dataclass, attrs class, NamedTuple or TypedDict.",
    _id("class_id", "ti_class", key=True),
    _text("name", key=True),
    _int("position", null=True),
    _id("type_id", "ti_type", null=True),
    *_flags("is_required", "is_keyword_only", "is_in_init"),
    _text("alias", null=True),
)
signature = _table(
    "ti_signature",
    "A `def`. The copies of `fullname` and `return_type` let PostgreSQL estimate joins well.",
    _id(),
    _id("module_id", "ti_module"),
    _id("symbol_id", "ti_symbol"),
    _int("overload_index", null=True),
    _text("fullname"),
    _text("signature"),
    _id("return_type_id", "ti_type", null=True),
    _text("return_type", null=True),
    _text("any_cause", null=True),
    _id("decorated_type_id", "ti_type", null=True),
    _text("type_params", null=True),
    _text("deprecation_message", null=True),
    *_flags("is_async", "is_abstract"),
    _int("argument_count"),
)
argument = _table(
    "ti_argument",
    "A parameter.",
    _id("signature_id", "ti_signature", key=True),
    _int("position", key=True),
    _text("name", null=True),
    _text("kind"),
    *_flags("has_default", "is_self"),
    _id("type_id", "ti_type", null=True),
)
type_parameter = _table(
    "ti_type_parameter",
    "A type variable that a class, alias or signature declares. `number` counts within the symbol.",
    _id("symbol_id", "ti_symbol", key=True),
    _int("number", key=True),
    _id("signature_id", "ti_signature", null=True),
    _int("position"),
    _text("name"),
    _text("kind"),
    _text("bound", null=True),
    _text("constraints", null=True),
    _text("default_type", null=True),
    _text("variance"),
)
cross_ref = _table(
    "ti_cross_ref",
    "A name bound to a definition elsewhere. `is_foreign` marks an export of another package's definition.",
    _id("module_id", "ti_module", key=True),
    _int("position", key=True),
    _id("class_id", "ti_class", null=True),
    _text("name"),
    _text("fullname"),
    _text("target", null=True),
    *_flags("is_exported", "is_listed", "is_foreign"),
)

type_ = _table(
    "ti_type",
    "A node of a type's tree, stored once. Its id is a digest of the tree.",
    _id(),
    _text("kind"),
    _text("name"),
    _text("text"),
    _text("any_cause", null=True),
)
type_arg = _table(
    "ti_type_arg",
    "An edge of a type's tree.",
    _id("type_id", "ti_type", key=True),
    _int("position", key=True),
    _id("arg_id", "ti_type"),
)
type_mention = _table(
    "ti_type_mention",
    "A name at any depth of a type. The views leave out the relation `implied`.",
    _id("type_id", "ti_type", key=True),
    _text("name", key=True),
    _text("relation"),
)
