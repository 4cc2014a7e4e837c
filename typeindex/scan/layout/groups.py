"""Sorts files into top-level modules and packages, which are named as a whole so that relative imports hold."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.inference import bases_from_imports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.paths import is_package_name, module_parts
from typeindex.scan.layout.roots import Claim, Roots


@dataclass(eq=False)
class Group:
    """A top-level module, or a top-level package with all its files."""

    base: Path
    """The folder from which it is imported."""
    name: str
    claim: Claim
    files: dict[Path, str] = field(default_factory=dict)
    """Its files, each with the module that it is if the group keeps its name."""


def find_groups(listing: FileListing, roots: Roots, imports: WrittenImports) -> list[Group]:
    groups: dict[tuple[Path, str], Group] = {}
    files_in: dict[Path, list[Path]] = defaultdict(list)
    for file in listing.files:
        if module := roots.renamed.get(file):
            groups[file, ""] = Group(file.parent, module.partition(".")[0], Claim.NESTED, {file: module})
        else:
            files_in[file.parent].append(file)
    bases: dict[Path, Path] = {}
    for folder, files in files_in.items():
        if (renamed := _renamed_folder(folder, roots)) is None:
            bases |= dict.fromkeys(files, _base(folder, listing, roots))
            continue
        package = roots.renamed[renamed]
        group = groups.setdefault((renamed, ""), Group(renamed, package.partition(".")[0], Claim.NESTED))
        group.files |= {file: ".".join((package, *module_parts(file, renamed))) for file in files}
    bases |= bases_from_imports(bases, listing, roots, imports)
    # The neighbours of a file that says `from . import x` are a package, though they may have no `__init__`.
    packages = listing.packages | {
        base
        for file, base in bases.items()
        if base not in roots.claims and file.parent == base and imports.levels_up(file)
    }
    for file, base in bases.items():
        parts = module_parts(file, base) or ("__init__",)
        entry = file.parts[len(base.parts)].removesuffix(file.suffix)
        if (base, entry) not in groups:
            groups[base, entry] = Group(base, parts[0], roots.claim_of(base, parts[0], packages))
        groups[base, entry].files[file] = ".".join(parts)
    return list(groups.values())


def _renamed_folder(folder: Path, roots: Roots) -> Path | None:
    while roots.renamed and folder not in roots.renamed and folder not in roots.claims and is_package_name(folder.name):
        folder = folder.parent
    return folder if folder in roots.renamed else None


def _base(folder: Path, listing: FileListing, roots: Roots) -> Path:
    """The folder at which the module names of a folder's files start, which is the nearest root.

    Under a folder such as `my-tool`, which cannot be a package, names start at an `__init__`.
    """
    base = folder
    while folder not in roots.claims and is_package_name(folder.name):
        if folder in listing.packages:
            base = folder.parent
        folder = folder.parent
    return folder if folder in roots.claims else base
