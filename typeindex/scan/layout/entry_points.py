"""Reads the entry points that a project declares: what a launcher or a plugin loader names, and no code does."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from typeindex.scan.layout.declarations import read_declarations
from typeindex.scan.records import Layout
from typeindex.source.files import read_regular

_REFERENCE: Final = re.compile(r"(?m)(?:^|=)[ \t]*([\w.]+)(?:[ \t]*:[ \t]*([\w.]+))?[ \t]*(?:\[.*\])?[ \t\r]*$")


def find_entry_points(layout: Layout, is_installed: bool) -> tuple[str, ...]:
    """The dotted paths of the entry points that lead into the scanned modules."""
    texts = _installed(layout.top) if is_installed else _declared(layout)
    packages = {module.partition(".")[0] for module in layout.files.values()}
    paths = {".".join(filter(None, parts)) for text in texts for parts in _REFERENCE.findall(text)}
    return tuple(sorted(path for path in paths if path.partition(".")[0] in packages))


def _installed(site: Path) -> Iterator[str]:
    for file in site.glob("*-info/entry_points.txt"):
        yield (read_regular(file) or b"").decode("utf-8", "replace")


def _declared(layout: Layout) -> Iterator[str]:
    for folder in layout.projects:
        yield from read_declarations(layout.top / folder, layout.bounds, layout.reader).entry_points
