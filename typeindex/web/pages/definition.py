"""The page of a module, class or function."""

import dataclasses
import glob
from typing import Final

from flask import request

from typeindex.api.index import Index
from typeindex.query.records import Definition, Scope
from typeindex.reports.listings import RecordListing, of_records, of_sql
from typeindex.web import cells
from typeindex.web.links import requested
from typeindex.web.page import Page
from typeindex.web.tables import Column, Table

_REEXPORTS: Final = """
    SELECT fullname, target_kind AS kind FROM cross_refs_history
    WHERE snapshot_id = :snapshot AND module = :module AND is_public ORDER BY fullname"""


def definition(index: Index, name: str) -> Page:
    scope = requested().scope()
    forms = index.show(name, scope=scope)
    if not forms:
        return Page(name, error="This name is not in the chosen project.", status=404)
    # The form that most projects have. The others are a click away.
    shown = max(forms, key=lambda form: len(form.projects))
    if len(forms) > 1:
        scope = dataclasses.replace(scope, projects=() if scope.snapshots else shown.projects[:1])
    tables, notes = [], list(forms.notes)
    if request.args.get("view") == "references":
        refs = index.refs(name, scope=requested().scope())
        tables.append(
            Table(
                "references",
                "References",
                of_records(refs, "relation fullname detail projects"),
                [
                    Column("relation"),
                    Column("fullname", cells.name),
                    Column("detail"),
                    Column("projects", cells.projects),
                ],
                "Nothing refers to it.",
            )
        )
    elif shown.kind == "class":
        members = index.members(name, scope=scope)
        notes += members.notes
        rows = [
            {"member": f"{m.defined_in}.{m.name}", "kind": m.kind, "type": m.type, "defined_in": m.defined_in}
            for m in sorted(members, key=lambda m: (m.defined_in != shown.fullname, m.name.startswith("_")))
        ]
        ancestors = [{"ancestor": step.public_name or step.fullname} for step in index.mro(name, scope=scope)[1:]]
        heirs = sorted(
            {heir.public_name or heir.fullname for heir in index.subclasses(name, scope=requested().scope())}
        )
        columns = [
            Column("member", cells.name),
            Column("kind"),
            Column("type", cells.types),
            Column("defined_in", cells.name),
        ]
        tables += [
            Table(
                "ancestors",
                "Ancestors",
                RecordListing(["ancestor"], ancestors),
                [Column("ancestor", cells.name)],
                "It is the root of all classes.",
                size=10,
                is_wide=False,
            ),
            Table(
                "subclasses",
                "Subclasses",
                RecordListing(["subclass"], [{"subclass": heir} for heir in heirs]),
                [Column("subclass", cells.name)],
                "No class in the index descends from it.",
                size=10,
                is_wide=False,
            ),
            Table(
                "members",
                "Members",
                RecordListing([column.name for column in columns], rows),
                columns,
                "It has no members.",
            ),
        ]
    elif shown.kind == "module":
        tables += _module_tables(index, shown, scope)
    facts = {
        "definition": dataclasses.asdict(shown),
        "other_forms": [form.projects for form in forms if form is not shown],
        "project": request.args.get("project"),
        "snapshot": request.args.get("snapshot"),
    }
    return Page(
        shown.public_name or shown.fullname, tables, facts, list(dict.fromkeys(notes)), template="definition.html"
    )


def _module_tables(index: Index, module: Definition, scope: Scope) -> list[Table]:
    own = index.find("*", scope=dataclasses.replace(scope, modules=[glob.escape(module.fullname)]))
    top = [found for found in own if found.fullname.rpartition(".")[0] == module.fullname]
    holder = index.snapshot(scope.snapshots[0] if scope.snapshots else module.projects[0])
    offered = of_sql(index, _REEXPORTS, snapshot=holder.snapshot_id, module=module.fullname)
    columns = [Column("fullname", cells.name), Column("kind")]
    return [
        Table(
            "definitions",
            "Definitions",
            of_records(top, "fullname kind"),
            columns,
            "It defines nothing itself.",
            size=25,
            is_wide=False,
        ),
        Table(
            "reexports", "Re-exports", offered, columns, "It offers nothing from other modules.", size=25, is_wide=False
        ),
    ]


ROUTES: Final = {"/name/<path:name>": definition}
