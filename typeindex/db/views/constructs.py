"""The view of the syntax that names nothing."""

from sqlalchemy import Text, func, literal_column

from typeindex.db import tables as t
from typeindex.db.sql import code_path_sql
from typeindex.db.views.common import Col, Links, View, quoted
from typeindex.model.constructs import EXPRESSIONS, MARKERS


def constructs(links: Links) -> View:
    c, parent = t.construct.c, t.construct.alias("ti_parent")
    source = links.with_details().join(t.construct, c.set_id == t.snapshot_module.c.construct_set_id)
    module = t.module.c.name
    return links.view(
        "constructs",
        "a statement, a comment or one of some expressions, in a module with `has_constructs`; "
        "those inside functions and in other platforms' branches count too",
        source.outerjoin(parent, (parent.c.set_id == c.set_id) & (parent.c.number == c.parent)),
        Col(
            "path",
            literal_column(code_path_sql("ti_snapshot_module.path"), Text),
            "The source file: as in `modules`, or the one beside the module's stub.",
        ),
        Col(
            "line",
            c.line,
            "Its first line. For a definition, that of `def` or `class`, and for a `case`, its pattern's.",
        ),
        Col("end_line", c.end_line, "Its last line."),
        Col(
            "kind",
            c.kind,
            "Its class in Python's `ast`: that of any statement, such as `Assert`, `FunctionDef` or "
            f"`AsyncFunctionDef`; `ExceptHandler` or `match_case`; one of {quoted(EXPRESSIONS)}; or `Comment`. "
            "`JoinedStr` is an f-string, and never the format within one. `NamedExpr` is `:=`, and one `BoolOp` is "
            "all of `a and b and c`.",
        ),
        Col(
            "detail",
            c.detail,
            "A definition's name. What `Global`, `Nonlocal`, `Import` and `ExceptHandler` name, as written and joined "
            "by `, `, with `?` for what is no name. The module of an `ImportFrom`, with its leading dots. "
            "`bare` for `except`, `raise` or `return` "
            "alone; for another `Raise`, `from` or `plain`. `elif` for such an `If`. `and` or `or`. For an `Expr`, "
            f"`docstring` or its value's class, such as `Call`. For a comment, the first of {quoted(MARKERS)} in "
            "it, or else the directive `fmt`, `isort`, `nosec`, `pragma` or `pylint`. Otherwise NULL.",
        ),
        Col("number", c.number, "Its number within its module."),
        Col(
            "parent",
            c.parent,
            "The `number` of the nearest construct around it, in the same `module`. NULL at the top, and for a "
            "comment. A `Raise` under an `If` in a handler has the `If`, so to find all that is inside a construct, "
            "compare lines.",
        ),
        Col("parent_kind", parent.c.kind, "The parent's `kind`."),
        Col("parent_detail", parent.c.detail, "The parent's `detail`."),
        Col("parent_statements", parent.c.statements, "The parent's `statements`."),
        Col("part", c.part, "The parent's field in `ast` that holds it: `body`, `orelse`, `finalbody`, `test`, ..."),
        Col("statements", c.statements, "How many statements its own `body` has, with a docstring. NULL without one."),
        Col(
            "depth",
            c.depth,
            "How many blocks of `if`, `for`, `while`, `try`, `with` and `match` are around it, within its function. "
            "An `elif` adds none. 0 for a comment.",
        ),
        Col(
            "user_fullname",
            func.coalesce(module + literal_column("'.'", Text) + c.function, module),
            "The outermost function that it is in, or that it is; or else the module.",
        ),
        Col(
            "function_line",
            c.function_line,
            "The line of the innermost `def` or `lambda` whose body holds it, as in `functions.line`. NULL outside "
            "functions. So a `FunctionDef` that has one is nested. A comment has only that of a `def`.",
        ),
        Col(
            "passed_to",
            c.passed_to,
            "For an expression that is a whole argument, the callee's dotted name as written, such as `log.info`. "
            "It is only `info` for `get_logger().info`.",
        ),
        *links.flags,
    )
