"""Where entries are kept: plain files, or rows of mypy's SQLite stores. Nothing here writes to a cache."""

import os
import re
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from typeindex.cache.faults import MAX_JSON_BYTES, Fault, check_size
from typeindex.model.facts import Problem

STORE_NAME: Final = re.compile(r"cache(\.\d+)?\.db")
_TABLES: Final = ("files", "files2")
_JOURNALS: Final = ("-wal", "-journal")
_ATTEMPTS: Final = 20


@dataclass(slots=True)
class Blob:
    """One stored part of an entry: a plain file, or a row of a SQLite store."""

    name: str
    """Its path within the store, with forward slashes."""
    where: str
    """What messages call it."""
    mtime: float
    size: int
    content: bytes | None = None
    """A row's bytes. A file is read when it is needed."""

    def read(self) -> bytes:
        check_size(self.size, MAX_JSON_BYTES)
        if self.content is not None:
            return self.content
        try:
            with Path(self.where).open("rb") as file:
                return file.read(MAX_JSON_BYTES + 1)
        except OSError as error:
            raise Fault(f"it cannot be opened: {error.strerror}") from None


class _StoreChanged(Fault):
    """A store was written to while it was read, so what was read may be torn."""


def passed_over(path: Path | str, reason: str) -> Problem:
    return Problem(str(path), None, "warning", "passed_over", reason)


def is_special(path: Path) -> bool:
    """Whether a path is no regular file, such as a pipe or a device, which could block a reader forever."""
    with suppress(OSError):
        return not stat.S_ISREG(path.stat().st_mode)
    return False


def file_blob(path: Path, name: str) -> Blob:
    try:
        status = path.stat()
    except OSError as error:
        raise Fault(f"it cannot be opened: {error.strerror}") from None
    return Blob(name, str(path), status.st_mtime, status.st_size)


def list_files(folder: Path, problems: list[Problem]) -> Iterator[Path]:
    """Lists every file below a cache's folder. A folder that cannot be listed may hold modules, so it is an error."""

    def unlisted(error: OSError) -> None:
        problems.append(Fault(f"the folder cannot be listed: {error.strerror}").problem(error.filename))

    for parent, folders, files in os.walk(folder, onerror=unlisted):
        folders.sort()
        for name in folders:
            if Path(parent, name).is_symlink():
                problems.append(passed_over(Path(parent, name), "it is a link to a folder, and is not followed"))
        yield from (Path(parent, name) for name in sorted(files))


def read_store(path: Path) -> list[list[Blob]]:
    """The rows of each table of a SQLite store.

    Any ordinary way of opening it could leave files behind, or make a running mypy wait. So it is read without
    locks, or from a copy if it has a journal, and read again if it changed meanwhile.
    """
    with suppress(_StoreChanged):
        return _read_once(path)
    import tenacity  # Few ingests need it, and it is slow to import.

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_StoreChanged),
        stop=tenacity.stop_after_attempt(_ATTEMPTS - 1),
        wait=tenacity.wait_incrementing(start=0.02, increment=0.02),
        reraise=True,
    )(_read_once, path)


def _read_once(path: Path) -> list[list[Blob]]:
    before = _state(path)
    try:
        tables = _read_copy(path) if any(before[1:]) else _read_tables(path, path, "immutable=1")
    except (sqlite3.Error, OSError) as error:
        if _state(path) == before:
            raise Fault(f"it cannot be read as a SQLite store: {error}") from None
    else:
        if _state(path) == before:
            return tables
    raise _StoreChanged("it keeps changing; ingest again when mypy has finished")


def _state(path: Path) -> list[object]:
    """Gives a value that changes whenever a copy of the store may be torn.

    A log that only grows does no harm, so its header stands for it.
    """
    state: list[object] = [None] * (1 + len(_JOURNALS))
    with suppress(OSError):
        status = path.stat()
        state[0] = (status.st_mtime_ns, status.st_size)
    for place, suffix in enumerate(_JOURNALS, 1):
        journal = Path(f"{path}{suffix}")
        with suppress(OSError):
            if journal.is_file():
                with journal.open("rb") as file:
                    state[place] = file.read(32) or None
    return state


def _read_copy(path: Path) -> list[list[Blob]]:
    with tempfile.TemporaryDirectory(prefix="typeindex-") as folder:
        copy = Path(folder, "cache.db")
        shutil.copyfile(path, copy)
        for suffix in _JOURNALS:
            if Path(f"{path}{suffix}").is_file():
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        return _read_tables(copy, path, "mode=rw")


def _read_tables(path: Path, shown: Path, mode: str) -> list[list[Blob]]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as connection:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        table_names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if table_names and not table_names.intersection(_TABLES):
            raise sqlite3.DatabaseError("it has none of mypy's tables")
        tables = []
        for table in table_names.intersection(_TABLES):
            rows = connection.execute(
                "SELECT replace(CAST(path AS TEXT), '\\', '/'), CAST(mtime AS REAL), length(data),"
                f" CASE WHEN length(data) <= ? THEN CAST(data AS BLOB) END FROM {table} WHERE path IS NOT NULL",
                (MAX_JSON_BYTES,),
            )
            tables.append(
                [Blob(name, f"{shown}:{name}", mtime or 0, size or 0, data or b"") for name, mtime, size, data in rows]
            )
        return tables
