"""Has mypy load what first-party code imports where mypy does not look, so that the walk can resolve those names."""

from collections.abc import Callable
from functools import cache
from typing import Final

from mypy.build import PRI_INDIRECT, BuildManager
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin

from typeindex.scan.extract.imported import unchecked_imports
from typeindex.scan.extract.stand_ins import real_name

_PRIORITY: Final = PRI_INDIRECT - 1
"""The weakest priority at which mypy still checks a module before the one that imports it."""


class FurtherImports(Plugin):
    """Adds the modules of other platforms' branches and of dynamic imports, and the stub of a stand-in."""

    manager: BuildManager

    def __init__(self, options: Options, is_own: Callable[[str], bool], is_given: Callable[[str], bool]) -> None:
        super().__init__(options)
        self._is_own, self._is_given = is_own, is_given
        self.is_loaded = cache(self._is_loaded)
        self._found: dict[str, dict[str, bool]] = {}

    def _is_loaded(self, name: str) -> bool:
        """Whether a name is a module that mypy is to load.

        A file that the user excluded is not, since it may be for a Python that mypy cannot parse.
        """
        if not self.manager.is_module(name):
            return False
        path = self.manager.find_module_cache.find_module(name, fast_path=True)
        return not isinstance(path, str) or self._is_given(path) or not self._is_own(path)

    def names_in(self, file: MypyFile) -> dict[str, bool]:
        """Each further name that the file imports, and whether it is a module that gets loaded."""
        if file.fullname not in self._found:
            names: set[str] = set()
            if file.path.endswith(".py") and self._is_own(file.path):
                names = unchecked_imports(file, self.manager.fscache.read(file.path))
                names |= {real_name(file.fullname)} - {file.fullname}
            self._found[file.fullname] = {name: self.is_loaded(name) for name in sorted(names)}
        return self._found[file.fullname]

    def modules_of(self, file: MypyFile) -> list[str]:
        return [name for name, is_loaded in self.names_in(file).items() if is_loaded]

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        return [(_PRIORITY, name, 1) for name in self.modules_of(file)]
