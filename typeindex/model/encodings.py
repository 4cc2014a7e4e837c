"""Reads text files as editors, shells and spreadsheets save them.

That is UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte order mark. Libraries that guess by statistics misread
short UTF-8 such as `SELECT '£5'`, so the one here is told which encodings to try.
"""

import logging
from pathlib import Path

from typeindex.errors import InputError

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode_text(data: bytes, source: str) -> str:
    """Decodes a user's file, and ends each line with a line feed. `source` names the file in an error."""
    from bs4.dammit import UnicodeDammit  # It is slow to import, and most commands read no file.

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{source}: it is damaged, or is UTF-16 without a byte order mark; save it as UTF-8.")
    # Of an empty file in UTF-16, the library takes the mark for text.
    return text.removeprefix("ÿþ").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
