"""Narrows a search for a type to the stored types that could match: those that mention an anchor name."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, select

from typeindex.analysis.assignability import NAMED_TUPLE_BASES, PROMOTIONS
from typeindex.analysis.environment import WILDCARD, alternatives
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.model import types
from typeindex.model.mentions import head
from typeindex.model.nodes import SymbolKind
from typeindex.model.types import Type

# Forms that are instances of a class without naming it.
_FORMS_OF = {"builtins.type": "type", "builtins.function": "Callable", "Callable": "Overload", "types.NoneType": "None"}
_GUARDS = {"TypeGuard", "TypeIs"}
_mention = t.type_mention.c


def heads(catalog: Catalog, wanted: Type) -> set[str] | None:
    """Finds the outermost names of the type's alternatives, in any snapshot. Gives None if any type can match."""
    cases = catalog.cases(catalog.held.everywhere, lambda definitions: alternatives(definitions, wanted))
    members = [member for found, _ in cases for member in found]
    if WILDCARD in members:
        return None
    names = {name for member in members if (name := head(member))}
    return names | {_FORMS_OF[name] for name in names if name in _FORMS_OF}


def heads_that_fit(catalog: Catalog, wanted: Type) -> set[str] | None:
    """The outermost names of the types that can fit a wanted one. Gives None if they can have any."""
    names = heads(catalog, wanted)
    if not names or wanted.kind == types.VARIABLE:
        return names
    catalog.expect_types(names)
    infos = [info for name in names for info in catalog.classes.of(name)]
    if any(info.is_protocol or info.is_typed_dict for info in infos) or names & {"Callable", *NAMED_TUPLE_BASES}:
        return None
    # A class object fits its metaclass, and an instance of a metaclass may be any class.
    if "type" in names:
        names.add("builtins.type")
    if any("builtins.type" in info.ancestors for info in infos):
        names.add("type")
    return with_subclasses(catalog, names | {narrow for name in names for narrow in PROMOTIONS.get(name, ())})


def with_subclasses(catalog: Catalog, names: set[str]) -> set[str] | None:
    """Adds the subclasses of the names. Gives None for `object`, since any type can then match."""
    if types.OBJECT_CLASS in names:
        return None
    query = select(t.class_.c.fullname).join(t.mro, t.mro.c.class_id == t.class_.c.id)
    query = query.where(among(t.mro.c.ancestor, names), catalog.held.holds(t.class_.c.module_id))
    found = names | {row.fullname for row in catalog.held.rows(query.distinct())}
    return found | (_GUARDS if "builtins.bool" in found else set())


def with_ancestors(catalog: Catalog, names: set[str]) -> set[str]:
    catalog.expect_types(names)
    found = {ancestor for name in names for info in catalog.classes.of(name) for ancestor in info.ancestors}
    return names | (found - {types.OBJECT_CLASS})


def classes_taking(catalog: Catalog, values: Iterable[Type]) -> set[str] | None:
    """The classes that one of the values can fit, apart from protocols and TypedDicts.

    Gives None unless each value is an instance of a class whose bases are all known.
    """
    found = {types.OBJECT_CLASS, *PROMOTIONS, *NAMED_TUPLE_BASES}
    for value in values:
        if value.kind != types.NAMED or any(catalog.aliases.of(value.name)):
            return None
        found |= with_ancestors(catalog, {value.name})
    catalog.expect_types(found)
    return None if any(info.has_unknown_base for name in found for info in catalog.classes.of(name)) else found


def type_variables(catalog: Catalog) -> set[str]:
    """The names of all type variables. A result that mentions one may turn out to be of any type."""
    query = select(t.type_.c.name).where(t.type_.c.kind == types.VARIABLE)
    return {row.name for row in catalog.held.rows(query.distinct())}


def with_aliases(catalog: Catalog, names: Iterable[str]) -> set[str]:
    """Adds the aliases and re-exports that lead to these names, however indirectly."""
    symbol, ref = t.symbol.c, t.cross_ref.c
    aliases = (
        select(symbol.fullname)
        .join(t.type_mention, _mention.type_id == symbol.type_id)
        .where(symbol.kind == SymbolKind.ALIAS)
    )
    # A type names a re-export only if the definition moved after that entry was written.
    moved = select(ref.fullname).where(select(_mention.name).where(_mention.name == ref.fullname).exists())
    found = new = set(names)
    while new:
        query = aliases.where(among(_mention.name, new)).union(moved.where(among(ref.target, new)))
        new = {row[0] for row in catalog.held.rows(query)} - found
        found = found | new
    return found


def mentions_any(type_id: ColumnElement[Any], names: set[str] | None) -> ColumnElement[bool]:
    """The SQL condition that a type mentions one of the names. With None, any type will do."""
    if names is None:
        return type_id.is_not(None)
    return type_id.in_(select(_mention.type_id).where(among(_mention.name, names)))
