"""The fleet's checkouts. mypy runs once per environment, and each project gets the entries that it reaches."""

import os
import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from benchmark.apps import LARGE, SMALL, App, app
from benchmark.environments import run_mypy
from benchmark.places import built
from typeindex.cache.entries import Entry, list_folder


def large() -> Path:
    return built("fleet", _build)


def small() -> Path:
    return large() / "first"


def checkout(number: int) -> Path:
    return _place(large(), app(number))


def _place(fleet: Path, member: App) -> Path:
    return fleet / ("first" if member.number < SMALL else "rest") / member.project


def _build(fleet: Path) -> None:
    by_environment = defaultdict(list)
    for member in map(app, range(LARGE)):
        by_environment[member.environment].append(member)
    for environment, members in by_environment.items():
        checked = _checked(environment, members)
        (cache,) = checked.glob(".mypy_cache/3.*")
        entries = {entry.module: entry for entry in list_folder(cache).entries}
        files = defaultdict(list)
        for path in cache.rglob("*.ff"):
            name = path.relative_to(cache).as_posix()
            files[_stem(name)].append(name)
        for member in members:
            project = _place(fleet, member)
            (project / ".git").mkdir(parents=True)  # A project is named after its work tree.
            shutil.copytree(checked / member.package, project / member.package)
            reached = (entry.data for entry in _reached(entries, member.package))
            names = [name for data in reached if data for name in files[_stem(data.name)]]
            _link(names, cache, project / ".mypy_cache" / cache.name)


def _checked(environment: str, members: list[App]) -> Path:
    def build(folder: Path) -> None:
        for member in members:
            member.write(folder)
        run_mypy(environment, folder, "--no-sqlite-cache", *(member.package for member in members))

    return built(f"checked/{environment}", build)


def _stem(name: str) -> str:
    return name.rsplit(".", 2)[0]


def _reached(entries: Mapping[str, Entry], package: str) -> list[Entry]:
    """What mypy would load for this package alone: its imports, their parents, and so on."""
    found: dict[str, Entry] = {}
    pending = [package, "builtins"]
    while pending:
        name = pending.pop()
        if name not in found and (entry := entries.get(name)) and entry.meta:
            found[name] = entry
            pending += [name.rpartition(".")[0], *(i.imported for i in entry.meta.imports if not i.is_suppressed)]
    return list(found.values())


def _link(names: list[str], source: Path, target: Path) -> None:
    for folder in {name.rpartition("/")[0] for name in names}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        os.link(f"{source}/{name}", f"{target}/{name}")
