"""Rows as text, in five formats. Each is written as the rows arrive, and none lets a value act as markup."""

import base64
import csv
import io
import itertools
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Final

from typeindex.model.text import printable

Row = Sequence[object]
Writer = Callable[[Sequence[str], Iterable[Row]], Iterator[str]]

_SAMPLED_ROWS: Final = 1000
_MAX_PADDING: Final = 70
SHOWN_ITEMS: Final = 3
_PLAIN_NUMBER: Final = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")
_FORMULA: Final = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# An underscore between letters is no emphasis, and nearly every name has one.
_MARKDOWN_MARKS: Final = re.compile(r"[\\`*\[\]<>|~&$@]|(?<![^\W_])_|_(?![^\W_])")


def plain(value: object) -> object:
    """A value as JSON can hold it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else plain(float(value))
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, date | time):
        return value.isoformat()
    return base64.b16encode(value).decode().lower() if isinstance(value, bytes | memoryview) else str(value)


def as_text(value: object, most_items: int | None = None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, (list, tuple)):
        more = f" and {len(value) - most_items} more" if most_items and len(value) > most_items + 1 else ""
        return ", ".join(map(as_text, value[:most_items] if more else value)) + more
    value = plain(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def text_width(text: str) -> int:
    """Measures text in a terminal's columns, where a character can take two, or none."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(int(wcswidth(text)), 0)


def _table(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Writes an aligned table. Its widths come from the first rows, so that the rest can stream. No value is cut."""
    remaining = iter(rows)
    sample = list(itertools.islice(remaining, _SAMPLED_ROWS))

    def cells(row: Row) -> list[str]:
        return [v if type(v) is str and v.isprintable() else printable(as_text(v, SHOWN_ITEMS)) for v in row]

    header, first = cells(columns), [cells(row) for row in sample]
    widths = [
        max(w for w in (0, *map(text_width, column)) if w <= _MAX_PADDING)
        for column in zip(header, *first, strict=True)
    ]
    is_number = [
        all(type(row[place]) in (int, float, Decimal) or row[place] is None for row in sample)
        and any(row[place] for row in first)
        for place in range(len(columns))
    ]
    template = "  ".join(
        f"{{:{'>' if right else '<'}{width or ''}}}" for width, right in zip(widths, is_number, strict=True)
    )
    for line in itertools.chain([header, ["-" * width for width in widths]], first, map(cells, remaining)):
        text = template.format(*line)
        if not text.isascii():  # Then a character may be two columns wide, or none.
            paddings = [" " * (width - text_width(cell)) for cell, width in zip(line, widths, strict=True)]
            text = "  ".join(p + c if right else c + p for c, p, right in zip(line, paddings, is_number, strict=True))
        yield text.rstrip() + "\n"


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Numbers the columns that repeat a name. Any join can give those, and a JSON object cannot hold them."""
    names: list[str] = []
    for column in columns:
        candidates = itertools.chain([column], (f"{column}_{n}" for n in itertools.count(2)))
        names.append(next(name for name in candidates if name not in names and (name == column or name not in columns)))
    return names


def _objects(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    import orjson  # Most commands print a table, and start sooner without it.

    names = distinct_names(columns)
    for row in rows:
        record = dict(zip(names, row, strict=True))
        try:
            if float in map(type, row):  # orjson would write infinity as null
                raise TypeError
            yield orjson.dumps(record, default=plain, option=orjson.OPT_PASSTHROUGH_DATETIME).decode()
        except TypeError:
            yield json.dumps(plain(record), separators=(",", ":"))


def _jsonl(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    return (line + "\n" for line in _objects(columns, rows))


def _json(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    before = "[\n"
    for line in _objects(columns, rows):
        yield before + line
        before = ",\n"
    yield "[]\n" if before == "[\n" else "\n]\n"


def _csv_cell(value: object) -> str:
    text = as_text(value)
    # The leading quote makes a spreadsheet show the text instead of running it.
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in itertools.chain([columns], rows):
        writer.writerow(map(_csv_cell, row))
        # The writer quotes a bare CR only if its own line end has one.
        yield buffer.getvalue().removesuffix("\r\n") + "\n"
        buffer.seek(0)
        buffer.truncate()


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(lambda match: f"\\{match[0]}", printable(text))


def _markdown(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    for row in itertools.chain([columns, ["---"] * len(columns)], rows):
        yield f"| {' | '.join(markdown_text(as_text(value)) for value in row)} |\n"


FORMATS: Final[dict[str, Writer]] = {
    "table": _table,
    "json": _json,
    "jsonl": _jsonl,
    "csv": _csv,
    "markdown": _markdown,
}
