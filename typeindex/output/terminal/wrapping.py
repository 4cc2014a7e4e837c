"""Long text as lines that fit. Notes and help use this too, so it imports little."""

import os
import re
import shutil
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Final, NamedTuple, TextIO

from typeindex.output.formats import text_width

STRING: Final = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
"""A pattern for a string literal."""

_SPACES: Final = re.compile(r"(?<=\S) +")
_PUNCTUATION: Final = re.compile(r"[./\\,\[(]+|(?<=[^\W_])_+(?=[^\W_])")
_CODE_MARKS: Final = re.compile(rf"{STRING}|[\[({{]|[\])}}]|, | (?=-> |\| )")
_USUAL_SIZE: Final = (80, 24)


class _Break(NamedTuple):
    """A place where a line may end. One of a lower rank reads better."""

    position: int
    rank: int


def terminal_size(stream: TextIO) -> tuple[int, int]:
    """Gives the terminal's columns and lines. $COLUMNS and $LINES override them."""
    own = os.get_terminal_size(stream.fileno())
    columns, lines = shutil.get_terminal_size(own if all(own) else _USUAL_SIZE)
    return columns, lines


def wrap(text: str, width: int, hang: int = 0, *, is_code: bool = False) -> list[str]:
    """Breaks text into lines, all but the first indented by `hang`. Nothing is lost but the spaces at a break.

    Code breaks between parameters before it breaks inside one. A word is split only if no line could hold it.
    """
    if text_width(text) <= width:
        return [text]
    hang = min(hang, width // 2)
    ends: Sequence[int] = range(len(text) + 1) if text.isascii() else [0, *accumulate(map(text_width, text))]
    breaks = list(_code_breaks(text)) if is_code else []
    positions = [found.position for found in breaks]
    lines, start, indent = [], 0, 0
    while start < len(text):
        end = max(bisect_right(ends, ends[start] + width - indent) - 1, start + 1)
        # A sequence, such as an emoji with its selector, can be wider than its characters.
        while end > start + 1 and text_width(text[start:end]) > width - indent:
            end -= 1
        if end < len(text):
            # A break in the first third would leave the line nearly empty.
            near = breaks[bisect_right(positions, start + (end - start) // 3) : bisect_right(positions, end)]
            best = min(reversed(near), key=lambda found: found.rank, default=None)
            end = best.position if best else _last_break(text, start, end)
        lines.append(" " * indent + text[start:end].rstrip(" "))
        spaces = _SPACES.match(text, end)
        start, indent = spaces.end() if spaces else end, hang
    return lines


def wrap_message(text: str, width: int) -> Iterator[str]:
    """Wraps each line of a message. The rest of a long line stands a little to the right of its start."""
    for line in text.split("\n"):
        yield from wrap(line, width, len(line) - len(line.lstrip(" ")) + 2)


def _last_break(text: str, start: int, end: int) -> int:
    if spaces := [match.start() for match in _SPACES.finditer(text, start + 1, end + 1)]:
        return spaces[-1]
    marks = list(_PUNCTUATION.finditer(text, start + 1, end))
    late = [match for match in marks if match.end() > (start + end) // 2 and "_" not in match[0]]
    return (late or marks)[-1].end() if marks else end


def _code_breaks(text: str) -> Iterator[_Break]:
    depth = 0
    for match in _CODE_MARKS.finditer(text):
        mark = match[0]
        depth += (mark in "[({") - (mark in "])}")
        if mark == ", ":
            yield _Break(match.start() + 1, 2 * depth)
        elif mark == " ":
            is_arrow = text.startswith("->", match.end())
            yield _Break(match.start(), 2 * depth + (2 if is_arrow else 3 if depth == 0 else 1))
