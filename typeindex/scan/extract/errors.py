"""Records the errors in the project's own files, with those that `# type: ignore` hides."""

from collections import defaultdict
from collections.abc import Callable
from typing import Final

from mypy.errors import ErrorInfo, Errors, ErrorWatcher

from typeindex.scan.messages import CheckError

_PASSED_OVER: Final = frozenset({"import", "import-not-found", "import-untyped", "unused-ignore"})
"""mypy reports a missing module while it loads the files, and so also for those that it does not check again."""


class RawErrors:
    """Sees each error before mypy applies comments and settings to it, and changes none."""

    def __init__(self, errors: Errors, is_own: Callable[[str], bool]) -> None:
        self.watcher = ErrorWatcher(errors, filter_errors=self._note)
        self._is_own = is_own
        self._by_file: dict[str, set[CheckError]] = defaultdict(set)

    def _note(self, file: str, info: ErrorInfo) -> bool:
        code = info.code
        is_wanted = code and code.default_enabled and code.code not in _PASSED_OVER
        if code and is_wanted and info.severity == "error" and info.line > 0 and self._is_own(file):
            self._by_file[file].add(CheckError(info.line, code.code, info.message))
        return False

    def of(self, file: str) -> tuple[CheckError, ...]:
        return tuple(sorted(self._by_file.get(file, ())))
