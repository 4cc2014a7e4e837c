"""Tells a full disk from other failures. mypy reports one as an internal error, or leaves entries out in silence."""

import errno
import re
import shutil
from pathlib import Path
from typing import Final

from typeindex.errors import InputError

NO_SPACE: Final = (errno.ENOSPC, errno.EDQUOT)
_SIGNS: Final = re.compile("No space left on device|Disk quota exceeded|database or disk is full")
_LEAST_FREE_BYTES: Final = 1 << 20


def no_space(folder: Path, variable: str = "TMPDIR") -> InputError:
    """`variable` is the environment variable that moves the folder."""
    return InputError(
        f"{folder}: no space is left for the scan's files. Free some, or set {variable} to another folder."
    )


def is_full(folder: Path, output: str) -> bool:
    """After a program has written to the folder, and said `output`."""
    return bool(_SIGNS.search(output)) or shutil.disk_usage(folder).free < _LEAST_FREE_BYTES


def require_space(folder: Path, output: str) -> None:
    """The same for a temporary folder."""
    if is_full(folder, output):
        raise no_space(folder.parent)
