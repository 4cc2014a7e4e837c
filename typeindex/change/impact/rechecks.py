"""Has mypy check the selected projects again, and keeps what it finds."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Final, NamedTuple

import orjson
from sqlalchemy import Connection, delete, insert, select

from typeindex.cluster import map_on_cluster
from typeindex.db import tables as t
from typeindex.db.database import Database
from typeindex.db.sql import among
from typeindex.scan.recipes import NewError, Rechecked, RecheckRequest

_LOGIC: Final = 8
"""Raise it when the same upgrade should give other errors, so that those which were kept no longer count."""
_kept = t.recheck.c


class CheckKey(NamedTuple):
    """What the findings of one check are kept under."""

    snapshot_id: int
    upgrade: str


def key_of(snapshot_id: int, request: RecheckRequest, *, trust_config: bool) -> CheckKey:
    """The key covers what the files are, and not where, so that findings outlast a move."""
    recipe = request.recipe
    parts: list[object] = [_LOGIC, request.python, trust_config and recipe.request.trust_config]
    parts += [recipe.source_digest, recipe.editable_digest, recipe.versions]
    for release in sorted(request.releases, key=lambda release: release.package.name):
        required = [(name, release.recipe.versions.get(name)) for name in release.required]
        parts += [
            release.package,
            release.recipe.source_digest,
            release.recipe.versions.get(release.package.name),
            required,
        ]
    return CheckKey(snapshot_id, hashlib.sha256(ascii(parts).encode()).hexdigest()[:32])


def kept_errors(connection: Connection, keys: Sequence[CheckKey]) -> dict[CheckKey, Rechecked]:
    query = select(t.recheck).where(among(_kept.snapshot_id, (key.snapshot_id for key in keys)))
    rows = connection.execute(query.where(among(_kept.upgrade, (key.upgrade for key in keys)))).all() if keys else []
    return {CheckKey(id_, key): Rechecked(list(map(NewError._make, orjson.loads(text)))) for id_, key, text in rows}


def keep(database: Database, results: Mapping[CheckKey, Rechecked]) -> None:
    """Stores the findings of the checks that ran, unless a snapshot has gone meanwhile."""
    found = {key: result.errors for key, result in results.items() if result.failure is None}
    if not found:
        return
    database.prepare(create=False)
    with database.writing() as connection:
        ids = set(connection.scalars(select(t.snapshot.c.id).where(among(t.snapshot.c.id, (id_ for id_, _ in found)))))
        for (snapshot_id, upgrade), errors in found.items():
            connection.execute(delete(t.recheck).where(_kept.snapshot_id == snapshot_id, _kept.upgrade == upgrade))
            if snapshot_id in ids:
                text = orjson.dumps(list(map(tuple, errors))).decode()
                connection.execute(insert(t.recheck).values(snapshot_id=snapshot_id, upgrade=upgrade, errors=text))


def run_checks(requests: Sequence[RecheckRequest], jobs: int, scheduler: str | None) -> Iterator[tuple[int, Rechecked]]:
    """Gives each request's number and result. mypy runs in child processes, so threads keep all cores busy."""
    from typeindex.scan.recheck import recheck  # It is slow to import.

    if scheduler:
        with closing(map_on_cluster(scheduler, recheck, requests, _lost)) as results:
            yield from results
    elif jobs == 1 or len(requests) == 1:
        yield from enumerate(map(recheck, requests))
    else:
        pool = ThreadPoolExecutor(jobs)
        try:
            yield from enumerate(pool.map(recheck, requests))
        finally:
            pool.shutdown(cancel_futures=True)


def _lost(_request: RecheckRequest, cause: str) -> Rechecked:
    return Rechecked(failure=f"the cluster could not run it: {cause}")
