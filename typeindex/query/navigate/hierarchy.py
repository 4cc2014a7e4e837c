"""`mro`, `subclasses`, `members` and `overrides`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Column, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import ABSENT, Definitions, Target, by_name
from typeindex.errors import InputError, UnknownNameError
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.records import Ancestor, Answer, Member, Subclass, Symbol
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import ModuleResult, merge_sorted
from typeindex.query.scope.selection import Selection

_symbol, _class, _mro = t.symbol.c, t.class_.c, t.mro.c


class _Heir(NamedTuple):
    """A class that descends from `ancestor`, in some `snapshots`."""

    module_id: int
    class_id: int
    fullname: str
    ancestor: str
    snapshots: SnapshotSet


def _lineages(names: Names, classes: Mapping[Target, SnapshotSet]) -> Iterator[tuple[list[Target], SnapshotSet]]:
    """Each class's MRO, with the snapshots where it is that."""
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
        records, lambda: _of_class(selection, "position, ancestor", "mros", classes, "a.ancestor = s.fullname")
    )


def _of_class(selection: Selection, columns: str, view: str, classes: Mapping[Target, SnapshotSet], same: str) -> str:
    """The scope narrows by where an ancestor or a member is defined, which these views' own `module` does not say."""
    scope = selection.scope
    condition = view_sql.where_it_holds(selection, "class_fullname", by_name(classes))
    if scope.tests and not (scope.modules or scope.origins or scope.public):
        return view_sql.select(selection, columns, view, condition) + "\nORDER BY 1"
    defined = view_sql.select(
        selection, "1", f"{view_sql.view(selection, 'symbols')} s", "s.snapshot_id = a.snapshot_id", same
    )
    source = view_sql.view(selection, view)
    return f"SELECT {columns}, project\nFROM {source} a\nWHERE {condition}\n  AND EXISTS ({defined})\nORDER BY 1"


def _heirs(selection: Selection, snapshots_of: Mapping[str, SnapshotSet]) -> list[_Heir]:
    query = select(_class.module_id, _class.id, _class.fullname, _mro.ancestor).join(t.mro, _mro.class_id == _class.id)
    query = query.where(among(_mro.ancestor, snapshots_of), _mro.position > 0, selection.holds(_class.module_id))
    return [
        _Heir(module_id, id_, name, ancestor, snapshots_of[ancestor])
        for module_id, id_, name, ancestor in selection.rows(query)
    ]


def _in_order(selection: Selection, column: Column[str], class_ids: Iterable[int]) -> dict[int, list[str]]:
    """Each class's bases, or its ancestors."""
    c = column.table.c
    query = select(c.class_id, column).where(among(c.class_id, class_ids))
    result: dict[int, list[str]] = defaultdict(list)
    for class_id, name in selection.rows(query.order_by(c.position)):
        result[class_id].append(name)
    return result


def subclasses(selection: Selection, name: str, structural: bool = False) -> Answer[Subclass]:
    names = Names(selection)
    catalog, snapshots_of = names.catalog, by_name(names.classes(name))
    if any(info.is_typed_dict for fullname in snapshots_of for info in catalog.classes.of(fullname)):
        selection.notes.append("mypy does not cache which TypedDicts inherit from which.")
    protocols = [
        fullname for fullname in snapshots_of if any(info.is_protocol for info in catalog.classes.of(fullname))
    ]
    if structural and not protocols:
        raise InputError(f"{name} is not a protocol in the index, so `structural=True` does not apply to it.")
    if protocols and not structural:
        selection.notes.append(
            f"{name} is a protocol. `structural=True` also lists the classes that satisfy it without inheriting it."
        )
    heirs = _heirs(selection, snapshots_of)
    family = snapshots_of.keys() | {heir.fullname for heir in heirs}
    bases = _in_order(selection, t.base.c.base, (heir.class_id for heir in heirs))
    found = []
    for heir in heirs:
        # A class between the two may be missing from the snapshot.
        base = next((base for base in bases[heir.class_id] if base in family), heir.ancestor)
        found.append(ModuleResult((heir.fullname, base), heir.module_id, heir.class_id, heir.snapshots))
    if structural:
        from typeindex.query.navigate.structural import implementers  # It imports all of assignability.

        found += [
            ModuleResult((class_.fullname, protocol), class_.module_id, class_.class_id, class_.snapshots)
            for protocol in protocols
            for class_ in implementers(selection, catalog, protocol, snapshots_of[protocol])
        ]
    held = selection.snapshots_holding(item.module_id for item in found) if structural else {}
    merged = merge_sorted(selection, found)
    records = [
        Subclass(item.facts[0], item.public_name, item.facts[1], selection.projects(item.snapshots), item.location)
        for item in merged
    ]
    return selection.answer(
        records, lambda: _listed_sql(selection, found, held) if structural else _subclasses_sql(selection, snapshots_of)
    )


def _listed_sql(
    selection: Selection, found: Iterable[ModuleResult[tuple[str, str]]], held: Mapping[int, SnapshotSet]
) -> str:
    snapshots_of: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for item in found:
        if snapshots := item.snapshots & held[item.module_id]:
            snapshots_of[item.facts[0]] |= snapshots
    condition = view_sql.where_it_holds(selection, "fullname", snapshots_of)
    comment = "-- SQL cannot compare signatures, so this lists the classes found."
    return f"{comment}\n{view_sql.select(selection, 'fullname, public_name', 'classes', condition)}"


def _subclasses_sql(selection: Selection, snapshots_of: Mapping[str, SnapshotSet]) -> str:
    source = view_sql.joined(selection, "classes", "mros", "class_id")
    condition = view_sql.where_it_holds(selection, "ancestor", snapshots_of)
    return view_sql.select(selection, "fullname, public_name", source, condition, "position > 0")


def members(selection: Selection, name: str) -> Answer[Member]:
    names = Names(selection)
    classes = names.classes(name)
    lineages = list(_lineages(names, classes))
    steps = {step for lineage, _ in lineages for step in lineage}
    if absent := sorted(step.fullname for step in steps if step.kind == ABSENT):
        selection.notes.append(f"The members that come from {', '.join(absent)} are missing, as their modules are.")
    _note_imported_members(selection, steps)
    first = t.signature.c
    is_first = (first.symbol_id == _symbol.id) & (first.overload_index.is_(None) | (first.overload_index == 0))
    query = select(
        _symbol.class_id,
        _symbol.module_id,
        _symbol.id,
        _symbol.name,
        _symbol.kind,
        _symbol.type,
        first.id,
        first.signature,
    )
    query = query.outerjoin(t.signature, is_first & (_symbol.kind != "property"))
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
        records, lambda: _of_class(selection, "name, kind, defined_in", "members", classes, "a.symbol_id = s.symbol_id")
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
    """The other definitions that subclasses get for a member: their own, or a mixin's."""
    owner, _, member = path.rpartition(".")
    if not owner:
        raise InputError(f"write {path!r} with its class, as in Module.forward.")
    names = Names(selection)
    classes = by_name(names.classes(owner))
    originals = by_name(names.find(path, "member"))
    heirs = _heirs(selection, classes)
    mros = _in_order(selection, _mro.ancestor, (heir.class_id for heir in heirs))
    query = select(
        _class.fullname.label("class_fullname"), _symbol.module_id, _symbol.id, _symbol.fullname, _symbol.kind
    )
    query = query.join(t.class_, _class.id == _symbol.class_id).where(
        _symbol.name == member, selection.holds(_class.module_id)
    )
    rows = selection.rows(query.where(among(_class.fullname, {name for mro in mros.values() for name in mro})))
    held = selection.snapshots_holding([*(heir.module_id for heir in heirs), *(row.module_id for row in rows)])
    # By the class's name, and not by each of its versions, since every heir would meet them all.
    defines: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for row in rows:
        defines[row.class_fullname] |= held[row.module_id]
    provides: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for heir in heirs:
        left = heir.snapshots & held[heir.module_id]
        for ancestor in mros[heir.class_id]:
            provides[ancestor] |= left & defines[ancestor]
            left -= defines[ancestor]
    found = []
    for class_name, module_id, symbol_id, fullname, kind in rows:
        if snapshots := (provides[class_name] & held[module_id]) - originals.get(fullname, NOWHERE):
            found.append(ModuleResult((fullname, kind), module_id, symbol_id, snapshots))
        provides[class_name] -= held[module_id]
    records = [
        Symbol(item.facts[0], item.public_name, item.facts[1], selection.projects(item.snapshots), item.location)
        for item in merge_sorted(selection, found)
    ]
    return selection.answer(records, lambda: _overrides_sql(selection, member, classes, originals))


def _overrides_sql(
    selection: Selection, member: str, classes: Mapping[str, SnapshotSet], originals: Mapping[str, SnapshotSet]
) -> str:
    is_heir = view_sql.where_it_holds(selection, "ancestor", classes)
    heirs_sql = f"SELECT snapshot_id, class_id FROM {view_sql.view(selection, 'mros')} WHERE {is_heir}"
    inherited = (
        f"(snapshot_id, symbol_id) IN (\n    SELECT snapshot_id, symbol_id FROM {view_sql.view(selection, 'members')}\n"
        f"    WHERE name = {view_sql.literal(member)} AND (snapshot_id, class_id) IN ({heirs_sql}))"
    )
    is_other = f"NOT ({view_sql.where_it_holds(selection, 'fullname', originals)})"
    return view_sql.select(selection, "fullname, public_name, kind", "symbols", is_other, inherited)
