"""The views of the code inside a module: what it names and uses, what it calls and with what, and its decorators."""

from dataclasses import replace

from sqlalchemy import ColumnElement, FromClause, Table, Text, case, func, literal_column, select, union_all

from typeindex.db import tables as t
from typeindex.db.sql import code_path_sql, first_part
from typeindex.db.uses import USE_TABLES, UseTable
from typeindex.db.views.common import Col, Links, View, quoted
from typeindex.model.code import ARGUMENT_KINDS, CONTEXTS, ROLES, Cause

_occurrence, _call = t.occurrence.c, t.call.c
_COL = Col("col", _occurrence.col, "Where the name starts in that line, in characters from 1.")
_USER = Col(
    "user_fullname", _occurrence.user_fullname, "The outermost function; a class, for its bases; or else the module."
)
_IS_IMPLICIT = Col(
    "is_implicit",
    _occurrence.is_implicit,
    "Python calls it without its name: for an operator, `with`, `for`, `len()`, a positional class pattern, "
    "or the call of a value, such as `cls()`.",
)
_CALLEE = Col(
    "target",
    _call.target,
    "The `fullname` of what is called; for a class, its `__init__` or `__new__`. NULL if it cannot be resolved.",
)


def _one_of(words: tuple[str, ...]) -> str:
    return f"One of {quoted(words)}."


def _resolution(table: Table) -> Col:
    checked, inferred = (literal_column(f"'{word}'", Text) for word in ("checked", "inferred"))
    return Col(
        "resolution",
        case((table.c.is_inferred, inferred), (table.c.target.is_not(None), checked)),
        "`checked` if mypy gave the `target`, `inferred` if typeindex did, and NULL without one.",
    )


def _place(links: Links, table: Table = t.occurrence) -> tuple[Col, ...]:
    return (
        Col("occurrence_id", table.c.id, "The occurrence. Snapshots in which its module is the same share it."),
        Col("path", _path(links), "The source file: as in `modules`, or the one beside the module's stub."),
        Col("line", table.c.line, "The line of the name, from 1."),
    )


def _path(links: Links) -> ColumnElement[str]:
    """Gives the file that a module's code is in.

    It is a subquery, since a join on the link's two keys misleads both planners into reading every occurrence.
    """
    full = t.snapshot_module.c
    path = literal_column(code_path_sql("ti_snapshot_module.path"), Text)
    if links.is_history:
        return path
    query = select(path).where(full.snapshot_id == links.c.snapshot_id, full.module_id == links.c.module_id)
    return query.correlate_except(t.snapshot_module).scalar_subquery()


def _in_code(links: Links, table: Table) -> FromClause:
    return links.source.join(table, table.c.set_id == links.c.code_set_id)


def occurrences(links: Links) -> View:
    c = _occurrence
    return links.view(
        "occurrences",
        "a place where the code of a module with `has_occurrences` names a definition; "
        "locals and parameters are left out, and a union receiver gives a row for each target",
        _in_code(links, t.occurrence),
        *_place(links),
        _COL,
        Col("end_col", c.end_col, "Where the name ends."),
        Col("role", c.role, f"{_one_of(ROLES)} A decorator that is called is in `calls` too."),
        Col("name", c.name, "The name itself, without what stands before its dot."),
        Col("target", c.target, "The definition's `fullname`, or a module. NULL if it cannot be resolved."),
        Col("written_path", c.written_path, "The path by which the code reached it, such as `httpx.Client.get`."),
        _USER,
        Col("receiver_type", c.receiver_type, "For a member, the type of what stands before the dot."),
        _IS_IMPLICIT,
        Col(
            "is_guarded",
            c.is_guarded,
            "It is in a `try` that catches ImportError or AttributeError, or under `hasattr` or a version test.",
        ),
        Col(
            "hidden_by",
            c.hidden_by,
            "Where mypy resolved no member: the definition, or the missing package, whose Any hid the receiver.",
        ),
        _resolution(t.occurrence),
        Col("cause", c.cause, f"Why a member has no `target`. {_one_of(tuple(Cause))}"),
        *links.flags,
        Col("target_package", first_part(c.target), "The first part of `target`."),
        Col(
            "context",
            c.context,
            f"The statement or expression that takes its value, or the result of its call. {_one_of(CONTEXTS)} "
            "Otherwise NULL, and always in a module without `has_entry_points`.",
        ),
    )


def calls(links: Links) -> View:
    called = func.coalesce(_occurrence.target, _call.target)
    return links.view(
        "calls",
        "an occurrence that is called; a call that may reach several targets has a row for each",
        _in_code(links, t.occurrence).join(t.call, _call.id == _occurrence.id),
        *_place(links),
        _COL,
        _USER,
        _CALLEE,
        Col("overload_index", _call.overload_index, "The overload that the call matches, as in `functions`."),
        Col("result_type", _call.result_type, "The type of the call's result."),
        _resolution(t.call),
        *links.flags,
        _IS_IMPLICIT,
        Col("called", called, "The `fullname` of what the code calls: `target`, or for a constructor the class."),
        Col("target_package", first_part(called), "The first part of `called`."),
    )


def call_arguments(links: Links) -> View:
    c = t.call_argument.c
    return links.view(
        "call_arguments",
        "an argument of a call, with a parameter that it binds to",
        _in_code(links, t.call).join(t.call_argument, c.occurrence_id == _call.id),
        *_place(links, t.call),
        _CALLEE,
        Col("position", c.position, "Its place among the call's arguments, from 0."),
        Col("kind", c.kind, _one_of(ARGUMENT_KINDS)),
        Col("keyword", c.keyword, "The keyword, as it is written."),
        Col("parameter", c.parameter, "The parameter's name. NULL if it has none, or if nothing takes the argument."),
        Col("parameter_position", c.parameter_position, "The parameter's `position` in `arguments`."),
        Col("type", c.type, "The argument's type."),
        Col(
            "value",
            c.value,
            "A literal or a `Final` constant as Python source, up to 200 characters; else NULL. "
            "A secret in it is `'<hidden>'`.",
        ),
        Col("is_certain", c.is_certain, "False for `*list` and `**dict`, which only may fill the parameter."),
        _resolution(t.call),
        *links.flags,
    )


def decorators(links: Links) -> View:
    c = t.decorator.c
    return links.view(
        "decorators",
        "a decorator on a function or a class, in a module with `has_occurrences`",
        _in_code(links, t.decorator),
        Col("symbol_id", c.symbol_id, "The decorated definition; NULL for a function inside a function."),
        Col("signature_id", c.signature_id, "The `def`; NULL for a class, and for one that `functions` leaves out."),
        Col("fullname", c.fullname, "The decorated definition's `fullname`."),
        Col("position", c.position, "Its place among the definition's decorators, from 0 at the top."),
        Col(
            "decorator",
            c.decorator,
            'Its `fullname`: `fastapi.applications.FastAPI.get` for `@app.get("/x")`. NULL if it cannot be resolved.',
        ),
        Col("text", c.text, "Its source."),
        Col("line", c.line, "Its line."),
        Col("occurrence_id", c.occurrence_id, "Its row in `occurrences`, and in `calls` if it has arguments."),
        *links.flags,
    )


def uses(links: Links) -> View:
    def stored_in(stored: UseTable) -> View:
        return links.view(
            "uses",
            "a use of a definition by the code of a module with `has_uses`; `module` is the user's",
            links.with_details().join(stored.table, stored.is_linked),
            _USER._replace(value=stored.table.c.user_fullname),
            Col(
                "used",
                stored.used,
                "The `fullname` of the definition, or a module. A name that leads to neither stays as it is written.",
            ),
            *links.flags,
        )

    parts = list(map(stored_in, USE_TABLES))
    return replace(parts[0], query=union_all(*(part.query for part in parts)))
