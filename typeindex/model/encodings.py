"""Reads text files as editors, shells and spreadsheets save them.

That is UTF-8, or UTF-16 or UTF-32 with a byte order mark, and for some files Windows-1252. Libraries that guess by
statistics misread short UTF-8 such as `SELECT '£5'`, so the one here is told which encodings to try.
"""

import codecs
import logging
from pathlib import Path
from typing import Final

from typeindex.errors import InputError

_UNICODE: Final = ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be")
_WESTERN: Final = ("windows-1252", "latin-1")
"""The second has the five bytes that the first leaves undefined."""

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode_text(data: bytes, source: str, *, may_be_western: bool = False) -> str:
    """Decodes a user's file, and ends each line with a line feed. `source` names the file in an error.

    A file `may_be_western` if spreadsheets or other tools write it. SQL may not: any bytes pass for Windows-1252, and
    a misread string would change its answer without a sign.
    """
    code_pages = _WESTERN if may_be_western and not data.startswith(codecs.BOM_UTF8) else ()
    # Most files are ASCII, and the library takes 40 ms to import, which an unchanged scan would feel.
    text, is_sure = (data.decode(), True) if data.isascii() else _decoded(data, code_pages)
    if "\0" in text[:4]:
        raise InputError(f"{source}: it is damaged, or is UTF-16 without a byte order mark; save it as UTF-8.")
    if not is_sure:
        raise InputError(f"{source}: it is not valid UTF-8; save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes, code_pages: tuple[str, ...]) -> tuple[str, bool]:
    """The text, and whether it was read without a guess."""
    from bs4.dammit import UnicodeDammit

    if data in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):  # The library would take the lone mark for text.
        return "", True
    read = UnicodeDammit(data, user_encodings=["utf-8", *code_pages])
    is_known = read.original_encoding in (*_UNICODE, *code_pages) and not read.contains_replacement_characters
    return read.unicode_markup or "", is_known or not read.unicode_markup


def read_text(path: Path, *, may_be_western: bool = False) -> str:
    try:
        return decode_text(path.read_bytes(), str(path), may_be_western=may_be_western)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
