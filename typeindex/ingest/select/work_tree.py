"""Where a cache and the source files beside it disagree: entries without a file, and files without an entry."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from typeindex.cache import versions
from typeindex.cache.entries import Entry
from typeindex.cache.meta import source_matches
from typeindex.cache.silenced import is_wholly_ignored
from typeindex.ingest.draft import SelectedModule
from typeindex.model.facts import ANY_MODULE, FIRST_PARTY, Problem
from typeindex.model.paths import PYTHON_SUFFIXES, import_root, is_package, origin_of
from typeindex.source.bounds import why_not_followed
from typeindex.source.declared.documents import repository_of
from typeindex.source.files import absolute, read_regular

_NOT_OUR_CODE: Final = frozenset({"pyvenv.cfg", "conda-meta", ".mypy_cache", ".git"})
"""A folder that holds one of these is an environment, or another project."""


def stale_entries(entries: Iterable[Entry], root: Path, first_party: Sequence[str]) -> set[str]:
    """Finds the first-party entries whose source file is gone, since mypy never removes an entry.

    If no neighbour's source is there either, the cache has merely moved, and nothing is stale.
    """
    by_root: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.source_path and origin_of(entry.module, entry.source_path, first_party) == FIRST_PARTY:
            by_root[import_root(entry.module, entry.source_path)].append(entry)
    stale: set[str] = set()
    for neighbours in by_root.values():
        paths = {entry.where: root / entry.source_path.replace("\\", "/") for entry in neighbours}
        gone = {where for where, path in paths.items() if _is_gone(path)}
        if any(path.suffix in PYTHON_SUFFIXES for where, path in paths.items() if where not in gone):
            stale |= gone
    return stale


def _is_gone(path: Path) -> bool:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False
    return False


def _on_disk(modules: Iterable[SelectedModule]) -> list[SelectedModule]:
    return [m for m in modules if m.origin == FIRST_PARTY and m.file.suffix in PYTHON_SUFFIXES and not _is_gone(m.file)]


def exclude_linked_sources(modules: Iterable[SelectedModule], root: Path) -> list[Problem]:
    """Marks the sources that lie behind a link which is not followed, and gives a warning for each.

    A path that is written as outside the repository needs no guard: a file counts only if the cache has its hash.
    """
    repository, problems = repository_of(root), []
    for selected in _on_disk(modules):
        file = absolute(selected.file)
        is_within = file.is_relative_to(repository) or file.is_relative_to(root.absolute())
        if is_within and (reason := why_not_followed(selected.file, (repository,))):
            selected.may_read_source = False
            problems.append(Problem(selected.path, selected.entry.module, "warning", "passed_over", reason))
    return problems


def ignored_modules(modules: Iterable[SelectedModule]) -> list[Problem]:
    """An error for each module whose entry is empty only because mypy was told to ignore the file."""
    reason = "mypy left out all its code, for the `# type: ignore` at its top. `typeindex scan` indexes it"
    problems = []
    for selected in _on_disk(modules):
        content, meta = read_regular(selected.file) if selected.may_read_source else None, selected.entry.meta
        if content and meta and is_wholly_ignored(content) and source_matches(meta.source_hash, content):
            problems.append(Problem(selected.path, selected.entry.module, "error", "ignored", reason))
    return problems


def unreached(modules: Sequence[SelectedModule]) -> list[str]:
    """The modules and packages that lie beside first-party ones, and that mypy did not get to.

    Without their sources, that may be any module.
    """
    packages: dict[Path, str] = {}
    for selected in _on_disk(modules):
        parts = selected.entry.module.split(".")[: None if is_package(selected.path) else -1]
        for depth, folder in zip(range(len(parts), -1, -1), selected.file.absolute().parents, strict=False):
            packages[folder] = "".join(f"{part}." for part in parts[:depth])
    if not packages:
        return [ANY_MODULE] if any(selected.origin == FIRST_PARTY for selected in modules) else []
    found = set()
    for folder, prefix in packages.items():
        with suppress(OSError):
            inner = {path.parent for path in folder.glob("*/*.py*") if path.suffix in PYTHON_SUFFIXES}
            sources = [
                *folder.glob("*.py"),
                *folder.glob("*.pyi"),
                *(path for path in inner if path.name != "node_modules"),
            ]
            found |= {prefix + path.stem for path in sources if path.stem.isidentifier() and path.stem[:2] != "__"}
    return sorted(found - {selected.entry.module for selected in modules})


def uncached(modules: Sequence[SelectedModule], accounted: Collection[str | None], root: Path) -> list[Problem]:
    """A warning for each source file that an old mypy may have checked, and then kept out of its cache."""
    writers = [selected.entry.meta for selected in modules if selected.entry.meta]
    last = max(writers, key=lambda meta: meta.written, default=None)
    if last is None or versions.release(last.mypy_version) >= versions.CACHES_ERRORS:
        return []
    own = _on_disk(modules)
    if own:
        roots = {root / import_root(selected.entry.module, selected.path) for selected in own}
    elif any(selected.origin == FIRST_PARTY for selected in modules):
        return []  # The cache has moved, and the files here are not its sources.
    else:
        roots = {root, root / "src"}
    reason = (
        f"it is not in the cache: mypy {last.mypy_version} keeps no module that has a type error, or that imports "
        "one, or that it was not asked to check. `typeindex scan` indexes it"
    )
    cached = {selected.file.with_suffix("") for selected in own}
    known_folders = {folder for file in cached for folder in file.parents}
    names = {*accounted, *(selected.entry.module for selected in modules)}
    problems = {}
    for top in sorted(top for top in roots if top.is_relative_to(root)):
        for file in _importable_files(top, known_folders, roots):
            parts = file.relative_to(top).with_suffix("").parts
            name = ".".join(parts[:-1] if file.stem == "__init__" else parts)
            if name and name not in names and file.with_suffix("") not in cached:
                problems[name] = Problem(file.relative_to(root).as_posix(), name, "warning", "uncached", reason)
    return list(problems.values())


def _importable_files(top: Path, known_folders: Collection[Path], roots: Collection[Path]) -> Iterator[Path]:
    """Yields the Python files below `top` that could be imported from there.

    A folder without Python files of its own ends the search, as `build` does, unless cached modules lie below.
    """
    for name, subfolders, files in os.walk(top):
        folder = Path(name)
        sources = sorted(folder / file for file in files if file.endswith(PYTHON_SUFFIXES))
        is_foreign = not _NOT_OUR_CODE.isdisjoint((*files, *subfolders))
        if folder != top and (folder in roots or (folder not in known_folders and (is_foreign or not sources))):
            subfolders.clear()
            continue
        subfolders[:] = sorted(subfolder for subfolder in subfolders if subfolder.isidentifier())
        yield from (file for file in sources if "." not in file.stem)
