"""Finds the folders that only the code's imports show to be roots."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Final

from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.paths import TOP, is_package_name, module_parts
from typeindex.scan.layout.roots import LIBRARY_MODULES, Claim, Roots

_PYTEST_FILE: Final = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")


def bases_from_imports(
    bases: Mapping[Path, Path], listing: FileListing, roots: Roots, imports: WrittenImports
) -> dict[Path, Path]:
    """The files whose imports show that their names start at another folder than in `bases`, each with that folder."""
    rooted = {
        (base, module_parts(file, base)[0])
        for file, base in bases.items()
        if base in roots.claims and module_parts(file, base)
    }
    taken = {name for base, name in rooted if roots.claim_of(base, name, listing.packages) <= Claim.NESTED}
    namespaces = {
        name for base, name in rooted if base != TOP and name in taken and base / name not in listing.packages
    }

    def is_shown(file: Path, other: Path) -> bool:
        parts, base = module_parts(file, other), bases[file]
        module = ".".join(parts)
        if other in test_folders_in_packages:
            return parts[0] not in taken and is_test_helper(file, other, module)
        if base not in roots.claims:
            is_portion = parts[0] in namespaces and file.stem == "__init__"
            return len(parts) > 1 and (is_portion or module in imports.below(TOP))
        # A name of one part is weak evidence: `tests/redis/` may import the real `redis`.
        is_script = (
            file.parent == other
            and roots.claim_of(base, module_parts(file, base)[0], listing.packages) is Claim.AUXILIARY
        )
        is_likely = len(parts) > 1 or is_script or is_test_helper(file, other, module)
        return parts[0] not in taken and is_likely and module in imports.below(other)

    test_folders = {file.parent for file in bases if _PYTEST_FILE.fullmatch(file.name)} - listing.packages - {TOP}
    test_folders_in_packages = set(filter(listing.is_in_package, test_folders))

    @cache
    def importers_by_name() -> dict[str, set[Path]]:
        found = defaultdict(set)
        for importer in bases:
            for name in imports.of(importer):
                found[name.partition(".")[0]].add(importer)
        return found

    def is_test_helper(file: Path, other: Path, module: str) -> bool:
        """Whether only tests import the file, by a name that starts at the folder `other`.

        pytest puts a folder of tests on the path. If other code imports the name too, it means a library.
        """
        if other not in test_folders or module not in imports.below(other):
            return False
        importers = importers_by_name()[module]
        return file not in importers and all(not test_folders.isdisjoint(importer.parents) for importer in importers)

    def needs_its_name(file: Path, other: Path) -> bool:
        base = bases[file]
        if base not in roots.claims:
            return False
        reaches_above = imports.levels_up(file) >= len(file.parts) - len(other.parts)
        return reaches_above or ".".join(module_parts(file, base)) in imports.below(TOP)

    others: dict[tuple[str, ...], list[Path]] = {}
    candidates: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file, base in bases.items():
        if file.parts[:-1] not in others:
            others[file.parts[:-1]] = list(_other_bases(file.parent, base, listing, roots))
            # A folder of tests may also lie within a package, which no other root does.
            others[file.parts[:-1]] += {file.parent} & test_folders_in_packages
        for other in others[file.parts[:-1]]:
            candidates[other, module_parts(file, other)[0]].append(file)
    moved: dict[Path, Path] = {}
    # The outermost comes last, and wins.
    for (other, name), files in sorted(candidates.items(), key=lambda item: -len(item[0][0].parts)):
        is_root = name not in LIBRARY_MODULES and any(is_shown(file, other) for file in files)
        if is_root and not any(needs_its_name(file, other) for file in files):
            moved |= dict.fromkeys(files, other)
    return moved


def _other_bases(folder: Path, base: Path, listing: FileListing, roots: Roots) -> Iterator[Path]:
    """The folders from which the files of `folder` could be imported, apart from `base`."""
    if base not in roots.claims:
        while is_package_name(base.name):
            base = base.parent
            yield base
    elif roots.claims[base] > Claim.MAIN:
        for name in folder.parts[len(base.parts) :]:
            base /= name
            if base in listing.packages:
                return
            yield base
