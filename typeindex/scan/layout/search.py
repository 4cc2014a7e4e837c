"""Chooses mypy's search path. mypy stops if an import leads to a file that it knows under another name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from typeindex.scan.layout.groups import Group
from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.paths import TOP, is_package_name
from typeindex.scan.layout.roots import LIBRARY_MODULES, Claim, Roots


def search_path(
    groups: Sequence[Group],
    kept: Sequence[Group],
    modules: Mapping[Path, str],
    listing: FileListing,
    roots: Roots,
    imports: WrittenImports,
) -> list[Path]:
    """The folders for mypy to search, in order.

    mypy finds the listed files by their modules alone. It needs these folders for namespaces and unlisted files.
    """
    keeping, used = set(kept), {group.base for group in kept}
    renamed_in = {group.base for group in groups if group not in keeping}
    folders = [root for root, claim in roots.claims.items() if claim is not Claim.AUXILIARY or root in used]
    folders.sort(key=lambda root: roots.claims[root])
    folders += sorted(used - renamed_in - roots.claims.keys() - roots.renamed.keys())
    # To drop a folder can uncover what it hid in later ones.
    while unsafe := _unsafe(folders, modules, listing, imports):
        folders = [folder for folder in folders if folder not in unsafe]
    return folders


def _unsafe(
    folders: Sequence[Path], modules: Mapping[Path, str], listing: FileListing, imports: WrittenImports
) -> set[Path]:
    """The folders from which mypy would find a file, or a namespace package, under a second name."""
    files = {file.parts[:-1] + (() if file.stem == "__init__" else (file.stem,)) for file in modules}
    namespaces = {folder.parts for folder in listing.folders} - files
    by_parts, known = {folder.parts: folder for folder in folders}, set(modules.values())
    # Of several top-level namespace packages with one name, mypy takes the first.
    order = {parts: position for position, parts in enumerate(by_parts)}
    at_roots = sorted(
        (place for place in namespaces if place and place[:-1] in order), key=lambda place: order[place[:-1]]
    )
    hidden = set(at_roots) - set({place[-1]: place for place in reversed(at_roots)}.values())
    # For each place, the names that are not those of listed files, with the folders that give them: the nearest first.
    names: dict[tuple[str, ...], dict[str, Path]] = defaultdict(dict)
    for place in files | namespaces:
        for start in reversed(range(len(place))):
            if not is_package_name(place[start]):
                break
            if (folder := by_parts.get(place[:start])) is not None:
                name = ".".join(part.removesuffix("-stubs") for part in place[start:])
                if name not in known and ("." in name or place not in hidden):
                    names[place][name] = folder
    if not any(place in files or len(found) > 1 for place, found in names.items()):
        return set()
    sought = LIBRARY_MODULES | imports.below(TOP) | set(_implied(modules, imports))
    unsafe: set[Path] = set()
    for place, found in names.items():
        reaching = [folder for name, folder in found.items() if name in sought]
        unsafe.update(reaching if place in files else reaching[1:])
    return unsafe


def _implied(modules: Mapping[Path, str], imports: WrittenImports) -> Iterator[str]:
    """What mypy looks for beside absolute imports: relative ones, and the parents of every module."""
    for file, module in modules.items():
        parts = module.split(".")
        yield from (".".join(parts[:end]) for end in range(1, len(parts)))
        package = parts if file.stem == "__init__" else parts[:-1]
        for name in imports.of(file):
            if dots := len(name) - len(name.lstrip(".")):
                target = [*package[: max(0, len(package) - dots + 1)], *filter(None, name.split("."))]
                yield from (".".join(target[: end + 1]) for end in range(len(target)))
