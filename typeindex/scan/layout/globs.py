"""Patterns for paths, in the syntax of a `.gitignore`."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dulwich.ignore import Pattern
from dulwich.wildmatch import MalformedPattern

from typeindex.errors import InputError


class Globs:
    """A list of patterns, in which the last one that matches a path decides."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self._patterns: list[Pattern] = []
        for line in lines:
            with suppress(MalformedPattern):  # git passes over these too.
                self._patterns.append(Pattern(line))
        self._patterns.reverse()

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Tells whether the patterns select a path.

        True if `path` is selected, False if a `!` takes it back, else None. Its parents are not considered.
        """
        text = os.fsencode(path)
        for pattern in self._patterns:
            if pattern.matches(text, is_folder):
                return pattern.is_exclude
        return None

    def covers(self, file: Path) -> bool:
        """Whether the file is selected, or a folder above it."""
        parts = file.parts
        return any(self.verdict("/".join(parts[:end]), end < len(parts)) for end in range(1, len(parts) + 1))


def checked_glob(text: str, folder: Path, where: str) -> str:
    """A user's pattern that is relative to `folder`, made relative to the top. `where` starts the error message."""
    negation, glob = ("!", text[1:]) if text.startswith("!") else ("", text)
    glob = glob[1:] if glob.startswith("./") else glob
    if not glob.strip("/ .") or ".." in glob.split("/"):
        raise InputError(f"{where}: {text!r} is not a pattern for paths in the project, such as 'tests/data/**'.")
    try:
        Pattern(os.fsencode(glob))
    except MalformedPattern:
        raise InputError(f"{where}: {text!r} is not a valid pattern.") from None
    if folder.parts and "/" in glob.rstrip("/"):
        glob = f"{folder.as_posix()}/{glob.lstrip('/')}"
    return negation + glob
