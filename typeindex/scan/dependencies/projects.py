"""Finds the files in which a tree's projects declare their dependencies."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from typeindex.errors import InputError
from typeindex.scan.dependencies.documents import relative_name
from typeindex.scan.dependencies.locks import LOCK_FILES, read_lock
from typeindex.scan.dependencies.needs import HOST_PYTHON, Needs, latest_patch
from typeindex.scan.dependencies.pyproject import ProjectFiles
from typeindex.scan.dependencies.requirements import read_requirements, requirement_files
from typeindex.scan.records import Layout
from typeindex.source.files import is_regular
from typeindex.source.git import is_work_tree_top

_PROJECT_FILES: Final = ("pyproject.toml", "setup.cfg", "setup.py")
_NEWEST_MINOR: Final = 30


def folders_upward(path: Path) -> list[Path]:
    """From `path` up to the top of its repository, or outside of one, up to the nearest project."""
    folders = [path, *path.parents]
    if top := next(filter(is_work_tree_top, folders), None) or next(filter(_has_project_file, folders), None):
        return folders[: folders.index(top) + 1]
    return folders[: 2 if is_regular(path) else 1]


def _has_project_file(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _PROJECT_FILES)


def needed_python(layout: Layout) -> str | None:
    """The oldest Python that the outermost projects allow, if it is newer than the running one."""
    projects = [ProjectFiles(folder) for folder in _project_folders(layout)]
    ranges = {project.folder: allowed for project in projects if (allowed := project.required_python())}
    outermost = [allowed for folder, allowed in ranges.items() if ranges.keys().isdisjoint(folder.parents)]
    return max(filter(None, map(newer_python, outermost)), key=_minor, default=None)


def newer_python(allowed: str) -> str | None:
    """The oldest Python in a range. None if that is not newer than the running one."""
    try:
        specifier = SpecifierSet(allowed)
    except InvalidSpecifier:
        return None
    patches = {"0", *re.findall(r"3\.\d+\.(\d+)", allowed)}
    for minor in range(_NEWEST_MINOR):
        python = f"3.{minor}"
        if latest_patch(python) in specifier or any(f"{python}.{patch}" in specifier for patch in patches):
            return python if minor > _minor(HOST_PYTHON) else None
    return None


def read_declarations(layout: Layout, python: str) -> tuple[Needs, list[str]]:
    """What the projects need, the outermost first, and the files that say so."""
    needs, files = Needs(python), []
    top = layout.top.resolve()
    boundary = folders_upward(top)[-1]
    locked: set[str] = set()
    for folder in _project_folders(layout):
        project = ProjectFiles(folder)
        name = project.name()
        if name:
            needs.local.add(name)
        if name in locked:
            continue
        declared = Needs(python)
        declaring = project.read(declared, top)
        needs.local |= declared.local
        for lock in _lock_files(folder, is_outermost=folder == top):
            found = Needs(python)
            try:
                read_lock(lock, relative_name(lock, top), {need.name for need in declared.found}, found)
            except InputError as error:
                needs.warn(relative_name(lock, top), "dependency_unreadable", str(error).removesuffix("."))
                continue
            if lock.parent == folder or name in found.local:
                locked |= found.local
                declared, declaring = found, [lock]
                break
        else:
            for file in requirement_files(folder):
                read_requirements(file, top, boundary, declared)
                declaring.append(file)
        needs.found += declared.found
        needs.local |= declared.local
        needs.by_url = declared.by_url | needs.by_url
        needs.problems += declared.problems
        files += [relative_name(file, top) for file in declaring]
    return needs, files


def _project_folders(layout: Layout) -> list[Path]:
    top = layout.top.resolve()
    folders = {top, *(top / project for project in layout.projects)}
    if not layout.projects:
        # A part of a project is scanned.
        folders.update(next(([folder] for folder in folders_upward(top) if _declares(folder)), []))
    return sorted(folders, key=lambda folder: (len(folder.parts), folder))


def _declares(folder: Path) -> bool:
    return any(is_regular(folder / name) for name in (*_PROJECT_FILES, *LOCK_FILES)) or bool(requirement_files(folder))


def _lock_files(folder: Path, *, is_outermost: bool) -> Iterator[Path]:
    """A member of a uv workspace is locked by the workspace, which may be above what is scanned."""
    above = [parent / "uv.lock" for parent in folders_upward(folder)[1:]] if is_outermost else []
    return filter(is_regular, [*(folder / name for name in LOCK_FILES), *above])


def _minor(python: str) -> int:
    return int(python.partition(".")[2])
