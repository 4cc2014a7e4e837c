"""`refs`: who imports, re-exports, inherits from, mentions or uses a name."""

from collections.abc import Iterator, Mapping
from enum import IntEnum, auto
from typing import NamedTuple

from typeindex.definitions.lookup import by_name
from typeindex.model.choices import MODULE
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.records import Answer, Reference
from typeindex.query.references import evidence
from typeindex.query.references.evidence import Evidence
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import MergedResult, ModuleResult, merge_sorted
from typeindex.query.scope.selection import Selection


class _Relation(IntEnum):
    """How code depends on a name, in the order of the answer. A record has the name in lower case."""

    IMPORTS = auto()
    REEXPORTS = auto()
    INHERITS = auto()
    MENTIONS = auto()
    USES = auto()


class _ReferenceKey(NamedTuple):
    """What makes two results of `refs` the same across snapshots."""

    relation: _Relation
    fullname: str
    detail: str


def refs(selection: Selection, name: str) -> Answer[Reference]:
    targets = Names(selection).find(name)
    fullnames = by_name(targets)
    modules = by_name({target: snapshots for target, snapshots in targets.items() if target.kind == MODULE})
    merged: list[MergedResult[_ReferenceKey]] = []
    for found in _references(selection, fullnames, modules):
        merged += merge_sorted(selection, found)
        if selection.has_enough(merged):
            break
    records = [
        Reference(
            relation.name.lower(), fullname, item.public_name, detail, selection.projects(item.snapshots), item.location
        )
        for item in merged
        for relation, fullname, detail in [item.facts]
    ]
    return selection.answer(records, lambda: _references_sql(selection, fullnames, modules))


def _references(
    selection: Selection, fullnames: Mapping[str, SnapshotSet], modules: Mapping[str, SnapshotSet]
) -> Iterator[list[ModuleResult[_ReferenceKey]]]:
    """Yields the references in groups that follow the order of the relations, so that a limit spares the later ones."""

    def result(
        relation: _Relation, item: Evidence, names: Mapping[str, SnapshotSet] = fullnames
    ) -> ModuleResult[_ReferenceKey]:
        facts = _ReferenceKey(relation, item.dependent, item.detail)
        snapshots = item.snapshots & names[item.name]
        return ModuleResult(
            facts, item.module_id, item.symbol_id, snapshots, public_name=item.exported_as, line=item.line
        )

    # A module's importers are known better from the imports themselves.
    bindings = (
        item for item in evidence.bindings_of(selection, fullnames) if item.exported_as or item.name not in modules
    )
    yield [
        *(result(_Relation.REEXPORTS if item.exported_as else _Relation.IMPORTS, item) for item in bindings),
        *(result(_Relation.IMPORTS, item, modules) for item in evidence.imports_of(selection, modules)),
    ]
    bases = evidence.bases_with(selection, fullnames)
    yield [
        *(result(_Relation.MENTIONS, item) for item in evidence.annotations_of(selection, fullnames, with_self=False)),
        *(result(_Relation.INHERITS if base == item.name else _Relation.MENTIONS, item) for item, base in bases),
    ]
    yield [result(_Relation.USES, item) for item in evidence.uses_of(selection, fullnames)]


def _references_sql(
    selection: Selection, fullnames: Mapping[str, SnapshotSet], modules: Mapping[str, SnapshotSet]
) -> str:
    def holds(column: str) -> str:
        return view_sql.where_it_holds(selection, column, fullnames)

    relation = "CASE WHEN is_public THEN 'reexports' ELSE 'imports' END AS relation"
    bindings = view_sql.select(
        selection, f"{relation}, module AS fullname", "cross_refs", holds("target"), *(["is_public"] if modules else [])
    )
    uses = evidence.uses_sql(selection, "'uses', user_fullname", holds("used"))
    if modules:
        imports = view_sql.select(selection, "'imports', module", "imports", holds("imported"), public="FALSE")
        return view_sql.union(bindings, imports, uses)
    is_not_self = (
        f"NOT EXISTS (SELECT 1 FROM {view_sql.view(selection, 'arguments')} p WHERE p.snapshot_id = a.snapshot_id\n"
        "    AND p.signature_id = a.signature_id AND p.position = a.position AND p.is_self)"
    )
    columns = "DISTINCT CASE WHEN role = 'base' AND relation = 'exact' THEN 'inherits' ELSE 'mentions' END, a.fullname"
    source = view_sql.joined(selection, "type_mentions", "symbols", "symbol_id")
    mentions = view_sql.select(selection, columns, source, holds("mentioned"), is_not_self)
    return view_sql.union(bindings, mentions, uses)
