"""The definitions that stubs name. A stub has no occurrences, so they are read from its stored types."""

import re
from collections.abc import Collection, Iterator
from typing import Final

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import is_within, with_parents
from typeindex.quality.unused.codebases import OwnModule, grouped
from typeindex.query.scope.selection import Selection

_FULL_NAME: Final = re.compile(r"\w+(?:\.\w+)+")
_symbol, _type = t.symbol.c, t.type_.c


def named_in_stubs(selection: Selection, modules: Collection[OwnModule]) -> Iterator[tuple[OwnModule, str, str]]:
    """Gives each stub among the modules with a definition in it, and a full name that this one's declaration has."""
    stubs = grouped((module.module_id, module) for module in modules if module.path.endswith(".pyi"))
    if not stubs:
        return
    names = {module_id: next(iter(same)).name for module_id, same in stubs.items()}
    packages = {package for module in modules for package in with_parents(module.name)}
    found = {
        (module_id, user, name)
        for module_id, user, *texts in _declarations(selection, stubs)
        for path in _FULL_NAME.findall(" ".join(filter(None, texts)))
        for name in with_parents(path)  # `Literal[Colour.RED]` names `Colour` too.
        if name not in packages
    }
    # A type variable is stored without its module.
    query = select(_symbol.module_id, _symbol.fullname, t.type_parameter.c.name)
    query = query.where(t.type_parameter.c.symbol_id == _symbol.id, among(_symbol.module_id, stubs))
    found |= {(id_, user, f"{names[id_]}.{name}") for id_, user, name in selection.rows(query)}
    # mypy replaces an alias of a plain class with that class, so whatever names the class may have named the alias.
    query = select(_symbol.module_id, _symbol.fullname, _symbol.type).where(among(_symbol.module_id, stubs))
    rows = selection.rows(query.where(_symbol.kind == SymbolKind.ALIAS))
    aliases = grouped(((id_, (text or "").partition("[")[0]), alias) for id_, alias, text in rows)
    found |= {(id_, user, alias) for id_, user, name in found for alias in aliases.get((id_, name), ())}
    # What a stub imports, neither to pass it on nor for a stored type, is for something that mypy drops.
    explained, imported = {(id_, name) for id_, _, name in found}, t.cross_ref.c
    query = select(imported.module_id, imported.target).where(among(imported.module_id, stubs), ~imported.is_exported)
    found |= {(id_, names[id_], name) for id_, name in selection.rows(query) if name and (id_, name) not in explained}
    for module_id, user, name in found:
        if not is_within(user, name):
            yield from ((module, user, name) for module in stubs[module_id])


def _declarations(selection: Selection, module_ids: Collection[int]) -> Iterator[tuple[int, str, *tuple[str, ...]]]:
    """Gives a module's id, the full name of a definition in it, and the texts of some types that this declares."""
    signature, parameter, base, field = t.signature.c, t.type_parameter.c, t.base.c, t.field.c
    own = select(_symbol.module_id, _symbol.fullname).where(among(_symbol.module_id, module_ids))
    for query in (
        own.add_columns(_symbol.type),
        own.add_columns(_type.text).where(_type.id == _symbol.setter_type_id),
        own.add_columns(signature.signature).where(signature.symbol_id == _symbol.id),
        own.add_columns(t.class_.c.metaclass).where(t.class_.c.id == _symbol.id),
        own.add_columns(base.base, _type.text).where(base.class_id == _symbol.id, _type.id == base.type_id),
        own.add_columns(_type.text).where(field.class_id == _symbol.id, _type.id == field.type_id),
        own.add_columns(parameter.bound, parameter.constraints, parameter.default_type).where(
            parameter.symbol_id == _symbol.id
        ),
    ):
        yield from map(tuple, selection.rows(query))
