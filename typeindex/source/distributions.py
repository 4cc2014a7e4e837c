"""Which installed distribution owns a file, from the `.dist-info` folders beside it."""

import csv
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from importlib.metadata import PackageMetadata, PathDistribution
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.model.text import storable
from typeindex.source.files import read_regular


class Distribution(NamedTuple):
    """An installed package, by its normalized name and its version."""

    name: str
    version: str
    """Its version. Empty for a checkout whose build works it out."""


class _InfoFolder(PathDistribution):
    """A `.dist-info` or `.egg-info` folder whose files may be damaged, or be pipes that would block a reader."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder

    @cached_property
    def metadata(self) -> PackageMetadata:
        return super().metadata

    def read_text(self, filename: str | os.PathLike[str]) -> str:
        content = read_regular(self.folder / filename) or b""
        if filename in ("METADATA", "PKG-INFO"):  # The description below the headers would take most of the time.
            content = content.partition(b"\n\n")[0]
        return content.decode(errors="replace")


def normalized(name: str) -> str:
    """The one spelling of a distribution's name."""
    return canonicalize_name(name)


def info_folders(site: Path) -> list[Path]:
    try:
        return sorted(path for path in site.iterdir() if path.name.endswith(".dist-info"))
    except (OSError, ValueError):
        return []


def describe(info: Path) -> Distribution | None:
    try:
        headers = _InfoFolder(info).metadata
    except (OSError, ValueError):
        return None
    name, version = ("".join(headers.get_all(key, [])[:1]).split() for key in ("Name", "Version"))
    return Distribution(normalized(storable(name[0])), storable(version[0])) if name and version else None


def needs_of(info: Path) -> tuple[list[str], str]:
    """What a distribution depends on, and the Python versions that it runs on, as its metadata words them."""
    folder = _InfoFolder(info)
    return folder.requires or [], "".join(folder.metadata.get_all("Requires-Python", [])[:1])


def top_level_names(info: Path) -> list[str]:
    """The modules and packages that setuptools says it installs."""
    return _InfoFolder(info).read_text("top_level.txt").split()


def recorded_files(info: Path) -> Iterator[str]:
    """The files that a distribution installed, relative to its site folder."""
    # `Distribution.files` makes an object of every file, which takes several times as long.
    for line in _InfoFolder(info).read_text("RECORD").splitlines():
        # Only a quoted path needs the CSV parser, which would take most of the time.
        try:
            path = next(csv.reader([line]))[0] if line.startswith('"') else line.partition(",")[0]
        except csv.Error:
            continue
        yield path


def recorded_sources(info: Path) -> Iterator[str]:
    return (path for path in recorded_files(info) if path.endswith(PYTHON_SUFFIXES))


def owners(site: Path, files: Collection[str], folders: Collection[str]) -> dict[str, Distribution]:
    """The distribution of each of these files and folders, by its path relative to `site`.

    A file or a namespace package's folder that several claim has no owner.
    """
    wanted = set(files)
    prefixes = tuple(f"{folder}/" for folder in folders)
    claims: dict[str, list[Distribution | None]] = defaultdict(list)
    for info in info_folders(site):
        recorded = list(recorded_sources(info))
        claimed = wanted.intersection(recorded)
        if below := [path for path in recorded if path.startswith(prefixes)]:
            claimed.update(prefix[:-1] for prefix in prefixes if any(path.startswith(prefix) for path in below))
        distribution = describe(info) if claimed else None
        for path in claimed:
            claims[path].append(distribution)
    return {path: found[0] for path, found in claims.items() if len(set(found)) == 1 and found[0]}
