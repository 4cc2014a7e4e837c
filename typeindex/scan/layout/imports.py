"""What the files import, found by a pattern: parsing them would cost fifty times as much, and can fail."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Final

from typeindex.scan.layout.walk import Listing
from typeindex.source.files import read_regular

_IMPORT: Final = re.compile(r"import[ \t(*\\][ \t]*(?:(?<=\()[^()]*|\([^()]*|[^\n;#]*)")
_BEFORE: Final = re.compile(r"(?:^|[:;])[ \t]*(?:from[ \t]*(\.*[\w.]*)[ \t]+)?$")
_LONGEST_START: Final = 400


class Imports:
    """The names that a listing's files import. No file is read until a question needs it."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing

    @cached_property
    def by_file(self) -> dict[Path, set[str]]:
        """`from a import b` gives `a` and `a.b`. A relative name keeps its dots."""
        contents = ((file, read_regular(self._listing.top / file) or b"") for file in self._listing.files)
        return {file: set(_imported(content.decode("utf-8-sig", "replace"))) for file, content in contents}

    @cached_property
    def importers(self) -> dict[str, set[tuple[str, ...]]]:
        """Each absolute name and each of its parents, with the folders below which it is imported, as parts."""
        found: dict[str, set[tuple[str, ...]]] = {}
        for file, names in self.by_file.items():
            folders = [file.parts[:end] for end in range(len(file.parts))]
            for name in names:
                while name and name[0] != "." and folders[-1] not in found.setdefault(name, set()):
                    found[name].update(folders)
                    name = name.rpartition(".")[0]
        return found

    def has(self, name: str, below: Path) -> bool:
        """Whether a file below this folder imports `name`, or something in it."""
        return below.parts in self.importers.get(name, ())


def _imported(text: str) -> Iterator[str]:
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    for match in _IMPORT.finditer(text):
        line = text[max(0, match.start() - _LONGEST_START) : match.start()].rpartition("\n")[2]
        if not (before := _BEFORE.search(line)):
            continue
        listed = re.sub(r"#.*|[(*]", "", match[0].removeprefix("import"))
        names = [words[0] for item in listed.split(",") if (words := item.split())]
        if parent := before[1]:
            yield parent
            yield from (parent + name if parent.endswith(".") else f"{parent}.{name}" for name in names)
        else:
            yield from names
