"""Reads a manifest: a list of things to ingest or scan, as CSV or JSON Lines."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.errors import InputError
from typeindex.model.encodings import read_text

COLUMNS: Final = ("path", "project", "label", "time")
_SYNONYMS: Final = {"at": "time", "taken_at": "time", "date": "time", "constraints": "constraint", "as of": "as_of"}


@dataclass(frozen=True)
class Line:
    """One row of a manifest."""

    where: str
    path: Path | None = None
    project: str | None = None
    label: str | None = None
    time: str | None = None
    fault: str | None = None
    """Why this line cannot be used, if so. That does not stop the other lines."""
    further: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The filled cells of the columns that the caller asked for beyond those above."""


class Manifest(NamedTuple):
    """What a manifest holds."""

    lines: list[Line]
    unknown: list[str]
    """The names of the columns that typeindex does not use."""
    comments: dict[str, str]
    """The comments that may be meant as rows, by where they stand."""


class _PossibleRow(str):
    """The text of a comment that may be meant as a row."""


def read_manifest(file: Path, columns: Sequence[str] = COLUMNS) -> Manifest:
    # Excel on Windows saves plain "CSV" in the Western code page.
    text = read_text(file, may_be_western=True)
    lines, comments = [], {}
    unknown: set[str] = set()
    is_json = text.lstrip()[:1] in ("{", "[")
    for number, record in _json_records(text) if is_json else _csv_records(text, file, columns):
        where = f"{file}, line {number}"
        if isinstance(record, _PossibleRow):
            comments[where] = str(record)
            continue
        if isinstance(record, str):
            lines.append(Line(where, fault=record))
            continue
        values = {_column(key): str(value).strip() for key, value in record.items() if value is not None}
        unknown.update(key for key, value in values.items() if key not in columns and value)
        cells = {column: values[column] for column in columns if values.get(column)}
        path, project, label, time = (cells.pop(column, None) for column in COLUMNS)
        if path is None and "install" in cells:
            lines.append(Line(where, None, project, label, time, further=cells))
        elif path is None or "\0" in path:
            lines.append(Line(where, project=project, fault="it has no usable path"))
        else:
            lines.append(Line(where, located(file.parent, path), project, label, time, further=cells))
    if not lines:
        cause = "".join(f" {comment!r} starts with `#`, so it is a comment." for comment in [*comments.values()][:1])
        raise InputError(f"{file}: it lists no caches.{cause}")
    return Manifest(lines, sorted(unknown), comments)


def _column(heading: str) -> str:
    name = heading.strip().lstrip("#").strip().lower().replace("-", "_")
    return _SYNONYMS.get(name, name)


def located(folder: Path, text: str) -> Path:
    as_written = folder / text
    return as_written if "\\" not in text or os.path.lexists(as_written) else folder / text.replace("\\", "/")


def _json_records(text: str) -> Iterator[tuple[int, Mapping[str, object] | str]]:
    """Yields each record of JSON Lines, or why it is none, with its line.

    Objects may also span lines, or stand in one array.
    """
    # Numbers stay as they are written: the label 1.10 is not 1.1.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    at, line = 0, 1
    while start := re.compile(r"[^\s,\[\]]").search(text, at):
        line += text.count("\n", at, start.start())
        try:
            record, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            record, at = (
                f"it is not valid JSON: {getattr(error, 'msg', 'it nests too deep')}",
                text.find("\n", start.start()),
            )
            at = len(text) if at < 0 else at
        else:
            if not isinstance(record, dict) or any(isinstance(value, dict | list | bool) for value in record.values()):
                record = 'it is not an object of texts, such as {"path": "shop"}'
        yield line, record
        line += text.count("\n", start.start(), at)


def _csv_records(text: str, file: Path, columns: Sequence[str]) -> Iterator[tuple[int, Mapping[str, object] | str]]:
    """Yields each row of a CSV file, or why it is none, with its line.

    The header is the first row with a `path` cell, whichever separator that takes. Titles may stand above it.
    """
    lines = text.split("\n")
    for number, line in enumerate(lines[:50]):
        for separator in (mark for mark in ",;\t|" if mark in line or mark == ","):
            header = [
                _column(cell)
                for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            ]
            if "path" in header or ("install" in header and "install" in columns):
                if repeated := [column for column in columns if header.count(column) > 1]:
                    raise InputError(f"{file}, line {number + 1}: it has two columns for {repeated[0]}.")
                yield from _rows("\n".join(lines[number + 1 :]), number + 1, header, separator, file)
                return
    raise InputError(f"{file}: it has no header row with a `path` column. The columns are {', '.join(columns)}.")


def _has_path(row: list[str], header: list[str]) -> bool:
    return any(cell.strip() for name, cell in zip(header, row, strict=False) if name in ("path", "install"))


def _is_comment(row: list[str], header: list[str]) -> bool:
    """Whether a row is a comment.

    A label can be a build's number, such as `#123`. A comment has a space after its `#`, or is prose.
    """
    if header[0] == "label" and _has_path(row, header) and re.fullmatch(r"#(\d.*|[^\s#]+)", row[0].strip()):
        return False
    return row[0].startswith(("#", "```"))


def _rows(
    body: str, offset: int, header: list[str], separator: str, file: Path
) -> Iterator[tuple[int, Mapping[str, object] | str]]:
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if not "".join(row).strip() or [_column(cell) for cell in row] == header:
                continue
            if _is_comment(row, header):
                # With the path first, `#` can only be meant to turn the row off.
                if re.match(r"#[^\s#]", row[0]) and _has_path(row[1:], header[1:]):
                    yield offset + reader.line_num, _PossibleRow(separator.join(row))
                continue
            is_too_long = bool("".join(row[len(header) :]).strip())
            fault = f"it has {len(row)} cells, and the header {len(header)}; put a value with {separator!r} in quotes"
            yield offset + reader.line_num, fault if is_too_long else dict(zip(header, row, strict=False))
    except csv.Error as error:
        raise InputError(f"{file}, line {offset + reader.line_num}: {error}.") from None
