"""Classes as functions that give their instances, which `search` lists beside functions."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from sqlalchemy import exists, select

from typeindex.analysis.assignability import Judge
from typeindex.analysis.assignability.members import constructor
from typeindex.analysis.assignability.variables import variables_in
from typeindex.analysis.environment import TypeEnvironment, overloads
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.model import signatures, types
from typeindex.model.signatures import CONSTRUCTORS, Signature
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.types import Type
from typeindex.query.scope.selection import Selection

_MARK: Final = re.compile(r"(?<=\w)#\d+\b")
_symbol, _class = t.symbol.c, t.class_.c


class CallableClass(NamedTuple):
    """A class that can have instances, in some `snapshots`."""

    module_id: int
    symbol_id: int
    fullname: str
    snapshots: SnapshotSet


def callable_classes(
    selection: Selection, catalog: Catalog, names: set[str] | None, ancestors: set[str] | None
) -> list[CallableClass]:
    """Finds the classes that can have instances, with one of the names and one of the ancestors. None allows any."""
    query = select(_class.module_id, _class.id, _class.fullname).join(t.symbol, _symbol.id == _class.id)
    query = query.where(~_symbol.is_abstract, ~_symbol.is_local, ~_class.is_protocol, selection.wants(_class.module_id))
    if names is not None:
        query = query.where(among(_class.fullname, names))
    if ancestors is not None:
        query = query.where(
            exists().where(t.mro.c.class_id == _class.id, among(t.mro.c.ancestor.concat(""), ancestors))
        )
    rows = selection.rows(query)
    catalog.expect_types(row.fullname for row in rows)
    held = selection.snapshots_holding(row.module_id for row in rows)
    return [CallableClass(module_id, id_, fullname, held[module_id]) for module_id, id_, fullname in rows]


def ways_to_call(environment: TypeEnvironment, class_name: str) -> list[Signature]:
    call = constructor(Judge(environment), types.named(class_name, *_variables(environment, class_name)))
    return [signatures.signature_of(form) for form in overloads(call)] if call else []


def text_of(signature: Signature) -> str:
    """Writes a signature without the marks that tell one method's type variables from another's."""
    return _MARK.sub("", signatures.signature_text(signature.parameters, signature.returns))


def _variables(environment: TypeEnvironment, class_name: str) -> Iterator[Type]:
    """A class's type parameters, with the bounds that its bases and its constructor show them to have."""
    info = environment.class_(class_name)
    if info is None or not info.parameters:
        return
    own = [member.type for name in CONSTRUCTORS if (member := environment.own_member(class_name, name))]
    seen = {name: variable for type_ in (*info.bases, *own) for name, variable in variables_in(type_).items()}
    for parameter in info.parameters:
        variable = seen.get(parameter.name, Type(types.VARIABLE, parameter.name))
        yield Type(types.STAR, "", (variable,)) if parameter.kind == "type_var_tuple" else variable
