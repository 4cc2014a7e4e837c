"""The addresses of a snapshot's files on GitHub or GitLab."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Final
from urllib.parse import quote

from typeindex.api.index import Index
from typeindex.errors import UnknownNameError
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.model.permalinks import Permalinks

_REPOSITORY: Final = re.compile(r"(?P<host>(?:[a-z0-9-]+\.)+[a-z]+(?::\d+)?)(?P<path>(?:/(?!\.+(?:/|$))[\w.~+-]+){2,})")
_SSH_NAME: Final = re.compile(r"^(?:ssh\.|altssh\.)?(github\.com|gitlab\.com)(?:[-_][\w-]+)?(?=/)")
"""The hosts for SSH on port 443, and aliases such as `github.com-work`, under which people keep several keys."""
_BLOB: Final = {"github": "blob", "gitlab": "-/blob"}


def folder_url(links: Permalinks) -> str | None:
    """The address below which a snapshot's files are. None unless the host's name says it runs GitHub or GitLab."""
    if not (found := _REPOSITORY.fullmatch(_SSH_NAME.sub(r"\1", links.repository))):
        return None
    blob = next((_BLOB[word] for word in re.split(r"[-.]", found["host"]) if word in _BLOB), None)
    parts = (f"https://{found['host']}{quote(found['path'])}", blob, quote(links.commit), quote(links.folder))
    return "/".join(filter(None, parts)) if blob else None


class CodeLinks:
    """Finds the addresses of lines. It remembers what it has read, so it serves one request."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._permalinks = cache(self._read_permalinks)
        self._own_paths = cache(self._read_own_paths)

    def url(self, path: str, line: int | None, snapshots: Sequence[str]) -> str | None:
        """The address of a line, in the first of the snapshots that owns the file. A later one may have other lines."""
        if not path.endswith(PYTHON_SUFFIXES) or not any(map(self._permalinks, snapshots)):
            return None
        owner = next((snapshot for snapshot in snapshots if path in self._own_paths(snapshot)), None)
        links = self._permalinks(owner) if owner else None
        if links is None or path in links.edited or (folder := folder_url(links)) is None:
            return None
        return f"{folder}/{quote(path)}{f'#L{line}' if line else ''}"

    def _read_permalinks(self, snapshot: str) -> Permalinks | None:
        with suppress(UnknownNameError):
            return self._index.internal.permalinks(snapshot)
        return None

    def _read_own_paths(self, snapshot: str) -> set[str]:
        with suppress(UnknownNameError):
            return self._index.internal.own_paths(snapshot)
        return set()
