"""Ingests beside each other, beside readers and `prune`, on a cluster, and when things fail under them."""

import os
import resource
import shutil
import signal
import socket
import time

import pytest
from distributed import Client, LocalCluster
from support import postgres, project_rows, records, rows, run, spawn
from support.databases import Databases, execute

import typeindex
from typeindex.ingest.parallel import cluster, task

SOURCES = ["import decimal\nx = 1", "import decimal, json\ny = ''", "import json\nz = b''"]
COUNTS = """
    SELECT module_count, (SELECT count(*) FROM modules_history m WHERE m.snapshot_id = s.snapshot_id)
    FROM snapshots s"""


def assert_as_if_alone(target, clean, folders):
    run("db", "verify", db=target)
    assert [snapshot["project"] for snapshot in records("snapshots", db=target)] == sorted(folders)
    for folder in set(folders.values()):
        run("ingest", folder, "--project", "clean", db=clean)
        expected = project_rows(clean, "clean", without=["path"])
        assert (
            project_rows(target, max(name for name in folders if folders[name] == folder), without=["path"]) == expected
        )


def test_eight_writers_beside_a_reader_and_prune(checked, empty_db, db):
    folders = {f"p{number}": checked(SOURCES[number % 3]) for number in range(7)}
    # The eighth repeats the first, and must not add a second snapshot.
    writers = [
        spawn("ingest", folder, "--project", name, "--db", empty_db)
        for name, folder in [*folders.items(), ("p0", folders["p0"])]
    ]
    looks = 0
    with typeindex.open(empty_db) as index:
        while any(writer.poll() is None for writer in writers):
            time.sleep(0.1)
            if looks or index._database.stored_revision():
                assert all(said == held for said, held in rows(index, COUNTS))
                index.prune(keep=0)
                looks += 1
    # On a slow machine a writer may wait long enough to say so.
    waiting = f"note: {empty_db}: waiting for another process, which has locked the database.\n"
    assert [(writer.communicate()[1].replace(waiting, ""), writer.returncode) for writer in writers] == [("", 0)] * 8
    assert looks
    assert_as_if_alone(empty_db, db, folders)


def test_an_ingest_that_prune_overtakes_starts_again(checked, empty_db, db):
    freed = []
    with typeindex.open(empty_db) as index, typeindex.open(empty_db) as other:
        index.ingest(
            checked(SOURCES[0]),
            project="p",
            jobs=1,
            progress=lambda *_: freed or freed.append(other.prune().modules_freed),
        )
    assert freed[0] > 0
    assert_as_if_alone(empty_db, db, {"p": checked(SOURCES[0])})


def test_a_full_disk(checked, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    process = spawn("ingest", checked(SOURCES[0]), "--project", "p", preexec_fn=limit)
    errors = process.communicate()[1]
    assert (process.returncode, errors.startswith("error: typeindex.db: "), errors.count("\n")) == (2, True, 1)
    run("ingest", checked(SOURCES[0]), "--project", "p")
    assert_as_if_alone("typeindex.db", "clean.db", {"p": checked(SOURCES[0])})


def test_a_restarted_server_is_waited_for_and_a_lost_one_reported(checked, postgres_programs, tmp_path, monkeypatch):
    server = postgres.Server(postgres_programs)
    try:
        target = Databases(tmp_path, server).new()
        faults = [lambda: (server.stop(), server.start())]
        with typeindex.open(target) as index:
            real = type(index._database.backend).insert

            def insert(backend, connection, table, found):
                if table.name == "ti_snapshot_module" and faults:  # In the middle of the last transaction.
                    faults.pop()()
                real(backend, connection, table, found)

            monkeypatch.setattr(type(index._database.backend), "insert", insert)
            index.ingest(checked(SOURCES[0]), project="p")
            assert not faults
            faults.append(server.stop)
            monkeypatch.setattr(task, "RETRY_SECONDS", 0.1)
            with pytest.raises(typeindex.DatabaseError, match="onnection"):
                index.ingest(checked(SOURCES[1]), project="q")
        server.start()
        assert_as_if_alone(target, "clean.db", {"p": checked(SOURCES[0])})
    finally:
        server.close()


def test_a_cluster_that_loses_a_worker(checked, server, tmp_path):
    target = Databases(tmp_path, server).new()
    run("db", "upgrade", db=target)
    for number in range(8):
        shutil.copytree(checked(SOURCES[number % 3]), tmp_path / f"fleet/p{number}")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, local_directory=str(tmp_path / "dask")) as local, Client(local) as client:
        pids = client.run(os.getpid)
        process = spawn("ingest", "fleet", "--scheduler", local.scheduler_address, "--db", target)
        while not execute(target, "SELECT 1 FROM ti_module LIMIT 1") and process.poll() is None:
            time.sleep(0.02)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(pids[busy], signal.SIGKILL)
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert_as_if_alone(target, "clean.db", {f"fleet/p{number}": checked(SOURCES[number % 3]) for number in range(8)})


def test_a_cluster_that_cannot_be_used(checked, server, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        command = ("ingest", checked(SOURCES[0]), "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        assert "can only write to PostgreSQL" in run(*command, status=2).stderr
        assert "cannot reach the Dask scheduler" in run(*command, db=Databases(tmp_path, server).new(), status=2).stderr
