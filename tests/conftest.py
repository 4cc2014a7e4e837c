import shutil
import signal
import tarfile
from functools import partial

import pytest
from hypothesis import HealthCheck, settings
from support import ROOT, lacking, postgres, shop
from support.databases import Databases, execute
from support.mypy_runs import BINARY_STORE, JSON_FILES, Checker
from support.scans import STDLIB

import typeindex
from typeindex.scan import checker, run

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and so would the commands that tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _cache_folders(tmp_path_factory):
    STDLIB.home = tmp_path_factory.mktemp("stdlib")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path_factory.mktemp("kept")))
        yield


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.delenv("TYPEINDEX_DB", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def start_cold(monkeypatch):
    """A scan without a kept cache starts with the standard library checked, until a test calls `start_cold()`."""
    monkeypatch.setattr(run, "Checker", STDLIB.checker)
    return lambda: monkeypatch.setattr(run, "Checker", checker.Checker)


@pytest.fixture(scope="session")
def postgres_programs():
    return postgres.find_programs() or lacking("PostgreSQL")


@pytest.fixture(scope="session")
def server(postgres_programs):
    started = postgres.Server(postgres_programs, "fsync=off")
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
    """An index without snapshots. It has stored the standard library in both formats, so a copy is quick to fill."""

    def fill(index):
        for flags in (BINARY_STORE, JSON_FILES):
            index.ingest(check.seed(flags))
        tables = ("ti_current_module", "ti_snapshot_module", "ti_problem", "ti_snapshot", "ti_project")
        target = index._database.target
        execute(target, *(f"DELETE FROM {table}" for table in tables), "DELETE FROM ti_counter WHERE name = 'snapshot'")

    return shared_db("seed", fill)


@pytest.fixture
def seeded_db(shared_db, seed_db):
    """As `shared_db`, from a copy of `seed_db`. So its tables also have modules that no snapshot holds."""
    return partial(shared_db, like=seed_db)


@pytest.fixture
def db(databases, seed_db):
    target = databases.new(like=seed_db)
    yield target
    databases.drop(target)


@pytest.fixture
def index(db):
    with typeindex.open(db) as opened:
        yield opened


@pytest.fixture(scope="session")
def check(tmp_path_factory):
    """`check(folder, files)` writes sources and runs mypy on them."""
    return Checker(tmp_path_factory.mktemp("mypy"))


@pytest.fixture(scope="session")
def checked(check, tmp_path_factory):
    """`checked(files)` is a folder named `app` with a cache, made once. Tests must not change it."""
    folders = {}

    def get(files, flags=BINARY_STORE):
        key = repr((files, flags))
        if key not in folders:
            folders[key] = check(tmp_path_factory.mktemp("checked") / "app", files, flags)
        return folders[key]

    return get


@pytest.fixture
def indexed(index, checked):
    """`indexed(files)` is the index, with these sources in it."""

    def add(files, **options):
        assert index.ingest(checked(files), **options).is_complete
        return index

    return add


@pytest.fixture
def json_project(checked, tmp_path):
    """`json_project(files)` is a copy that a test may damage, with a cache of plain JSON files."""
    return lambda files: shutil.copytree(checked(files, JSON_FILES), tmp_path / "app")


@pytest.fixture(scope="session")
def zoo(checked):
    """`zoo(flags)` is a folder with the zoo package and its cache."""
    sources = {
        str(path.relative_to(ROOT / "tests")): path.read_text("utf-8")
        for path in sorted((ROOT / "tests/zoo").rglob("*.py*"))
        if path.suffix != ".pyc"
    }
    return lambda flags=BINARY_STORE: checked(sources, flags)


@pytest.fixture
def zoo_db(shared_db, zoo):
    return shared_db("zoo", lambda index: index.ingest(zoo(), project="zoo"))


@pytest.fixture
def zoo_index(zoo_db):
    with typeindex.open(zoo_db) as opened:
        yield opened


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """`sample(name)` is the folder of a real cache from someone else's repository."""
    source = ROOT.parent / "shared" / "samples"
    if not source.is_dir():
        pytest.skip("other people's caches are not in this repository, and ../shared/samples is absent")
    folder = tmp_path_factory.mktemp("samples")

    def get(name):
        if (source / name).is_dir():
            return source / name
        if not (folder / name).exists():
            with tarfile.open(source / f"{name}.tar.xz") as archive:
                archive.extractall(folder, filter="data")
        return folder / name

    return get


@pytest.fixture
def shop_db(shared_db, checked, json_project):
    return shared_db("shop", lambda index: shop.fill(index, checked, json_project("x = 1")))
