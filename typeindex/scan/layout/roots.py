"""Finds a checkout's import roots, from what its projects declare and from conventions."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Final

from typeindex.scan.layout.imports import Imports
from typeindex.scan.layout.paths import TOP, inside, is_package_name, module_parts
from typeindex.scan.layout.project_files import Declarations
from typeindex.scan.layout.walk import Listing
from typeindex.source.files import is_folder

LIBRARY_MODULES: Final = sys.stdlib_module_names | {"typing_extensions", "mypy_extensions", "_typeshed"}


class Claim(IntEnum):
    """Why a folder's modules are called what they are. Of two claims to one name, the lower wins."""

    GIVEN = 0
    """The user named the root."""
    MAIN = 1
    """The scanned project builds its packages from it."""
    TOP = 2
    NESTED = 3
    """A nested project builds its packages from it."""
    LOOSE = 4
    """No root leads to the files."""
    AUXILIARY = 5
    """It holds a nested project's tests and scripts."""


@dataclass
class Roots:
    """The folders at which module names start, relative to the top."""

    claims: dict[Path, Claim] = field(default_factory=dict)
    renamed: dict[Path, str] = field(default_factory=dict)
    """Folders that are installed under another name, each with that name."""


def find_roots(
    listing: Listing, projects: Mapping[Path, Declarations], given: Sequence[Path], imports: Imports
) -> Roots:
    roots = Roots(dict.fromkeys(given, Claim.GIVEN))
    folders = {above for folder in {file.parent for file in listing.files} for above in (folder, *folder.parents)}
    guesses: dict[Path, Claim] = {}
    for project, declared in projects.items():
        claim = Claim.MAIN if project == TOP else Claim.NESTED
        built = _folders(listing, project, declared.roots)
        for root in built + _folders(listing, project, declared.extra_roots):
            roots.claims.setdefault(root, Claim.TOP if root == TOP else claim)
        for place, package in declared.renamed.items():
            roots.renamed |= dict.fromkeys(_folders(listing, project, [place]), package)
        has_source = project / "src" in folders and project / "src" not in listing.packages
        if has_source and project / "src" not in roots.renamed:
            guesses[project / "src"] = claim
        guesses[project] = Claim.AUXILIARY if built or has_source else Claim.NESTED
        for pattern in declared.members:
            members = (folder for folder in folders if folder.parts and _is_member(folder, project / pattern))
            guesses |= {member / "src": Claim.NESTED for member in sorted(members) if member / "src" in folders}
    for folder in sorted(folder for folder in folders if folder.name == "src"):
        # Elsewhere, `a/src/b.py` may well be `a.src.b`.
        if folder not in roots.renamed and not is_package_name(folder.parent.name):
            guesses.setdefault(folder, Claim.MAIN if folder.parent == TOP else Claim.NESTED)
    roots.claims.setdefault(TOP, Claim.TOP)
    guesses = {
        folder: claim
        for folder, claim in guesses.items()
        if folder not in roots.claims and not listing.is_in_package(folder)
    }
    held = _modules_below(listing, guesses)
    outer = roots.claims.keys() | guesses.keys()
    for folder, claim in guesses.items():
        if not _is_imported_from_above(folder, held[folder], outer, imports):
            roots.claims[folder] = claim
    return roots


def _is_member(folder: Path, pattern: Path) -> bool:
    return len(folder.parts) == len(pattern.parts) and folder.match(str(pattern))


def _folders(listing: Listing, project: Path, written: Sequence[str]) -> list[Path]:
    found = []
    for text in written:
        folder = listing.top / project / text
        if not is_folder(folder):
            continue
        if (root := inside(listing.top, folder)) is None:
            reason = f"its import root {text!r} is outside the scanned folder, so it is not used"
            listing.report(project, "warning", "project_file", reason)
        else:
            found.append(root)
    return found


def _modules_below(listing: Listing, folders: Mapping[Path, Claim]) -> dict[Path, set[str]]:
    """For each folder, the modules that it would give as a root."""
    by_parts = {folder.parts: folder for folder in folders}
    held: dict[Path, set[str]] = defaultdict(set)
    for file in listing.files:
        for end in range(1, len(file.parts)):
            if folder := by_parts.get(file.parts[:end]):
                held[folder].add(".".join(module_parts(file, folder)))
    return held


def _is_imported_from_above(folder: Path, modules: set[str], roots: set[Path], imports: Imports) -> bool:
    """Whether the code writes `src.x` at least as much as `x`, so that `src` is a package after all."""
    prefixes = [".".join(folder.parts[len(above.parts) :]) for above in folder.parents if above in roots]
    prefixes = [prefix for prefix in prefixes if prefix.replace(".", "_").isidentifier()]
    from_above = sum(f"{prefix}.{module}" in imports.importers for prefix in prefixes for module in modules)
    return from_above > 0 and from_above >= sum(
        module in imports.importers for module in modules if module.partition(".")[0] not in LIBRARY_MODULES
    )
