"""Compares a work tree with a commit."""

import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.commits import files_of, is_left_out
from typeindex.source.files import absolute, read_regular
from typeindex.source.git import work_tree_of
from typeindex.source.git_index import GitIndex, read_index

_COMPARED: Final = (*PYTHON_SUFFIXES, "pyproject.toml", "setup.cfg", ".lock", "requirements.txt")


def is_blob(content: bytes, blob_id: str) -> bool:
    """Whether git stores this content under that id. Hashing a file costs less than unpacking the blob."""
    algorithm = "sha1" if len(blob_id) == 40 else "sha256"
    # A checkout may have converted the line endings, which moves no line.
    return any(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False).hexdigest() == blob_id
        for form in (content, content.replace(b"\r\n", b"\n"))
    )


def has_edits(path: Path, commit: str, scanned: Iterable[Path]) -> bool:
    """Whether the commit lacks a `scanned` file, or a Python or project file in `path` differs.

    True too if the commit cannot be read, since then nothing shows that it has these files.
    """
    if (top := work_tree_of(path)) is None:
        return True
    inside = f"{absolute(path)}/".removeprefix(f"{top}/")
    absent = []
    with suppress(InputError, OSError):
        committed = _blob_ids(top, commit)
        for name, blob_id in committed.items():
            if blob_id and name.endswith(_COMPARED) and f"{name}/".startswith(inside):
                content = None if (top / name).is_symlink() else read_regular(top / name)
                if content is None:
                    absent.append(Path(name))
                elif not is_blob(content, blob_id):
                    return True
        index = (read_index(top) if absent else None) or GitIndex()
        if not all(is_left_out(name, top, index) for name in absent):
            return True
        others = (file for file in scanned if str(file).removeprefix(f"{top}/") not in committed)
        return any(os.path.relpath(file.resolve(), top.resolve()) not in committed for file in others)
    return True


@lru_cache(maxsize=1)
def _blob_ids(top: Path, commit: str) -> dict[str, str | None]:
    """Git's id of each file of a commit, by path; None for what is no regular file.

    It is kept, since one repository may hold a batch's projects.
    """
    return {str(file.name): file.blob_id if stat.S_ISREG(file.mode) else None for file in files_of(top, commit)}
