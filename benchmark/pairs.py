"""Real pairs of a package from PyPI and an upgrade of one of its dependencies."""

import csv
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmark.environments import site_packages
from benchmark.oracle import Truth, truth
from benchmark.places import built


class Pair(NamedTuple):
    """A dependent that was written for the old version of a library, and the version that it is moved to."""

    dependent: str
    package: str
    """The dependent's name in an import, which is also its project's."""
    library: str
    old: str
    new: str
    is_held_out: bool
    """Its false and missed places are shown only on request, so that no rule is fitted to them."""
    others: tuple[str, ...]
    """What else is installed, the same beside both versions."""

    @property
    def upgrade(self) -> str:
        return f"{self.library}=={self.new}"

    def environment(self, version: str) -> Path:
        pins = (self.dependent, f"{self.library}=={version}", *self.others)
        return environment(f"{self.dependent}-{self.library}-{version}".replace("==", "-"), pins)

    def truth(self) -> Truth:
        old, new = self.environment(self.old), self.environment(self.new)
        package = site_packages(old / "bin/python") / self.package
        return truth(f"{self.dependent}-{self.upgrade}".replace("==", "-"), [package], self.library, old, new)


def pairs() -> list[Pair]:
    with Path(__file__).with_name("pairs.csv").open(newline="") as file:
        _, *lines = csv.reader(file)
    return [
        Pair(dependent, package, library, old, new, held_out == "yes", tuple(others.split()))
        for dependent, package, library, old, new, held_out, others in lines
    ]


def environment(name: str, pins: Sequence[str]) -> Path:
    """It holds these and nothing else, whatever they say that they require."""

    def build(folder: Path) -> None:
        venv.create(folder, symlinks=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--target", site_packages(folder / "bin/python"), *pins], check=True)

    return built(f"upgrades/environments/{name}", build)
