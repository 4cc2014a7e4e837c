"""Where scans keep what they can use again."""

import os
from pathlib import Path
from typing import Final

import platformdirs

SITE: Final = "site-packages"
"""The folder of a stored wheel that holds its files. Origins and distributions go by this name."""
_WHEELS: Final = "wheels"


def cache_folder() -> Path:
    """It may not exist yet."""
    named = os.environ.get("TYPEINDEX_CACHE_DIR")
    return (Path(named).expanduser() if named else platformdirs.user_cache_path("typeindex", appauthor=False)).resolve()


def wheels_folder() -> Path:
    """It has a folder for each stored wheel."""
    return cache_folder() / _WHEELS


def shown(path: Path) -> str:
    """The name to store for a file. That of a stored wheel's file does not depend on where the cache is."""
    # Finding the cache folder takes system calls, which most paths can do without.
    if SITE in path.parts and _WHEELS in path.parts and path.is_relative_to(wheels := wheels_folder()):
        inside = path.relative_to(wheels).parts[1:]
        if inside[:1] == (SITE,):
            return "/".join(inside)
    return path.as_posix()
