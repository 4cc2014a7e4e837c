"""Decides which of mypy's cache entries may be used again. mypy's own test lets some stale ones pass."""

from collections.abc import Callable, Iterator
from functools import cache

from mypy.build import BuildManager
from mypy.nodes import Import, ImportAll, ImportFrom, MypyFile
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext
from mypy.util import correct_relative_import

from typeindex.scan.messages import JournalEntry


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

    def entry(self, module: str, code: bytes | None) -> JournalEntry:
        """For a module that was written in this run. mypy looks at its imports only if the old entry was refused."""
        imports = self._imports[module] if module in self._imports else self.vouched[module].imports
        return JournalEntry(self.written[module], imports, code)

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
        is_fixed = file.is_typeshed_file(self.options)
        self._imports[file.fullname] = {} if is_fixed else {name: self._is_module(name) for name in self._named(file)}
        return []

    def _named(self, file: MypyFile) -> Iterator[str]:
        """What its imports name that is a module, or could come to be one."""
        is_own = self._is_own(file.path)
        for node in file.imports:
            if node.is_unreachable:
                continue
            if isinstance(node, Import):
                yield from (name for name, _ in node.ids)
                continue
            assert isinstance(node, ImportFrom | ImportAll)
            parent, is_valid = correct_relative_import(
                file.fullname, node.relative, node.id, file.is_package_init_file()
            )
            if is_valid and parent:
                yield parent
                # To spare lookups, a dependency's plain module is taken not to turn into a package.
                if isinstance(node, ImportFrom) and (is_own or not self._is_plain_module(parent)):
                    yield from (f"{parent}.{name}" for name, _ in node.names)

    def _is_plain_module(self, module: str) -> bool:
        path = self.manager.find_module_cache.find_module(module, fast_path=True)
        return isinstance(path, str) and path.endswith((".py", ".pyi")) and "__init__." not in path
