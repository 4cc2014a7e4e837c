"""The tables of a module's own content, which snapshots share, and of the types in it."""

from typeindex.db.schema.columns import _added_flags, _flags, _id, _int, _slot_counts, _table, _text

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
    "A definition. `is_listed` means that it is in `__all__`, and `is_inferred` that a variable has no annotation.",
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
    *_added_flags("is_inferred"),
)
any_slot = _table(
    "ti_any_slot",
    "A slot with Any in it: a variable, or the result of a `def`, or its parameter at `position`. "
    "`missing_name` is the full name that a failed import bound, such as `app.np`.",
    _id("symbol_id", "ti_symbol", key=True),
    _int("number", key=True),
    _text("cause"),
    _id("signature_id", "ti_signature", null=True),
    _int("position", null=True),
    _text("missing_name", null=True),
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
