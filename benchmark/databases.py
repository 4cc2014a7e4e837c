"""Fresh databases of either kind."""

import importlib
import itertools
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import psycopg


class Server(Protocol):
    """The tests' server, which has no annotations."""

    def start(self) -> None: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...
    def execute(self, statement: str) -> None: ...
    def create(self, template: str | None = None) -> str: ...
    def url(self, name: str) -> str: ...


@contextmanager
def postgres_server(*settings: str) -> Iterator[Server]:
    """Apart from `settings` it has the default ones, so each commit is durable."""
    support = importlib.import_module("tests.support.postgres")
    if (programs := support.find_programs()) is None:
        raise SystemExit("The benchmark needs PostgreSQL's server programs. Install them, or pass --only sqlite.")
    with closing(support.Server(programs, *settings)) as server:
        yield server


class SQLite:
    name = "SQLite"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = itertools.count()

    def new(self) -> str:
        return str(self._folder / f"index{next(self._numbers)}.db")

    def copy(self, target: str) -> str:
        return shutil.copyfile(target, self.new())

    def size(self, target: str) -> int:
        return sum(path.stat().st_size for path in (Path(target), Path(f"{target}-wal")) if path.exists())

    def for_reading(self, target: str) -> str:
        return target

    def settle(self, target: str) -> None:
        """Nothing is left to do once the last connection closes."""


class Postgres:
    name = "PostgreSQL"

    def __init__(self, server: Server) -> None:
        self.server = server

    def new(self) -> str:
        return self.server.url(self.server.create())

    def copy(self, target: str) -> str:
        return self.server.url(self.server.create(template=urlsplit(target).path.removeprefix("/")))

    def size(self, target: str) -> int:
        with psycopg.connect(target) as connection:
            ((size,),) = connection.execute("SELECT pg_database_size(current_database())")
        return int(size)

    def for_reading(self, target: str) -> str:
        """The dashboard's console refuses a superuser."""
        with psycopg.connect(target, autocommit=True) as connection:
            if not connection.execute("SELECT FROM pg_roles WHERE rolname = 'viewer'").rowcount:
                connection.execute("CREATE ROLE viewer LOGIN")
            connection.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO viewer")
        return target.replace("postgres@", "viewer@")

    def settle(self, target: str) -> None:
        """Vacuums now, as the server would within a minute, so that this falls in no measurement."""
        with psycopg.connect(target, autocommit=True) as connection:
            connection.execute("VACUUM")
            connection.execute("CHECKPOINT")


Databases = SQLite | Postgres
