"""Chooses among the entries of the cache that a scan made, and gives them lasting paths."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from typeindex.cache.entries import list_folder
from typeindex.cache.find import PYTHON_VERSION
from typeindex.ingest.draft import Draft, SelectedModule
from typeindex.ingest.select.entries import select_entries
from typeindex.model.facts import FIRST_PARTY, THIRD_PARTY, Problem
from typeindex.model.paths import origin_of
from typeindex.model.text import storable
from typeindex.source.workspace import Workspace


def scanned_draft(workspace: Workspace, first_party: Sequence[str]) -> Draft:
    places = workspace.places
    (folder,) = (path for path in places.cache.iterdir() if PYTHON_VERSION.fullmatch(path.name))
    candidates, problems = select_entries(list_folder(folder), places.copy, ())
    folders = {parent for file in workspace.files for parent in file.parents}
    chosen = []
    blanked_modules = {}
    for candidate in candidates:
        module = candidate.entry.module
        file = Path(os.path.normpath(places.copy / candidate.entry.source_path))
        path = storable(places.shown(file))
        if file in workspace.blanked:
            blanked_modules[path] = module
            continue
        origin = FIRST_PARTY if file in workspace.files or file in folders else origin_of(module, path, first_party)
        if origin == THIRD_PARTY and file.is_relative_to(places.copy):
            file = places.original / file.relative_to(places.copy)  # Its `.dist-info` was not copied.
        chosen.append(SelectedModule(candidate.entry, origin, path, file))
    problems += [replace(item, module=blanked_modules.get(item.path, item.module)) for item in workspace.problems]
    # By path or by name: the project's configuration can change the one, and an odd file name the other.
    accounted: set[str | None] = {name for item in chosen for name in (item.path, item.entry.module)}
    accounted |= {name for item in problems if item.severity == "error" for name in (item.path, item.module)}
    for file, module in workspace.files.items():
        if accounted.isdisjoint((path := storable(places.shown(file)), module)):
            problems.append(Problem(path, storable(module), "error", "blocked", "mypy left no entry for it"))
    problems += _missing_imports(chosen)
    return Draft(folder.name, workspace.subject, chosen, problems, reads_sources=True, workspace=workspace)


def _missing_imports(chosen: Sequence[SelectedModule]) -> list[Problem]:
    """One warning for each top package, at the first module that imports it."""
    found: dict[str, Problem] = {}
    for item in chosen:
        if item.origin == FIRST_PARTY and item.entry.meta:
            for name in (imported.imported for imported in item.entry.meta.imports if imported.is_suppressed):
                reason = f"mypy did not find {name}, so what comes from it is Any"
                problem = Problem(item.path or "", item.entry.module, "warning", "missing_import", reason)
                found.setdefault(name.partition(".")[0], problem)
    return list(found.values())
