"""Reads a repository's files, in which any value may be of the wrong kind."""

import os
import tomllib
from pathlib import Path
from typing import Any

from typeindex.errors import InputError
from typeindex.model.encodings import decode_text
from typeindex.source.files import read_regular

Table = dict[str, Any]


def relative_name(file: Path, top: Path) -> str:
    """For messages."""
    return Path(os.path.relpath(file, top)).as_posix()


def read_document(file: Path) -> str:
    data = read_regular(file)
    if data is None:
        raise InputError(f"{file.name}: it is missing, or cannot be read.")
    return decode_text(data, file.name, fallback="cp1252")


def read_toml(file: Path) -> Table:
    try:
        return tomllib.loads(read_document(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name}: it is not valid TOML: {error}.") from None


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
