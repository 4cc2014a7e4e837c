"""Decodes and parses a repository's files, and looks into their tables, where any value may be of the wrong kind."""

import configparser
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Final

from typeindex.errors import InputError
from typeindex.model.encodings import decode_text
from typeindex.source.bounds import is_in_repository
from typeindex.source.files import is_regular, read_regular
from typeindex.source.git import is_work_tree_top
from typeindex.source.setup_script import SetupScript

Table = dict[str, Any]
BUILD_FILES: Final = ("pyproject.toml", "setup.cfg", "setup.py")
"""The files that can say how a project is built, and so where its modules are."""
PROJECT_FILES: Final = (*BUILD_FILES, "Pipfile")
"""The files that mark a project's folder. A `Pipfile` only lists dependencies."""
OUTSIDE: Final = "it is outside the project, and is not read"
_WORDS_OF_A_TIE: Final = re.compile(r"index|source|links|path|file|[/\\@]|^\s*-", re.MULTILINE)
"""No format can name an index, a path or a URL, or include another file, without one of these."""


class UnreadableError(Exception):
    """A file cannot be read. The message has the line and the cause, and quotes nothing, as that might be a secret."""

    def __init__(self, message: str, text: str = "") -> None:
        """`text` is what the file holds, as far as that is known."""
        super().__init__(message)
        self.may_tie = bool(_WORDS_OF_A_TIE.search(text))
        """Whether the file may say that packages come from another place than the public index."""


class ParseError(UnreadableError):
    """A file was read, and its syntax is wrong."""

    def __init__(self, message: str, cause: BaseException, text: str = "") -> None:
        super().__init__(message, text)
        self.parser_message = str(cause)
        """The parser's own words. They may quote the file, so show at most the first line."""


def relative_name(file: Path, top: Path) -> str:
    """The name that messages give a file."""
    return Path(os.path.relpath(file, top)).as_posix()


def read_document(file: Path) -> str:
    return decode_document(read_regular(file), file.name)


def decode_document(data: bytes | None, name: str) -> str:
    """The text of the file called `name`. `data` is None if the file could not be read."""
    if data is None:
        raise UnreadableError("it is missing, or cannot be read")
    try:
        return decode_text(data, name, may_be_western=True)
    except InputError as error:
        letters = data.replace(b"\0", b"").decode("ascii", "ignore")
        raise UnreadableError(str(error).removeprefix(f"{name}: ").removesuffix("."), letters) from None


def require_in_repository(file: Path) -> None:
    """Raises `UnreadableError` if a project's file is a link that leads out of the repository."""
    if file.is_symlink() and not is_in_repository(os.path.realpath(file), folders_upward(file.parent)[-1]):
        raise UnreadableError(OUTSIDE)


def folders_upward(path: Path) -> list[Path]:
    """The folders from `path` up to the top of its repository, or outside of one, up to the nearest project."""
    folders = [path, *path.parents]
    if top := next(filter(is_work_tree_top, folders), None) or next(filter(has_project_file, folders), None):
        return folders[: folders.index(top) + 1]
    return folders[: 2 if is_regular(path) else 1]


def repository_of(folder: Path) -> str:
    """The real path of the folder within which a project's links may lead."""
    return str(folders_upward(Path(os.path.realpath(folder)))[-1])


def has_build_file(folder: Path) -> bool:
    """Whether the folder has one of the `BUILD_FILES` as a regular file."""
    return any(is_regular(folder / name) for name in BUILD_FILES)


def has_project_file(folder: Path) -> bool:
    """Whether the folder has one of the `PROJECT_FILES`, even one that cannot be read."""
    return any(os.path.lexists(folder / name) for name in PROJECT_FILES)


def parse_toml(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError, MemoryError) as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}")
        raise ParseError(f"it is not valid TOML: {cause}", error, text) from None


def parse_json(text: str) -> Table:
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise ParseError(f"it is not valid JSON: {error}", error, text) from None


def parse_ini(text: str) -> Table:
    """The sections of an INI file, by name."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.MissingSectionHeaderError as error:
        raise ParseError(f"line {error.lineno} stands before any [section]", error) from None
    except configparser.ParsingError as error:
        raise ParseError(f"line {error.errors[0][0]} is neither a [section] nor a setting", error) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def parse_setup_script(source: str | bytes) -> SetupScript:
    try:
        return SetupScript(source)
    except SyntaxError as error:
        raise ParseError(f"line {error.lineno} is not valid Python 3: {error.msg}", error) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ParseError("it is not valid Python", error) from None


def line_of(part: str, text: str) -> int | None:
    """The number of the first line that has `part`. The parsers of these formats keep no positions."""
    place = text.find(part)
    return text.count("\n", 0, place) + 1 if place >= 0 else None


def value_at(value: object, *keys: str) -> object:
    """The value that the keys lead to through nested tables, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Table:
    """The table that the keys lead to, or an empty one."""
    found = value_at(value, *keys) if keys else value
    return found if isinstance(found, dict) else {}


def tables(value: object) -> list[Table]:
    """The tables in a list. A single table counts as a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def strings(value: object) -> list[str]:
    """The strings in a list. A single string counts as a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
