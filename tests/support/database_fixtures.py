"""The fixtures that give a test a database, and the choice of the databases on which it runs."""

from functools import partial

import pytest
from sqlalchemy import Engine, event

import typeindex
from support import lacking, postgres
from support.databases import CompiledStatements, Databases, execute
from support.mypy_runs import BINARY_STORE, JSON_FILES
from support.scans import STDLIB
from typeindex.scan.messages import cache_in

_QUICK = ("fsync=off", "full_page_writes=off", "autovacuum=off", "wal_level=minimal", "max_wal_senders=0")


def pytest_collection_modifyitems(config, items):
    """A test with a database runs on both, unless its nearest `databases` mark names only one."""

    def is_wanted(item):
        mark = item.get_closest_marker("databases")
        return not mark or "databases" not in item.fixturenames or item.callspec.params["databases"] in mark.args

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session", autouse=True)
def _statements_are_compiled_once():
    """Each command that a test runs opens the index anew, and would otherwise compile all its SQL again."""
    compiled = CompiledStatements()
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=compiled))


@pytest.fixture(scope="session")
def postgres_programs():
    return postgres.find_programs() or lacking("PostgreSQL")


@pytest.fixture(scope="session")
def server(postgres_programs):
    started = postgres.Server(postgres_programs, *_QUICK)
    yield started
    started.close()


@pytest.fixture(scope="session")
def _templates():
    """Databases that take seconds to fill, kept for the whole run."""
    return {}


@pytest.fixture(params=["sqlite", "postgres"])
def databases(request, tmp_path_factory, _templates):
    if request.param not in _templates:
        server = request.getfixturevalue("server") if request.param == "postgres" else None
        _templates[request.param] = Databases(tmp_path_factory.mktemp("databases"), server)
    return _templates[request.param]


@pytest.fixture
def shared_db(databases, _templates):
    """`shared_db(name, fill)` is a database that is filled once, for tests that only read."""

    def get(name, fill, like=None):
        if (databases, name) not in _templates:
            target = databases.new(like)
            with typeindex.open(target) as index:
                fill(index)
            _templates[databases, name] = target
        return _templates[databases, name]

    return get


@pytest.fixture
def empty_db(databases):
    """A path where no file is yet, or a PostgreSQL database without tables."""
    target = databases.new()
    yield target
    databases.drop(target)


@pytest.fixture
def seed_db(shared_db, check):
    """`seed_db(*forms)` is an index without snapshots that has stored the standard library, so a copy is quick to fill.

    The forms are `binary` and `json`, as `check` writes them, and `scanned`, as a scan for the running Python does.
    """
    caches = {
        "binary": lambda: check.seed(BINARY_STORE),
        "json": lambda: check.seed(JSON_FILES),
        "scanned": lambda: cache_in(STDLIB.folder()),
    }

    def fill(forms, index):
        for form in forms:
            index.ingest(caches[form](), project=form, jobs=1)
        tables = ("ti_current_module", "ti_snapshot_module", "ti_problem", "ti_snapshot", "ti_project")
        target = index._database.address
        execute(target, *(f"DELETE FROM {table}" for table in tables), "DELETE FROM ti_counter WHERE name = 'snapshot'")

    return lambda *forms: shared_db(("seed", *forms), partial(fill, forms))


@pytest.fixture
def seeded_db(shared_db, seed_db):
    """As `shared_db`, from a copy of a seed. So its tables may also have modules that no snapshot holds."""
    return partial(shared_db, like=seed_db("binary"))


@pytest.fixture
def stdlib_forms(request):
    """The forms of the standard library that `db` has stored, unless a `stdlib` mark names others.

    They change only the speed: a missing one must be decoded, and a spare one slows the copy, `verify` and `prune`.
    """
    return ("binary", "json") if "json_project" in request.fixturenames else ("binary",)


@pytest.fixture
def db(request, databases, seed_db, stdlib_forms):
    mark = request.node.get_closest_marker("stdlib")
    target = databases.new(like=seed_db(*(mark.args if mark else stdlib_forms)))
    yield target
    databases.drop(target)


@pytest.fixture
def index(db):
    with typeindex.open(db) as opened:
        yield opened
