"""The views of symbols, functions and the types in them."""

from typing import Any

from sqlalchemy import ColumnElement, FromClause, Integer, Select, case, cast, false, func, literal, null, union_all

from typeindex.db import tables as t
from typeindex.db.views.common import (
    ANY_CAUSES,
    AS_WRITTEN,
    FULLNAME_MEANING,
    IS_PUBLIC,
    NEEDS_SOURCE,
    PUBLIC_NAME,
    Col,
    Links,
    View,
    end_and_docstring,
    selecting,
)
from typeindex.model.mentions import IMPLIED
from typeindex.model.nodes import SYMBOL_KINDS

_symbol, _signature = t.symbol.c, t.signature.c
_NAME = Col("name", _symbol.name, "The last part of `fullname`.")
_IS_GENERATED = Col("is_generated", _symbol.is_generated, "mypy or a plugin wrote it, like a dataclass's `__init__`.")
_OWNER = (
    Col("class_id", _symbol.class_id, "The class that it is defined in; NULL at module level."),
    Col("class_fullname", t.class_.c.fullname, "That class's `fullname`."),
)
_OVERLOAD_INDEX = Col("overload_index", _signature.overload_index, "Counts from 0; NULL without overloads.")
_SIGNATURE_IDS = (
    Col("symbol_id", _signature.symbol_id, "The function, shared by its overloads."),
    Col("signature_id", _signature.id, "The `def`."),
)


def _with_owner(source: FromClause) -> FromClause:
    return source.outerjoin(t.class_, t.class_.c.id == _symbol.class_id)


def _deprecation(message: ColumnElement[Any], what: str) -> tuple[Col, Col]:
    return (
        Col("is_deprecated", message.is_not(None), f"{what} has `@deprecated` (mypy 1.14+)."),
        Col("deprecation_message", message, "The text given to `@deprecated`."),
    )


def symbols(links: Links) -> View:
    source = _with_owner(links.with_names(links.joined(t.symbol), _symbol.id))
    source = links.with_source(source, t.source_symbol, _symbol.id)
    return links.view(
        "symbols",
        "a definition",
        source.outerjoin(t.type_, t.type_.c.id == _symbol.setter_type_id),
        Col("symbol_id", _symbol.id, "The definition."),
        Col("fullname", _symbol.fullname, FULLNAME_MEANING),
        _NAME,
        PUBLIC_NAME,
        *_OWNER,
        Col("kind", _symbol.kind, f"One of {', '.join(f'`{kind}`' for kind in SYMBOL_KINDS)}."),
        Col(
            "type",
            _symbol.type,
            "A variable's or a property's type, an alias's target, or a function's type as a `Callable`. "
            "NULL if it is not annotated and mypy inferred nothing, and for classes and type variables.",
        ),
        Col(
            "return_type",
            _symbol.return_type,
            "What a function or a variable of `Callable` type returns. NULL if its overloads differ: see `functions`.",
        ),
        Col("any_cause", _symbol.any_cause, f"Why the first Any in `type` (a function's returns) is one: {ANY_CAUSES}"),
        Col(
            "value",
            _symbol.value,
            "The value of a `Final` constant or an enum member, as Python source. NULL for a string that a constant "
            "only copies from another module or a class, since that may be a secret.",
        ),
        IS_PUBLIC,
        Col("is_final", _symbol.is_final, "It is `Final`, or has `@final`."),
        Col("is_classvar", _symbol.is_classvar, "It is a `ClassVar`."),
        Col("is_instance_attribute", _symbol.is_instance_attribute, "It is defined by assigning to `self`."),
        Col("is_abstract", _symbol.is_abstract, "An abstract member, or a class that has one left."),
        _IS_GENERATED,
        Col(
            "is_local", _symbol.is_local, "It is, or is in, a class that is local to a function or that mypy invented."
        ),
        *_deprecation(_symbol.deprecation_message, "It, or each of its overloads,"),
        Col("is_read_only", _symbol.is_read_only, "A property without a setter, or a frozen or `ReadOnly` field."),
        Col("setter_type", t.type_.c.text, "What a property's setter takes."),
        Col("line", t.source_symbol.c.line, f"The line of its `def`, `class` or first assignment. {NEEDS_SOURCE}"),
        Col("doc", t.source_symbol.c.doc, "The first line of a function's or a class's docstring, if `line` is known."),
        *end_and_docstring(t.source_symbol.c.end_line, t.source_symbol.c.docstring),
        Col(
            "has_secret",
            func.coalesce(t.source_symbol.c.has_secret, false()),
            "Its first assignment has a secret as a literal. False without `line`, and before release 0.3.",
        ),
        *links.flags,
        Col("annotation", t.source_symbol.c.annotation, f"A variable's or a property's annotation, {AS_WRITTEN}"),
    )


def functions(links: Links) -> View:
    source: FromClause = links.joined(t.signature).outerjoin(t.symbol, _symbol.id == _signature.symbol_id)
    source = _with_owner(links.with_names(source, _signature.symbol_id))
    source = links.with_source(source, t.source_signature, _signature.id)
    source = links.with_source(source, t.source_symbol, _signature.symbol_id)
    written = t.source_signature.c
    docstring = case((written.doc.is_not(None), func.coalesce(written.docstring, t.source_symbol.c.docstring)))
    return links.view(
        "functions",
        "a `def` as declared: one row per overload and none for their implementation; a property's getter; "
        "none for a function inside a function",
        source.outerjoin(t.type_, t.type_.c.id == _signature.decorated_type_id),
        *_SIGNATURE_IDS,
        Col("fullname", _signature.fullname, FULLNAME_MEANING),
        _NAME,
        PUBLIC_NAME,
        *_OWNER,
        Col("kind", _symbol.kind, "`function`, `method`, `classmethod`, `staticmethod` or `property`."),
        _OVERLOAD_INDEX,
        Col(
            "signature",
            func.coalesce(written.signature, _signature.signature),
            "For people. Without the source, defaults are `...` and names that mypy dropped are `_0`, `_1`...",
        ),
        Col(
            "return_type",
            _signature.return_type,
            "`X` for `async def f() -> X`. NULL if not annotated, "
            "but `None` for an `__init__` with an annotated parameter.",
        ),
        Col("any_cause", _signature.any_cause, f"Why the first Any in `return_type` is one: {ANY_CAUSES}"),
        Col(
            "decorated_type",
            t.type_.c.text,
            "What callers get after decorators. NULL if they change nothing; `Any` if they erase the type.",
        ),
        Col("type_params", _signature.type_params, "Its own type variables, as in `T: builtins.int, *Ts, **P`."),
        Col("is_async", _signature.is_async, "It is an `async def`."),
        Col("is_abstract", _signature.is_abstract, "It has `@abstractmethod`."),
        IS_PUBLIC,
        *_deprecation(_signature.deprecation_message, "This overload, or the whole function,"),
        Col("line", written.line, f"The line of `def`. {NEEDS_SOURCE}"),
        Col("doc", written.doc, "The first line of its docstring, or else of the overloads' implementation's."),
        *end_and_docstring(written.end_line, docstring),
        *links.flags,
        _IS_GENERATED,
        Col("return_annotation", written.return_annotation, f"The annotation of its result, {AS_WRITTEN}"),
    )


def _arguments(links: Links) -> FromClause:
    return links.joined(t.signature).join(t.argument, t.argument.c.signature_id == _signature.id)


def arguments(links: Links) -> View:
    c, written = t.argument.c, t.source_argument.c
    source = links.with_source(_arguments(links), t.source_argument, c.signature_id, c.position)
    source = source.outerjoin(t.symbol, _symbol.id == _signature.symbol_id)
    return links.view(
        "arguments",
        "a parameter of a row of `functions`",
        source.outerjoin(t.type_, t.type_.c.id == c.type_id),
        *_SIGNATURE_IDS,
        Col("function_fullname", _signature.fullname, "The function's `fullname`."),
        _OVERLOAD_INDEX,
        Col("position", c.position, "Counts from 0, `self` included."),
        Col(
            "name",
            func.coalesce(written.name, c.name),
            "Without the source, NULL where mypy dropped it: if it is positional-only, or of an operator method.",
        ),
        Col(
            "kind",
            c.kind,
            "`positional_only`, `positional_or_keyword`, `var_positional`, `keyword_only` or `var_keyword`.",
        ),
        Col("has_default", c.has_default, "It has a default value."),
        Col("is_self", c.is_self, "It is a method's `self` or `cls`."),
        Col("type", t.type_.c.text, "NULL if not annotated. For `*args` and `**kwargs`, the type of one value."),
        Col("any_cause", t.type_.c.any_cause, f"Why the first Any in `type` is one: {ANY_CAUSES}"),
        Col(
            "default_value",
            written.default_value,
            "The default as Python source. NULL without the source, and for the `...` of a stub or an overload.",
        ),
        *links.flags,
        _IS_GENERATED._replace(meaning="Its function `is_generated`."),
        Col("annotation", written.annotation, f"Its annotation, {AS_WRITTEN}"),
    )


def type_parameters(links: Links) -> View:
    c = t.type_parameter.c
    return links.view(
        "type_parameters",
        "a type variable of a class, alias or `def`, or the declaration of a `type_variable` symbol",
        links.joined(t.symbol).join(t.type_parameter, c.symbol_id == _symbol.id),
        Col("symbol_id", c.symbol_id, "The definition that declares it."),
        Col("signature_id", c.signature_id, "The `def`; NULL if it belongs to no function."),
        Col("fullname", _symbol.fullname, "That definition's `fullname`."),
        Col("position", c.position, "Counts from 0."),
        Col("name", c.name, "As in type text, without stars."),
        Col("kind", c.kind, "`type_var`, `param_spec` or `type_var_tuple`."),
        Col("bound", c.bound, "Its upper bound; NULL for `object`."),
        Col("constraints", c.constraints, "The types that it is restricted to, separated by `, `."),
        Col("default_type", c.default_type, "Its default, if any."),
        Col("variance", c.variance, "`invariant`, `covariant`, `contravariant`, or `inferred` if mypy has yet to."),
        *links.flags,
    )


def type_mentions(links: Links) -> View:
    mention = t.type_mention.c
    no_id, no_position = cast(null(), t.ID), cast(null(), Integer)

    def columns(*values: ColumnElement[Any]) -> list[Col]:
        symbol_id, signature_id, fullname, role, position = values
        return [
            *links.columns,
            Col("symbol_id", symbol_id, "The definition whose types hold the name."),
            Col("signature_id", signature_id, "The `def`, for the roles `return` and `argument`."),
            Col("fullname", fullname, "That definition's `fullname`."),
            Col("role", role, "`return`, `argument`, `base`, `value` (a variable's type) or `alias` (its target)."),
            Col("position", position, "Of the parameter or the base."),
            Col("relation", mention.relation, "The closest: `exact`, `union` (a member of one) or `nested`."),
            Col("mentioned", mention.name, "The full name of a class or an alias."),
            *links.flags,
        ]

    def part(source: FromClause, type_id: ColumnElement[Any], *values: ColumnElement[Any]) -> Select[Any]:
        source = source.join(t.type_mention, mention.type_id == type_id)
        return selecting(columns(*values), source).where(mention.relation != IMPLIED)

    of_def = (_signature.symbol_id, _signature.id, _signature.fullname)
    of_return = (*of_def, literal("return"), no_position)
    bases = links.joined(t.class_).join(t.base, t.base.c.class_id == t.class_.c.id)

    def of_symbols(role: str) -> Select[Any]:
        values = (_symbol.id, no_id, _symbol.fullname, literal(role), no_position)
        return part(links.joined(t.symbol), _symbol.type_id, *values)

    query = union_all(
        part(links.joined(t.signature), _signature.return_type_id, *of_return),
        part(_arguments(links), t.argument.c.type_id, *of_def, literal("argument"), t.argument.c.position),
        part(bases, t.base.c.type_id, t.class_.c.id, no_id, t.class_.c.fullname, literal("base"), t.base.c.position),
        # Each role has a part of its own: PostgreSQL takes a condition on a CASE to hold for one row in 200.
        of_symbols("value").where(_symbol.kind != "alias"),
        of_symbols("alias").where(_symbol.kind == "alias"),
    )
    return View("type_mentions", "a name anywhere inside one of a symbol's types", columns(*of_return), query)
