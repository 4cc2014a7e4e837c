"""Reads text files as editors, shells and spreadsheets save them: UTF-8, or UTF-16 or UTF-32 with a byte order mark.

The mark is read by `json.detect_encoding`, the call with which `json.loads` takes bytes. Libraries that guess the
encoding misread short UTF-8 such as `SELECT '£5'`, or give garbage for a damaged file where an error belongs.
"""

import json
from pathlib import Path
from typing import Final

from typeindex.errors import InputError

_WITH_A_MARK: Final = ("utf-8-sig", "utf-16", "utf-32")


class UndecodableError(Exception):
    """Bytes are not text in an encoding that typeindex reads. The message has the cause and the remedy."""


def decode(data: bytes, fallback: str | None = None) -> str:
    """Turns bytes into text. `fallback` is the encoding to use for what should be UTF-8 and is not."""
    encoding = json.detect_encoding(data)
    if encoding not in _WITH_A_MARK:
        if 0 < data[:4].count(0) < 4:  # Four zero bytes are damage, and no text.
            raise UndecodableError("it seems to be UTF-16 or UTF-32 without a byte order mark; save it as UTF-8")
        encoding = "utf-8"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if fallback and error.encoding == "utf-8":
            return data.decode(fallback, errors="replace")
        cause = f"it is not valid {error.encoding.upper()} at byte {error.start:,}"
        raise UndecodableError(f"{cause}; save it as UTF-8") from None


def preview(head: bytes) -> str:
    """Gives whatever is readable in the first bytes of a file, to tell what kind of file it is. It never fails."""
    return head.decode(json.detect_encoding(head), errors="ignore")


def decode_text(data: bytes, source: str, fallback: str | None = None) -> str:
    """Decodes a user's file, and ends each line with a line feed. `source` names the file in an error."""
    try:
        return decode(data, fallback).replace("\r\n", "\n").replace("\r", "\n")
    except UndecodableError as error:
        raise InputError(f"{source}: {error}.") from None


def read_text(path: Path, fallback: str | None = None) -> str:
    try:
        return decode_text(path.read_bytes(), str(path), fallback)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
