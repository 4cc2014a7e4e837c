"""A large first ingest into SQLite, which builds the indexes after it has stored the modules."""

import logging
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import project_rows, run
from support.databases import execute

import typeindex
from typeindex.ingest import pipeline
from typeindex.ingest.enrich.public_names import Naming
from typeindex.ingest.store import first_load, modules

INDEXES = "SELECT name, sql FROM sqlite_master WHERE type = 'index' ORDER BY name"
KILLED = """
import os, sys, typeindex
from typeindex.ingest.store import first_load, modules

def store_and_die(*arguments, store=modules.store_batch):
    store(*arguments)
    os.kill(os.getpid(), 9)

first_load.LEAST_BYTES, modules.store_batch = 0, store_and_die
typeindex.open("x.db").ingest(sys.argv[1], jobs=2)
"""


@pytest.fixture
def folder(checked):
    return checked("x = 1")


@pytest.fixture
def indexes():
    """Those of a new x.db, with one that a user has added."""
    run("db", "upgrade", db="x.db")
    execute("x.db", 'CREATE INDEX "my own" ON ti_symbol (kind)')
    return execute("x.db", INDEXES)


def test_it_gives_the_same_index_and_readers_notice_nothing(folder, indexes, monkeypatch, caplog):
    run("ingest", folder, db="plain.db")
    # As in an index that was emptied. It would hardly grow, and still needs statistics of the rebuilt indexes.
    execute("x.db", "INSERT INTO ti_counter VALUES ('module', 9000), ('analyzed_module', 9000)")
    seen = []

    def store_and_look(*arguments, store=modules.store_batch):
        written = store(*arguments)
        seen.append((execute("x.db", INDEXES), execute("x.db", "SELECT id FROM ti_module")))
        return written

    monkeypatch.setattr(first_load, "LEAST_BYTES", 0)
    monkeypatch.setattr(modules, "store_batch", store_and_look)
    with caplog.at_level(logging.INFO, "typeindex"), typeindex.open("x.db") as index:
        index.ingest(folder, jobs=2)
        assert index.verify() == []
    assert not list(Path().glob("x.db-*"))
    assert "in one transaction" in caplog.text
    assert seen[-1] == (indexes, [])
    assert execute("x.db", INDEXES) == indexes
    assert ("ti_symbol_by_fullname",) in execute("x.db", "SELECT idx FROM sqlite_stat1")
    assert execute("x.db", "PRAGMA integrity_check") == [("ok",)]
    assert project_rows("x.db", "app") == project_rows("plain.db", "app")


def test_a_killed_one_leaves_the_index_as_it_was(folder, indexes):
    assert subprocess.run([sys.executable, "-c", KILLED, folder], check=False).returncode == -9
    assert execute("x.db", INDEXES) == indexes
    assert execute("x.db", "SELECT id FROM ti_module") == []


def test_names_and_packages_are_found_while_the_indexes_are_built(checked, monkeypatch):
    folder = checked("from json import JSONDecoder as JSONDecoder")
    threads = []

    def noting(function):
        return lambda *arguments: threads.append(threading.current_thread()) or function(*arguments)

    monkeypatch.setattr(first_load, "LEAST_BYTES", 0)
    monkeypatch.setattr(pipeline, "find_packages", noting(pipeline.find_packages))
    monkeypatch.setattr(Naming, "name_sets", noting(Naming.name_sets))
    interval = sys.getswitchinterval()
    with typeindex.open("x.db") as index:
        index.ingest(folder, jobs=2)
    named = "SELECT public_name FROM symbols WHERE fullname = 'json.decoder.JSONDecoder.decode'"
    assert execute("x.db", named) == [("json.JSONDecoder.decode",)]
    assert [thread.is_alive() for thread in threads] == [False, False]
    assert sys.getswitchinterval() == interval
