"""Sorts files into top-level modules and packages, which are named as a whole so that relative imports hold."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from typeindex.scan.layout.imports import Imports
from typeindex.scan.layout.paths import TOP, is_package_name, module_parts
from typeindex.scan.layout.roots import LIBRARY_MODULES, Claim, Roots
from typeindex.scan.layout.walk import Listing

_AUXILIARY: Final = frozenset(
    {"tests", "test", "docs", "doc", "examples", "scripts", "benchmarks", "setup", "conftest", "noxfile", "__init__"}
)


@dataclass(eq=False)
class Group:
    """A top-level module, or a top-level package with all its files."""

    base: Path
    """The folder from which it is imported."""
    name: str
    claim: Claim
    files: dict[Path, str] = field(default_factory=dict)
    """Each with the module that it is, if the group keeps its name."""


def find_groups(listing: Listing, roots: Roots, imports: Imports) -> list[Group]:
    files = [file for file in listing.files if not roots.renamed or _renamed_folder(file, roots) is None]
    starts = {folder: _start(folder, listing, roots) for folder in {file.parent for file in files}}
    bases = {file: starts[file.parent] for file in files}
    bases |= _bases_from_imports(bases, listing, roots, imports)
    groups: dict[tuple[Path, str], Group] = {}
    for file in listing.files:
        if (base := bases.get(file)) is not None:
            parts = module_parts(file, base) or ("__init__",)
            entry = file.stem if file.parent == base else file.parts[len(base.parts)]
            claim = _claim(base, parts[0], listing, roots) if (base, entry) not in groups else groups[base, entry].claim
        else:
            base = _renamed_folder(file, roots) or TOP
            parts, entry, claim = (*roots.renamed[base].split("."), *module_parts(file, base)), "", Claim.NESTED
        groups.setdefault((base, entry), Group(base, parts[0], claim)).files[file] = ".".join(parts)
    return list(groups.values())


def _renamed_folder(file: Path, roots: Roots) -> Path | None:
    for folder in file.parents:
        if folder in roots.renamed:
            return folder
        if folder in roots.claims or not is_package_name(folder.name):
            break
    return None


def _start(folder: Path, listing: Listing, roots: Roots) -> Path:
    """The nearest root. Under a folder such as `my-tool`, which cannot be a package, names start at an `__init__`."""
    start = folder
    while folder not in roots.claims and is_package_name(folder.name):
        if folder in listing.packages:
            start = folder.parent
        folder = folder.parent
    return folder if folder in roots.claims else start


def _claim(base: Path, name: str, listing: Listing, roots: Roots) -> Claim:
    claim = roots.claims.get(base, Claim.LOOSE)
    if claim is Claim.NESTED and name in _AUXILIARY:
        return Claim.AUXILIARY
    if claim is Claim.LOOSE and base in listing.packages:
        return Claim.AUXILIARY  # `my-tool/__init__.py` makes its neighbours `my_tool.*`.
    return (
        Claim.LOOSE
        if claim is Claim.AUXILIARY and name not in _AUXILIARY and base / name in listing.packages
        else claim
    )


def _bases_from_imports(bases: dict[Path, Path], listing: Listing, roots: Roots, imports: Imports) -> dict[Path, Path]:
    """The files that the code imports from another folder than their names start at, each with that folder."""
    taken = {parts[0] for file, base in bases.items() if base in roots.claims and (parts := module_parts(file, base))}
    namespaces = {
        file.parts[len(base.parts)]
        for file, base in bases.items()
        if base in roots.claims
        and base not in (TOP, file.parent)
        and base / file.parts[len(base.parts)] not in listing.packages
    } - _AUXILIARY
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in bases:
        by_folder[file.parent].append(file)
    moved: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    proven: set[tuple[Path, str]] = set()
    refuted: set[tuple[Path, str]] = set()
    for folder, files in by_folder.items():
        base = bases[files[0]]
        is_rooted = base in roots.claims
        for other in _other_bases(folder, base, listing, roots):
            for file in files:
                parts = module_parts(file, other)
                key, module = (other, parts[0]), ".".join(parts)
                if parts[0] in LIBRARY_MODULES or (is_rooted and parts[0] in taken):
                    continue
                moved[key].append(file)
                if is_rooted:
                    # A name of one part is weak evidence: `tests/redis/` may import the real `redis`.
                    is_sibling = (
                        other == folder
                        and base != TOP
                        and _claim(base, module_parts(file, base)[0], listing, roots) is Claim.AUXILIARY
                    )
                    if (len(parts) > 1 or is_sibling) and imports.has(module, other):
                        proven.add(key)
                    if imports.has(".".join(module_parts(file, base)), TOP):
                        refuted.add(key)
                elif len(parts) > 1 and (
                    imports.has(module, TOP) or (parts[0] in namespaces and folder in listing.packages)
                ):
                    proven.add(key)
    # The outermost comes last, and wins.
    ordered = sorted(proven - refuted, key=lambda key: (-len(key[0].parts), key))
    return {file: key[0] for key in ordered for file in moved[key]}


def _other_bases(folder: Path, base: Path, listing: Listing, roots: Roots) -> list[Path]:
    """The folders from which the files of `folder` could be imported, apart from `base`."""
    others = []
    if base in roots.claims:
        if roots.claims[base] is Claim.GIVEN or (roots.claims[base] is Claim.MAIN):
            return []
        for name in folder.parts[len(base.parts) :]:
            base /= name
            if base in listing.packages:
                break
            others.append(base)
    else:
        while is_package_name(base.name):
            base = base.parent
            others.append(base)
    return others
