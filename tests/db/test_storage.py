"""Other users, other writers, and servers or host programs that are set up in their own way."""

import logging
import multiprocessing
import os
import pwd
import sqlite3
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from sqlalchemy import Boolean, Column, MetaData, Table, text
from support import run
from support.databases import Databases, execute

import typeindex
from typeindex.db import sqlite, tables
from typeindex.db.backend import UnstorableText
from typeindex.db.database import Database
from typeindex.db.writer import writing
from typeindex.errors import DatabaseError


@contextmanager
def prepared(target):
    with closing(Database(target)) as database:
        database.prepare(create=True)
        yield database


def add_project(database, number, name):
    with writing(database) as writer:
        writer.insert(tables.project, [(number, name, None, None)])


def project_names(database):
    with database.reading() as connection:
        return connection.scalars(text("SELECT name FROM ti_project ORDER BY id")).all()


def answer_as_nobody(path, pipe):
    nobody = pwd.getpwnam("nobody")
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)
    database = Database(path)
    while pipe.recv():
        pipe.send(project_names(database))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("folder_mode", [0o755, 0o777])
def test_a_second_user_gets_current_answers_and_leaves_no_files(folder_mode):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(folder_mode)
        path = Path(folder, "index.db")
        with prepared(path) as owner:
            add_project(owner, 1, "a")
            project_names(owner)
        path.chmod(0o644)
        ours, theirs = multiprocessing.Pipe()
        reader = multiprocessing.get_context("fork").Process(target=answer_as_nobody, args=(path, theirs), daemon=True)
        reader.start()
        theirs.close()

        def ask():
            ours.send(True)
            return ours.recv()

        assert ask() == ["a"]
        assert os.listdir(folder) == ["index.db"]
        with prepared(path) as owner:
            add_project(owner, 2, "b")
            assert ask() == ["a", "b"]
        execute(path, "DELETE FROM ti_project WHERE id = 1")
        assert ask() == ["b"]
        ours.send(False)
        reader.join()
        assert os.listdir(folder) == ["index.db"]


def test_a_read_without_locks_notices_a_change(tmp_path, monkeypatch):
    with prepared(tmp_path / "x.db"):
        os.utime(tmp_path / "x.db", (0, 0))
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(DatabaseError, match="changed it while"), Database(tmp_path / "x.db").reading():
        execute(tmp_path / "x.db", "CREATE TABLE mine (x)")


def test_a_writer_says_that_it_waits(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sqlite, "_QUIET_WAIT", 0.02)
    with prepared("x.db") as database, closing(sqlite3.connect("x.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.5, other.rollback).start()
        add_project(database, 1, "a")
    assert caplog.text.count("waiting for another process") == 1


def test_an_old_sqlite_is_refused(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "needs SQLite 3.35" in run("projects", status=2).stderr


def test_the_host_programs_adapters_are_neither_used_nor_changed(monkeypatch):
    assert (type(None), sqlite3.PrepareProtocol) not in sqlite3.adapters
    monkeypatch.setitem(sqlite3.adapters, (bool, sqlite3.PrepareProtocol), str)
    flags = Table("flags", MetaData(), Column("flag", Boolean))
    with prepared("x.db") as database, writing(database) as writer:
        flags.create(writer.connection)
        writer.insert(flags, [(True,), (False,), (None,)] * 15)
    assert execute("x.db", "SELECT flag FROM flags") == [(1,), (0,), (None,)] * 15


def test_statements_are_logged_with_their_times(empty_db, caplog):
    with prepared(empty_db) as database, caplog.at_level(logging.DEBUG, "typeindex.sql"):
        add_project(database, 1, "a")
        project_names(database)
        with database.user_query("SELECT 42", {}):
            pass
    for statement in ("INSERT INTO ti_project -- 1 rows", "SELECT name FROM ti_project", "SELECT 42", "COMMIT"):
        assert f" ms: {statement}" in caplog.text


def test_postgres_writers_share_a_lock_whatever_their_path_and_timeout(server, tmp_path, caplog):
    target = Databases(tmp_path, server).new()
    execute(target, "CREATE SCHEMA staging")
    options = quote("-c search_path=staging,public -c statement_timeout=500")
    with prepared(target) as first, prepared(f"{target}&options={options}") as second:
        waiting = threading.Thread(target=add_project, args=(second, 1, "a"))
        with first.writing():
            waiting.start()
            waiting.join(1)
            assert waiting.is_alive()
        waiting.join()
        assert project_names(first) == ["a"]
    assert "using the index in the schema public, since staging" in caplog.text


def test_postgres_urls_are_read_as_libpq_reads_them(server):
    name, folder = server.create(), quote(str(server.folder), safe="")
    for hosts in (folder, f"{folder}%2Fabsent:5432,{folder}:5432", f"{folder}%2Fabsent,{folder}"):
        output = run("db", "upgrade", db=f"postgresql://postgres:hunter2@{hosts}/{name}").stdout
        assert "revision" in output
        assert "hunter2" not in output


def test_postgres_in_latin1(server, monkeypatch):
    server.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'")
    target = server.url("latin")
    assert "its encoding is LATIN1" in run("db", "upgrade", db=target, status=2).stderr
    monkeypatch.setattr("typeindex.db.postgres.Postgres.require_unicode", lambda *_: None)
    with prepared(target) as database, typeindex.open(target) as index:
        assert database.backend.can_store("é")
        assert not database.backend.can_store("é名")
        with pytest.raises(UnstorableText, match="LATIN1, has no character '名'"):
            add_project(database, 1, "名前")
        with pytest.raises(UnstorableText, match="'名'"), index.sql("SELECT '名'"):
            pass


def test_only_the_project_that_latin1_cannot_hold_fails(server, checked, tmp_path, monkeypatch):
    server.execute("CREATE DATABASE latin_fleet TEMPLATE template0 ENCODING 'LATIN1'")
    monkeypatch.setattr("typeindex.db.postgres.Postgres.require_unicode", lambda *_: None)
    (tmp_path / "fleet.csv").write_text(f"path,project\n{checked('名前 = 1')},japan\n{checked('x = 1')},plain\n")
    with typeindex.open(server.url("latin_fleet")) as index:
        failed, added = index.ingest(manifest="fleet.csv", jobs=1).snapshots
    assert (failed.status, added.status) == ("failed", "added")
    assert "the module m cannot be stored" in failed.message
