"""pyrefly's references in a package, read from the SCIP index that it writes."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final, NamedTuple

PYREFLY: Final = "pyrefly==1.5.3"

# The numbers of SCIP's protobuf fields.
_DOCUMENTS: Final = 2
_PATH, _OCCURRENCES = 1, 2
_RANGE, _SYMBOL, _ROLES, _SINGLE_LINE_RANGE, _MULTI_LINE_RANGE = 1, 2, 3, 8, 9
_IS_DEFINITION: Final = 1


class PeerReference(NamedTuple):
    """A place where pyrefly finds a function, a method or a class named."""

    path: str
    line: int
    column: int
    """From 1."""
    target: str
    is_local: bool
    """Whether it is defined inside a function."""


def index_command(
    pyrefly: Path, folder: Path, sites: Iterable[Path], package: str, python: str, threads: int = 1
) -> list[str]:
    """The command that writes `index.scip` in `folder`, which gets its settings too. With 0 `threads` it takes all.

    `folder` holds the package, itself or in `src`. `.` is the whole folder.
    """
    (folder / "pyrefly.toml").write_text("check-unannotated-defs = true\n")
    command = [str(pyrefly), "check", f"-j{threads}", "--search-path", "."]
    command += [f"--site-packages-path={site}" for site in sites]
    command += ["--search-path", "src"] if (folder / "src").is_dir() else []
    return [*command, "--skip-interpreter-query", "--python-version", python, "--report-scip", "index.scip", package]


def pyrefly_references(pyrefly: Path, folder: Path, site: Path, package: str, python: str) -> set[PeerReference]:
    command = index_command(pyrefly, folder, [site], package, python)
    # Type errors give status 1, and an index all the same.
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return set(_references((folder / "index.scip").read_bytes()))


def _references(index: bytes) -> Iterator[PeerReference]:
    for document in _messages(index, _DOCUMENTS):
        path = _messages(document, _PATH)[0].decode()
        for occurrence in _messages(document, _OCCURRENCES):
            symbol = b"".join(_messages(occurrence, _SYMBOL)).decode()
            # The symbol of a function ends with `().`, and that of a class with `#`.
            if symbol.endswith(("().", "#")) and not _number(occurrence, _ROLES) & _IS_DEFINITION:
                name = re.sub(r"`|/__init__:|\(\)", "", symbol.split(" ", 4)[4])
                line, column = _start(occurrence)
                target = re.sub(r"[/#]", ".", name).strip(".:")
                yield PeerReference(path, line + 1, column + 1, target, "()." in symbol[:-1])


def _start(occurrence: bytes) -> tuple[int, int]:
    """The line and the column, both from 0."""
    if packed := _messages(occurrence, _RANGE):
        line, at = _varint(packed[0], 0)
        return line, _varint(packed[0], at)[0]
    span = b"".join(_messages(occurrence, _SINGLE_LINE_RANGE) + _messages(occurrence, _MULTI_LINE_RANGE))
    return _number(span, 1), _number(span, 2)


def _messages(message: bytes, number: int) -> list[bytes]:
    return [value for field, value in _fields(message) if field == number and isinstance(value, bytes)]


def _number(message: bytes, number: int) -> int:
    return next((value for field, value in _fields(message) if field == number and isinstance(value, int)), 0)


def _fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    """SCIP has only varints and length-prefixed fields."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        value, at = _varint(message, at)
        if key & 7 == 2:
            yield key >> 3, message[at : at + value]
            at += value
        else:
            yield key >> 3, value


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte, at = data[at], at + 1
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            return value, at
