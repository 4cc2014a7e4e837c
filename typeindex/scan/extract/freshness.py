"""Decides which of mypy's cache entries may be used again. mypy's own test lets some stale ones pass."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Final

from mypy.build import BuildManager, Graph, State
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext

from typeindex.model.facts import Import
from typeindex.scan.extract.further_imports import FurtherImports
from typeindex.scan.extract.imported import fallback_imports, named_by
from typeindex.scan.messages import Fallbacks, JournalEntry

_ATTRIBUTE: Final = re.compile(r"\.[\s\\]*(\w+)")


class Freshness(Plugin):
    """Makes mypy check a module again unless the journal vouches for its entry."""

    manager: BuildManager

    def __init__(self, options: Options, is_own: Callable[[str], bool], further: FurtherImports) -> None:
        super().__init__(options)
        self._is_own, self._further = is_own, further
        self._is_module = cache(lambda name: self.manager.is_module(name))
        self._imports: dict[str, tuple[dict[str, bool], dict[str, bool], Fallbacks]] = {}
        self.vouched: dict[str, JournalEntry] = {}
        self.written: dict[str, str] = {}
        """The path of each module whose entry mypy began to write, in that order."""
        self.checked_without: dict[str, tuple[str, ...]] = {}
        """The `missing_submodules` at the time of each module's check in this run."""

    def entry(self, module: str, code: bytes | None, rows: list[Import] | None) -> JournalEntry:
        """The journal's entry for a module that was written in this run.

        If its imports were not recorded in this run, those of its previous entry are used.
        """
        known = self._imports.get(module) or self.vouched[module][1:4]
        return JournalEntry(self.written[module], *known, code, rows, self.checked_without[module])

    def fallbacks_of(self, module: str) -> Fallbacks:
        """The names that a first-party module imports in several ways.

        mypy's entry has only the first import of each name.
        """
        if module in self._imports:
            return self._imports[module][2]
        return self.vouched[module].fallbacks if module in self.vouched else {}

    def report_config_data(self, ctx: ReportConfigContext) -> bool | str | None:
        """Gives mypy a value that it stores in an entry. It refuses the entry when the value is another.

        It is also part of the module's interface, so its importers are checked again when its fallbacks change.
        """
        if not ctx.is_check:
            self.written[ctx.id] = ctx.path
        elif not self._is_vouched(ctx.id, ctx.path):
            return None
        return repr(fallbacks) if (fallbacks := self.fallbacks_of(ctx.id)) else self._is_own(ctx.path)

    def _is_vouched(self, module: str, path: str) -> bool:
        entry = self.vouched.get(module)
        # mypy would keep the entry of a file that moved, with the old path in it.
        if entry is None or entry.path != path:
            return False
        if any(self._further.is_loaded(name) != was_loaded for name, was_loaded in entry.further_imports.items()):
            return False
        # And that of a file with `from pkg import name`, when `name` has become a module.
        return all(self._is_module(name) == was_module for name, was_module in entry.imports.items())

    def missing_submodules(self) -> tuple[str, ...]:
        """The failed imports whose package was found. To mypy, each is an attribute of that package, of type Any."""
        packages = ((name.rpartition(".")[0], name) for name in self.manager.missing_modules)
        return tuple(sorted(name for package, name in packages if package and self._is_module(package)))

    def sees_same_submodules(self, state: State, graph: Graph, missing: tuple[str, ...]) -> bool:
        """Whether each `package.sub` in a module that has an entry still means the same.

        It means the submodule if the module imports that at any depth, and mypy does not notice when it comes to.
        """
        assert state.meta
        entry = self.vouched[state.id]
        if entry.missing_submodules != missing:
            return False
        if state.trans_dep_hash == state.meta.trans_dep_hash:
            return True
        # A project's imports change often, so its modules are checked again only if they may name such a submodule.
        if not self._is_own(state.xpath) or any(error.code == "name-defined" for error in entry.errors):
            return False
        files = self.manager.fscache
        source = files.read(state.xpath).decode(errors="replace") if files.isfile(state.xpath) else ""
        packages, attributes = (state.id, *(state.ancestors or ()), *state.dependencies), _ATTRIBUTE.findall(source)
        named = (f"{package}.{attribute}" for attribute in set(attributes) for package in packages)
        return all(name in state.dependencies_set or name not in graph for name in named)

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        is_fixed = file.is_typeshed_file(self.options)
        imports = {} if is_fixed else {name: self._is_module(name) for name in self._named(file)}
        fallbacks = fallback_imports(file) if not is_fixed and self._is_own(file.path) else {}
        self._imports[file.fullname] = imports, self._further.names_in(file), fallbacks
        return []

    def _named(self, file: MypyFile) -> Iterator[str]:
        """What its imports name that is a module, or could come to be one."""
        for node in file.imports:
            if not node.is_unreachable:
                modules, taken = named_by(node, file)
                yield from (*modules, *taken)
