"""The layout of a folder or a file that the user names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.text import listed, storable
from typeindex.scan.layout.declarations import Declarations, read_declarations
from typeindex.scan.layout.globs import Globs
from typeindex.scan.layout.groups import find_groups
from typeindex.scan.layout.ignores import ignores_at
from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.naming import beside_stubs, groups_with_plain_names, name_files
from typeindex.scan.layout.paths import TOP, has_init, is_package_name, module_parts
from typeindex.scan.layout.roots import LIBRARY_MODULES, find_roots
from typeindex.scan.layout.search import search_path
from typeindex.scan.layout.settings import read_settings
from typeindex.scan.records import Layout
from typeindex.source.declared.documents import has_build_file, repository_of
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.files import absolute
from typeindex.source.git import work_tree_of

_ROOTS_SHOWN: Final = 4


def find_layout(
    path: Path, roots: Sequence[Path] = (), exclude: Sequence[str] = (), reader: ProjectReader | None = None
) -> Layout:
    """Lists the Python files at `path`, and names their modules.

    `roots` are relative to `path` or to the current folder, and `exclude` is relative to `path`.
    """
    reader = reader or ProjectReader()
    target = absolute(path)
    try:
        target.stat()
    except OSError as error:
        cause = "no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"{path}: {cause}.") from None
    folder = target if target.is_dir() else target.parent
    top = _top(folder, reader)
    # What the user names may lie anywhere.
    # A repository that is itself a package has `top` above it.
    repository = os.path.realpath(work_tree) if (work_tree := work_tree_of(folder)) else repository_of(top)
    bounds = (repository, *(os.path.realpath(given) for given in (target, *(folder / root for root in roots))))
    own = read_declarations(folder, bounds, reader)
    settings = read_settings(top, folder.relative_to(top), own.settings, roots, exclude, bounds)

    listing = FileListing(top, Globs(map(os.fsencode, settings.exclude)), bounds)
    listing.add(target.relative_to(top), ignores_at(folder) if target == folder else None)
    for package in sorted(listing.packages - {TOP}):
        is_in_doubt = package.name == "src" or package in listing.projects
        if is_in_doubt and not listing.is_in_package(package.parent) and _has_stray_init(top / package, reader):
            listing.packages.remove(package)
    projects = _projects(listing, own if target == top else None, reader)
    imports = WrittenImports(listing)
    found = find_roots(listing, projects, settings.roots, imports)
    groups = find_groups(listing, found, imports)
    kept = groups_with_plain_names(groups, listing, found, imports)
    files = name_files(groups, kept)
    search = search_path(groups, kept, files, listing, found, imports)

    used = {
        group.base
        for group in kept
        if group.base in found.claims or any(file.parent != group.base for file in group.files)
    }
    # A project that is a package, or lies in one, gives no roots, but the scanned one still has its lock file.
    holders = [project for project in listing.projects if project in projects or top / project == folder]
    problems = sorted(listing.problems, key=lambda problem: problem.path)
    return Layout(
        top,
        files,
        tuple(search),
        tuple(holders),
        settings.tests,
        tuple(problems),
        _notes(used),
        settings.dependencies,
        bounds,
        beside_stubs(listing, files),
        settings.exclude,
        reader,
    )


def _top(folder: Path, reader: ProjectReader) -> Path:
    """The folder in which mypy runs: the given one, or the one above its package.

    A part of a package keeps its full name, and needs the rest for its imports.
    """
    top = folder
    while has_init(top) and is_package_name(top.name) and not _has_stray_init(top, reader):
        top = top.parent
    # The package may lie in a namespace package, which only the project around it can tell.
    passed: list[Path] = []
    for above in (top, *top.parents):
        if has_build_file(above):
            declared = read_declarations(above, (repository_of(above),), reader).roots if passed else ()
            roots = [above / root for root in declared or ["src"]]
            return next((root for root in passed if root in roots and not has_init(root)), top)
        if not is_package_name(above.name):
            break
        passed.append(above)
    return top


def _has_stray_init(package: Path, reader: ProjectReader) -> bool:
    """Whether a folder is an import root that has an `__init__.py` by mistake, and not a package.

    It is if its project declares it, or a folder in it, as a root; or if the code imports from it as from one. Only a
    project's own folder and those directly in it are in doubt. `package` is absolute.
    """
    project = next(filter(has_build_file, (package, package.parent)), None)
    if project is None:
        return False
    bounds = (repository_of(project),)
    declared = read_declarations(project, bounds, reader)
    if not declared.is_project or any(absolute(project / place) == package for place in declared.renamed):
        return False
    if any(absolute(project / root).is_relative_to(package) for root in declared.roots):
        return True
    if package == project and declared.renamed:  # It builds its packages from folders within.
        return True
    if package != project and package.name != "src":
        return False
    listing = FileListing(project, bounds=bounds)
    listing.add(TOP, ignores_at(project))
    return _is_imported_as_root(package.relative_to(project), package.name, listing)


def _is_imported_as_root(folder: Path, name: str, listing: FileListing) -> bool:
    """Whether more of its modules are imported without its `name` than need that name."""
    imports = WrittenImports(listing)
    imported, without, with_name = imports.below(TOP), 0, 0
    for file in (file for file in listing.files if file.is_relative_to(folder)):
        parts = module_parts(file, folder)
        reaches_folder = imports.levels_up(file) >= len(file.parts) - len(folder.parts)
        with_name += reaches_folder or (bool(parts) and ".".join((name, *parts)) in imported)
        plain = parts[1:] if parts[:1] == ("src",) else parts
        without += bool(plain) and plain[0] not in LIBRARY_MODULES and ".".join(plain) in imported
    return without > with_name


def _projects(listing: FileListing, own: Declarations | None, reader: ProjectReader) -> dict[Path, Declarations]:
    projects = {TOP: own} if own else {}
    for folder in listing.projects:
        # In a package, `setup.py` is a module, and a whole project is a template or a test's data.
        if folder != TOP and not listing.is_in_package(folder):
            declared = read_declarations(listing.top / folder, listing.bounds, reader)
            if declared.is_project:
                projects[folder] = declared
    for folder, declared in projects.items():
        for name, cause in declared.faults.items():
            listing.report(folder / name, "warning", "project_file", f"{cause}, so its settings are not used")
    return projects


def _notes(roots: set[Path]) -> tuple[str, ...]:
    if roots <= {TOP}:
        return ()
    names = [storable(root.as_posix()) for root in sorted(roots, key=lambda root: (len(root.parts), root))]
    return (f"Import roots: {listed(names, _ROOTS_SHOWN)}",)
