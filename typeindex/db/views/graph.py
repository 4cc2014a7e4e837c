"""The views of how running gets from one definition to another: entry points, overrides, and the edges between."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Integer,
    Select,
    Text,
    case,
    cast,
    func,
    literal_column,
    null,
    union_all,
)

from typeindex.db import tables as t
from typeindex.db.sql import code_path_sql
from typeindex.db.views.classes import with_ancestor
from typeindex.db.views.common import Col, Links, View, quoted, selecting
from typeindex.db.views.modules import in_snapshot
from typeindex.model.entry_points import EdgeKind, EntryKind, SpanKind
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.signatures import CONSTRUCTORS

_link, _occurrence = t.snapshot_module.c, t.occurrence.c
_PATH = literal_column(code_path_sql("ti_snapshot_module.path"), Text)


def _word(text: str) -> ColumnElement[str]:
    return literal_column(f"'{text}'", Text)


def entry_points(links: Links) -> View:
    c = t.start.c
    return links.view(
        "entry_points",
        "a place where running starts, in a module with `has_entry_points`; `module` is the one that declares it",
        links.with_details().join(t.start, c.set_id == _link.entry_set_id),
        Col(
            "fullname",
            c.fullname,
            "What runs: a function, a module, or a class whose handler is inherited from a library.",
        ),
        Col("kind", c.kind, f"One of {quoted(EntryKind)}."),
        Col(
            "detail",
            case((c.kind == _word(EntryKind.TEST), _PATH + _word("::") + c.detail), else_=c.detail),
            "How it is started, such as `GET /users/{id}`, a command's words or a test's id. NULL for a module.",
        ),
        Col("path", _PATH, "The file that declares it."),
        Col("line", c.line, "The line that does."),
        *links.flags,
    )


def _overriding(links: Links, source: FromClause) -> tuple[FromClause, FromClause, ColumnElement[bool]]:
    """Joins each method, as `ti_symbol`, to the members of its name in its class's ancestors.

    Gives the join, the table of those members, and the condition that the snapshot has them.
    """
    method, ancestor, member = t.symbol.c, t.class_.alias("ancestor"), t.symbol.alias("overridden")
    source = source.join(t.symbol, method.module_id == links.c.module_id)
    source = source.outerjoin(t.mro, (t.mro.c.class_id == method.class_id) & (t.mro.c.position > 0))
    # The name depends on the ancestor, or SQLite would first read every member of that name, such as all `__init__`s.
    name = case((ancestor.c.fullname == t.mro.c.ancestor, method.name))
    is_namesake = (member.c.class_id == ancestor.c.id) & (member.c.name == name)
    source = with_ancestor(links, source, ancestor).join(member, is_namesake)
    return source, member, method.kind.in_(list(map(_word, FUNCTION_KINDS)))


def overrides(links: Links) -> View:
    source, overridden, is_method = _overriding(links, links.source)
    return links.view(
        "overrides",
        "a method or a property, with one member that it overrides, in any of its class's ancestors",
        source.join(t.class_, t.class_.c.id == t.symbol.c.class_id),
        Col("fullname", t.symbol.c.fullname, "The method."),
        Col("class_fullname", t.class_.c.fullname, "Its class."),
        Col("overridden", overridden.c.fullname, "The `fullname` of the ancestor's member."),
        *links.flags,
        where=is_method,
    )


def call_edges(links: Links) -> View:
    def edges(source: FromClause, *values: ColumnElement[Any]) -> Select[Any]:
        own = (Col(name, value, "") for name, value in zip(meanings, (*values[:3], _PATH, values[3]), strict=True))
        return selecting([*links.columns, *own, *links.flags], source).where(_link.entry_set_id.is_not(None))

    meanings = {
        "caller": "A function or a module, as in `occurrences.user_fullname`, or an entry point. "
        "For an `override`, the member that is overridden.",
        "callee": "The `fullname` of what may run next. For the call of a class, its `__init__` or `__new__`.",
        "kind": f"One of {quoted(EdgeKind)}. A `reference` passes or stores a function or a class as a value.",
        "path": "The file that makes the edge.",
        "line": "Its line; NULL for an `override`.",
    }
    code = links.with_details().join(t.occurrence, _occurrence.set_id == _link.code_set_id)
    code = code.outerjoin(t.call, t.call.c.id == _occurrence.id)
    callee, kind = _named(links)
    span, stored, imports = t.span.c, t.edge.c, t.import_.c
    is_in_span = (span.set_id == _link.entry_set_id) & (span.user_fullname == _occurrence.user_fullname)
    is_in_span &= (span.kind == _word(SpanKind.LOCAL)) & _occurrence.line.between(span.line, span.end_line)
    methods, overridden, is_method = _overriding(links, links.with_details())
    no_line = cast(null(), Integer)
    imported = links.with_details().join(t.import_, imports.set_id == _link.import_set_id)
    # A package runs with its submodule, though its own row may be that of an import that runs later or never.
    inner, prefix = t.import_.alias("submodule_import"), imports.imported.concat(_word("."))
    is_inner = (inner.c.set_id == imports.set_id) & (func.substr(inner.c.imported, 1, func.length(prefix)) == prefix)
    query = union_all(
        edges(code, _occurrence.user_fullname, callee, kind, _occurrence.line).where(kind.is_not(None)),
        edges(code.join(t.span, is_in_span), span.owner, callee, kind, _occurrence.line).where(kind.is_not(None)),
        edges(methods, overridden.c.fullname, t.symbol.c.fullname, _word(EdgeKind.OVERRIDE), no_line).where(
            is_method, t.symbol.c.name.not_in(list(map(_word, CONSTRUCTORS)))
        ),
        edges(
            links.with_details().join(t.edge, stored.set_id == _link.entry_set_id),
            *stored["caller", "callee", "kind", "line"],
        ).where(stored.is_certain),
        edges(imported, t.module.c.name, imports.imported, _word(EdgeKind.IMPORT), imports.line).where(
            imports.kind == _word("top_level")
        ),
        edges(
            imported.join(inner, is_inner), t.module.c.name, imports.imported, _word(EdgeKind.IMPORT), inner.c.line
        ).where(imports.kind != _word("top_level"), inner.c.kind == _word("top_level"), ~inner.c.is_implied),
    )
    own = (Col(name, query.selected_columns[name], text) for name, text in meanings.items())
    columns = [*links.columns, *own, *links.flags]
    row = "a resolved way from one definition to another, in a module with `has_entry_points`"
    return View("call_edges", row, columns, query)


def _named(links: Links) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    """Gives what an occurrence leads to, and the kind of that edge, which is NULL if it makes none."""
    symbol, module, role, target = t.symbol.alias(), t.module.alias(), _occurrence.role, _occurrence.target
    as_value = case(
        (symbol.c.kind == _word(SymbolKind.PROPERTY), _word(EdgeKind.CALL)),
        (symbol.c.kind.in_(list(map(_word, (*FUNCTION_KINDS, SymbolKind.CLASS)))), _word(EdgeKind.REFERENCE)),
    )
    of_value = in_snapshot(links, func.min(as_value), symbol.c.module_id, symbol.c.fullname == target)
    of_import = in_snapshot(links, _word(EdgeKind.IMPORT), module.c.id, module.c.name == target)
    kind = case(
        (target.is_(None), null()),
        (role.in_([_word("call"), _word("decorator")]), _word(EdgeKind.CALL)),
        (role.in_([_word("read"), _word("write"), _word("delete")]), of_value),
        ((role == _word("import")) & (_occurrence.user_fullname != t.module.c.name), of_import),
    )
    return func.coalesce(t.call.c.target, target), kind
