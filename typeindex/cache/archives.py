"""Unpacks caches that are packed as `.zip` or `.tar.*`, as CI servers keep them. Other files are left out."""

import lzma
import os
import re
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Final, NamedTuple

from typeindex.cache.entries import ENTRY_NAME
from typeindex.cache.stores import STORE_NAME
from typeindex.errors import InputError

MAX_BYTES: Final = 4 << 30
MAX_MEMBERS: Final = 500_000
_SUFFIX: Final = re.compile(r"\.(zip|tar|tgz|txz|tbz2?|tar\.\w+)$", re.IGNORECASE)


class _Member(NamedTuple):
    """An item of a zip or tar archive, in the same form for both."""

    name: str
    size: int
    mtime: float
    open: Callable[[], IO[bytes] | None] | None
    """Opens the member. None unless it is a regular file."""


def is_archive(path: Path) -> bool:
    return _SUFFIX.search(path.name) is not None


def stem(path: Path) -> str:
    return _SUFFIX.sub("", path.name) or path.name


def unpack(archive: Path, folder: Path) -> None:
    """Unpacks the cache's files into `folder`. It makes no links and checks every name, so nothing lands outside."""
    too_large = InputError(f"{archive}: it holds more than {MAX_BYTES / 2**30:g} GiB or {MAX_MEMBERS:,} files.")
    declared = written = 0
    try:
        for count, member in enumerate(_members(archive), 1):
            declared += member.size
            if declared > MAX_BYTES or count > MAX_MEMBERS:
                raise too_large
            parts = [part for part in re.split(r"[/\\]", member.name) if part not in ("", ".")]
            if ".." in parts:
                raise InputError(f"{archive}: its member {member.name[:200]!r} points outside the archive.")
            if not parts or not _is_wanted(parts):
                continue
            source = member.open and member.open()
            if not source:
                raise InputError(f"{archive}: its member {member.name[:200]!r} is not a regular file.")
            target = folder.joinpath(*(part.replace(":", "_") for part in parts))
            target.parent.mkdir(parents=True, exist_ok=True)
            with source, target.open("wb") as file:
                while chunk := source.read(1 << 20):
                    written += file.write(chunk)
                    if written > MAX_BYTES:  # Hard links declare no size.
                        raise too_large
            os.utime(target, (member.mtime, member.mtime))
    except (OSError, EOFError, RuntimeError, ValueError, KeyError, OverflowError, *_FORMAT_ERRORS) as error:
        cause = getattr(error, "strerror", None) or str(error).split("\n")[0].rstrip(":")
        raise InputError(f"{archive}: cannot unpack it: {cause}.") from None


_FORMAT_ERRORS: Final = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def _is_wanted(parts: list[str]) -> bool:
    name = parts[-1].removesuffix("-wal").removesuffix("-journal")
    # macOS adds a `._name` twin for each file's attributes.
    return not name.startswith("._") and bool(ENTRY_NAME.fullmatch(name) or STORE_NAME.fullmatch(name))


def _members(archive: Path) -> Iterator[_Member]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                is_file = not info.is_dir() and info.external_attr >> 28 != 0o12  # 0o12 marks a link.
                mtime = time.mktime((*info.date_time, 0, 0, -1))
                yield _Member(info.filename, info.file_size, mtime, partial(zipped.open, info) if is_file else None)
        return
    if not tarfile.is_tarfile(archive):
        raise tarfile.ReadError("it is not a tar file, plain or compressed with gzip, bzip2 or xz")
    with tarfile.open(archive) as tar:
        for item in tar:
            opener = partial(tar.extractfile, item) if item.isreg() or item.islnk() else None
            yield _Member(item.name, item.size, item.mtime, opener)
        # tarfile takes a cut between two members for the end.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it is cut short or damaged")
