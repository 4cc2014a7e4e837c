"""Keeps the entries that mypy wrote for libraries, for all the scans on a machine.

Nothing depends on it: a scan goes on without it when it is damaged, full or busy. Only the standard library is used
here, since the child process opens it.
"""

import fcntl
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.scan.messages import SharedStorePlace

_BUSY_SECONDS: Final = 10
_POLL_SECONDS: Final = 0.05
_SIGNS_OF_DAMAGE: Final = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SCHEMA: Final = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 0;
    CREATE TABLE IF NOT EXISTS variant (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, context TEXT, used_at REAL, UNIQUE (key, context)
    );
    CREATE INDEX IF NOT EXISTS by_use ON variant (used_at);
    CREATE TABLE IF NOT EXISTS content (id INTEGER PRIMARY KEY, checksum INTEGER, record BLOB);
    CREATE TRIGGER IF NOT EXISTS with_content AFTER DELETE ON variant BEGIN DELETE FROM content WHERE id = old.id; END;
"""


class Variant(NamedTuple):
    """One of the records under a key. Its context is what tells it from the others."""

    id: int
    context: str


class SharedStore:
    """Records of bytes, several to a key, and claims on the libraries that a scan is about to check."""

    def __init__(self, place: SharedStorePlace) -> None:
        self._place, self._file = place, Path(place.folder, "entries.db")
        self._connection: sqlite3.Connection | None = None
        self._claims: int | None = None
        self._used: list[int] = []
        self._damaged: list[int] = []
        with self._unless_broken():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._claims = os.open(self._file.with_name("claims"), os.O_RDWR | os.O_CREAT, 0o600)
            self._connection = sqlite3.connect(self._file, timeout=_BUSY_SECONDS)
            # Damaged text then fails its checksum, like any other damage.
            self._connection.text_factory = lambda text: text.decode(errors="replace")
            _set_up(self._connection)

    def variants(self, key: tuple[str, ...]) -> list[Variant]:
        """The newest first."""
        rows = self._rows("SELECT id, context FROM variant WHERE key = ? ORDER BY id DESC", self._text_of(key))
        return [Variant(id_, context) for id_, context in rows if isinstance(context, str)]

    def record(self, key: tuple[str, ...], variant: Variant) -> bytes | None:
        for checksum, record in self._rows("SELECT checksum, record FROM content WHERE id = ?", variant.id):
            if isinstance(record, bytes) and checksum == _checksum(self._text_of(key), variant.context, record):
                self._used.append(variant.id)
                return record
        self._damaged.append(variant.id)
        return None

    def add(self, records: Iterable[tuple[tuple[str, ...], str, bytes]]) -> None:
        """Adds records, each with its key and context, all at once. Those that were used longest ago make room."""
        if (connection := self._connection) is None:
            return
        now = time.time()
        with self._unless_broken(), connection:
            connection.executemany("DELETE FROM variant WHERE id = ?", ((id_,) for id_ in self._damaged))
            connection.executemany("UPDATE variant SET used_at = ? WHERE id = ?", ((now, id_) for id_ in self._used))
            for key, context, record in records:
                row = self._text_of(key), context
                connection.execute("DELETE FROM variant WHERE key = ? AND context = ?", row)
                id_ = connection.execute("INSERT INTO variant VALUES (NULL, ?, ?, ?)", (*row, now)).lastrowid
                connection.execute("REPLACE INTO content VALUES (?, ?, ?)", (id_, _checksum(*row, record), record))
                self._make_room(connection)

    def _make_room(self, connection: sqlite3.Connection) -> None:
        size = "SELECT (page_count - freelist_count) * page_size"
        size += " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        oldest = "DELETE FROM variant WHERE id = (SELECT id FROM variant ORDER BY used_at, id LIMIT 1)"
        while connection.execute(size).fetchone()[0] > self._place.most_bytes:
            if not connection.execute(oldest).rowcount:
                return

    def claim(self, name: str) -> bool:
        """Takes a claim until the store is closed, or the process ends. Gives False if another scan holds it."""
        return self._lock(name, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def wait_for(self, claims: Iterable[str], seconds: float) -> None:
        """Waits until some claims are free, or the time is up."""
        deadline = time.monotonic() + seconds
        for name in claims:
            while not self._lock(name, fcntl.LOCK_SH | fcntl.LOCK_NB) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            self._lock(name, fcntl.LOCK_UN)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        if self._claims is not None:
            os.close(self._claims)
        self._connection = self._claims = None

    def _lock(self, claim: str, mode: int) -> bool:
        """Locks the byte that stands for a claim. Where files cannot be locked, nobody waits."""
        with suppress(OSError):
            try:
                if self._claims is not None:
                    fcntl.lockf(self._claims, mode, 1, zlib.crc32(self._text_of((claim,)).encode()))
            except (BlockingIOError, PermissionError):
                return False
        return True

    def _text_of(self, key: tuple[str, ...]) -> str:
        return json.dumps([self._place.logic_digest, *key])

    def _rows(self, query: str, value: object) -> list[tuple[int, str | bytes]]:
        with self._unless_broken():
            if self._connection:
                return self._connection.execute(query, (value,)).fetchall()
        return []

    @contextmanager
    def _unless_broken(self) -> Iterator[None]:
        """After an error this scan does without the store. If that is damaged, the next scan starts a new one."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:  # The last is about a damaged schema.
            self.close()
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _SIGNS_OF_DAMAGE or isinstance(error, UnicodeDecodeError):
                for file in self._file.parent.glob(f"{self._file.name}*"):
                    with suppress(OSError):
                        file.unlink()


def _set_up(connection: sqlite3.Connection) -> None:
    """Makes the tables, unless they exist. Of two scans that do so at once, SQLite may refuse one without waiting."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.executescript(_SCHEMA)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def _checksum(key: str, context: str, record: bytes) -> int:
    return zlib.crc32(record, zlib.crc32(f"{key} {context}".encode()))
