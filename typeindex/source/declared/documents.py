"""Reads a repository's files, in which any value may be of the wrong kind."""

import configparser
import json
import os
import tomllib
from pathlib import Path
from typing import Any, Final

from typeindex.errors import InputError
from typeindex.model.encodings import decode_text
from typeindex.source.files import is_regular, read_regular
from typeindex.source.git import is_work_tree_top

Table = dict[str, Any]
PROJECT_FILES: Final = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile")
OUTSIDE: Final = "it is outside the project, and is not read"


class UnreadableError(Exception):
    """A file cannot be read. The message has the line and the cause, and quotes nothing, as that might be a secret."""


def relative_name(file: Path, top: Path) -> str:
    """The name that messages give a file."""
    return Path(os.path.relpath(file, top)).as_posix()


def read_document(file: Path) -> str:
    data = read_regular(file)
    if data is None:
        raise UnreadableError("it is missing, or cannot be read")
    try:
        return decode_text(data, file.name, fallback="cp1252")
    except InputError as error:
        raise UnreadableError(str(error).removeprefix(f"{file.name}: ").removesuffix(".")) from None


def read_project_document(file: Path) -> str:
    """Reads a project's file, unless it is a link that leads out of the repository."""
    if file.is_symlink() and not is_in_repository(Path(os.path.realpath(file)), folders_upward(file.parent)[-1]):
        raise UnreadableError(OUTSIDE)
    return read_document(file)


def is_in_repository(real: Path, top: Path) -> bool:
    """Whether a path without links is one of the files of the repository at `top`."""
    return real.is_relative_to(top) and ".git" not in real.relative_to(top).parts


def folders_upward(path: Path) -> list[Path]:
    """From `path` up to the top of its repository, or outside of one, up to the nearest project."""
    folders = [path, *path.parents]
    if top := next(filter(is_work_tree_top, folders), None) or next(filter(has_project_file, folders), None):
        return folders[: folders.index(top) + 1]
    return folders[: 2 if is_regular(path) else 1]


def repository_of(folder: Path) -> str:
    """The real path of the folder within which a project's links may lead."""
    return str(folders_upward(Path(os.path.realpath(folder)))[-1])


def has_project_file(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in PROJECT_FILES)


def parse_toml(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}")
        raise UnreadableError(f"it is not valid TOML: {cause}") from None


def parse_json(text: str) -> Table:
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not valid JSON: {error}") from None


def parse_ini(text: str) -> Table:
    """The sections by name."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.MissingSectionHeaderError as error:
        raise UnreadableError(f"line {error.lineno} stands before any [section]") from None
    except configparser.ParsingError as error:
        raise UnreadableError(f"line {error.errors[0][0]} is neither a [section] nor a setting") from None
    return {section: dict(parser[section]) for section in parser.sections()}


def line_of(part: str, text: str) -> int | None:
    """The number of the first line that has `part`. The parsers of these formats keep no positions."""
    place = text.find(part)
    return text.count("\n", 0, place) + 1 if place >= 0 else None


def table(value: object, *keys: str) -> Table:
    """The table that the keys lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Table]:
    """One value stands for a list of it."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def strings(value: object) -> list[str]:
    """One value stands for a list of it."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
