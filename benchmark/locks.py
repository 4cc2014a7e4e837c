"""The section on writers side by side: how long an ingest keeps others out, and whether two of them share the work."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Final, NamedTuple

import psycopg

from benchmark import fleet, torch_projects
from benchmark.databases import Databases, Postgres
from benchmark.measure import REPEATS, measure, started, typeindex
from benchmark.table import Row, compared
from typeindex import open as open_index

_MOST_EXCLUSIVE: Final = 0.05
_MOST_DECODED: Final = 1.1
_SAMPLE_SECONDS: Final = 0.002
_FIRST_PROJECT: Final = 7
"""It brings the standard library and click."""
_SMALL_PROJECT: Final = 3
"""It adds httpx and pydantic."""
# The server's own account. The lock on the whole index is the advisory one with two keys; a counter's row is held
# from its update to the commit; and a link is the transaction that has locked a key and reads `ti_project`.
_STATE: Final = """
    SELECT count(*) > 0, coalesce(bool_or(keeps_all_out), false), coalesce(bool_or(has_key AND reads_projects), false)
    FROM (
        SELECT bool_or(mode = 'ExclusiveLock' AND objsubid = 2
                       OR mode = 'RowExclusiveLock' AND relation = 'ti_counter'::regclass) AS keeps_all_out,
               bool_or(mode = 'ExclusiveLock' AND objsubid = 1) AS has_key,
               bool_or(relation = 'ti_project'::regclass) AS reads_projects
        FROM pg_stat_activity a LEFT JOIN pg_locks l ON l.pid = a.pid AND granted
        WHERE application_name = 'typeindex' AND datname = current_database()
        GROUP BY a.pid
    ) AS sessions"""


class _Times(NamedTuple):
    """The seconds of an ingest, by what it held."""

    connected: float
    """From its first connection to its last, which leaves out the start of Python, as on a cluster's worker."""
    exclusive: float
    """Under any lock that keeps out all writers, or those of its project."""
    serial: float
    """Under one that keeps out all writers."""


def _sampled(target: str, project: Path) -> _Times:
    """With one process, as on a cluster's worker."""
    connected = exclusive = serial = 0.0
    with (
        psycopg.connect(target, autocommit=True) as connection,
        started(typeindex(target, "ingest", project, "--jobs", "1")) as process,
    ):
        before = time.perf_counter()
        while process.poll() is None:
            time.sleep(_SAMPLE_SECONDS)
            ((is_connected, keeps_all_out, is_linking),) = connection.execute(_STATE, prepare=True)
            now = time.perf_counter()
            connected += (now - before) * is_connected
            exclusive += (now - before) * (keeps_all_out or is_linking)
            serial += (now - before) * keeps_all_out
            before = now
    if process.returncode or not exclusive:
        raise RuntimeError(f"The ingest of {project} exited with {process.returncode}, or was seen under no lock.")
    return _Times(connected, exclusive, serial)


def _index(databases: Databases, projects: Sequence[Path] = ()) -> str:
    """The schema is made beforehand, since that happens once and not for each ingest."""
    target = databases.new()
    command = typeindex(target, "ingest", *projects) if projects else typeindex(target, "db", "upgrade")
    measure(command, watch_memory=False)
    return target


def _lock_rows(databases: Databases, title: str, runs: Sequence[_Times]) -> Iterator[Row]:
    connected, exclusive, serial = map(sum, zip(*runs, strict=True))
    for lock, seconds in (("an exclusive lock", exclusive), ("a lock that keeps out every other writer", serial)):
        milliseconds = (1000 * seconds / len(runs), 1000 * connected / len(runs))
        yield compared(f"{title}: time under {lock}", databases.name, *milliseconds, "ms", _MOST_EXCLUSIVE)


def _sharing_row(databases: Databases) -> Row:
    target = _index(databases)
    with ExitStack() as stack:
        workers = [
            stack.enter_context(
                started(typeindex(target, "ingest", project, "--jobs", "1", "--format", "json"), stdout=subprocess.PIPE)
            )
            for project in (torch_projects.default(), torch_projects.elsewhere())
        ]
        shares = [json.loads(worker.communicate()[0])[0]["new_modules"] for worker in workers]
    # Every module that goes to a decoder takes an id first.
    query = "SELECT value, (SELECT count(*) FROM ti_module) FROM ti_counter WHERE name = 'module'"
    with open_index(target) as index, index.sql(query) as found:
        ((decoded, stored),) = (map(int, map(str, row)) for row in found)
    return Row(
        "Two workers that meet torch at once: modules decoded, against those stored",
        databases.name,
        f"{decoded:,}",
        " + ".join(f"{share:,}" for share in shares),
        f"{decoded / stored:.3f}",
        str(_MOST_DECODED),
        decoded / stored <= _MOST_DECODED,
    )


def rows(databases: Databases) -> Iterator[Row]:
    if isinstance(databases, Postgres):  # A SQLite file has one writer at a time.
        yield from _lock_rows(databases, "Ingest of torch", [_sampled(_index(databases), torch_projects.default())])
        first, small = fleet.checkout(_FIRST_PROJECT), fleet.checkout(_SMALL_PROJECT)
        runs = [_sampled(_index(databases, [first]), small) for _ in range(REPEATS)]
        yield from _lock_rows(databases, "Ingest of a small project with new libraries", runs)
    yield _sharing_row(databases)
