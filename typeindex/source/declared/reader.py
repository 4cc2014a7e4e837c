"""Reads and parses a project's files, such as `pyproject.toml`, once for all the stages of a scan."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from typeindex.source.declared.documents import ParseError, decode_document, require_in_repository
from typeindex.source.files import read_regular

_Source = TypeVar("_Source", bound=str | bytes)
_Parsed = TypeVar("_Parsed")


class ProjectReader:
    """Remembers the files that it has read and the texts that it has parsed.

    It does not notice a later edit, so each scan has its own. Callers share its results, and must not change them.
    """

    def __init__(self) -> None:
        self._contents: dict[Path, bytes | None] = {}
        self._results: dict[tuple[Callable[[Any], object], str | bytes], object] = {}

    def content(self, file: Path) -> bytes | None:
        """The file's bytes, or None if it cannot be read. The caller checks where a link leads."""
        if file not in self._contents:
            self._contents[file] = read_regular(file)
        return self._contents[file]

    def text(self, file: Path) -> str:
        """The file's text. Raises `UnreadableError`, also for a link that leads out of the repository."""
        require_in_repository(file)
        return decode_document(self.content(file), file.name)

    def parsed(self, source: _Source, parse: Callable[[_Source], _Parsed]) -> _Parsed:
        """What `parse` makes of a file's text. A `ParseError` is remembered too, and raised each time."""
        key = parse, source
        if key not in self._results:
            try:
                self._results[key] = parse(source)
            except ParseError as error:
                self._results[key] = error
        if isinstance(result := self._results[key], ParseError):
            raise result
        return cast("_Parsed", result)
