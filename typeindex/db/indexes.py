"""The indexes, apart from the tables because defining them imports both dialects, which no query needs."""

from typing import Any, Final

from sqlalchemy import Column, Index, text

from typeindex.db import tables as t

_LONG_TEXT: Final = "spgist"
"""PostgreSQL's kind of index for type texts: a radix tree, since a B-tree refuses the longest ones."""


def _index(
    *columns: Column[Any], where: str | None = None, unique: bool = False, name: str = "", using: str | None = None
) -> Index:
    condition = None if where is None else text(where)
    name = f"{columns[0].table.name}_by_{name or columns[0].name}"
    return Index(
        name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition, postgresql_using=using
    )


_link = t.current_module.c

INDEXES: Final = (
    _index(t.project.c.name, unique=True),
    _index(t.snapshot.c.project_id),
    _index(t.snapshot.c.project_id, where="is_current", unique=True, name="current"),
    _index(t.snapshot_module.c.module_id),
    _index(_link.project, _link.module_id),
    _index(_link.module_id, _link.name_set_id, _link.origin, _link.source_set_id, _link.project, _link.snapshot_id),
    _index(_link.origin, _link.module_id, where="origin = 'first_party'"),
    _index(t.dependency.c.name),
    _index(t.import_.c.imported),
    _index(t.use.c.used),
    _index(t.snapshot_module.c.use_set_id, where="use_set_id IS NOT NULL"),
    _index(t.snapshot_module.c.code_set_id, where="code_set_id IS NOT NULL"),
    _index(_link.code_set_id, where="code_set_id IS NOT NULL"),
    _index(t.occurrence.c.set_id, t.occurrence.c.line),
    _index(t.occurrence.c.target, where="target IS NOT NULL"),
    _index(t.occurrence.c.written_path, where="written_path IS NOT NULL"),
    _index(t.occurrence.c.name, where="target IS NULL", name="unresolved"),
    _index(t.call.c.set_id),
    _index(t.call.c.target, where="target IS NOT NULL"),
    _index(t.decorator.c.decorator),
    _index(t.decorator.c.symbol_id),
    _index(t.decorator.c.occurrence_id),
    _index(t.snapshot_module.c.entry_set_id, where="entry_set_id IS NOT NULL"),
    _index(t.start.c.fullname),
    _index(t.edge.c.callee),
    _index(t.public_name.c.public_name),
    _index(t.public_path.c.symbol_id),
    _index(t.module.c.digest, unique=True),
    _index(t.module.c.name),
    _index(t.symbol.c.module_id),
    _index(t.symbol.c.fullname, t.symbol.c.module_id),
    _index(t.symbol.c.name),
    _index(t.symbol.c.class_id, t.symbol.c.name, where="class_id IS NOT NULL"),
    _index(t.symbol.c.type_id, where="type_id IS NOT NULL"),
    _index(t.symbol.c.type_id, where="kind = 'alias'", name="aliased"),
    _index(t.symbol.c.module_id, where="kind = 'alias'", name="alias_module"),
    _index(t.symbol.c.module_id, where="deprecation_message IS NOT NULL", name="deprecated"),
    _index(t.class_.c.module_id),
    _index(t.class_.c.fullname, t.class_.c.module_id),
    _index(t.mro.c.ancestor, t.mro.c.class_id),
    _index(t.signature.c.module_id),
    _index(t.signature.c.module_id, where="deprecation_message IS NOT NULL", name="deprecated"),
    _index(t.signature.c.symbol_id),
    _index(t.signature.c.fullname),
    _index(t.signature.c.return_type_id, t.signature.c.module_id, where="return_type_id IS NOT NULL"),
    _index(t.signature.c.return_type, where="return_type IS NOT NULL", using=_LONG_TEXT),
    _index(t.argument.c.type_id, where="type_id IS NOT NULL"),
    _index(t.cross_ref.c.fullname),
    _index(t.cross_ref.c.target),
    _index(t.cross_ref.c.module_id, where="is_foreign", name="foreign"),
    _index(t.type_.c.text, using=_LONG_TEXT),
    _index(t.type_mention.c.name, t.type_mention.c.type_id),
)
