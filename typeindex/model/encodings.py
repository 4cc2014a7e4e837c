"""Text files as editors, shells and spreadsheets save them.

The libraries for this either guess by statistics, and then misread short UTF-8 such as `SELECT '£5'`, or lack UTF-16
without a byte order mark, or Windows-1252.
"""

import codecs
from pathlib import Path
from typing import Final

from typeindex.errors import InputError

_BOMS: Final = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    for bom, name in _BOMS:
        if data.startswith(bom):
            return name
    if b"\0" in data[:4]:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def not_decodable(error: UnicodeDecodeError) -> str:
    return f"it is not valid {error.encoding.upper()} at byte {error.start:,}; save it as UTF-8"


def decode_text(data: bytes, source: str, fallback: str | None = None) -> str:
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        if fallback is None or error.encoding != "utf-8":
            raise InputError(f"{source}: {not_decodable(error)}.") from None
        text = data.decode(fallback, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, fallback: str | None = None) -> str:
    try:
        return decode_text(path.read_bytes(), str(path), fallback)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
