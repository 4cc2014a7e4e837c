"""Decides which of a repository's links may be followed.

The process that runs mypy imports this, so it imports little.
"""

import os
from pathlib import Path

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.source.files import is_regular, read_regular

Bounds = tuple[str, ...]
"""The real paths of the folders, or files, that may be read."""


def why_not_followed(path: str | Path, bounds: Bounds) -> str | None:
    """Why a path of a repository is not to be read, given where its links lead. None if it may be."""
    real = os.path.realpath(path)
    if not any(is_in_repository(real, bound) for bound in bounds):
        return "it is a link that leads out of the repository, so it is not followed"
    is_disguised = (
        os.fspath(path).endswith(PYTHON_SUFFIXES) and not real.endswith(PYTHON_SUFFIXES) and is_regular(Path(real))
    )
    if is_disguised and real not in bounds and not _is_python_script(Path(real)):
        return "it is a link to a file that is not Python, so it is not followed"
    return None


def is_in_repository(real: str | Path, top: str | Path) -> bool:
    """Whether a path without links lies in the repository at `top`, and not in a `.git` folder of it."""
    path, prefix = f"{real}/", f"{os.fspath(top).rstrip('/')}/"
    return path.startswith(prefix) and ".git" not in path.removeprefix(prefix).split("/")


def _is_python_script(file: Path) -> bool:
    first_line = (read_regular(file) or b"").partition(b"\n")[0]
    return first_line.startswith(b"#!") and b"python" in first_line
