"""Ingests beside each other, beside readers and `prune`, on a cluster, and when things fail under them."""

import multiprocessing
import os
import resource
import shutil
import signal
import socket
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest
from support import IDS, postgres, rows, run, spawn
from support.databases import Databases, execute
from support.mypy_runs import BINARY_FILES
from support.scans import scanned

import typeindex
from typeindex import cluster
from typeindex.db import tables
from typeindex.db.database import Database
from typeindex.db.process_locks import process_locks
from typeindex.db.views import all_views
from typeindex.db.writer import writing
from typeindex.ingest import pipeline
from typeindex.ingest.parallel import task
from typeindex.ingest.store import claims, snapshots
from typeindex.ingest.store.transactions import Transactions

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

# The first has every library module that the others have.
SOURCES = ["import bisect, keyword\nx = 1", "import bisect\ny = ''", "import keyword\nz = b''"]
KEPT_MODULES = {"m", "bisect", "_bisect", "keyword", "typing", "types", "enum", "abc", "sys"}
COUNTS = """
    SELECT module_count, (SELECT count(*) FROM modules_history m WHERE m.snapshot_id = s.snapshot_id)
    FROM snapshots s"""
FORK = multiprocessing.get_context("fork")  # A new interpreter would cost more than the ingest.


def contents(index, project, source):
    """Projects share the rows of library modules, so those are read for the first source alone."""
    result = {}
    for view in all_views():
        names = [column.name for column in view.columns]
        if not view.is_history and "origin" in names and view.name != "members":  # That one only joins others.
            kept = ", ".join(name for name in names if name not in (*IDS, "project", "path"))
            own = "" if source == 0 or view.name == "modules" else "AND origin = 'first_party'"
            result[view.name] = Counter(
                rows(index, f"SELECT {kept} FROM {view.name} WHERE project = '{project}' {own}")
            )
    return result


@pytest.fixture(scope="module")
def apps(checked, tmp_path_factory):
    """A folder for each source. Its cache keeps a few modules, which are enough for writers to share out."""
    folders = []
    for source in SOURCES:
        folders.append(shutil.copytree(checked(source, BINARY_FILES), tmp_path_factory.mktemp("apps") / "app"))
        (cache,) = folders[-1].glob(".mypy_cache/3.*")
        for path in list(cache.rglob("*.ff")):
            if path.relative_to(cache).parts[0].partition(".")[0] not in KEPT_MODULES:
                path.unlink()
    return folders


@pytest.fixture(scope="module")
def clean(apps, tmp_path_factory):
    """An index that took the sources one after another, each as a project named by its number."""
    target = tmp_path_factory.mktemp("clean") / "clean.db"
    with typeindex.open(target) as index:
        for number, app in enumerate(apps):
            index.ingest(app, project=f"p{number}", jobs=1)
    return target


@pytest.fixture(scope="module")
def assert_as_if_alone(clean):
    """Takes the database, and the number of each project's source."""
    with typeindex.open(clean) as index:
        expected = [contents(index, f"p{source}", source) for source in range(len(SOURCES))]

    def check(target, sources):
        with typeindex.open(target) as index:
            assert not index.verify()
            assert sorted(rows(index, "SELECT project FROM snapshots")) == [(name,) for name in sorted(sources)]
            for source, project in {source: project for project, source in sources.items()}.items():
                assert contents(index, project, source) == expected[source]

    return check


def ingest_as_one_of_many(target, folder, project, start, heeds_claims):
    if not heeds_claims:
        claims.PATIENCE_SECONDS = 0
    start.wait()
    with typeindex.open(target) as index:
        assert index.ingest(folder, project=project, jobs=1).is_complete


def test_sixteen_writers_beside_a_reader_and_prune(apps, empty_db, assert_as_if_alone):
    sources = {f"p{number}": number % 3 for number in range(14)}
    start = FORK.Barrier(16)
    # The last two repeat the first, and must not add a snapshot. Two more ignore claims, and so clash with the rest.
    writers = [
        FORK.Process(
            target=ingest_as_one_of_many,
            args=(empty_db, apps[sources[name]], name, start, name not in ("p1", "p2")),
            daemon=True,
        )
        for name in [*sources, "p0", "p0"]
    ]
    for writer in writers:
        writer.start()
    looks = overtakings = 0
    with typeindex.open(empty_db) as index:
        while any(writer.is_alive() for writer in writers):
            time.sleep(0.2)
            if looks or index._database.stored_revision():
                assert all(said == held for said, held in rows(index, COUNTS))
                # Only once, or the writers would end by running alone, one by one.
                overtakings = overtakings or index.prune(keep=0).modules_freed
                looks += 1
    assert [writer.exitcode for writer in writers] == [0] * 16
    assert looks
    assert_as_if_alone(empty_db, sources)


def test_an_ingest_that_prune_keeps_overtaking_ends_alone(apps, empty_db, assert_as_if_alone, monkeypatch):
    freed = []
    real = Transactions.reserve

    def reserve(transactions, *arguments):
        if not transactions.is_exclusive and (count := other.prune().modules_freed):
            freed.append(count)
        return real(transactions, *arguments)

    monkeypatch.setattr(Transactions, "reserve", reserve)
    monkeypatch.setattr("typeindex.ingest.store.modules.MOST_LOCKS", 2)  # Small batches, so that little is redone.
    with typeindex.open(empty_db) as index, typeindex.open(empty_db) as other:
        index.ingest(apps[1], project="p", jobs=1)
    assert len(freed) == 2
    assert_as_if_alone(empty_db, {"p": 1})


def hold_claims(target, digests, is_holding):
    with claims.Claims(Transactions(Database(target))) as held:
        held.open()
        assert held.take(digests) == set(digests)
        is_holding.set()
        signal.pause()


def test_claimed_modules_are_left_to_their_holder_while_it_lives_and_patience_lasts(
    apps, empty_db, clean, assert_as_if_alone, monkeypatch
):
    run("db", "upgrade", db=empty_db)
    digests = dict(execute(clean, "SELECT name, digest FROM ti_module"))
    holders = {}
    for name in ("types", "typing"):
        is_holding = FORK.Event()
        holders[name] = FORK.Process(target=hold_claims, args=(empty_db, [digests[name]], is_holding), daemon=True)
        holders[name].start()
        assert is_holding.wait(60)
    seen = []
    real = claims.Claims.wait

    def wait(own):
        lacking = digests.keys() - {name for (name,) in execute(empty_db, "SELECT name FROM ti_module")}
        seen.append(sorted(lacking))
        holders["types"].kill()
        if "types" not in lacking:
            monkeypatch.setattr(own, "_patience", 0)
        real(own)

    monkeypatch.setattr(claims.Claims, "wait", wait)
    try:
        run("ingest", apps[0], "--project", "p", "--jobs", "1", db=empty_db)
    finally:
        for holder in holders.values():
            holder.kill()
            holder.join()
    assert (seen[0], seen[-1]) == (["types", "typing"], ["typing"])
    assert_as_if_alone(empty_db, {"p": 0})


def test_shared_writers_wait_only_for_what_they_share_and_past_any_timeout(server, tmp_path):
    target = Databases(tmp_path, server).new()
    impatient = f"{target}&options={quote('-c lock_timeout=20 -c statement_timeout=700')}"
    run("db", "upgrade", db=target)

    def steps(key):
        return [
            lambda writer: writer.lock([key]),
            lambda writer: writer.insert_missing(tables.type_.c.id, [(key, "any", "", "Any", None)]),
            lambda writer: writer.advance(f"counter {key}"),
        ]

    def take(step, results):
        with closing(Database(impatient)) as database, writing(database, shared=True) as writer:
            results[step] = step(writer)

    clashing, apart, results = steps(1), steps(2), {}
    threads = [threading.Thread(target=take, args=(step, results)) for step in clashing]
    with closing(Database(target)) as database, writing(database, shared=True) as first:
        assert [step(first) for step in steps(1)] == [None, {1}, 1]
        for thread in threads:
            thread.start()
        for step in apart:
            take(step, results)
        time.sleep(1)
        assert [results.pop(step) for step in apart] == [None, {2}, 1]
        assert not results
    for thread in threads:
        thread.join()
    assert [results[step] for step in clashing] == [None, set(), 2]


def test_the_planner_is_not_left_to_think_that_a_refilled_table_is_empty(server, tmp_path, monkeypatch):
    target, seen = Databases(tmp_path, server).new(), []
    watched = {"ti_symbol", "ti_occurrence", "ti_current_module"}

    def thought_empty():
        return watched & {name for (name,) in execute(target, "SELECT relname FROM pg_class WHERE reltuples = 0")}

    def look_before(module, name):
        step = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: (seen.append(thought_empty()), step(*arguments))[1])

    with scanned(tmp_path / "app", {"m.py": "print(1)"}) as add, typeindex.open(target) as index:
        add(index, "gone")
        index.remove("gone")
        # As autovacuum may leave an index that is too old to grow by half with one scan.
        execute(target, "ANALYZE", "UPDATE ti_counter SET value = 1000000 WHERE name LIKE 'analyzed%'")
        assert thought_empty() == watched
        look_before(pipeline, "infer_targets")
        look_before(snapshots, "_link")
        add(index, "app")
    assert [*seen, thought_empty()] == [{"ti_occurrence", "ti_current_module"}, {"ti_current_module"}, set()]


def test_indexes_in_two_schemas_share_no_lock(server, tmp_path):
    target = Databases(tmp_path, server).new()
    execute(target, "CREATE SCHEMA a", "CREATE SCHEMA b")
    with ExitStack() as stack:
        for schema in "ab":
            database = stack.enter_context(closing(Database(f"{target}&options={quote(f'-c search_path={schema}')}")))
            database.prepare(create=True)
            assert stack.enter_context(process_locks(database)).take([1]) == [1]
            stack.enter_context(writing(database)).lock([2])
        assert stack.enter_context(process_locks(database)).take([1, 2, 3]) == [3]


def test_a_full_disk(apps, tmp_path, assert_as_if_alone):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    process = spawn("ingest", apps[0], "--project", "p", preexec_fn=limit)
    errors = process.communicate()[1]
    assert (process.returncode, errors.startswith("error: typeindex.db: "), errors.count("\n")) == (2, True, 1)
    run("ingest", apps[0], "--project", "p")
    assert_as_if_alone("typeindex.db", {"p": 0})
    assert [path.name for path in tmp_path.iterdir()] == ["typeindex.db"]


def test_a_restarted_server_is_waited_for_and_a_lost_one_reported(
    apps, postgres_programs, tmp_path, monkeypatch, assert_as_if_alone
):
    server = postgres.Server(postgres_programs, "fsync=off")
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
            index.ingest(apps[0], project="p")
            assert not faults
            faults.append(server.stop)
            monkeypatch.setattr(task, "RETRY_SECONDS", 0.1)
            with pytest.raises(typeindex.DatabaseError, match="onnection"):
                index.ingest(apps[1], project="q")
        server.start()
        assert_as_if_alone(target, {"p": 0})
    finally:
        server.close()


def test_a_cluster_that_loses_a_worker(apps, server, tmp_path, assert_as_if_alone):
    from distributed import Client, LocalCluster  # Its import is slow.

    target = Databases(tmp_path, server).new()
    run("db", "upgrade", db=target)
    for number in range(4):
        shutil.copytree(apps[number % 3], tmp_path / f"fleet/p{number}")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, local_directory=str(tmp_path / "dask")) as local, Client(local) as client:
        pids = client.run(os.getpid)
        process = spawn("ingest", "fleet", "--scheduler", local.scheduler_address, "--db", target)
        # Ids have been taken, so a worker is decoding the modules that it has claimed.
        while not execute(target, "SELECT 1 FROM ti_counter") and process.poll() is None:
            time.sleep(0.1)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(pids[busy], signal.SIGKILL)
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert_as_if_alone(target, {f"fleet/p{number}": number % 3 for number in range(4)})


def test_a_cluster_that_cannot_be_used(apps, server, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        command = ("ingest", apps[0], "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        assert "can only write to PostgreSQL" in run(*command, status=2).stderr
        assert "cannot reach the Dask scheduler" in run(*command, db=Databases(tmp_path, server).new(), status=2).stderr
