"""Which installed distribution owns a file, from the `.dist-info` folders beside it."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from typeindex.model.text import storable
from typeindex.source.files import read_regular


class Distribution(NamedTuple):
    name: str
    version: str


def normalized(name: str) -> str:
    """The one spelling of a distribution's name."""
    return re.sub(r"[-_.]+", "-", name).lower()


def info_folders(site: Path) -> list[Path]:
    try:
        return sorted(path for path in site.iterdir() if path.name.endswith(".dist-info"))
    except (OSError, ValueError):
        return []


def describe(info: Path) -> Distribution | None:
    head = re.split(r"\r?\n\r?\n", _text(info / "METADATA"), maxsplit=1)[0]
    name, version = (
        re.search(rf"^{key}:[ \t]*(\S+)", head, re.MULTILINE | re.IGNORECASE) for key in Distribution._fields
    )
    return Distribution(normalized(storable(name[1])), storable(version[1])) if name and version else None


def recorded_sources(info: Path) -> Iterator[str]:
    """The Python files that a distribution installed, relative to its site folder."""
    for line in _text(info / "RECORD").splitlines():
        # Only a quoted path needs the CSV parser, which would take most of the time.
        try:
            path = next(csv.reader([line]))[0] if line.startswith('"') else line.partition(",")[0]
        except csv.Error:
            continue
        if path.endswith((".py", ".pyi")):
            yield path


def owners(site: Path, files: Collection[str], folders: Collection[str]) -> dict[str, Distribution]:
    """By path, relative to `site`. A file or a namespace package's folder that several claim has no owner."""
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


def _text(path: Path) -> str:
    return (read_regular(path) or b"").decode(errors="replace")
