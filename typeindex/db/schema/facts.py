"""The tables of the sets of facts that a snapshot holds about a module. `db/facts.py` declares their kinds."""

from typeindex.db.schema.columns import _added_flags, _flags, _id, _int, _slot_counts, _table, _text

import_ = _table(
    "ti_import",
    "An import, in a set that links share.",
    _id("set_id", key=True),
    _text("imported", key=True),
    _int("line", null=True),
    _text("kind"),
    *_flags("is_suppressed"),
    *_added_flags("is_dynamic", "is_implied"),
)
use = _table(
    "ti_use",
    "A use of a definition that no occurrence stands for, in a set that the links of the using module share.",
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
    *_added_flags("has_secret"),
    _text("annotation", null=True),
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
    _text("return_annotation", null=True),
)
source_argument = _table(
    "ti_source_argument",
    "What the source file says of a parameter.",
    _id("set_id", key=True),
    _id("signature_id", "ti_signature", key=True),
    _int("position", key=True),
    _text("name"),
    _text("default_value", null=True),
    _text("annotation", null=True),
)
source_file = _table(
    "ti_source_file",
    "The size of a module's source. The sets of source facts from before revision 0003 have no such row.",
    _id("set_id", key=True),
    _int("lines"),
)
suppression = _table(
    "ti_suppression",
    "A comment that silences a tool, with one of its codes, in the set of a module's source facts.",
    _id("set_id", key=True),
    _int("number", key=True),
    _int("line"),
    _text("tool"),
    _text("code", null=True),
    *_flags("is_in_stub"),
)
construct = _table(
    "ti_construct",
    "A statement, an expression or a comment, in a set that links share.",
    _id("set_id", key=True),
    _int("number", key=True),
    _int("line"),
    _int("end_line"),
    _text("kind"),
    _text("detail", null=True),
    _int("parent", null=True),
    _text("part", null=True),
    _text("function", null=True),
    _int("function_line", null=True),
    _int("depth"),
    _int("statements", null=True),
    _text("passed_to", null=True),
)
source_missing = _table(
    "ti_source_missing",
    "The package that mypy did not find, for a slot whose source names it.",
    _id("set_id", key=True),
    _id("symbol_id", "ti_symbol", key=True),
    _int("number", key=True),
    _text("package"),
)
source_runtime = _table(
    "ti_source_runtime",
    "What a source file says of run time and mypy does not follow, such as a computed `__all__`.",
    _id("set_id", key=True),
    _text("kind", key=True),
    _text("name", key=True),
    _text("value", key=True),
)
runtime_name = _table(
    "ti_runtime_name",
    "Whether a module has a name when it runs. `model/runtime.py` has the states.",
    _id("set_id", key=True),
    _text("name", key=True),
    _text("state"),
    _text("note"),
)
occurrence = _table(
    "ti_occurrence",
    "A place where code names a definition, in a set that links share. A set's ids follow the order of the source. "
    "If it `is_use`, its user and its target are a row of `uses`.",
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
    *_added_flags("is_inferred"),
    _text("cause", null=True),
    *_added_flags("is_guessed"),
    _text("context", null=True),
    *_added_flags("is_use"),
)
call = _table(
    "ti_call",
    "An occurrence that is called, under its id. The copies of `set_id` and `line` keep a join of `calls` and "
    "`call_arguments` to eight tables, the most that PostgreSQL plans as a whole.",
    _id("id", "ti_occurrence"),
    _id("set_id"),
    _int("line"),
    _text("target", null=True),
    _int("overload_index", null=True),
    _text("result_type", null=True),
    *_added_flags("is_inferred"),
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
start = _table(
    "ti_start",
    "An entry point, in a set that the links of the declaring module share. A test's `detail` lacks its path.",
    _id("set_id", key=True),
    _int("number", key=True),
    _text("fullname"),
    _text("kind"),
    _text("detail", null=True),
    _int("line"),
)
edge = _table(
    "ti_edge",
    "A way between two definitions that no single occurrence shows, in the set of a module's entry points.",
    _id("set_id", key=True),
    _int("number", key=True),
    _text("caller"),
    _text("callee"),
    _text("kind"),
    _int("line"),
    *_flags("is_certain"),
)
span = _table(
    "ti_span",
    "Lines whose occurrences belong to `owner` as well as to their user, in the set of a module's entry points.",
    _id("set_id", key=True),
    _int("number", key=True),
    _text("owner"),
    _text("kind"),
    _text("user_fullname"),
    _int("line"),
    _int("end_line"),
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
aliased_slot = _table(
    "ti_aliased_slot",
    "A slot that its module counts as typed, and whose type leads to the Any in `alias`, in a set that links share.",
    _id("set_id", key=True),
    _id("symbol_id", "ti_symbol", key=True),
    _int("number", key=True),
    _text("alias"),
    _id("signature_id", "ti_signature", null=True),
    _int("position", null=True),
)
aliased_count = _table(
    "ti_aliased_count",
    "How many slots a set of `ti_aliased_slot` has, and how many of them belong to a symbol with a public name.",
    _id("set_id", key=True),
    _int("slots"),
    _int("public_slots"),
)
naming = _table(
    "ti_naming",
    "A memo: the name set that a module gets, given a digest of all that its package's names depend on.",
    _id("inputs", key=True),
    _id("module_id", "ti_module", key=True),
    _id("name_set_id"),
)
