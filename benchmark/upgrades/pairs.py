"""Real pairs of a package from PyPI and an upgrade of one of its dependencies, or of Python."""

import csv
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from benchmark.environments import site_packages, unpack_sdist
from benchmark.places import built

_PYTEST: Final = "pytest==7.4.4"
HOST_PYTHON: Final = "{}.{}".format(*sys.version_info)


class Pair(NamedTuple):
    """A dependent that was written for the old version of a library, and the version that it is moved to."""

    dependent: str
    package: str
    """The dependent's name in an import, which is also its project's."""
    library: str
    """The name of a distribution, or `python`."""
    old: str
    new: str
    others: str
    """What else is installed, the same beside both versions."""
    tests: str
    """pytest's arguments in the dependent's sdist, for tests that need no network. Empty if there are none."""
    for_tests: str
    """What those need besides."""

    @property
    def upgrade(self) -> str:
        return f"{self.library}=={self.new}"

    @property
    def name(self) -> str:
        return f"{self.dependent}-{self.upgrade}".replace("==", "-")

    def python(self, version: str) -> str:
        return version if self.library == "python" else HOST_PYTHON

    def environment(self, version: str) -> Path:
        pins = [self.dependent, *self.others.split()]
        pins += [] if self.library == "python" else [f"{self.library}=={version}"]
        return environment(f"{self.dependent}-{self.library}-{version}".replace("==", "-"), pins, self.python(version))

    def test_tools(self, version: str) -> Path:
        """A folder to import pytest from, which no scan sees."""
        python = self.python(version)

        def build(folder: Path) -> None:
            _install(folder, [_PYTEST, *self.for_tests.split()], python)

        return built(f"upgrades/tools/{self.name}-{python}", build)

    def sdist(self) -> Path:
        name, _, version = self.dependent.partition("==")
        return built(f"upgrades/sdists/{name}-{version}", lambda folder: unpack_sdist(name, version, folder)) / name


def pairs(which: str) -> list[Pair]:
    """Those that `impact` was `tuned` on, or the `untried` ones."""
    with Path(__file__).with_name(f"{which}.csv").open(newline="") as file:
        return [Pair(**line) for line in csv.DictReader(file)]


def environment(name: str, pins: Sequence[str], python: str = HOST_PYTHON) -> Path:
    """It holds these and nothing else, whatever they say that they require."""

    def build(folder: Path) -> None:
        interpreter = sys.executable if python == HOST_PYTHON else shutil.which(f"python{python}")
        if interpreter is None:
            raise SystemExit(f"This section needs python{python} on the PATH.")
        subprocess.run([interpreter, "-m", "venv", "--without-pip", folder], check=True)
        _install(site_packages(folder / "bin/python"), ["--no-deps", "--ignore-requires-python", *pins], python)

    return built(f"upgrades/environments/{name}", build)


def _install(folder: Path, arguments: Sequence[str], python: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*pip, f"--python-version={python}", "--target", os.fspath(folder), *arguments], check=True)
