"""What the files import, found by a pattern: parsing them would cost far more, and can fail."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Final

from typeindex.scan.layout.listing import FileListing
from typeindex.source.files import read_regular

_IMPORT: Final = re.compile(r"import[ \t(*\\][ \t]*(?:(?<=\()[^()]*|\([^()]*|[^\n;#]*)")
_BEFORE: Final = re.compile(r"(?:^|[:;])[ \t]*(?:from[ \t]*(\.*[\w.]*)[ \t]+)?$")
_LONGEST_START: Final = 400


class WrittenImports:
    """The names that a listing's files import. No file is read until a question needs it."""

    def __init__(self, listing: FileListing) -> None:
        self._listing = listing
        self._in_file: dict[Path, set[str]] = {}
        self._in_folder: dict[Path, set[str]] = {}

    def of(self, file: Path) -> set[str]:
        """The names that a file imports. `from a import b` gives `a` and `a.b`. A relative name keeps its dots."""
        if file not in self._in_file:
            content = read_regular(self._listing.top / file) or b""
            self._in_file[file] = set(_imported(content.decode("utf-8-sig", "replace")))
        return self._in_file[file]

    def below(self, folder: Path) -> set[str]:
        """The absolute names that the files below a folder import, and their parents."""
        if folder not in self._in_folder:
            found = self._in_folder[folder] = set()
            for file in self._files_below.get(folder.parts, ()):
                for name in self.of(file):
                    while name and name[0] != "." and name not in found:
                        found.add(name)
                        name = name.rpartition(".")[0]
        return self._in_folder[folder]

    def levels_up(self, file: Path) -> int:
        """How many packages the file's relative imports need above it."""
        return max((len(name) - len(name.lstrip(".")) for name in self.of(file)), default=0)

    @cached_property
    def _files_below(self) -> dict[tuple[str, ...], list[Path]]:
        found: dict[tuple[str, ...], list[Path]] = {}
        for file in self._listing.files:
            for end in range(len(file.parts)):
                found.setdefault(file.parts[:end], []).append(file)
        return found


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
