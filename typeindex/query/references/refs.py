"""`refs`: who imports, re-exports, inherits from, mentions or uses a name."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.mentions import IMPLIED
from typeindex.query.navigate.hierarchy import by_name
from typeindex.query.records import Answer, Reference
from typeindex.query.references.uses import users_of, uses_sql
from typeindex.query.resolve.catalog import Catalog
from typeindex.query.resolve.names import Names
from typeindex.query.resolve.paths import MODULE
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import Found, merge
from typeindex.query.scope.selection import Selection, listed

RELATIONS = ("imports", "reexports", "inherits", "mentions", "uses")
_symbol, _signature, _mention, _module = t.symbol.c, t.signature.c, t.type_mention.c, t.module.c


class _Facts(NamedTuple):
    relation: str
    fullname: str
    detail: str


def refs(selection: Selection, name: str) -> Answer[Reference]:
    targets = Names(Catalog(selection)).find(name)
    masks = by_name(targets)
    modules = by_name({target: mask for target, mask in targets.items() if target.kind == MODULE})
    found = [*_bindings(selection, masks, modules), *_mentions(selection, masks), *_imports(selection, modules)]
    found += _uses(selection, masks)
    merged = merge(selection, found)
    merged.sort(key=lambda item: (RELATIONS.index(item.facts.relation), item.facts, item.public_name or ""))
    records = [
        Reference(*item.facts[:2], item.public_name, item.facts.detail, selection.projects(item.mask), item.location)
        for item in merged
    ]
    return selection.answer(
        records, lambda: view_sql.union(_sql(selection, masks, modules), _uses_sql(selection, masks))
    )


def _bindings(selection: Selection, masks: Mapping[str, int], modules: Mapping[str, int]) -> Iterator[Found[_Facts]]:
    ref = t.cross_ref.c
    query = select(ref.module_id, _module.name, _module.is_public, ref.name, ref.is_exported, ref.target)
    query = query.join(t.module, _module.id == ref.module_id).where(
        among(ref.target, masks), selection.wants(ref.module_id)
    )
    for module_id, module, is_public, name, is_exported, target in selection.rows(query):
        is_exported &= is_public
        # A module's importers are known better from the imports themselves.
        if is_exported or target not in modules:
            facts = _Facts("reexports" if is_exported else "imports", module, f"as {name}")
            yield Found(facts, module_id, None, masks[target], public_name=f"{module}.{name}" if is_exported else None)


def _imports(selection: Selection, modules: Mapping[str, int]) -> Iterator[Found[_Facts]]:
    link, c = t.snapshot_module.c, t.import_.c
    keys = (link.module_id, _module.name, c.imported, c.kind, c.line)
    query = select(*keys, listed(link.snapshot_id)).select_from(t.import_)
    query = query.join(t.snapshot_module, link.import_set_id == c.set_id).join(t.module, _module.id == link.module_id)
    query = query.where(
        among(c.imported, modules), among(link.snapshot_id, selection.snapshot_ids(selection.everywhere))
    )
    for module_id, module, imported, kind, line, ids in selection.rows(query.group_by(*keys)) if modules else ():
        yield Found(
            _Facts("imports", module, kind), module_id, None, modules[imported] & selection.mask_of(ids), line=line
        )


def _uses(selection: Selection, masks: Mapping[str, int]) -> Iterator[Found[_Facts]]:
    for item in users_of(selection, masks):
        yield Found(_Facts("uses", item.facts.user, "code"), item.module_id, item.symbol_id, item.mask)


def _mentions(selection: Selection, masks: Mapping[str, int]) -> Iterator[Found[_Facts]]:
    mentioning = select(_mention.name).where(among(_mention.name, masks), _mention.relation != IMPLIED)
    of_def = mentioning.add_columns(_signature.module_id, _signature.symbol_id, _signature.fullname)
    of_def = of_def.where(selection.wants(_signature.module_id))
    for name, module_id, symbol_id, fullname in selection.rows(
        of_def.where(_signature.return_type_id == _mention.type_id)
    ):
        yield Found(_Facts("mentions", fullname, "return"), module_id, symbol_id, masks[name])

    argument = t.argument.c
    of_arguments = of_def.where(
        argument.type_id == _mention.type_id, argument.signature_id == _signature.id, ~argument.is_self
    )
    for name, module_id, symbol_id, fullname in selection.rows(of_arguments.distinct()):
        yield Found(_Facts("mentions", fullname, "argument"), module_id, symbol_id, masks[name])

    of_symbol = mentioning.add_columns(_symbol.module_id, _symbol.id, _symbol.fullname).where(
        selection.wants(_symbol.module_id)
    )
    values = of_symbol.add_columns(_symbol.kind).where(_symbol.type_id == _mention.type_id)
    for name, module_id, symbol_id, fullname, kind in selection.rows(values):
        yield Found(
            _Facts("mentions", fullname, "alias" if kind == "alias" else "value"), module_id, symbol_id, masks[name]
        )

    bases = of_symbol.add_columns(t.base.c.base).where(
        t.base.c.type_id == _mention.type_id, t.base.c.class_id == _symbol.id
    )
    for name, module_id, symbol_id, fullname, base in selection.rows(bases):
        yield Found(
            _Facts("inherits" if base == name else "mentions", fullname, "base"), module_id, symbol_id, masks[name]
        )


def _uses_sql(selection: Selection, masks: Mapping[str, int]) -> str:
    return uses_sql(selection, "'uses', user_fullname", view_sql.where_it_holds(selection, "used", masks))


def _sql(selection: Selection, masks: Mapping[str, int], modules: Mapping[str, int]) -> str:
    def holds(column: str) -> str:
        return view_sql.where_it_holds(selection, column, masks)

    relation = "CASE WHEN is_public THEN 'reexports' ELSE 'imports' END AS relation"
    bindings = view_sql.select(
        selection, f"{relation}, module AS fullname", "cross_refs", holds("target"), *(["is_public"] if modules else [])
    )
    if modules:
        return view_sql.union(
            bindings, view_sql.select(selection, "'imports', module", "imports", holds("imported"), public="FALSE")
        )
    is_self = (
        f"NOT EXISTS (SELECT 1 FROM {view_sql.view(selection, 'arguments')} p WHERE p.snapshot_id = a.snapshot_id\n"
        "    AND p.signature_id = a.signature_id AND p.position = a.position AND p.is_self)"
    )
    columns = "DISTINCT CASE WHEN role = 'base' AND relation = 'exact' THEN 'inherits' ELSE 'mentions' END, a.fullname"
    source = view_sql.joined(selection, "type_mentions", "symbols", "symbol_id")
    return view_sql.union(bindings, view_sql.select(selection, columns, source, holds("mentioned"), is_self))
