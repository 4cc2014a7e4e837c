"""Gives every file a module name of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from typeindex.scan.layout.groups import Group
from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.paths import TOP, as_identifier, module_parts
from typeindex.scan.layout.roots import LIBRARY_MODULES, Claim, Roots
from typeindex.source.files import read_regular

_EXTENDS_PATH: Final = re.compile(rb"\b(extend_path|declare_namespace)\b")


def groups_with_plain_names(
    groups: Sequence[Group], listing: FileListing, roots: Roots, imports: WrittenImports
) -> list[Group]:
    """The groups that keep their plain names, the strongest claim first. The others are named by their paths."""
    order = {root: place for place, root in enumerate(roots.claims)}
    rivals: dict[str, list[Group]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: (group.claim, order.get(group.base, len(order)), _is_stubs(group))):
        is_unused = group.claim is Claim.AUXILIARY and not _is_imported(group, imports)
        hides_library = group.claim >= Claim.NESTED and group.name in LIBRARY_MODULES
        if not (is_unused or hides_library or group.name == "__init__" or _reaches_above(group, imports)):
            rivals[group.name].append(group)
    kept = []
    for name, claimants in rivals.items():
        winners = _winners(claimants, listing, imports) if len(claimants) > 1 else claimants
        kept += winners
        for group in claimants:
            if group not in winners and group.base != TOP and not _is_stubs(group) and _is_imported(group, imports):
                outcome = "another one" if winners else "none of them"
                reason = (
                    f"several folders have a module {name!r}, so this one is named by its path, and `import {name}` "
                    f"finds {outcome}. Scan this folder by itself to resolve those imports"
                )
                listing.report(group.base, "warning", "ambiguous_import", reason)
    return kept


def _is_imported(group: Group, imports: WrittenImports) -> bool:
    """Whether the files around it import it by its plain name."""
    return group.name in imports.below(group.base)


def _is_stubs(group: Group) -> bool:
    return next(iter(group.files)).parts[len(group.base.parts)].endswith("-stubs")


def _reaches_above(group: Group, imports: WrittenImports) -> bool:
    """Whether it needs a longer name: mypy stops at a relative import that has no parent."""
    depth = len(group.base.parts) + 1
    return group.claim >= Claim.LOOSE and any(imports.levels_up(file) > len(file.parts) - depth for file in group.files)


def _winners(claimants: list[Group], listing: FileListing, imports: WrittenImports) -> list[Group]:
    """The groups that keep a name that several claim: the portions of a namespace package, and at most one other."""
    counts = Counter(module for group in claimants for module in set(group.files.values()))
    portions = {group: None for group in claimants if _is_portion(group, counts, listing)}
    best = _strongest([group for group in claimants if group not in portions], imports)
    if best is None:
        return list(portions)
    is_outranked = any(group.claim < best.claim for group in portions)
    if all(file.parent == best.base and file.stem == best.name for file in best.files):
        return list(portions) if is_outranked else [best]  # A plain module cannot hold the portions.
    clashes = any(counts[module] > 1 for module in best.files.values() if module != best.name)
    if is_outranked and best.claim >= Claim.LOOSE and (clashes or not _is_imported(best, imports)):
        return list(portions)
    return [group for group in claimants if group is best or group in portions]


def _strongest(groups: list[Group], imports: WrittenImports) -> Group | None:
    """The group with the best claim.

    None if they are equals: to choose one would lead the others' imports to the wrong code.
    """
    if not groups:
        return None
    first = groups[0]
    equals = [group for group in groups[1:] if group.claim == first.claim and group.base != first.base]
    if not equals or first.claim <= Claim.MAIN:
        return first
    imported = [group for group in (first, *equals) if _is_imported(group, imports)]
    return imported[0] if len(imported) == 1 else None


def _is_portion(group: Group, counts: Mapping[str, int], listing: FileListing) -> bool:
    """Whether it shares its name with others as a namespace package does, and is not just called the same."""
    if group.claim is Claim.AUXILIARY:
        return False
    for file, module in group.files.items():
        if module == group.name and not (
            file.stem == "__init__" and _EXTENDS_PATH.search(read_regular(listing.top / file) or b"")
        ):
            return False
    modules = {module for file, module in group.files.items() if file.stem != "__init__"} or set(
        group.files.values()
    ) - {group.name}
    return 2 * sum(counts[module] > 1 for module in modules) < len(modules)


def name_files(groups: Sequence[Group], kept: Sequence[Group]) -> dict[Path, str]:
    owners: dict[str, Path] = {}
    left_over = []
    for group in kept:
        for file in _without_stubbed(group.files):
            if owners.setdefault(group.files[file], file) != file:
                left_over.append(file)
    keeping = set(kept)
    left_over += (file for group in groups if group not in keeping for file in _without_stubbed(group.files))
    # A name by path must not land in a package that lies elsewhere, as `kiln/tests` would in `kiln/src/kiln`.
    elsewhere = {
        ".".join(module.split(".")[:2])
        for module, file in owners.items()
        if len(file.parts) == 1 or module_parts(file, TOP)[:2] != tuple(module.split(".")[:2])
    }
    for file in left_over:
        path = file.parent if file.stem == "__init__" else file.with_suffix("")
        parts = [as_identifier(part) for part in path.parts] or ["__init__"]
        while parts[0] in LIBRARY_MODULES or not elsewhere.isdisjoint((parts[0], ".".join(parts[:2]))):
            parts[0] += "_"
        module = ".".join(parts)
        while owners.setdefault(module, file) != file:
            module += "_"
    return {file: module for module, file in sorted(owners.items())}


def _without_stubbed(files: Mapping[Path, str]) -> list[Path]:
    """The files that are modules, packages first.

    As in an import, a stub hides the source beside it, and a package comes before a module.
    """
    stubbed = {file.with_suffix(".py") for file in files if file.suffix == ".pyi"}
    return sorted((file for file in files if file not in stubbed), key=lambda file: file.stem != "__init__")


def beside_stubs(listing: FileListing, files: Mapping[Path, str]) -> tuple[Path, ...]:
    """The sources that the stubs among `files` hide."""
    hidden = {file.with_suffix(".py") for file in files if file.suffix == ".pyi"}
    return tuple(sorted(hidden.intersection(listing.files)))
