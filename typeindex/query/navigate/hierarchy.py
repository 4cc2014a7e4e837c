"""`mro`, `subclasses`, `members` and `overrides`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Column, Select, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import ABSENT, Definitions, Target, by_name
from typeindex.errors import InputError, UnknownNameError
from typeindex.model.nodes import SymbolKind
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.records import Ancestor, Answer, Member, Subclass, Symbol
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import ModuleResult, merge_sorted
from typeindex.query.scope.selection import Selection

_symbol, _class, _mro = t.symbol.c, t.class_.c, t.mro.c


class _Descendant(NamedTuple):
    """A class that descends from `ancestor`, in some `snapshots`."""

    module_id: int
    class_id: int
    fullname: str
    ancestor: str
    snapshots: SnapshotSet


def select_subclasses(ancestors: Iterable[str]) -> Select[*tuple[Any, ...]]:
    """Selects each stored class below the ancestors, at any depth: its module's id, id, full name and that ancestor."""
    query = select(_class.module_id, _class.id, _class.fullname, _mro.ancestor).join(t.mro, _mro.class_id == _class.id)
    return query.where(among(_mro.ancestor, ancestors), _mro.position > 0)


def _lineages(names: Names, classes: Mapping[Target, SnapshotSet]) -> Iterator[tuple[list[Target], SnapshotSet]]:
    """Gives each class's MRO, once for each group of snapshots that agree on it."""
    notes = names.selection.notes

    def lineage(definitions: Definitions, class_: Target) -> list[Target]:
        info = definitions.class_(class_.fullname)
        if info is None:
            return []
        if info.has_unknown_base:
            notes.append(f"{class_.fullname} has a base that mypy could not find, so it inherits more than this shows.")
        names.catalog.expect_definitions(info.ancestors)
        return [class_, *(definitions.definition(name) or Target(name, ABSENT) for name in info.ancestors[1:])]

    if all(class_.kind == ABSENT for class_ in classes):
        raise UnknownNameError(f"{next(iter(classes)).fullname} is mentioned, but its module is not in the index.")
    for class_, snapshots in classes.items():
        yield from names.catalog.cases(snapshots, lineage, class_)


def mro(selection: Selection, name: str) -> Answer[Ancestor]:
    names = Names(selection)
    classes = names.classes(name)
    found = [
        # An ancestor that the snapshot lacks is still a step; it is filed under the class's own module.
        ModuleResult((position, step.fullname), step.module_id or lineage[0].module_id or 0, step.symbol_id, snapshots)
        for lineage, snapshots in _lineages(names, classes)
        for position, step in enumerate(lineage)
    ]
    merged = merge_sorted(selection, found)
    records = [
        Ancestor(*item.facts, item.public_name, selection.projects(item.snapshots), item.location) for item in merged
    ]
    return selection.answer(
        records, lambda: _of_class_sql(selection, "position, ancestor", "mros", classes, "a.ancestor = s.fullname")
    )


def _of_class_sql(
    selection: Selection, columns: str, view: str, classes: Mapping[Target, SnapshotSet], is_same_symbol: str
) -> str:
    """Writes `mro` or `members` over the views.

    The scope narrows by where an ancestor or a member is defined, which the `module` of these views does not say. So it
    is applied to `symbols s`, which `is_same_symbol` joins to the view `a`.
    """
    scope = selection.scope
    condition = view_sql.where_it_holds(selection, "class_fullname", by_name(classes))
    if scope.tests and not (scope.modules or scope.origins or scope.public):
        return view_sql.select(selection, columns, view, condition) + "\nORDER BY 1"
    defined = view_sql.select(
        selection, "1", f"{view_sql.view(selection, 'symbols')} s", "s.snapshot_id = a.snapshot_id", is_same_symbol
    )
    source = view_sql.view(selection, view)
    return f"SELECT {columns}, project\nFROM {source} a\nWHERE {condition}\n  AND EXISTS ({defined})\nORDER BY 1"


def _descendants(selection: Selection, ancestors: Mapping[str, SnapshotSet]) -> list[_Descendant]:
    rows = selection.rows(select_subclasses(ancestors).where(selection.holds(_class.module_id)))
    return [_Descendant(module_id, id_, name, ancestor, ancestors[ancestor]) for module_id, id_, name, ancestor in rows]


def _names_by_class(selection: Selection, column: Column[str], class_ids: Iterable[int]) -> dict[int, list[str]]:
    """Reads each class's bases, or its ancestors, in their order."""
    c = column.table.c
    query = select(c.class_id, column).where(among(c.class_id, class_ids))
    result: dict[int, list[str]] = defaultdict(list)
    for class_id, name in selection.rows(query.order_by(c.class_id, c.position)):
        result[class_id].append(name)
    return result


def subclasses(selection: Selection, name: str, structural: bool = False) -> Answer[Subclass]:
    names = Names(selection)
    catalog, ancestors = names.catalog, by_name(names.classes(name))
    if any(info.is_typed_dict for fullname in ancestors for info in catalog.classes.of(fullname)):
        selection.notes.append("mypy does not cache which TypedDicts inherit from which.")
    protocols = [fullname for fullname in ancestors if any(info.is_protocol for info in catalog.classes.of(fullname))]
    if structural and not protocols:
        raise InputError(f"{name} is not a protocol in the index, so `structural=True` does not apply to it.")
    if protocols and not structural:
        selection.notes.append(
            f"{name} is a protocol. `structural=True` also lists the classes that satisfy it without inheriting it."
        )
    descendants = _descendants(selection, ancestors)
    family = ancestors.keys() | {descendant.fullname for descendant in descendants}
    bases = _names_by_class(selection, t.base.c.base, (descendant.class_id for descendant in descendants))
    found = []
    for descendant in descendants:
        # A class between the two may be missing from the snapshot.
        base = next((base for base in bases[descendant.class_id] if base in family), descendant.ancestor)
        found.append(
            ModuleResult((descendant.fullname, base), descendant.module_id, descendant.class_id, descendant.snapshots)
        )
    if structural:
        from typeindex.query.navigate.structural import implementers  # It imports all of assignability.

        found += [
            ModuleResult((class_.fullname, protocol), class_.module_id, class_.class_id, class_.snapshots)
            for protocol in protocols
            for class_ in implementers(selection, catalog, protocol, ancestors[protocol])
        ]
    held = selection.snapshots_holding(item.module_id for item in found) if structural else {}
    merged = merge_sorted(selection, found)
    records = [
        Subclass(item.facts[0], item.public_name, item.facts[1], selection.projects(item.snapshots), item.location)
        for item in merged
    ]
    return selection.answer(
        records,
        lambda: _structural_sql(selection, found, held) if structural else _subclasses_sql(selection, ancestors),
    )


def _structural_sql(
    selection: Selection, found: Iterable[ModuleResult[tuple[str, str]]], held: Mapping[int, SnapshotSet]
) -> str:
    classes: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for item in found:
        if snapshots := item.snapshots & held[item.module_id]:
            classes[item.facts[0]] |= snapshots
    condition = view_sql.where_it_holds(selection, "fullname", classes)
    comment = "-- SQL cannot compare signatures, so this lists the classes found."
    return f"{comment}\n{view_sql.select(selection, 'fullname, public_name', 'classes', condition)}"


def _subclasses_sql(selection: Selection, ancestors: Mapping[str, SnapshotSet]) -> str:
    source = view_sql.joined(selection, "classes", "mros", "class_id")
    condition = view_sql.where_it_holds(selection, "ancestor", ancestors)
    return view_sql.select(selection, "fullname, public_name", source, condition, "position > 0")


def members(selection: Selection, name: str) -> Answer[Member]:
    names = Names(selection)
    classes = names.classes(name)
    lineages = list(_lineages(names, classes))
    steps = {step for lineage, _ in lineages for step in lineage}
    if absent := sorted(step.fullname for step in steps if step.kind == ABSENT):
        selection.notes.append(f"The members that come from {', '.join(absent)} are missing, as their modules are.")
    _note_imported_members(selection, steps)
    stored = t.signature.c
    is_first = (stored.symbol_id == _symbol.id) & (stored.overload_index.is_(None) | (stored.overload_index == 0))
    query = select(
        _symbol.class_id,
        _symbol.module_id,
        _symbol.id,
        _symbol.name,
        _symbol.kind,
        _symbol.type,
        stored.id,
        stored.signature,
    )
    query = query.outerjoin(t.signature, is_first & (_symbol.kind != SymbolKind.PROPERTY))
    own = defaultdict(list)
    for row in selection.rows(query.where(among(_symbol.class_id, {step.symbol_id for step in steps} - {None}))):
        own[row.class_id].append(row)
    found = []
    for lineage, snapshots in lineages:
        seen = set()
        for step in lineage:
            for _, module_id, symbol_id, member, kind, type_, signature_id, signature in own[step.symbol_id]:
                if member not in seen:
                    seen.add(member)
                    found.append(
                        ModuleResult(
                            (member, kind, step.fullname, signature or type_ or ""),
                            module_id,
                            symbol_id,
                            snapshots,
                            signature_id,
                        )
                    )
    records = [
        Member(
            *item.facts[:3], item.signature or item.facts[3] or None, selection.projects(item.snapshots), item.location
        )
        for item in merge_sorted(selection, found)
    ]
    return selection.answer(
        records,
        lambda: _of_class_sql(selection, "name, kind, defined_in", "members", classes, "a.symbol_id = s.symbol_id"),
    )


def _note_imported_members(selection: Selection, classes: set[Target]) -> None:
    ref = t.cross_ref.c
    query = select(ref.fullname).where(
        among(ref.module_id, {step.module_id for step in classes} - {None}),
        among(ref.class_id, {step.symbol_id for step in classes} - {None}),
    )
    if imported := sorted({row.fullname for row in selection.rows(query)}):
        selection.notes.append(f"Not listed, as a class body imports them: {', '.join(imported)}. See `cross_refs`.")


def overrides(selection: Selection, path: str) -> Answer[Symbol]:
    """Finds the other definitions that subclasses get for a member: their own, or a mixin's."""
    owner, _, member = path.rpartition(".")
    if not owner:
        raise InputError(f"write {path!r} with its class, as in Module.forward.")
    names = Names(selection)
    classes = by_name(names.classes(owner))
    originals = by_name(names.find(path, "member"))
    descendants = _descendants(selection, classes)
    mros = _names_by_class(selection, _mro.ancestor, (descendant.class_id for descendant in descendants))
    query = select(
        _class.fullname.label("class_fullname"), _symbol.module_id, _symbol.id, _symbol.fullname, _symbol.kind
    )
    query = query.join(t.class_, _class.id == _symbol.class_id).where(
        _symbol.name == member, selection.holds(_class.module_id)
    )
    rows = selection.rows(query.where(among(_class.fullname, {name for mro in mros.values() for name in mro})))
    held = selection.snapshots_holding(
        [*(descendant.module_id for descendant in descendants), *(row.module_id for row in rows)]
    )
    # By the class's name, and not by each of its versions, since every subclass would meet them all.
    defines: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for row in rows:
        defines[row.class_fullname] |= held[row.module_id]
    # Likewise, subclasses whose MROs have the same definers in the same order get the member from the same place.
    by_definers: dict[tuple[str, ...], SnapshotSet] = defaultdict(SnapshotSet)
    for descendant in descendants:
        definers = tuple(filter(defines.__contains__, mros[descendant.class_id]))
        by_definers[definers] |= descendant.snapshots & held[descendant.module_id]
    provides: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for definers, remaining in by_definers.items():
        for ancestor in definers:
            provides[ancestor] |= remaining & defines[ancestor]
            if not (remaining := remaining - defines[ancestor]):
                break
    found = []
    for class_name, module_id, symbol_id, fullname, kind in rows:
        snapshots = provides[class_name] & held[module_id]
        provides[class_name] -= snapshots
        if fullname in originals:
            snapshots -= originals[fullname]
        if snapshots:
            found.append(ModuleResult((fullname, kind), module_id, symbol_id, snapshots))
    records = [
        Symbol(item.facts[0], item.public_name, item.facts[1], selection.projects(item.snapshots), item.location)
        for item in merge_sorted(selection, found)
    ]
    return selection.answer(records, lambda: _overrides_sql(selection, member, classes, originals))


def _overrides_sql(
    selection: Selection, member: str, classes: Mapping[str, SnapshotSet], originals: Mapping[str, SnapshotSet]
) -> str:
    is_descendant = view_sql.where_it_holds(selection, "ancestor", classes)
    descendants_sql = f"SELECT snapshot_id, class_id FROM {view_sql.view(selection, 'mros')} WHERE {is_descendant}"
    inherited = (
        f"(snapshot_id, symbol_id) IN (\n    SELECT snapshot_id, symbol_id FROM {view_sql.view(selection, 'members')}\n"
        f"    WHERE name = {view_sql.literal(member)} AND (snapshot_id, class_id) IN ({descendants_sql}))"
    )
    is_other = f"NOT ({view_sql.where_it_holds(selection, 'fullname', originals)})"
    return view_sql.select(selection, "fullname, public_name, kind", "symbols", is_other, inherited)
