"""`refs`: who imports, re-exports, inherits from, mentions or uses a name."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from typeindex.definitions.lookup import by_name
from typeindex.model.choices import MODULE
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.records import Answer, Reference
from typeindex.query.references import evidence
from typeindex.query.references.evidence import Evidence
from typeindex.query.references.uses import uses_sql
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import MergedResult, ModuleResult, merge_sorted
from typeindex.query.scope.selection import Selection

RELATIONS = ("imports", "reexports", "inherits", "mentions", "uses")


class _ReferenceKey(NamedTuple):
    """What makes two results of `refs` the same across snapshots."""

    relation: int
    """Its place in `RELATIONS`."""
    fullname: str
    detail: str


def refs(selection: Selection, name: str) -> Answer[Reference]:
    targets = Names(selection).find(name)
    snapshots_of = by_name(targets)
    modules = by_name({target: snapshots for target, snapshots in targets.items() if target.kind == MODULE})
    merged: list[MergedResult[_ReferenceKey]] = []
    for found in _references(selection, snapshots_of, modules):
        merged += merge_sorted(selection, found)
        if selection.has_enough(merged):
            break
    records = [
        Reference(
            RELATIONS[relation], fullname, item.public_name, detail, selection.projects(item.snapshots), item.location
        )
        for item in merged
        for relation, fullname, detail in [item.facts]
    ]
    return selection.answer(
        records, lambda: view_sql.union(_sql(selection, snapshots_of, modules), _uses_sql(selection, snapshots_of))
    )


def _references(
    selection: Selection, snapshots_of: Mapping[str, SnapshotSet], modules: Mapping[str, SnapshotSet]
) -> Iterator[list[ModuleResult[_ReferenceKey]]]:
    """In groups that follow the order of the relations, so that a limit spares the later ones."""

    def result(
        relation: str, item: Evidence, meant_in: Mapping[str, SnapshotSet] = snapshots_of
    ) -> ModuleResult[_ReferenceKey]:
        facts = _ReferenceKey(RELATIONS.index(relation), item.dependent, item.detail)
        snapshots = item.snapshots & meant_in[item.name]
        return ModuleResult(
            facts, item.module_id, item.symbol_id, snapshots, public_name=item.exported_as, line=item.line
        )

    # A module's importers are known better from the imports themselves.
    bindings = (
        item for item in evidence.bindings_of(selection, snapshots_of) if item.exported_as or item.name not in modules
    )
    yield [
        *(result("reexports" if item.exported_as else "imports", item) for item in bindings),
        *(result("imports", item, modules) for item in evidence.imports_of(selection, modules)),
    ]
    bases = evidence.bases_with(selection, snapshots_of)
    yield [
        *(result("mentions", item) for item in evidence.annotations_of(selection, snapshots_of, with_self=False)),
        *(result("inherits" if base == item.name else "mentions", item) for item, base in bases),
    ]
    yield [result("uses", item) for item in evidence.uses_of(selection, snapshots_of)]


def _uses_sql(selection: Selection, snapshots_of: Mapping[str, SnapshotSet]) -> str:
    return uses_sql(selection, "'uses', user_fullname", view_sql.where_it_holds(selection, "used", snapshots_of))


def _sql(selection: Selection, snapshots_of: Mapping[str, SnapshotSet], modules: Mapping[str, SnapshotSet]) -> str:
    def holds(column: str) -> str:
        return view_sql.where_it_holds(selection, column, snapshots_of)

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
