"""All the tables: those of projects and snapshots here, and the rest from `schema`.

Users read the views; these may change with any migration.
"""

from typing import Final

from sqlalchemy import Boolean

from typeindex.db.schema.columns import (
    ID,
    SLOT_COUNTS,
    TEXT,
    UtcTime,
    _added_flags,
    _column,
    _derived,
    _flags,
    _id,
    _int,
    _table,
    _text,
    metadata,
)
from typeindex.db.schema.facts import (
    aliased_count,
    aliased_slot,
    call,
    call_argument,
    construct,
    decorator,
    diagnostic,
    edge,
    import_,
    naming,
    occurrence,
    public_name,
    public_path,
    public_slots,
    runtime_name,
    source_argument,
    source_file,
    source_missing,
    source_runtime,
    source_signature,
    source_symbol,
    span,
    start,
    suppression,
    use,
)
from typeindex.db.schema.modules import (
    any_slot,
    argument,
    base,
    class_,
    cross_ref,
    field,
    module,
    mro,
    signature,
    symbol,
    type_,
    type_arg,
    type_mention,
    type_parameter,
)

__all__ = [
    "EMPTY_SET",
    "ID",
    "MODULE_ID_SHIFT",
    "MODULE_TABLES",
    "REVISION",
    "SLOT_COUNTS",
    "TEXT",
    "VERSION_TABLE",
    "UtcTime",
    "aliased_count",
    "aliased_slot",
    "any_slot",
    "argument",
    "base",
    "call",
    "call_argument",
    "class_",
    "construct",
    "counter",
    "cross_ref",
    "current_module",
    "decorator",
    "dependency",
    "diagnostic",
    "edge",
    "entry_point",
    "field",
    "import_",
    "metadata",
    "module",
    "mro",
    "naming",
    "occurrence",
    "problem",
    "project",
    "public_name",
    "public_path",
    "public_slots",
    "recheck",
    "runtime_name",
    "signature",
    "snapshot",
    "snapshot_module",
    "source_argument",
    "source_file",
    "source_missing",
    "source_runtime",
    "source_signature",
    "source_symbol",
    "span",
    "start",
    "suppression",
    "symbol",
    "type_",
    "type_arg",
    "type_mention",
    "type_parameter",
    "unreached",
    "use",
    "view",
]

REVISION: Final = "0003"
"""The newest migration. Kept here because importing Alembic takes longer than most commands."""
VERSION_TABLE: Final = "ti_alembic_version"
MODULE_ID_SHIFT: Final = 20
"""The id of a symbol or a signature is its module's id, shifted by this, plus its number in the module."""

MODULE_TABLES: Final = (
    module,
    symbol,
    any_slot,
    class_,
    base,
    mro,
    field,
    signature,
    argument,
    type_parameter,
    cross_ref,
)
"""The tables of a module's own content. Each starts with the id of the module, or of one of its definitions."""

EMPTY_SET: Final = 0
"""The id of a set of facts, such as a module's imports, that has no rows."""

_OLDER_LIBRARY: Final = """CASE
    WHEN path NOT LIKE '%-stubs%' THEN distribution
    WHEN distribution LIKE 'types-%' THEN substr(distribution, 7)
    WHEN distribution LIKE '%-stubs' OR distribution LIKE '%-types'
        THEN substr(distribution, 1, length(distribution) - 6)
    ELSE distribution END"""
"""SQL that guesses a module's library from its package's name, since no column had it before revision 0003."""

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
    "A snapshot. `fingerprint` is a digest of all that it holds, and `inputs` of what it was made from. "
    "It `is_dated` if its time is known to have been given, and so is not just that of the ingest. "
    "`permalinks` says, as JSON, which commit of which repository has its own files. "
    "`declared_in` has, as JSON, the files that declare its dependencies, each with its faults. "
    "A scan has a `source_digest` of its own files, and a `recipe` that says, as JSON, how to check them again.",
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
    *_added_flags("is_library", "is_dated"),
    _text("permalinks", null=True),
    *_added_flags("has_dependencies"),
    _column("committed_at", UtcTime(), null=True),
    *_added_flags("has_edits"),
    _column("last_seen_at", UtcTime(), null=True),
    _text("declared_in", null=True),
    _int("members", null=True),
    _int("resolved_members", null=True),
    _text("advice", null=True),
    _text("former_label", null=True),
    _text("source_digest", null=True),
    _text("recipe", null=True),
    _int("non_test_members", null=True),
    _int("non_test_resolved_members", null=True),
)
dependency = _table(
    "ti_dependency",
    "A package that a snapshot's project declares or has. `requires` has its own requirements, one on each line.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _text("name", key=True),
    _text("version", null=True),
    _text("requirement", null=True),
    *_flags("is_direct"),
    _column("is_imported", Boolean(), null=True),
    _text("source", null=True),
    _text("types"),
    _text("stubs_name", null=True),
    _text("stubs_version", null=True),
    *_flags("is_optional"),
    _text("needed_by", null=True),
    _text("import_names", null=True),
    _text("requires", null=True),
    _text("requires_python", null=True),
)
recheck = _table(
    "ti_recheck",
    "The new errors, as JSON, that mypy found in a snapshot's project after an upgrade. "
    "`upgrade` is a digest of all that they depend on.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _text("upgrade", key=True),
    _text("errors"),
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
    "A first-party module or package that was on disk, and not in the cache. `diff` must not call it removed. "
    "`*` says that the sources were not at hand, so that it may be any.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _text("module", key=True),
)
entry_point = _table(
    "ti_entry_point",
    "The dotted path of a script or a plugin that a scanned project declares. `unused` must not report it.",
    _id("snapshot_id", "ti_snapshot", key=True),
    _text("path", key=True),
)
snapshot_module = _table(
    "ti_snapshot_module",
    "A link from a snapshot to a module, with all that differs between checkouts. A set's id is a digest of its rows. "
    "It `is_lent` if the project does not have its `library`, and another environment only lent the types.",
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
    _derived("library", _OLDER_LIBRARY),
    _derived("library_version", f"CASE WHEN {_OLDER_LIBRARY} = distribution THEN distribution_version END"),
    *_added_flags("is_lent"),
    _id("alias_set_id", null=True),
    _id("entry_set_id", null=True),
    _id("runtime_set_id", null=True),
    _id("construct_set_id", null=True),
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
    _id("alias_set_id", null=True),
)
