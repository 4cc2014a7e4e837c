"""Storing the standard library takes a second, so that is done once for all scans."""

import pytest
from support.databases import execute
from support.scans import STDLIB

from typeindex.scan.messages import cache_in


@pytest.fixture
def db(databases, shared_db):
    """An index without snapshots that has stored the standard library of the running Python."""

    def fill(index):
        index.ingest(cache_in(STDLIB.folder()), project="seed")
        tables = ("ti_current_module", "ti_snapshot_module", "ti_problem", "ti_snapshot", "ti_project")
        target = index._database.target
        execute(target, *(f"DELETE FROM {table}" for table in tables), "DELETE FROM ti_counter WHERE name = 'snapshot'")

    target = databases.new(like=shared_db("scanned stdlib", fill))
    yield target
    databases.drop(target)
