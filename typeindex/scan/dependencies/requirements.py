"""Reads requirements files. Of their options, only `-r` and `-c` count, and only for files of the repository."""

import os
import re
from collections import deque
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.scan.dependencies.documents import read_document, relative_name
from typeindex.scan.dependencies.needs import NOT_FETCHED, Needs
from typeindex.scan.dependencies.pyproject import ProjectFiles
from typeindex.source.distributions import normalized
from typeindex.source.files import is_folder, is_regular

_PATTERNS: Final = ("requirements*.txt", "*[-_]requirements.txt", "requirements/*.txt")
_NOT_FOR_USE: Final = re.compile(r"(^|[-_.])(min|minimal|minimum|oldest|lowest|constraints?)[-_.]")
_MAIN: Final = ("requirements", "base", "common", "main", "prod", "production")
_INCLUDE: Final = re.compile(r"(-r|-c|--requirement(?=[\s=])|--constraint(?=[\s=]))[\s=]*(.+)")
_EDITABLE: Final = re.compile(r"^(-e|--editable)[\s=]*")
_URL: Final = re.compile(r"[\w+]+://|git\+")
_PATH: Final = re.compile(r"\.|file:|[^@;=]*[/\\]|[^@;=]*\.(whl|zip|tar\.gz)$")


def requirement_files(folder: Path) -> list[Path]:
    """The main one first. Those that hold the oldest versions that a project supports are left out."""
    files = {file for pattern in _PATTERNS for file in folder.glob(pattern) if not _NOT_FOR_USE.search(file.name)}
    return sorted(filter(is_regular, files), key=lambda file: (file.stem not in _MAIN, file))


def read_requirements(first: Path, top: Path, boundary: Path, needs: Needs) -> None:
    """No file outside `boundary` is read, since a warning would show its lines."""
    queue, seen = deque([(first, False)]), set()
    while queue:
        file, is_constraint = queue.popleft()
        source, real = relative_name(file, top), Path(os.path.realpath(file))
        if (real, is_constraint) in seen:
            continue
        seen.add((real, is_constraint))
        try:
            if not real.is_relative_to(boundary) or ".git" in real.relative_to(boundary).parts:
                raise InputError(f"{file.name}: it is outside the project, and is not read.")
            text = read_document(file)
        except InputError as error:
            needs.warn(source, "dependency_unreadable", str(error).removesuffix("."))
            continue
        for line in _logical_lines(text):
            if not (include := _INCLUDE.fullmatch(line)):
                _add_line(line, first.parent, source, needs, is_constraint=is_constraint)
            elif _URL.match(name := include[2].strip("\"'")):
                needs.warn(source, NOT_FETCHED, "it includes a file by URL, which is not followed")
            else:
                queue.append((file.parent / name, is_constraint or include[1] in ("-c", "--constraint")))


def _logical_lines(text: str) -> list[str]:
    without_comments = re.sub(r"(?m)(^|[ \t])#.*", "", text.replace("\0", ""))
    return [line.strip() for line in without_comments.replace("\\\n", "").split("\n") if line.strip()]


def _add_line(line: str, folder: Path, source: str, needs: Needs, *, is_constraint: bool) -> None:
    line = _EDITABLE.sub("", line)
    if line.startswith("-"):
        return
    line = re.split(r"\s--\w", line, maxsplit=1)[0].strip()
    if _URL.match(line) and not line.startswith("file:"):
        if named := re.search(r"[#&]egg=([\w.-]+)", line):
            needs.by_url[normalized(named[1])] = source
        else:
            needs.warn(source, NOT_FETCHED, "a requirement is given by URL, which is not followed")
    elif _PATH.match(line):
        target = folder / line.removeprefix("file:").partition("[")[0]
        if is_folder(target) and (name := ProjectFiles(target).name()):
            needs.local.add(name)
    else:
        needs.add(line, source, is_constraint=is_constraint)
