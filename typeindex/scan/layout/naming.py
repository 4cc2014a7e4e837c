"""Gives every file a module name of its own, and chooses a search path on which no import finds it under another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from typeindex.scan.layout.groups import Group
from typeindex.scan.layout.imports import Imports
from typeindex.scan.layout.paths import TOP, as_identifier, module_parts
from typeindex.scan.layout.roots import LIBRARY_MODULES, Claim, Roots
from typeindex.scan.layout.walk import Listing
from typeindex.source.files import read_regular

_EXTENDS_PATH: Final = re.compile(rb"\b(extend_path|declare_namespace)\b")


def keepers(groups: Sequence[Group], listing: Listing, roots: Roots, imports: Imports) -> list[Group]:
    """The groups that keep their plain names, the strongest claim first. The others are named by their paths."""
    order = {root: place for place, root in enumerate(roots.claims)}
    rivals: dict[str, list[Group]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: (group.claim, order.get(group.base, len(order)), _is_stubs(group))):
        is_unused = group.claim is Claim.AUXILIARY and not imports.has(group.name, group.base)
        hides_library = group.claim >= Claim.NESTED and group.name in LIBRARY_MODULES
        if not (is_unused or hides_library or group.name == "__init__"):
            rivals[group.name].append(group)
    kept = []
    for name, claimants in rivals.items():
        winners = _winners(claimants, listing, imports) if len(claimants) > 1 else claimants
        kept += winners
        for group in claimants:
            if group not in winners and group.base != TOP and not _is_stubs(group) and imports.has(name, group.base):
                outcome = "another one" if winners else "neither"
                reason = (
                    f"several folders have a module {name!r}, so this one is named by its path, and `import {name}` "
                    f"finds {outcome}. Scan this folder by itself to resolve those imports"
                )
                listing.report(group.base, "warning", "ambiguous_import", reason)
    return kept


def _is_stubs(group: Group) -> bool:
    return next(iter(group.files)).parts[len(group.base.parts)].endswith("-stubs")


def _winners(claimants: list[Group], listing: Listing, imports: Imports) -> list[Group]:
    """One group, or none, or the portions of a namespace package."""
    counts = Counter(module for group in claimants for module in set(group.files.values()))
    portions = [group for group in claimants if _is_portion(group, counts, listing)]
    whole = [group for group in claimants if group not in portions]
    best = [group for group in whole if group.claim == whole[0].claim and group.base != whole[0].base] + whole[:1]
    if len(best) > 1:
        imported = [group for group in best if imports.has(group.name, group.base)]
        best = whole[:1] if whole[0].claim <= Claim.MAIN else imported if len(imported) == 1 else []
    if best and portions and best[0].claim > max(Claim.NESTED, portions[0].claim):
        best = []
    if best and all(file.parent == best[0].base and file.stem == best[0].name for file in best[0].files):
        # A plain module cannot hold the portions.
        return portions if any(group.claim < best[0].claim for group in portions) else best
    return best + portions or ([claimants[0]] if claimants[0].claim < claimants[1].claim else [])


def _is_portion(group: Group, counts: Mapping[str, int], listing: Listing) -> bool:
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
    at_top = {group.name for group in kept if group.base == TOP and any(len(file.parts) > 1 for file in group.files)}
    elsewhere = {group.name for group in kept} - at_top
    for file in left_over:
        parts = [
            as_identifier(part) for part in (file.parent if file.stem == "__init__" else file.with_suffix("")).parts
        ]
        while parts[0] in elsewhere or parts[0] in LIBRARY_MODULES:
            parts[0] += "_"
        module = ".".join(parts)
        while owners.setdefault(module, file) != file:
            module += "_"
    return {file: module for module, file in sorted(owners.items())}


def _without_stubbed(files: Mapping[Path, str]) -> list[Path]:
    """As in an import, a stub hides the source beside it, and a package comes before a module."""
    stubbed = {file.with_suffix(".py") for file in files if file.suffix == ".pyi"}
    return sorted((file for file in files if file not in stubbed), key=lambda file: file.stem != "__init__")


def search_path(
    groups: Sequence[Group], kept: Sequence[Group], modules: Mapping[Path, str], roots: Roots, imports: Imports
) -> list[Path]:
    """mypy finds the listed files by their modules alone. It needs these folders for namespaces and unlisted files."""
    keeping, used = set(kept), {group.base for group in kept}
    renamed_in = {group.base for group in groups if group not in keeping}
    folders = [root for root, claim in roots.claims.items() if claim is not Claim.AUXILIARY or root in used]
    folders.sort(key=lambda root: roots.claims[root])
    folders += sorted(used - renamed_in - roots.claims.keys() - roots.renamed.keys())
    aliases = _aliases(folders, modules)
    if not aliases:
        return folders
    imported = LIBRARY_MODULES | imports.importers.keys() | set(_implied(modules, imports))
    unsafe = {folder for alias, places in aliases.items() if alias in imported for folder in places}
    return [folder for folder in folders if folder not in unsafe]


def _aliases(folders: Iterable[Path], modules: Mapping[Path, str]) -> dict[str, set[Path]]:
    """The second names that these folders give to files, or to namespace packages, each with the folders that do."""
    by_parts = {folder.parts: folder for folder in folders}
    known = set(modules.values())
    aliases: dict[str, set[Path]] = defaultdict(set)
    for file, module in modules.items():
        for end in range(len(file.parts)):
            if (folder := by_parts.get(file.parts[:end])) is None:
                continue
            alias, own = list(module_parts(file, folder)), module.split(".")
            while alias and own and alias != own:
                if (name := ".".join(alias)) not in known:
                    aliases[name].add(folder)
                del alias[-1], own[-1]
                # Only a folder that both names pass through can be found twice.
                if not own or not alias or alias[-1] != own[-1]:
                    break
    return aliases


def _implied(modules: Mapping[Path, str], imports: Imports) -> Iterator[str]:
    """What mypy looks for beside absolute imports: relative ones, and the parents of every module."""
    for file, module in modules.items():
        parts = module.split(".")
        yield from (".".join(parts[:end]) for end in range(1, len(parts)))
        package = parts if file.stem == "__init__" else parts[:-1]
        for name in imports.by_file[file]:
            if dots := len(name) - len(name.lstrip(".")):
                target = [*package[: max(0, len(package) - dots + 1)], *filter(None, name.split("."))]
                yield from (".".join(target[: end + 1]) for end in range(len(target)))
