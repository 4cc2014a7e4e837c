"""Decides which modules mypy loads, and which of its entries may be used again. Its own test lets stale ones pass."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Final

from mypy.build import PRI_INDIRECT, BuildManager
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext

from typeindex.model.facts import Import
from typeindex.scan.extract.imported import named_by, passed_over
from typeindex.scan.extract.stand_ins import real_name
from typeindex.scan.messages import JournalEntry

_FOR_THE_WALK: Final = PRI_INDIRECT - 1
"""The weakest priority at which mypy still checks a module before the one that imports it."""


class Gate(Plugin):
    """Makes mypy check a module again unless the journal vouches for its entry."""

    manager: BuildManager

    def __init__(self, options: Options, is_own: Callable[[str], bool]) -> None:
        super().__init__(options)
        self._is_own = is_own
        self._is_module = cache(lambda name: self.manager.is_module(name))
        self._imports: dict[str, dict[str, bool]] = {}
        self.vouched: dict[str, JournalEntry] = {}
        self.written: dict[str, str] = {}
        """The path of each module whose entry mypy began to write, in that order."""

    def entry(self, module: str, code: bytes | None, rows: list[Import] | None) -> JournalEntry:
        """For a module that was written in this run. mypy looks at its imports only if the old entry was refused."""
        imports = self._imports[module] if module in self._imports else self.vouched[module].imports
        return JournalEntry(self.written[module], imports, code, rows)

    def report_config_data(self, ctx: ReportConfigContext) -> bool | None:
        """mypy stores the answer in an entry, and refuses the entry when the answer is another."""
        if not ctx.is_check:
            self.written[ctx.id] = ctx.path
        elif not self._is_vouched(ctx.id, ctx.path):
            return None
        return self._is_own(ctx.path)

    def _is_vouched(self, module: str, path: str) -> bool:
        entry = self.vouched.get(module)
        # mypy would keep the entry of a file that moved, with the old path in it.
        if entry is None or entry.path != path:
            return False
        # And that of a file with `from pkg import name`, when `name` has become a module.
        return all(self._is_module(name) == was_module for name, was_module in entry.imports.items())

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        """Has mypy load what first-party code imports where mypy does not look, so that the walk can resolve it."""
        if file.is_typeshed_file(self.options):
            self._imports[file.fullname] = {}
            return []
        further: set[str] = set()
        if file.path.endswith(".py") and self._is_own(file.path):
            further = passed_over(file, self.manager.fscache.read(file.path))
            further |= {real_name(file.fullname)} - {file.fullname}
        self._imports[file.fullname] = {name: self._is_module(name) for name in (*self._named(file), *sorted(further))}
        return [(_FOR_THE_WALK, name, 1) for name in sorted(further) if self._is_module(name)]

    def _named(self, file: MypyFile) -> Iterator[str]:
        """What its imports name that is a module, or could come to be one."""
        is_own = self._is_own(file.path)
        for node in file.imports:
            if not node.is_unreachable:
                modules, taken = named_by(node, file)
                yield from modules
                # To spare lookups, a dependency's plain module is taken not to turn into a package.
                if taken and (is_own or not self._is_plain_module(modules[0])):
                    yield from taken

    def _is_plain_module(self, module: str) -> bool:
        path = self.manager.find_module_cache.find_module(module, fast_path=True)
        return isinstance(path, str) and path.endswith((".py", ".pyi")) and "__init__." not in path
