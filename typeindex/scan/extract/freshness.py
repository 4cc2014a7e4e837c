"""Decides which of mypy's cache entries may be used again. mypy's own test lets some stale ones pass."""

from collections.abc import Callable, Iterator
from functools import cache

from mypy.build import BuildManager
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext

from typeindex.scan.extract.further_imports import FurtherImports
from typeindex.scan.extract.imported import fallback_imports, named_by
from typeindex.scan.messages import Fallbacks, JournalEntry, Walked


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
        self.submodule_views: dict[str, str] = {}
        """The digest of what each module that is checked in this run sees of submodules."""

    def entry(self, module: str, walked: Walked | None) -> JournalEntry:
        """The journal's entry for a module that was written in this run.

        If its imports were not recorded in this run, those of its previous entry are used.
        """
        known = self._imports.get(module) or self.vouched[module][1:4]
        return JournalEntry(self.written[module], *known, walked, self.submodule_views[module])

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
