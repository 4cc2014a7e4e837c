"""The addresses of a snapshot's files on GitHub or GitLab."""

import re
from collections.abc import Set
from typing import Final, NamedTuple
from urllib.parse import quote

from typeindex.api.index import Index
from typeindex.errors import UnknownNameError
from typeindex.model.permalinks import Permalinks
from typeindex.query.navigate.permalinks import own_paths, permalinks
from typeindex.query.scope import inventory

_REPOSITORY: Final = re.compile(r"(?P<host>(?:[a-z0-9-]+\.)+[a-z]+(?::\d+)?)(?P<path>(?:/(?!\.+(?:/|$))[\w.~+-]+){2,})")
_SSH_NAME: Final = re.compile(r"^(?:ssh\.|altssh\.)?(github\.com|gitlab\.com)(?:[-_][\w-]+)?(?=/)")
"""The hosts for SSH on port 443, and aliases such as `github.com-work`, under which people keep several keys."""
_BLOB: Final = {"github": "blob", "gitlab": "-/blob"}


class LinkedFiles(NamedTuple):
    """The files of a snapshot that its repository shows with the same lines."""

    folder_url: str
    paths: Set[str]

    def url(self, path: str, line: int | None) -> str | None:
        return f"{self.folder_url}/{quote(path)}{f'#L{line}' if line else ''}" if path in self.paths else None


def folder_url(links: Permalinks) -> str | None:
    """None unless the host's name says that it runs GitHub or GitLab."""
    if not (found := _REPOSITORY.fullmatch(_SSH_NAME.sub(r"\1", links.repository))):
        return None
    blob = next((_BLOB[word] for word in re.split(r"[-.]", found["host"]) if word in _BLOB), None)
    parts = (f"https://{found['host']}{quote(found['path'])}", blob, quote(links.commit), quote(links.folder))
    return "/".join(filter(None, parts)) if blob else None


def linked_files(index: Index, snapshot: str) -> LinkedFiles | None:
    """`snapshot` is `PROJECT`, `PROJECT@LABEL` or `@ID`."""
    with index._database.reading() as connection:
        try:
            snapshot_id = inventory.find_snapshot(connection, snapshot).snapshot_id
        except UnknownNameError:
            return None
        links = permalinks(connection, snapshot_id)
        if links is None or (url := folder_url(links)) is None:
            return None
        files = {path for path in own_paths(connection, snapshot_id) if path.endswith((".py", ".pyi"))}
        return LinkedFiles(url, files - set(links.edited))
