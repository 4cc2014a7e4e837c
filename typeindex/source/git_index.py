"""Reads the names in git's index, as `gitformat-index(5)` describes it.

dulwich's reader does not serve: it knows no split index, and misreads long paths in version 4.
"""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.source.files import is_regular, read_regular
from typeindex.source.git import git_folder, shared_git_folder, work_tree_of

_SHA256: Final = re.compile(rb"(?im)^\s*objectformat\s*=\s*\"?sha256")
_STAT_BYTES: Final = 40
_EXTENDED: Final = 0x4000
_SKIP_WORK_TREE: Final = 0x4000


@dataclass(frozen=True)
class GitIndex:
    """The files that git tracks, by their paths from the top of a work tree.

    A submodule counts as a file, as does a folder that a sparse index folds.
    """

    files: frozenset[str] = frozenset()
    skipped: frozenset[str] = frozenset()
    """The files that a sparse checkout leaves out."""

    @cached_property
    def tracked(self) -> frozenset[str]:
        """The files, and their folders."""
        paths: set[str] = set()
        for path in self.files:
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition("/")[0]
        return frozenset(paths)


class _Entry(NamedTuple):
    name: bytes
    is_skipped: bool


def read_index(work_tree: Path) -> GitIndex | None:
    """Reads the index of a work tree. None if it cannot be read."""
    folder = git_folder(work_tree)
    if not os.path.lexists(folder / "index"):
        return GitIndex()
    hash_bytes = 32 if _SHA256.search(read_regular(shared_git_folder(work_tree) / "config") or b"") else 20
    try:
        entries, link = _parse(folder / "index", hash_bytes)
        if any(link[:hash_bytes]):
            shared, _ = _parse(folder / f"sharedindex.{link[:hash_bytes].hex()}", hash_bytes)
            entries = _merged(shared, entries, link[hash_bytes:])
    except (ValueError, IndexError, struct.error):
        return None
    names = {os.fsdecode(entry.name).rstrip("/"): entry.is_skipped for entry in entries}
    return GitIndex(frozenset(names), frozenset(name for name, is_skipped in names.items() if is_skipped))


def why_not_users_own(environment: Path) -> str | None:
    """Why a project's `.venv` may have come with the repository. None if the user made it."""
    if not is_regular(environment / "pyvenv.cfg"):
        return "it has no pyvenv.cfg"
    if (top := work_tree_of(environment.parent)) is None:
        return None
    if (index := read_index(top)) is None:
        return "git's index cannot be read"
    # On some file systems a tracked `.VENV` is found by this name too.
    name = environment.absolute().relative_to(top).as_posix().lower()
    return "git tracks it" if name in map(str.lower, index.tracked) else None


def _parse(file: Path, hash_bytes: int) -> tuple[list[_Entry], bytes]:
    """The entries, and the extension that links a split index to its shared part."""
    data = read_regular(file) or b""
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index")
    entries, at, name = [], 12, b""
    for _ in range(count):
        start = at
        at += _STAT_BYTES + hash_bytes
        flags, further_flags = struct.unpack_from(">HH", data, at)
        at += 4 if flags & _EXTENDED else 2
        prefix = b""
        if version == 4:  # A name is stored as how much to cut from the one before, and what to add.
            cut, at = _varint(data, at)
            prefix = name[: len(name) - cut]
        end = data.index(b"\0", at)
        name = prefix + data[at:end]
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        entries.append(_Entry(name, bool(flags & _EXTENDED and further_flags & _SKIP_WORK_TREE)))
    while at < len(data) - hash_bytes:
        kind, size = struct.unpack_from(">4sI", data, at)
        at += 8 + size
        if kind == b"link":
            return entries, data[at - size : at]
    return entries, b""


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | data[at] & 0x7F
    return value, at + 1


def _merged(shared: list[_Entry], own: list[_Entry], bitmaps: bytes) -> list[_Entry]:
    """Joins the two parts of a split index.

    The bitmaps say which shared entries are deleted, and which are replaced by the first of `own`.
    """
    if not bitmaps:
        return [*shared, *own]
    second = 12 + 8 * struct.unpack_from(">I", bitmaps, 4)[0]
    deleted, replaced = set(_set_bits(bitmaps, len(shared))), list(_set_bits(bitmaps[second:], len(shared)))
    for position, entry in zip(replaced, own, strict=False):
        shared[position] = entry._replace(name=shared[position].name)
    return [*(entry for position, entry in enumerate(shared) if position not in deleted), *own[len(replaced) :]]


def _set_bits(bitmap: bytes, limit: int) -> Iterator[int]:
    """The positions of the set bits of an EWAH bitmap.

    Each marker word gives a run of equal words, and how many plain words follow.
    """
    words = struct.unpack_from(f">{struct.unpack_from('>I', bitmap, 4)[0]}Q", bitmap, 8)
    at = position = 0
    while at < len(words):
        marker = words[at]
        run, plain = 64 * (marker >> 1 & 0xFFFFFFFF), marker >> 33
        if marker & 1:
            yield from range(position, min(position + run, limit))
        position += run
        for word in words[at + 1 : at + 1 + plain]:
            yield from (position + bit for bit in range(64) if word >> bit & 1)
            position += 64
        at += 1 + plain
