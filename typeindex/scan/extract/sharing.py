"""Starts a project's cache from the entries that other scans made of its libraries, and passes on the new ones.

A borrowed entry is only an offer. mypy and `Freshness` judge it like one from the project's last scan.
"""

import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Final

from mypy import build
from mypy.fscache import FileSystemCache
from mypy.modulefinder import FindModuleCache
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin

from typeindex.model.facts import STDLIB
from typeindex.model.paths import origin_of, top_package, with_parents
from typeindex.scan.extract.cycles import indirect_dependencies, through_imports
from typeindex.scan.extract.freshness import Freshness
from typeindex.scan.extract.further_imports import FurtherImports
from typeindex.scan.extract.imported import named_by
from typeindex.scan.extract.options import python_of
from typeindex.scan.messages import read_record
from typeindex.scan.shared_store import SharedStore

WORTH_WAITING_BYTES: Final = 1 << 20
"""From this much source on, a scan waits for another that is checking the same, if that is most of its work."""


class Sharing(Plugin):
    """Borrows the entries of what a file imports when mypy has parsed the file, and so before it looks for them."""

    def __init__(
        self,
        options: Options,
        store: SharedStore,
        freshness: Freshness,
        further: FurtherImports,
        is_library: Callable[[str], bool],
        unwatched_files: FileSystemCache,
    ) -> None:
        """`is_library` tells whether a file is the same to every project that has it.

        Other projects' imports are looked up in `unwatched_files`, so that this scan reports nothing about them.
        """
        super().__init__(options)
        self._store, self._freshness, self._further, self._is_library = store, freshness, further, is_library
        self._unwatched_files = unwatched_files
        self._path_of = cache(lambda module: _find(freshness.manager.find_module_cache, module))
        self._mismatches = cache(self._count_mismatches)
        self._sought: set[str] = set()
        self._borrowed: set[str] = set()
        self._has_other_libraries = False
        """Whether a library was replaced since the project's last scan, which may outdate the entries of the rest."""

    def borrow_for_kept_entries(self) -> None:
        """mypy parses no file whose entry it keeps, though a library that the file imports may now be another."""
        kept = self._freshness.vouched
        moved = (self._path_of(module) for module, entry in kept.items() if self._path_of(module) != entry.path)
        self._has_other_libraries = any(path and self._is_library(path) for path in moved)
        self._borrow(list(kept))

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        statements = (named_by(node, file) for node in file.imports if not node.is_unreachable)
        named = (name for modules, taken in statements for name in (*modules, *taken))
        self._borrow(["builtins", *named, *self._further.modules_of(file)])
        return []

    def _borrow(self, names: Iterable[str]) -> None:
        """Borrows the entries of some modules, and of all that those import."""
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in self._sought:
                self._sought.add(name)
                pending += with_parents(name)
                pending += self._borrow_one(name)

    def _borrow_one(self, module: str) -> list[str]:
        """Gives the modules that the borrowed entry imports."""
        path, kept = self._path_of(module), self._freshness.vouched.get(module)
        is_kept = kept is not None and kept.path == path
        if path is None or not self._is_library(path) or (is_kept and not self._has_other_libraries):
            return []
        key = self._key(module, path)
        variant = min(self._store.variants(key), key=lambda it: self._mismatches(it.context), default=None)
        if variant is None or (is_kept and self._mismatches(variant.context)):
            return []
        if (record := self._store.record(key, variant)) is None:
            return []
        entry, imported, files = read_record(record)
        if all(self._freshness.manager.metastore.write(*file) for file in files):
            self._freshness.vouched[module] = entry
            self._borrowed.add(module)
        return list(imported)

    def claim_or_yield(self, graph: build.Graph) -> dict[str, int]:
        """Claims the libraries that mypy is about to check.

        If other scans hold most of that work, it gives the names of their claims, each with its bytes of source.
        """
        sizes: Counter[str] = Counter()  # The bytes to check, by claim. The project's own are under "".
        for module, state in graph.items():
            if state.meta is None and (status := self._freshness.manager.get_stat(state.xpath)):
                library = self._path_of(top_package(module)) if self._is_library(state.xpath) else None
                sizes[f"{library} for Python {python_of(self.options)}" if library else ""] += status.st_size
        held = {name: sizes[name] for name in sorted(filter(None, sizes)) if not self._store.claim(name)}
        return held if sum(held.values()) >= max(WORTH_WAITING_BYTES, sizes.total() / 2) else {}

    def pass_on(self, cycles: Iterable[build.SCC], graph: build.Graph) -> None:
        """Adds the entries of the libraries' cycles that mypy wrote in this run, or that the store lacks."""
        new = []
        for module, context in self._contexts(cycles, graph):
            key, is_rechecked = self._key(module, graph[module].xpath), module in self._freshness.written
            if module in self._borrowed and not is_rechecked:
                continue
            if is_rechecked or all(variant.context != context for variant in self._store.variants(key)):
                new.append((key, context, module))
        self._store.add((key, context, self._record(graph[module])) for key, context, module in new)
        self._store.close()

    def _contexts(self, cycles: Iterable[build.SCC], graph: build.Graph) -> Iterator[tuple[str, str]]:
        """Each module with its context: the packages that it imports at any depth, with where each was found."""

        def packages_of(module: str) -> Iterator[tuple[str, str | None]]:
            found = ((name, self._path_of(name)) for name in map(top_package, (module, *graph[module].suppressed)))
            # The standard library is the same for all, and would make each context long.
            return ((name, path) for name, path in found if path is None or origin_of(name, path) != STDLIB)

        text_of = cache(lambda context: json.dumps(sorted(context)))
        for cycle, context in through_imports(cycles, packages_of):
            yield from ((module, text_of(context)) for module in sorted(cycle.mod_ids))

    def _record(self, state: build.State) -> bytes:
        freshness, cached = self._freshness, self._freshness.manager.metastore
        entry = freshness.entry(state.id, None) if state.id in freshness.written else freshness.vouched[state.id]
        files = [(name, cached.read(name), cached.getmtime(name)) for name in entry_files(state)]
        imported = sorted(set(state.dependencies) - indirect_dependencies(state))
        return pickle.dumps((entry, imported, files))

    def _key(self, module: str, path: str) -> tuple[str, ...]:
        """An entry holds its file's path, so it serves only those who read the very same file."""
        return self._freshness.manager.version_id, python_of(self.options), module, path

    @cached_property
    def _unwatched_finder(self) -> FindModuleCache:
        finder = self._freshness.manager.find_module_cache
        versions, sources = finder.stdlib_py_versions, finder.source_set
        return FindModuleCache(finder.search_paths, self._unwatched_files, self.options, versions, sources)

    def _count_mismatches(self, context: str) -> float:
        """How many packages of a context are elsewhere for this project. With few, the entry may hold all the same."""
        try:
            return sum(_find(self._unwatched_finder, name) != path for name, path in json.loads(context))
        except (ValueError, TypeError):  # It is damaged, which the record's checksum will show.
            return float("inf")


def entry_files(state: build.State) -> tuple[str, ...]:
    """The names under which mypy's cache holds a module's entry."""
    meta, data, _ = build.get_cache_names(state.id, state.xpath, state.options)
    return data, meta, build.get_meta_ex_name(meta)


def _find(finder: FindModuleCache, module: str) -> str | None:
    path = finder.find_module(module, fast_path=True)
    return path if isinstance(path, str) else None
