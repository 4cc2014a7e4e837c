"""Rows cut to what a model can read, with notes that say what was cut."""

import json
from collections.abc import Sequence
from typing import Final, NamedTuple

from pydantic import BaseModel, Field

from typeindex.errors import InputError
from typeindex.output.formats import Row, plain

MOST_CHARACTERS: Final = 24_000
"""The longest reply, as JSON. The limits below leave room for one row, whatever the notes and the columns are."""
_MOST_COLUMNS: Final = 100
_COLUMN_CHARACTERS: Final = 64
_MOST_NOTES: Final = 12
_NOTE_CHARACTERS: Final = 800
_OWN_NOTES_CHARACTERS: Final = 1_000
# A value's share of these shrinks with the number of rows, down to the second figure.
_VALUE_CHARACTERS: Final = (16_000, 400)
_LIST_ITEMS: Final = (100, 5)


class Findings(NamedTuple):
    """What a tool found, from its first row. Unless it `is_whole`, more rows follow these."""

    columns: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    is_whole: bool = True


class Reply(BaseModel):
    """What every tool gives."""

    columns: list[str]
    rows: list[list[object]] = Field(description="Each has a value for each column.")
    total: int | None = Field(description="The number of rows in the whole answer, if it is known.")
    is_cut: bool = Field(description="More rows follow, or a value was shortened.")
    notes: list[str] = Field(description="How the question was understood, what the index lacks, and what was cut.")


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def shortened(text: str, most: int) -> str:
    """The text, or a start of it with a mark, which takes at most so many characters of JSON."""
    length = min(len(text), most)
    kept = text[:length]
    while (size := len(as_json(kept))) > most and length:
        length = min(length * most // size, length - 1)
        end = text.rfind("\n", length // 2, length) + 1 or length  # A stub keeps whole lines.
        kept = f"{text[:end]}[cut: {len(text) - end:,} more characters]"
    return kept


def reply(found: Findings, offset: int, limit: int, fewer_rows: str, shorter_values: str) -> Reply:
    """Cuts findings to a reply. `fewer_rows` and `shorter_values` are sentences on how to ask for what was cut."""
    if len(found.columns) > _MOST_COLUMNS:
        raise InputError(f"the answer has {len(found.columns):,} columns. Select at most {_MOST_COLUMNS}.")
    columns = [shortened(name, _COLUMN_CHARACTERS) for name in found.columns]
    notes = _notes(found.notes)
    room = MOST_CHARACTERS - _OWN_NOTES_CHARACTERS - len(as_json([columns, notes]))
    asked = [[plain(value) for value in row] for row in found.rows[offset : offset + limit]]
    rows = _fitting(asked, room)

    total = len(found.rows) if found.is_whole else None
    end = offset + len(rows)
    has_more = total is None or end < total
    if has_more:
        extent = "; there are more" if total is None else f", of {total:,}"
        cause = "`limit`" if len(rows) == limit else "its size"
        notes.append(
            f"Cut by {cause} to rows {offset + 1:,} to {end:,}{extent}. For the next ones, set `offset` to {end}. "
            + fewer_rows
        )
    elif offset and not rows:
        notes.append(f"`offset` is past the last row, which is number {total:,}.")
    cut_columns = {
        name: None
        for row, whole in zip(rows, asked, strict=False)
        for name, value, original in zip(columns, row, whole, strict=True)
        if value != original
    }
    if cut_columns:
        notes.append(f"Values of {shortened(', '.join(cut_columns), 200)} end at a [cut: ...] mark. {shorter_values}")
    return Reply(columns=columns, rows=rows, total=total, is_cut=has_more or bool(cut_columns), notes=notes)


def _notes(notes: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(notes))
    kept = [shortened(note, _NOTE_CHARACTERS) for note in distinct[:_MOST_NOTES]]
    return kept if len(kept) == len(distinct) else [*kept, f"[cut: {len(distinct) - len(kept):,} more notes]"]


def _fitting(rows: Sequence[list[object]], room: int) -> list[list[object]]:
    """The first rows that fit, and never none of them."""
    characters, items = (max(shared // max(len(rows), 1), least) for shared, least in (_VALUE_CHARACTERS, _LIST_ITEMS))
    if len(as_json(whole := [[_value(value, room + 1, items) for value in row] for row in rows])) < room:
        return whole
    kept: list[list[object]] = []
    for row in rows:
        values = [_value(value, characters, items) for value in row]
        if len(as_json(values)) >= room:
            if kept:
                break
            values = [_value(value, room // len(row) - 2, items) for value in row]
        kept.append(values)
        room -= len(as_json(values)) + 1
    return kept


def _value(value: object, characters: int, items: int) -> object:
    if isinstance(value, list) and len(value) > items + 1:
        value = [*value[:items], f"[cut: {len(value) - items:,} more]"]
    if isinstance(value, str):
        return shortened(value, characters)
    return value if len(text := as_json(value)) <= characters else shortened(text, characters)
