"""Reads JSON as mypy writes it, and as people save it: re-encoded, re-indented, or pasted into other text."""

import json
import re
from typing import Any, Final

import orjson

from typeindex.cache.faults import MAX_VALUES, Fault, over_limit

_DIGITS_TO_ZERO: Final = bytes.maketrans(b"123456789", b"000000000")
_OBJECT_START: Final = re.compile(r'\{\s*"')
_CONFLICT: Final = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)


def as_text(data: bytes, errors: str = "strict") -> str:
    """Decodes data as `json.loads` does. No code page is tried, so that a damaged byte is a fault and not a name."""
    return data.decode(json.detect_encoding(data), errors)


def read_object(data: bytes) -> dict[str, Any]:
    """Reads the JSON object in `data`. Raises a `Fault` unless there is exactly one."""
    objects = read_objects(data)
    if len(objects) > 1:
        raise Fault(f"it holds {len(objects)} JSON objects, where one belongs; save each in a file of its own")
    return objects[0]


def read_objects(data: bytes) -> list[dict[str, Any]]:
    # Each value costs Python some 100 bytes, whatever it took in the file.
    if len(data) > MAX_VALUES and sum(map(data.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise over_limit(f"{MAX_VALUES:,} values in one entry")
    # orjson silently rounds integers beyond 64 bits, and refuses Infinity and lone surrogates.
    if b"0" * 19 not in data.translate(_DIGITS_TO_ZERO):
        try:
            value = orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
        else:
            if isinstance(value, dict):
                return [value]
    try:
        text = as_text(data)
    except UnicodeDecodeError as error:
        raise Fault(f"it is not valid {error.encoding.upper()} at byte {error.start:,}; save it as UTF-8") from None
    return _embedded_objects(text)


def _embedded_objects(text: str) -> list[dict[str, Any]]:
    if not text.strip():
        raise Fault("it is empty")
    if _CONFLICT.search(text):
        raise Fault("it holds merge-conflict markers")
    if text.startswith("version https://git-lfs"):
        raise Fault("it is a Git LFS pointer; run `git lfs pull` to get the file")
    objects = []
    end = 0
    while start := _OBJECT_START.search(text, end):
        line_start = text.rfind("\n", 0, start.start()) + 1
        if text[line_start : start.start()].lstrip().startswith("|") and "\\|" in text:
            text = text[: start.start()] + _unescape_table_cell(text[start.start() :])
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            rest = text[error.pos :].strip()
            is_cut = (len(rest) <= 5 and not rest.endswith("}")) or error.msg.startswith("Unterminated")
            what = "cut short" if is_cut else "not valid JSON"
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise Fault(f"it is {what}: {cause} at line {error.lineno}, column {error.colno}") from None
        objects.append(value)
    if not objects:
        raise Fault("it holds no JSON object, and is not in mypy's binary format")
    return objects


def _unescape_table_cell(text: str) -> str:
    """Undoes Markdown's escape of a `|` in a table's cell, `\\|`, which is no escape in JSON."""
    return re.sub(r"\\.", lambda match: "|" if match[0] == "\\|" else match[0], text)
