"""A real PostgreSQL server, on a Unix socket in a temporary folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg


def find_programs():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name), reverse=True)
    if on_path := shutil.which("initdb"):
        folders.append(Path(on_path).resolve().parent)
    return next((folder for folder in folders if (folder / "initdb").exists()), None)


class Server:
    def __init__(self, programs, *settings):
        self.programs = programs
        self.settings = settings
        # A socket's path is limited to about 100 bytes, which pytest's folders can pass.
        home = os.environ.get("TYPEINDEX_TEST_SERVERS", "/tmp")
        self.folder = Path(tempfile.mkdtemp(prefix="typeindex-pg-", dir=home))
        self.is_root = os.geteuid() == 0
        if self.is_root:
            shutil.chown(self.folder, "postgres")
            self.folder.chmod(0o750)  # For a test that gives up root's right to enter any folder.
        self._numbers = itertools.count()
        self._connection = None
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()
        # From version 15 on, a copy goes through the write-ahead log unless it is told not to, which is slower.
        self._strategy = "STRATEGY file_copy" if float((self.folder / "data/PG_VERSION").read_text()) >= 15 else ""

    def _run(self, program, *arguments):
        # The server refuses to run as root.
        command = [self.programs / program, *arguments]
        subprocess.run(
            command, cwd=self.folder, check=True, capture_output=True, user="postgres" if self.is_root else None
        )

    def start(self):
        settings = " ".join(f"-c {setting}" for setting in ("listen_addresses=", *self.settings))
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", f"-k {self.folder} {settings}", "start")

    def stop(self):
        if self._connection:
            self._connection.close()
            self._connection = None
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name, user="postgres"):
        return f"postgresql://{user}@/{name}?host={self.folder}"

    def execute(self, statement):
        self._connection = self._connection or psycopg.connect(self.url("postgres"), autocommit=True)
        self._connection.execute(statement)

    def create(self, template=None):
        """Its collation is a dictionary's where the server has ICU, as on most real servers."""
        name = f"db{next(self._numbers)}"
        try:
            source = template or "template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
            self.execute(f"CREATE DATABASE {name} TEMPLATE {source} {self._strategy}")
        except (psycopg.errors.SyntaxError, psycopg.errors.FeatureNotSupported):
            self.execute(f"CREATE DATABASE {name}")
        return name

    def drop(self, name):
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")
