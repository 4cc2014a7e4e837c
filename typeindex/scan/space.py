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


def no_space(folder: Path) -> InputError:
    return InputError(f"{folder}: no space is left for the scan's files. Free some, or set TMPDIR to another folder.")


def require_space(folder: Path, output: str) -> None:
    """After a program has written to a temporary folder, and said `output`."""
    if _SIGNS.search(output) or shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise no_space(folder.parent)
