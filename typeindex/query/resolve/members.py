"""Reads the members and fields of classes from the index, many at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlalchemy import Row, select

from typeindex.analysis.environment import LOST, FieldInfo, MemberInfo, overloaded
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import signatures, types
from typeindex.model.nodes import FUNCTION_KINDS, VARIABLE_KINDS
from typeindex.model.signatures import Parameter, Signature
from typeindex.model.types import Type
from typeindex.query.scope.selection import Selection

LoadTypes = Callable[[Iterable[int | None]], Mapping[int, Type]]
_Row = Row[*tuple[Any, ...]]
_symbol, _class, _signature, _argument = t.symbol.c, t.class_.c, t.signature.c, t.argument.c


class MemberKinds(dict[str, str]):
    """The kind of each member that a class defines. It can be a key, so that equal ones are told as one variant."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


def load_kinds(selection: Selection, class_names: set[str]) -> list[tuple[str, int, MemberKinds]]:
    ref = t.cross_ref.c
    is_wanted = among(_class.fullname, class_names), selection.holds(_class.module_id)
    classes = select(_class.fullname, _class.module_id).where(*is_wanted)
    defined = classes.add_columns(_symbol.name, _symbol.kind).join(t.symbol, _symbol.class_id == _class.id)
    imported = classes.add_columns(ref.name).join(
        t.cross_ref, (ref.module_id == _class.module_id) & (ref.class_id == _class.id)
    )
    found: dict[tuple[str, int], MemberKinds] = defaultdict(MemberKinds)
    for class_name, module_id, name, kind in selection.rows(defined):
        found[class_name, module_id][name] = kind
    for class_name, module_id, name in selection.rows(imported):
        found[class_name, module_id][name] = "imported"
    return [(class_name, module_id, kinds) for (class_name, module_id), kinds in found.items()]


def load_fields(
    selection: Selection, load_types: LoadTypes, class_ids: list[int]
) -> Mapping[int, tuple[FieldInfo, ...]]:
    field = t.field.c
    query = select(field.class_id, field.name, field.type_id, field.is_required, _symbol.is_read_only)
    query = query.outerjoin(t.symbol, (_symbol.class_id == field.class_id) & (_symbol.name == field.name))
    query = query.where(among(field.class_id, class_ids)).order_by(field.position, field.name)
    rows = selection.rows(query) if class_ids else []
    known = load_types(row.type_id for row in rows)
    found = defaultdict(list)
    for class_id, name, type_id, is_required, is_read_only in rows:
        found[class_id].append(FieldInfo(name, known.get(type_id, types.OTHER_ANY), is_required, bool(is_read_only)))
    return {class_id: tuple(fields) for class_id, fields in found.items()}


def load_members(selection: Selection, load_types: LoadTypes, fullnames: set[str]) -> list[tuple[str, int, MemberInfo]]:
    columns = "id module_id fullname kind type type_id setter_type_id is_final is_classvar is_read_only"
    query = select(*(_symbol[name] for name in columns.split()), _symbol.is_instance_attribute)
    rows = selection.rows(
        query.where(among(_symbol.fullname, fullnames), selection.holds(_symbol.module_id)).order_by(_symbol.id)
    )
    defs = select(
        _signature.id,
        _signature.symbol_id,
        _signature.return_type_id,
        _signature.decorated_type_id,
        _signature.is_async,
        _argument.name,
        _argument.kind,
        _argument.has_default,
        _argument.type_id,
    ).outerjoin(t.argument, _argument.signature_id == _signature.id)
    defs = defs.where(among(_signature.symbol_id, (row.id for row in rows if row.kind in FUNCTION_KINDS)))
    arguments = selection.rows(defs.order_by(_signature.id, _argument.position))
    known = load_types(
        [
            *(id_ for row in rows for id_ in (row.type_id, row.setter_type_id)),
            *(id_ for row in arguments for id_ in (row.type_id, row.return_type_id, row.decorated_type_id)),
        ]
    )
    by_symbol: dict[int, dict[int, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    for row in arguments:
        by_symbol[row.symbol_id][row.id].append(row)
    return [
        (row.fullname, row.module_id, _member(row, [_def(row, d, known) for d in by_symbol[row.id].values()], known))
        for row in rows
    ]


def _def(symbol: _Row, arguments: list[_Row], known: Mapping[int, Type]) -> Type:
    """The type that callers get. `arguments` repeat their signature's columns."""
    first = arguments[0]
    if first.decorated_type_id is not None:
        return known[first.decorated_type_id]
    returns = known.get(first.return_type_id)
    if first.is_async:
        coroutine = types.named(
            signatures.COROUTINE_CLASS, types.OTHER_ANY, types.OTHER_ANY, returns or types.OTHER_ANY
        )
        # An async generator gives its result without an `await`, which only the symbol's text tells.
        if returns is None or symbol.kind == "property" or coroutine.text in (symbol.type or ""):
            returns = coroutine
    parameters = [
        Parameter(row.name, row.kind, row.has_default, known.get(row.type_id)) for row in arguments if row.kind
    ]
    return Signature(parameters, returns).as_type()


def _member(row: _Row, defs: list[Type], known: Mapping[int, Type]) -> MemberInfo:
    if row.kind in VARIABLE_KINDS:
        type_ = known.get(row.type_id, types.OTHER_ANY)
    elif row.kind == "class":
        type_ = types.wrapped("type", types.named(row.fullname))
    elif not defs:
        type_ = LOST
    elif row.kind == "property":
        type_ = defs[0].args[1] if defs[0].kind == types.CALLABLE else known.get(row.type_id, LOST)
    else:
        type_ = overloaded(defs)
    is_settable = row.kind in ("attribute", "property") and not row.is_read_only and not row.is_final
    return MemberInfo(
        row.kind, type_, is_settable, known.get(row.setter_type_id), row.is_classvar, row.is_instance_attribute
    )
