"""Freeze an index that a release wrote, for the tests in tests/promises.

    python scripts/freeze_release.py 321f0ef

It takes that commit out of git, lets it follow tests/data/released/plan.toml on SQLite and on PostgreSQL, and writes
tests/data/released/VERSION. It needs the development environment and PostgreSQL's programs.
"""

import hashlib
import importlib
import io
import json
import lzma
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import venv
from contextlib import chdir, closing
from pathlib import Path
from sqlite3 import connect
from typing import Any

import click

ROOT = Path(__file__).resolve().parent.parent
RELEASED = ROOT / "tests/data/released"
PLAN = tomllib.loads((RELEASED / "plan.toml").read_text("utf-8"))
FORMATS = ("json", "csv", "table")


@click.command(help=__doc__)
@click.argument("commit")
@click.option("--within", type=Path, hidden=True, help="The folder with the release, whose code this process runs.")
def main(commit: str, within: Path | None) -> None:
    if within:
        freeze(commit, within)
        return
    with tempfile.TemporaryDirectory(prefix="typeindex-release-") as name:
        work = Path(name)
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(work / "release", filter="data")
        variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(work / "release"), str(ROOT / "tests")])}
        command = [str(borrowed_python(work / "venv")), __file__, commit, "--within", name]
        sys.exit(subprocess.run(command, env=variables).returncode)


def borrowed_python(folder: Path) -> Path:
    """This environment under another name, since a scan stores the path of mypy's stubs."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    site.rmdir()
    site.symlink_to(sysconfig.get_path("purelib"))
    return folder / "bin/python"


def support(name: str) -> Any:
    """A helper of the tests, which have no annotations."""
    return importlib.import_module(f"support.{name}")


def freeze(commit: str, work: Path) -> None:
    import typeindex
    from typeindex.db.tables import REVISION

    release, inputs, out = work / "release", work / "inputs", work / "frozen"
    assert Path(typeindex.__file__).is_relative_to(release)
    out.mkdir()
    make_inputs(inputs)
    with tarfile.open(out / "inputs.tar.xz", "w:xz") as archive:
        for path in sorted(inputs.iterdir()):
            archive.add(path, path.name)

    file = work / "index.db"
    with chdir(inputs), closing(support("postgres").Server(support("postgres").find_programs(), "fsync=off")) as server:
        url = server.url(server.create())
        steps = fill(str(file))
        assert fill(url) == steps
        on_sqlite, on_postgres = record(str(file)), record(url)
        compress(out / "index.sql.xz", dump(server.programs, url))
    with typeindex.open(file) as index:
        lines = support("interface").as_lines(support("interface").offered(index).items())
    (out / "interface.txt").write_text("\n".join(lines) + "\n", "utf-8")
    with closing(connect(file)) as connection:
        connection.execute("VACUUM")
    compress(out / "index.db.xz", file.read_bytes())
    differing = {
        part: {key: value for key, value in found.items() if value != on_sqlite[part][key]}
        for part, found in on_postgres.items()
    }
    compress(out / "recorded.json.xz", json.dumps({"sqlite": on_sqlite, "postgres": differing}).encode())

    manifest = {
        "commit": commit,
        "revision": REVISION,
        "views_digest": support("view_digests").views_digest(),
        "migrations": {
            path.name: hashlib.sha256(path.read_bytes()).hexdigest()
            for path in sorted(release.glob("migrations/versions/*.py"))
        },
        "steps": steps,
    }
    (out / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")
    version = tomllib.loads((release / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    shutil.copytree(out, RELEASED / version, dirs_exist_ok=True)
    print(f"Wrote {(RELEASED / version).relative_to(ROOT)}.")


def make_inputs(inputs: Path) -> None:
    support("mypy_runs").write(inputs, PLAN["files"])
    for site in PLAN["installed"]["sites"]:
        install(inputs / PLAN["installed"]["source"], inputs / site)
    for folder, arguments in PLAN["caches"].items():
        flags = ["--no-site-packages", "--custom-typeshed-dir=../typeshed"]
        support("mypy_runs").run_mypy(inputs / folder, *flags, *shlex.split(arguments))
    for name in PLAN["damage"]["emptied"]:
        (inputs / name).write_bytes(b"")
    for name in PLAN["damage"]["deleted"]:
        (inputs / name).unlink()


def install(package: Path, site: Path) -> None:
    name, version = PLAN["installed"]["name"], PLAN["installed"]["version"]
    copy = shutil.copytree(package, site / package.name)
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "RECORD": "".join(f"{path.relative_to(site)},,\n" for path in sorted(copy.iterdir())),
    }
    support("mypy_runs").write(site / f"{name}-{version}.dist-info", files)


def fill(target: str) -> dict[str, dict[str, object]]:
    """Runs the plan's steps, and gives the outcome of each."""
    steps = {}
    for name, command in PLAN["steps"].items():
        result = support("released").invoke(f"{command} --jobs 1 --format json", target)
        assert result.exit_code in (0, 3), result.output
        (added,) = json.loads(result.stdout)
        steps[name] = {"command": command, "status": result.exit_code, "snapshot_id": added["snapshot_id"]}
    return steps


def record(target: str) -> dict[str, dict[str, object]]:
    """The rows of every view, and the output of the plan's questions."""
    import typeindex
    from typeindex.db.views import all_views

    with typeindex.open(target) as index:
        views = {view.name: support("released").read_view(index, view.name) for view in all_views()}
    empty = [name for name, view in views.items() if not view["rows"]]
    assert not empty, f"the plan must give these views rows: {', '.join(empty)}"
    answers: dict[str, object] = {}
    for question in PLAN["questions"]:
        results = {form: support("released").invoke(f"{question} --format {form}", target) for form in FORMATS}
        answers[question] = {"status": results["json"].exit_code} | {form: results[form].stdout for form in FORMATS}
    return {"views": views, "answers": answers}


def dump(programs: Path, url: str) -> bytes:
    command = [str(programs / "pg_dump"), "--no-owner", "--no-privileges", url]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    # These lines are unknown to some releases of PostgreSQL 15.
    return re.sub(rb"(?m)^(\\restrict |\\unrestrict |SET transaction_timeout ).*\n", b"", text)


def compress(path: Path, content: bytes) -> None:
    path.write_bytes(lzma.compress(content))


if __name__ == "__main__":
    main()
