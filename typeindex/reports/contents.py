"""The lists on the page of a class or a module, all of one snapshot."""

from typing import Final

from typeindex.api.index import Index
from typeindex.query.dashboard.records import Listing, Record
from typeindex.query.records import Answer
from typeindex.reports.definition import DefinitionReport
from typeindex.reports.listings import paged_sql

_DEFINITIONS: Final = """
    SELECT fullname, kind, doc, is_public, line, symbol_id FROM symbols_history
    WHERE snapshot_id = :snapshot AND module = :module AND class_id IS NULL"""
_REEXPORTS: Final = """
    SELECT fullname, target_kind AS kind FROM cross_refs_history
    WHERE snapshot_id = :snapshot AND module = :module AND is_public"""
_SUBMODULES: Final = """
    SELECT module FROM modules_history
    WHERE snapshot_id = :snapshot AND module > :module || '.' AND module < :module || '/'
      AND substr(module, length(:module) + 2) NOT LIKE '%.%'"""
_IMPORTERS: Final = """
    SELECT i.module, i.kind, i.origin, m.path || coalesce(':' || i.line, '') AS location,
      i.origin <> 'first_party' AS is_dependency
    FROM imports_history i JOIN modules_history m ON m.snapshot_id = :snapshot AND m.module = i.module
    WHERE i.snapshot_id = :snapshot AND i.imported = :module"""


def members(index: Index, report: DefinitionReport) -> Answer[Record]:
    """Lists a class's members: its own first, and public ones before the rest. `type` is the first of `overloads`."""
    fullname = report.definition.fullname
    found = index.members(fullname, scope=report.scope)
    ordered = sorted(found, key=lambda member: (member.defined_in != fullname, member.name.startswith("_")))
    by_name = {f"{member.defined_in}.{member.name}": member for member in ordered}
    counts = index.internal.overload_counts(by_name, report.holder.snapshot)
    records = (
        {
            "member": name,
            "kind": m.kind,
            "type": m.type,
            "defined_in": m.defined_in,
            "overloads": counts.get(name),
            "location": m.location,
        }
        for name, m in by_name.items()
    )
    return Answer(records, found.notes)


def definitions(index: Index, module: DefinitionReport) -> Listing:
    columns = ["fullname", "kind", "doc", "line"]
    order = "is_public DESC, fullname, symbol_id"
    return paged_sql(index, _DEFINITIONS, columns, order, columns[:3], **_parameters(module))


def reexports(index: Index, module: DefinitionReport) -> Listing:
    columns = ["fullname", "kind"]
    return paged_sql(index, _REEXPORTS, columns, "fullname, kind", columns, **_parameters(module))


def submodules(index: Index, module: DefinitionReport) -> Listing:
    return paged_sql(index, _SUBMODULES, ["module"], "module", ["module"], **_parameters(module))


def importers(index: Index, module: DefinitionReport) -> Listing:
    """Lists the modules that import a module, the project's own first."""
    columns = ["module", "kind", "origin", "location"]
    return paged_sql(index, _IMPORTERS, columns, "is_dependency, module", columns, **_parameters(module))


def _parameters(module: DefinitionReport) -> dict[str, object]:
    return {"snapshot": module.holder.snapshot.snapshot_id, "module": module.definition.fullname}
