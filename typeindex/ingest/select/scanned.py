"""Chooses among the entries of the cache that a scan made, and gives them paths without temporary folders."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from typeindex.analysis.slots import missing_package
from typeindex.cache.entries import Entry, list_folder
from typeindex.ingest.draft import Draft, SelectedModule
from typeindex.ingest.select.entries import select_entries
from typeindex.model.facts import (
    ABSENT_SUBMODULE,
    FIRST_PARTY,
    STDLIB,
    THIRD_PARTY,
    Import,
    Problem,
    missing_import_reason,
)
from typeindex.model.paths import PYTHON_SUFFIXES, is_in_stdlib, is_test_module, origin_of, with_parents
from typeindex.model.text import storable
from typeindex.source.workspace import Workspace


def scanned_draft(workspace: Workspace, first_party: Sequence[str]) -> Draft:
    places = workspace.places
    candidates, problems = select_entries(list_folder(workspace.cache), places.top, ())
    chosen: list[SelectedModule] = []
    blanked_modules = {}
    stand_ins = {
        workspace.stand_ins[it.entry.module]: it.entry for it in candidates if it.entry.module in workspace.stand_ins
    }
    for candidate in (it for it in candidates if it.entry.module not in workspace.stand_ins):
        file = Path(os.path.normpath(places.top / candidate.entry.source_path))
        path = storable(places.shown(file))
        if file in workspace.blanked:
            blanked_modules[path] = candidate.entry.module
        else:
            chosen.append(replace(_selected(workspace, candidate.entry, path, file, first_party), is_scanned=True))
    problems += [replace(item, module=blanked_modules.get(item.path, item.module)) for item in workspace.problems]
    # By path or by name: the project's configuration can change the one, and an odd file name the other.
    accounted: set[str | None] = {name for item in chosen for name in (item.path, item.entry.module)}
    accounted |= {name for item in problems if item.severity == "error" for name in (item.path, item.module)}
    for file, module in workspace.files.items():
        if module not in accounted and (path := storable(places.shown(file))) not in accounted:
            problems.append(Problem(path, storable(module), "error", "blocked", "mypy left no entry for it"))
    chosen, problems = _without_absent_submodules(chosen, problems)
    namespaces = {item.entry.module for item in chosen if not item.path.endswith(PYTHON_SUFFIXES)}
    for item in chosen:
        item.walked_imports = _walked_imports(item, workspace, stand_ins.get(item.entry.module))
    unfound = _unfound(chosen, stand_ins, workspace, namespaces)
    problems += _missing_imports(chosen, unfound, namespaces)
    lacking = sorted({name for names in unfound.values() for name in names})
    python, subject = workspace.cache.name, workspace.subject
    return Draft(python, subject, chosen, problems, reads_sources=True, workspace=workspace, unfound=lacking)


def _selected(workspace: Workspace, entry: Entry, path: str, file: Path, first_party: Sequence[str]) -> SelectedModule:
    module, top = entry.module, workspace.places.top
    if module in workspace.own_modules and file.is_relative_to(top):
        return SelectedModule(entry, FIRST_PARTY, path, file, workspace.is_test(file.relative_to(top), module))
    if module in workspace.own_modules or f"{module}.".startswith(tuple(f"{name}." for name in first_party)):
        return SelectedModule(entry, FIRST_PARTY, path, file, is_test_module(module, path))
    origin = STDLIB if is_in_stdlib(path) else THIRD_PARTY
    holders = (file, *file.parents) if workspace.editable and origin_of(module, path) == FIRST_PARTY else ()
    editable = next((workspace.editable[holder] for holder in holders if holder in workspace.editable), None)
    return SelectedModule(entry, origin, path, file, editable=editable)


def _without_absent_submodules(
    chosen: list[SelectedModule], problems: list[Problem]
) -> tuple[list[SelectedModule], list[Problem]]:
    """Makes an error of each absent git submodule that the project imports from, and drops its module.

    mypy may have taken its empty folder for a package.
    """
    if not (absent := [problem for problem in problems if problem.code == ABSENT_SUBMODULE]):
        return chosen, problems
    own = [item for item in chosen if item.origin == FIRST_PARTY]
    names = {item.entry.module for item in own}
    names.update(name for item in own for row in item.imports or () for name in with_parents(row.imported))
    names -= {name for it in chosen if it.file.suffix in PYTHON_SUFFIXES for name in with_parents(it.entry.module)}
    folders = {f"/{name.replace('.', '/')}": name for name in names}
    lost = {each: folders[end] for each in absent for end in sorted(folders, key=len) if f"/{each.path}".endswith(end)}
    errors = [replace(each, module=lost[each], severity="error") if each in lost else each for each in problems]
    return [item for item in chosen if item.entry.module not in lost.values()], errors


def _walked_imports(item: SelectedModule, workspace: Workspace, stand_in: Entry | None) -> Sequence[Import] | None:
    """Gives the imports that the scan's walk found in a module.

    A stub has its own and those of the source beside it. Lines are those of the stub, which is the module's file.
    """
    if stand_in is None or (of_source := workspace.imports.get(stand_in.module)) is None:
        return workspace.imports.get(item.entry.module)
    rows = {row.imported: row for row in item.imports or ()}
    for row in (row._replace(line=None) for row in of_source):
        rows[row.imported] = rows[row.imported].joined(row) if row.imported in rows else row
    return [rows[name] for name in sorted(rows)]


def _unfound(
    chosen: Sequence[SelectedModule], stand_ins: Mapping[str, Entry], workspace: Workspace, namespaces: set[str]
) -> dict[str, list[str]]:
    """Lists, for each first-party module, what it imports on this platform and mypy did not find.

    mypy takes `from namespace import absent` for a missing attribute, though a namespace package has only modules.
    """
    found = {}
    for item in (item for item in chosen if item.origin == FIRST_PARTY):
        module = item.entry.module
        metas = (entry.meta for entry in (item.entry, stand_ins.get(module)) if entry and entry.meta)
        found[module] = [row.imported for meta in metas for row in meta.imports if row.is_suppressed]
        found[module] += [name for name in workspace.unfound.get(module, ()) if _is_in(name, namespaces)]
    return found


def _is_in(name: str, namespaces: set[str]) -> bool:
    parent, _, last = name.rpartition(".")
    return parent in namespaces and not last.startswith("__")


def _missing_imports(
    chosen: Sequence[SelectedModule], unfound: Mapping[str, Sequence[str]], namespaces: set[str]
) -> list[Problem]:
    """One warning for each missing package, at the first module that imports it."""
    found: dict[str, Problem] = {}
    for item in chosen:
        for name in unfound.get(item.entry.module, ()):
            reason = missing_import_reason(name)
            problem = Problem(item.path or "", item.entry.module, "warning", "missing_import", reason)
            found.setdefault(missing_package(name, namespaces), problem)
    return list(found.values())
