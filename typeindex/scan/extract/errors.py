"""Records the errors in the project's own files, with those that `# type: ignore` hides."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Final

from mypy.errors import ErrorInfo, Errors, ErrorWatcher
from mypy.nodes import MypyFile

from typeindex.scan.extract.blame import blamed_part, calls_by_part, extent_of
from typeindex.scan.messages import CheckError

_PASSED_OVER: Final = frozenset({"import", "import-not-found", "import-untyped", "unused-ignore"})
"""mypy reports a missing module while it loads the files, and so also for those that it does not check again."""


class RawErrors:
    """Sees each error before mypy applies comments and settings to it, and changes none."""

    def __init__(self, errors: Errors, is_own: Callable[[str], bool], tree_of: Callable[[str], MypyFile]) -> None:
        self.watcher = ErrorWatcher(errors, filter_errors=self._note)
        self._is_own = is_own
        self._by_file: dict[str, set[CheckError]] = defaultdict(set)
        # mypy checks one module at a time.
        self._calls_in = lru_cache(maxsize=1)(lambda module: calls_by_part(tree_of(module)))

    def _note(self, file: str, info: ErrorInfo) -> bool:
        code = info.code
        is_wanted = code and code.default_enabled and code.code not in _PASSED_OVER
        if code and is_wanted and info.severity == "error" and info.line > 0 and self._is_own(file):
            extent, part = extent_of(info), blamed_part(code.code, info.message)
            call = self._calls_in(info.module).get((part, extent)) if part and info.module else None
            self._by_file[file].add(CheckError(extent, code.code, info.message, call))
        return False

    def of(self, file: str) -> tuple[CheckError, ...]:
        return tuple(sorted(self._by_file.get(file, ()), key=CheckError.order))
