"""Finds a checkout's import roots, from what its projects declare and from conventions."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Final

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.layout.declarations import Declarations
from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.paths import TOP, inside, is_package_name, module_parts
from typeindex.source.files import is_folder

LIBRARY_MODULES: Final = sys.stdlib_module_names | {"typing_extensions", "mypy_extensions", "_typeshed"}
AUXILIARY_NAMES: Final = frozenset(
    {"tests", "test", "docs", "doc", "examples", "scripts", "benchmarks", "setup", "conftest", "noxfile", "__init__"}
)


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
    """Folders and files that are installed under another name, each with that name."""

    def claim_of(self, base: Path, name: str, packages: set[Path]) -> Claim:
        """The claim of the top-level module `name` in the folder `base`."""
        claim = self.claims.get(base)
        if claim is None:
            return Claim.AUXILIARY if base in packages else Claim.LOOSE
        if claim < Claim.NESTED:
            return claim
        if name in AUXILIARY_NAMES:
            return Claim.AUXILIARY
        return Claim.LOOSE if claim is Claim.AUXILIARY and base / name in packages else claim


def find_roots(
    listing: FileListing, projects: Mapping[Path, Declarations], given: Sequence[Path], imports: WrittenImports
) -> Roots:
    roots = Roots(dict.fromkeys(given, Claim.GIVEN))
    roots.claims.setdefault(TOP, Claim.TOP)
    folders = {above for folder in {file.parent for file in listing.files} for above in (folder, *folder.parents)}
    declared: dict[Path, Claim] = {}
    guessed: dict[Path, Claim] = {}
    for project, declarations in projects.items():
        claim = Claim.MAIN if project == TOP else Claim.NESTED
        built = _folders(listing, project, declarations.roots)
        declared |= dict.fromkeys(built, claim)
        guessed |= dict.fromkeys(_folders(listing, project, declarations.extra_roots), claim)
        for place, package in declarations.renamed.items():
            file = inside(listing.top, listing.top / project / place) if place.endswith(PYTHON_SUFFIXES) else None
            roots.renamed |= dict.fromkeys([file] if file else _folders(listing, project, [place]), package)
        has_source = project / "src" in folders and project / "src" not in listing.packages
        if has_source:
            guessed[project / "src"] = claim
        guessed[project] = Claim.AUXILIARY if built or has_source else Claim.NESTED
        for pattern in declarations.members:
            members = sorted(folder for folder in folders if folder.parts and _is_member(folder, project / pattern))
            guessed |= {member / "src": Claim.NESTED for member in members if member / "src" in folders}
    for folder in sorted(folder for folder in folders if folder.name == "src"):
        # Elsewhere, `a/src/b.py` may well be `a.src.b`.
        if not is_package_name(folder.parent.name):
            guessed.setdefault(folder, Claim.MAIN if folder.parent == TOP else Claim.NESTED)
    for folder, claim in guessed.items():
        if not listing.is_in_package(folder) and folder not in roots.renamed:
            declared.setdefault(folder, claim)
    held, outer = _modules_below(listing, declared), roots.claims.keys() | declared.keys()
    for folder, claim in declared.items():
        if folder not in roots.claims and not _is_imported_from_above(folder, held[folder], outer, imports):
            roots.claims[folder] = claim
    return roots


def _is_member(folder: Path, pattern: Path) -> bool:
    return len(folder.parts) == len(pattern.parts) and folder.match(str(pattern))


def _folders(listing: FileListing, project: Path, written: Sequence[str]) -> list[Path]:
    found = []
    for text in written:
        folder = listing.top / project / text
        if not is_folder(folder):
            continue
        if (root := inside(listing.top, folder)) is None or listing.why_not_followed(root):
            reason = f"its import root {text!r} is outside the scanned folder, so it is not used"
            listing.report(project, "warning", "project_file", reason)
        else:
            found.append(root)
    return found


def _modules_below(listing: FileListing, folders: Mapping[Path, Claim]) -> dict[Path, set[str]]:
    """For each folder, the modules that it would give as a root."""
    by_parts = {folder.parts: folder for folder in folders}
    held: dict[Path, set[str]] = defaultdict(set)
    for file in listing.files:
        for end in range(1, len(file.parts)):
            if folder := by_parts.get(file.parts[:end]):
                held[folder].add(".".join(module_parts(file, folder)))
    return held


def _is_imported_from_above(folder: Path, modules: set[str], roots: set[Path], imports: WrittenImports) -> bool:
    """Whether the code writes `src.x` at least as much as `x`, so that `src` is a package after all."""
    prefixes = [".".join(folder.parts[len(above.parts) :]) for above in folder.parents if above in roots]
    prefixes = [prefix for prefix in prefixes if prefix.replace(".", "_").isidentifier()]
    if not prefixes:
        return False
    imported = imports.below(TOP)
    from_above = sum(f"{prefix}.{module}" in imported for prefix in prefixes for module in modules)
    directly = sum(module.partition(".")[0] not in LIBRARY_MODULES for module in modules & imported)
    return from_above >= max(1, directly)
