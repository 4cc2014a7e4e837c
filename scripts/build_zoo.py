"""Rebuilds tests/data/zoo/*.tar.xz: the zoo's own cache entries, as real releases of mypy write them.

    python scripts/build_zoo.py [NAME...]

Old Pythons come from PATH or pyenv, or else from conda-forge through micromamba.
"""

import io
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
ENVIRONMENTS = Path(tempfile.gettempdir()) / "typeindex-mypy-releases"


class Build(NamedTuple):
    mypy: str
    python: str
    variant: str = ""

    @property
    def name(self) -> str:
        return f"{self.mypy}-{self.variant}" if self.variant else self.mypy


FLAGS = {
    "": [],
    "store": ["--sqlite-cache"],
    "binary": ["--fixed-format-cache"],
    "json": ["--no-fixed-format-cache", "--no-sqlite-cache"],
}
BUILDS = [
    Build("0.610", "3.6"),
    Build("0.620", "3.6"),
    Build("0.761", "3.8"),
    Build("0.812", "3.9"),
    Build("0.910", "3.9"),
    Build("0.991", "3.11"),
    Build("1.4.1", "3.11", "store"),
    Build("1.8.0", "3.12"),
    Build("1.14.1", "3.13", "store"),
    Build("1.18.2", "3.13"),
    Build("1.18.2", "3.13", "binary"),
    Build("1.19.0", "3.13"),
    Build("1.19.0", "3.13", "binary"),
    Build("1.19.1", "3.13"),
    Build("1.19.1", "3.13", "binary"),
    Build("1.20.2", "3.13"),
    Build("1.20.2", "3.13", "json"),
    Build("2.0.0", "3.13"),
    Build("2.3.1", "3.13"),
    Build("2.4.1", "3.13"),
    Build("2.5.0", "3.13"),
    Build("2.5.0", "3.13", "json"),
]


def find_python(version: str) -> Path:
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    if found := sorted(pyenv.glob(f"versions/{version}.*/bin/python")):
        return found[-1]
    if on_path := shutil.which(f"python{version}"):
        return Path(on_path)
    if not shutil.which("micromamba"):
        sys.exit(f"Python {version} is needed. Install it, or pyenv's build of it, or micromamba.")
    prefix = ENVIRONMENTS / f"python{version}"
    if not prefix.exists():
        subprocess.run(
            ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"python={version}"], check=True
        )
    return prefix / "bin/python"


def install(build: Build) -> Path:
    environment = ENVIRONMENTS / build.mypy
    if not (environment / "bin/mypy").exists():
        subprocess.run([find_python(build.python), "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/python", "-m", "pip", "install", "-q", f"mypy=={build.mypy}"], check=True)
    return environment / "bin/python"


def can_check(build: Build, path: Path) -> bool:
    """`modern/m1141.py` needs mypy 1.14.1."""
    major, minor, *patch = build.mypy.split(".")
    number = int(minor) if major == "0" else int(f"{major}{int(minor):02}{patch[0]}")
    if needed := re.fullmatch(r"m(\d{4})", path.stem):
        return number >= int(needed[1])
    if path.stem == "surrogate":  # It crashes the binary writer before 2.4.
        return number >= 761 and (number < 1180 or number >= 2040)
    # The others need Final and Literal.
    return number >= 761 or path.as_posix() in ("zoo/core.py", "zoo/native.pyi")


def keep_only_zoo(cache: Path) -> None:
    for path in sorted(cache.rglob("*"), reverse=True):
        if path.suffix == ".db":
            with closing(sqlite3.connect(path, isolation_level=None)) as store:
                for (table,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    store.execute(f"DELETE FROM {table} WHERE path NOT LIKE 'zoo/%'")
                store.execute("VACUUM")
        elif path.is_file() and "zoo" not in path.relative_to(cache).parts:
            path.unlink()


def rebuild(build: Build) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = sorted(path.relative_to(ROOT / "tests") for path in (ROOT / "tests/zoo").rglob("*.py*"))
        sources = [path for path in sources if path.suffix != ".pyc" and can_check(build, path)]
        for path in sources:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "tests" / path, folder / path)
        (folder / "zoo/__init__.py").touch()
        command: list[str | Path] = [install(build), "-m", "mypy", "--config-file", os.devnull, *FLAGS[build.variant]]
        result = subprocess.run([*command, "zoo"], cwd=folder, capture_output=True, text=True)
        # Only this module has an error on purpose. Before 1.19, an error keeps modules out of the cache.
        if result.returncode > (folder / "zoo/modern/m1190.py").exists():
            sys.exit(f"mypy {build.name} failed:\n{result.stdout}{result.stderr}")
        keep_only_zoo(folder / ".mypy_cache")
        with tarfile.open(ROOT / f"tests/data/zoo/{build.name}.tar.xz", "w:xz") as archive:
            for path in sorted(path for path in (folder / ".mypy_cache").rglob("*") if path.is_file()):
                member = tarfile.TarInfo(path.relative_to(folder).as_posix())
                content = path.read_bytes()
                if path.name.endswith(".meta.json"):  # The oldest releases record absolute paths.
                    content = content.replace(f"{folder.resolve()}/".encode(), b"")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    for chosen in BUILDS:
        if chosen.name in sys.argv[1:] or not sys.argv[1:]:
            print(chosen.name, flush=True)
            rebuild(chosen)
