"""Tells a package from an import root that has an `__init__.py` by mistake."""

from pathlib import Path

from typeindex.scan.layout.ignores import ignores_at
from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.paths import TOP, absolute, module_parts
from typeindex.scan.layout.project_files import read_declarations
from typeindex.scan.layout.roots import LIBRARY_MODULES
from typeindex.scan.layout.walk import FileListing, has_project_file
from typeindex.source.declared.documents import repository_of


def has_stray_init(package: Path) -> bool:
    """Whether its project declares it, or a folder in it, as a root; or the code imports from it as from one.

    Only a project's own folder and those directly in it are in doubt. `package` is absolute.
    """
    project = next(filter(has_project_file, (package, package.parent)), None)
    if project is None:
        return False
    bounds = (repository_of(project),)
    declared = read_declarations(project, bounds)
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
