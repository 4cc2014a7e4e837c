"""Reads files whose paths come from a cache, and so may name anything."""

import os
import stat
from pathlib import Path
from typing import Final

_MAX_BYTES: Final = 64 << 20


def read_regular(path: Path) -> bytes | None:
    """A file's content, or None unless it is a readable regular file of a sane size.

    Opening a pipe would wait forever.
    """
    try:
        status = path.stat()
        return path.read_bytes() if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_BYTES else None
    except (OSError, ValueError):
        return None


def is_regular(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


def is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False


def names_in(folder: Path) -> list[str]:
    """The sorted names in a folder. Empty if the folder cannot be listed."""
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 (several times faster than making paths)
    except (OSError, ValueError):
        return []


def absolute(path: Path) -> Path:
    """Makes a path absolute without following its links, so that it keeps the name that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100
