"""The search page, and the page of a module, class or function."""

import dataclasses
import glob
from typing import Any, Final

from flask import request

from typeindex.api.index import Index
from typeindex.errors import TypeIndexError
from typeindex.query.records import Answer, Definition, Scope
from typeindex.reports.listings import of_records, of_sql
from typeindex.web.page import Page, Table

MODES: Final = {"name": "Name", "returns": "Returns type", "accepts": "Accepts type", "signature": "Signature"}
_REEXPORTS: Final = """
    SELECT fullname, target_kind AS kind FROM cross_refs_history
    WHERE snapshot_id = :snapshot AND module = :module AND is_public ORDER BY fullname"""


def _scope(public: bool = False) -> Scope:
    project, snapshot = request.args.get("project"), request.args.get("snapshot")
    return Scope(
        projects=[project] if project and not snapshot else [], snapshots=[snapshot] if snapshot else [], public=public
    )


def search(index: Index) -> Page:
    text = request.args.get("q", "").strip()
    mode = request.args.get("mode") or ("signature" if "->" in text else "name")
    mode = mode if mode in MODES else "name"
    facts = {"q": text, "mode": mode, "modes": MODES, "projects": [project.project for project in index.projects()]}
    page = Page("Search", facts=facts, template="search.html")
    if not text:
        return page
    scope = _scope(public="public" in request.args)
    try:
        found: Answer[Any]
        if mode == "name":
            found, columns = index.find(text, scope=scope), "fullname kind public_name projects"
        elif mode == "returns":
            found, columns = index.returns(text, match="union", scope=scope), "fullname signature match projects"
        elif mode == "accepts":
            found, columns = index.accepts(text, scope=scope), "fullname parameter signature match projects"
        else:
            found, columns = index.search(text, scope=scope), "fullname signature match projects"
    except TypeIndexError as error:
        page.error, page.status = str(error), 400
        return page
    names, rows = of_records(found, columns)
    if mode != "name":  # People know a function by its public name.
        names[0] = "function"
        known_as = [hit.public_name or hit.fullname for hit in found]
        rows = [[name, *row[1:]] for name, row in zip(known_as, rows, strict=True)]
    page.tables, page.notes = (
        [Table("results", "Results", names, rows, "Nothing matches. Try a shorter name, or `_` for a type.")],
        found.notes,
    )
    return page


def definition(index: Index, name: str) -> Page:
    scope = _scope()
    forms = index.show(name, scope=scope)
    if not forms:
        return Page(name, error="This name is not in the chosen project.", status=404)
    # The form that most projects have. The others are a click away.
    shown = max(forms, key=lambda form: len(form.projects))
    if len(forms) > 1:
        scope = dataclasses.replace(scope, projects=() if scope.snapshots else shown.projects[:1])
    tables, notes = [], list(forms.notes)
    if request.args.get("view") == "references":
        refs = index.refs(name, scope=_scope())
        tables.append(
            Table(
                "references",
                "References",
                *of_records(refs, "relation fullname detail projects"),
                "Nothing refers to it.",
            )
        )
    elif shown.kind == "class":
        members = index.members(name, scope=scope)
        notes += members.notes
        rows = [[f"{m.defined_in}.{m.name}", m.kind, m.type, m.defined_in] for m in members]
        rows.sort(key=lambda row: (row[3] != shown.fullname, str(row[0]).rpartition(".")[2].startswith("_")))
        ancestors = [[step.public_name or step.fullname] for step in index.mro(name, scope=scope)[1:]]
        heirs = sorted({(heir.public_name or heir.fullname,) for heir in index.subclasses(name, scope=_scope())})
        tables += [
            Table("ancestors", "Ancestors", ["ancestor"], ancestors, "It is the root of all classes.", 10, False),
            Table(
                "subclasses", "Subclasses", ["subclass"], heirs, "No class in the index descends from it.", 10, False
            ),
            Table("members", "Members", ["member", "kind", "type", "defined_in"], rows, "It has no members."),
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
    return [
        Table("definitions", "Definitions", *of_records(top, "fullname kind"), "It defines nothing itself.", 25, False),
        Table("reexports", "Re-exports", *offered, "It offers nothing from other modules.", 25, False),
    ]
