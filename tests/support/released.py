"""The indexes that releases wrote, which scripts/freeze_release.py keeps in tests/data/released."""

import json
import lzma
import shlex
import subprocess
import tarfile
from collections import Counter
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from click.testing import CliRunner

from support import ROOT
from support.databases import execute, is_postgres
from typeindex.cli.main import cli

FOLDER = ROOT / "tests/data/released"
_PLAIN = {str, int, type(None)}


class Release:
    """One release's frozen index, its inputs, and what the release itself read from it."""

    def __init__(self, folder):
        self.folder = folder
        self.version = folder.name
        self.manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
        self.steps = self.manifest["steps"]

    @cached_property
    def _recorded(self):
        return json.loads(lzma.decompress((self.folder / "recorded.json.xz").read_bytes()))

    def recorded(self, part, target):
        """The `views` or the `answers`. For PostgreSQL the file has only those that differ from SQLite's."""
        return self._recorded["sqlite"][part] | (self._recorded["postgres"][part] if is_postgres(target) else {})

    def restore_file(self, path):
        Path(path).write_bytes(lzma.decompress((self.folder / "index.db.xz").read_bytes()))
        return path

    def restore(self, databases):
        """A new database that holds the index as the release left it."""
        target = databases.new()
        if not databases.server:
            return self.restore_file(target)
        dump = lzma.decompress((self.folder / "index.sql.xz").read_bytes())
        command = [databases.server.programs / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--quiet", target]
        result = subprocess.run(command, input=dump, capture_output=True)
        assert result.returncode == 0, result.stderr
        return target

    def unpack_inputs(self, folder):
        with tarfile.open(self.folder / "inputs.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        return folder


def releases():
    return [Release(path.parent) for path in sorted(FOLDER.glob("*/manifest.json"))]


def released_view_digests():
    return {release.manifest["revision"]: release.manifest["views_digest"] for release in releases()}


def invoke(command, target):
    """A command line as the plan writes it, with whatever status it ends."""
    return CliRunner().invoke(cli, [*shlex.split(command), "--db", str(target)], catch_exceptions=False)


def read_view(index, name, columns=("*",)):
    """Its columns, and its rows in a form that is the same on both databases."""
    with index.sql(f"SELECT {', '.join(columns)} FROM {name}") as found:
        rows = [[value if type(value) in _PLAIN else _plain(value) for value in row] for row in found]
        return {"columns": list(found.columns), "rows": sorted(rows, key=repr)}


def _plain(value):
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return int(value)


def differences(index, views):
    """For each recorded view that no longer gives its rows: a few that it lost, and a few that it gained."""
    found = {}
    for name, then in views.items():
        now = read_view(index, name, then["columns"])
        if now != then:
            old, new = (Counter(map(tuple, view["rows"])) for view in (then, now))
            found[name] = {"lost": list(old - new)[:3], "gained": list(new - old)[:3]}
    return found


def snapshot_identities(target):
    """What a refresh must leave as it is."""
    return execute(target, "SELECT snapshot_id, project, label, python_version, taken_at FROM snapshots ORDER BY 1")


def repeat(release, step, target):
    """Runs one of the commands that filled the index, which must find the snapshot that it once made."""
    then = release.steps[step]
    result = invoke(f"{then['command']} --jobs 1 --format json", target)
    assert result.exit_code == then["status"], (step, result.output)
    (outcome,) = json.loads(result.stdout)
    assert (outcome["status"], outcome["snapshot_id"]) == ("unchanged", then["snapshot_id"]), step
