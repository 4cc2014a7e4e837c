"""A store that changes while it is read."""

import sqlite3
from contextlib import closing

import pytest

from typeindex.cache import stores
from typeindex.cache.faults import Fault


@pytest.mark.parametrize("writes", [2, 100])
def test_it_is_read_again(tmp_path, monkeypatch, writes):
    path = tmp_path / "cache.db"
    read = stores._read_tables
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA synchronous = OFF")
        writer.execute("CREATE TABLE files2 (path, mtime, data)")

        def read_and_write(*arguments):
            tables = read(*arguments)
            if len(tables[0]) < writes:
                writer.execute("INSERT INTO files2 VALUES ('m', 0, zeroblob(10000))")
            return tables

        monkeypatch.setattr(stores, "_read_tables", read_and_write)
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        if writes == 2:
            assert len(stores.read_store(path)[0]) == 2
        else:
            with pytest.raises(Fault, match="it keeps changing"):
                stores.read_store(path)
