"""Where scans keep what they can use again."""

import errno
import os
from functools import cache
from pathlib import Path
from typing import Final

import platformdirs

SITE: Final = "site-packages"
"""The folder of a stored wheel that holds its files. Origins and distributions go by this name."""
NO_SPACE: Final = (errno.ENOSPC, errno.EDQUOT)
"""The numbers of the errors that mean a full disk."""
_WHEELS: Final = "wheels"


def cache_folder() -> Path:
    """The folder in which typeindex keeps things between scans. It may not exist yet."""
    named = os.environ.get("TYPEINDEX_CACHE_DIR") or platformdirs.user_cache_dir("typeindex", appauthor=False)
    return _resolved(os.path.join(os.getcwd(), os.path.expanduser(named)))  # noqa: PTH109, PTH111, PTH118


@cache
def _resolved(folder: str) -> Path:
    """Follows a folder's links only once, since that takes system calls, and a scan asks for each of its files."""
    return Path(folder).resolve()


def wheels_folder() -> Path:
    """The folder that has a folder for each stored wheel."""
    return cache_folder() / _WHEELS


def shown(path: Path) -> str:
    """The name to store for a file. That of a stored wheel's file does not depend on where the cache is."""
    if SITE in path.parts and _WHEELS in path.parts and path.is_relative_to(wheels := wheels_folder()):
        inside = path.relative_to(wheels).parts[1:]
        if inside[:1] == (SITE,):
            return "/".join(inside)
    return path.as_posix()
