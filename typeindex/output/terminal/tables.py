"""Columns of text as a table that fits the screen. What cannot stand beside the rest goes below its row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, islice, zip_longest
from typing import Final

from typeindex.output.formats import Row, as_text, text_width
from typeindex.output.terminal.screen import Look, Screen
from typeindex.output.terminal.wrapping import wrap

_GAP: Final = 2
_INDENT: Final = 4
_READABLE_WIDTH: Final = 36
"""The narrowest column in which wrapped text is still easy to read."""
_WORD_WIDTH: Final = 18
"""A column up to this wide holds short words, such as kinds."""
_NEGLIGIBLE_WIDTH: Final = 4
_BATCH_ROWS: Final = 1000


class Content(Enum):
    """What a column holds, which decides how it gives way."""

    NUMBER = auto()
    NAME = auto()
    """People copy or click it, so it is split only if it is wider than the screen."""
    PROSE = auto()
    CODE = auto()


@dataclass(eq=False)
class Column:
    """A column's cells, which are safe to print, and how to show them."""

    title: str
    cells: Sequence[str]
    content: Content
    look: Look = Look.PLAIN
    looks: Mapping[str, Look] = field(default_factory=dict)
    """The looks of particular values."""
    needs_title: bool = True
    """False if a value explains itself when it stands below its row."""

    @property
    def wraps(self) -> bool:
        return self.content in (Content.PROSE, Content.CODE)

    @property
    def label(self) -> str:
        """What precedes a value below its row. Code gets no colon, since it has colons of its own."""
        return f"{self.title}{' ' if self.content is Content.CODE else ':'} " if self.needs_title else ""

    def look_of(self, text: str) -> Look:
        return self.looks.get(text, self.look)

    @cached_property
    def _widths(self) -> list[int]:
        return sorted(map(text_width, self.cells)) or [0]

    @cached_property
    def full_width(self) -> int:
        return max(self._widths[-1], text_width(self.title), 1)

    @property
    def usual_width(self) -> int:
        """A width that fits nine cells of ten, so that a few long ones do not decide the layout."""
        usual = max(self._widths[len(self._widths) * 9 // 10], text_width(self.title))
        is_near = self.full_width <= max(_WORD_WIDTH, usual + _NEGLIGIBLE_WIDTH)
        return self.full_width if is_near or self.content is Content.NUMBER else max(usual, 1)

    @property
    def median_width(self) -> int:
        return self._widths[len(self._widths) // 2]

    @property
    def wanted_width(self) -> int:
        """The width to grow to. It leaves out a few very long names, which would open a gap in every other row."""
        return self.full_width if self.wraps or self.full_width - self.usual_width <= _WORD_WIDTH else self.usual_width

    @property
    def least_width(self) -> int:
        """The width at which a usual cell takes two lines at most."""
        usual = self.usual_width
        return max(min(usual, _READABLE_WIDTH), usual // 2) if self.wraps else usual

    def lines(self, text: str, width: int) -> list[str]:
        is_code = self.content is Content.CODE
        return wrap(text, width, hang=int(is_code and text.startswith("(")), is_code=is_code)


def are_numbers(values: Iterable[object]) -> bool:
    return all(value is None or type(value) in (int, float, Decimal) for value in values)


def table(screen: Screen, columns: Sequence[Column], key: Column) -> Iterator[str]:
    """Lays columns out to fit the screen. The `key` says what a row is about, and is always on its first line."""
    beside = list(columns)
    while (widths := _widths_beside(screen.width, beside, key)) is None:
        # Columns that are mostly empty go first, and then the widest, with text that wraps before names.
        others = [column for column in beside if column is not key]
        gone = max(others, key=lambda column: (not column.median_width, column.usual_width * (1 + column.wraps)))
        # Columns of code go together, since they are read against each other.
        beside = [c for c in beside if c is key or not (c is gone or c.content is gone.content is Content.CODE)]
    below = [column for column in columns if column not in widths]
    below.sort(key=lambda column: (column.content is not Content.CODE, column.wraps and not column.needs_title))
    yield from _header(screen, widths, screen.width if below else 0)
    for row in range(len(key.cells)):
        yield from _row(screen, widths, row)
        yield from _all_below(screen, [column for column in below if column.cells[row]], row)


def exact_table(screen: Screen, titles: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Every column in its place and every value as it is. Rows are read in batches, so that any number can stream."""
    remaining = iter(rows)
    batch = list(islice(remaining, _BATCH_ROWS))
    shown: list[int] = []
    while True:
        columns = [_exact_column(screen, title, [row[place] for row in batch]) for place, title in enumerate(titles)]
        widths = _share(screen.width, {column: min(column.least_width, screen.width) for column in columns})
        if widths is None:
            yield from _listed(screen, columns) if batch else wrap(screen.text(", ".join(titles)), screen.width)
            shown = []
        else:
            if not shown or any(needed > had for needed, had in zip(widths.values(), shown, strict=True)):
                yield from [""] if shown else []
                yield from _header(screen, widths)
                shown = list(widths.values())
            widths = dict(zip(columns, shown, strict=True))
            for row in range(len(batch)):
                yield from _side_by_side(screen, widths, row)
        if not (batch := list(islice(remaining, _BATCH_ROWS))):
            return


def _exact_column(screen: Screen, title: str, values: Sequence[object]) -> Column:
    cells = [screen.text(as_text(value)) for value in values]
    return Column(screen.text(title), cells, Content.NUMBER if any(cells) and are_numbers(values) else Content.PROSE)


def _widths_beside(room: int, columns: Sequence[Column], key: Column) -> dict[Column, int] | None:
    least = {column: column.least_width for column in columns}
    if not key.wraps and all(column.usual_width <= room // 3 for column in columns if column is not key):
        # Short words stay beside the key, even if a long key then pushes them aside.
        least[key] = min(least[key], max(key.median_width, room * 2 // 5))
    return _share(room, least)


def _share(room: int, least: Mapping[Column, int]) -> dict[Column, int] | None:
    """Each column's width, or None if they do not fit. Spare room goes to usual cells first, then to the longest."""
    widths = dict(least)
    spare = room - sum(widths.values()) - _GAP * (len(widths) - 1)
    if spare < 0:
        return None if len(widths) > 1 else dict.fromkeys(widths, room)
    for wanted in (
        {column: column.usual_width for column in widths},
        {column: column.wanted_width for column in widths},
    ):
        while spare and (short := [column for column in widths if widths[column] < wanted[column]]):
            widths[min(short, key=lambda column: wanted[column] - widths[column])] += 1
            spare -= 1
    return widths


def _header(screen: Screen, widths: Mapping[Column, int], rule_width: int = 0) -> Iterator[str]:
    titles = {Column("", [column.title], column.content, Look.FAINT): width for column, width in widths.items()}
    yield from _side_by_side(screen, titles, 0)
    dash = "-" if screen.is_ascii else "─"
    yield screen.paint(dash * rule_width or (" " * _GAP).join(dash * width for width in widths.values()), Look.FAINT)


def _row(screen: Screen, widths: Mapping[Column, int], row: int) -> Iterator[str]:
    """Lays out one row. A name that is wider than its column pushes the rest aside, or else down to the next line."""
    if (pushed := _pushed_aside(widths, row)) and sum(pushed.values()) + _GAP * (len(pushed) - 1) <= screen.width:
        yield from _side_by_side(screen, pushed, row)
        return
    waiting: dict[Column, int] = {}
    margin = 0
    starts = accumulate((width + _GAP for width in widths.values()), initial=0)
    for (column, width), start in zip(widths.items(), starts, strict=False):
        needed = text_width(column.cells[row])
        if column.wraps or needed <= width:
            waiting[column] = width
            continue
        if needed <= screen.width - start or not start:
            yield from _side_by_side(screen, waiting | {column: screen.width - start}, row, margin)
        else:
            yield from _side_by_side(screen, waiting, row, margin) if waiting else ()
            yield from _below(screen, column, row)
        waiting, margin = {}, start + width + _GAP
    if not margin or any(column.cells[row] for column in waiting):
        yield from _side_by_side(screen, waiting, row, margin)


def _pushed_aside(widths: Mapping[Column, int], row: int) -> dict[Column, int] | None:
    """The widths that put a row with a long name on one line. Later cells fall back into line as soon as they can."""
    if all(column.wraps or text_width(column.cells[row]) <= width for column, width in widths.items()):
        return None
    pushed, excess, last = {}, 0, next(reversed(list(widths)))
    for column, width in widths.items():
        needed = text_width(column.cells[row])
        pushed[column] = needed if column is last else max(needed, width - excess)
        excess += pushed[column] - width
    return pushed


def _side_by_side(screen: Screen, widths: Mapping[Column, int], row: int, margin: int = 0) -> Iterator[str]:
    cells = [column.lines(column.cells[row], width) for column, width in widths.items()]
    for texts in zip_longest(*cells, fillvalue=""):
        line = " " * margin
        for (column, width), text in zip(widths.items(), texts, strict=True):
            padding = " " * (width - text_width(text))
            painted = screen.paint(text, column.look_of(text))
            line += (padding + painted if column.content is Content.NUMBER else painted + padding) + " " * _GAP
        yield line.rstrip(" ")


def _all_below(screen: Screen, columns: Sequence[Column], row: int) -> Iterator[str]:
    """Lays out the values below a row. Short ones share a line; code does not, so that two types can be compared."""
    line, used = "", 0
    for column in columns:
        text, label = column.cells[row], column.label
        needed = text_width(label + text)
        can_share = column.content is not Content.CODE and _INDENT + needed <= screen.width
        if line and not (can_share and used + _GAP + needed <= screen.width):
            yield line
            line, used = "", 0
        if can_share:
            gap = _GAP if line else _INDENT
            line += " " * gap + screen.paint(label, Look.FAINT) + screen.paint(text, column.look_of(text))
            used += gap + needed
        else:
            yield from _below(screen, column, row)
    yield from [line] if line else []


def _below(screen: Screen, column: Column, row: int) -> Iterator[str]:
    text, label = column.cells[row], column.label
    margin = min(_INDENT, screen.width // 5)
    room = screen.width - margin - text_width(label)
    if label and (room < _WORD_WIDTH or (not column.wraps and text_width(text) > room)):
        yield from (
            " " * margin + screen.paint(line, Look.FAINT) for line in wrap(label.rstrip(), screen.width - margin)
        )
        label, room = "", screen.width - margin
    if not column.wraps and room < text_width(text) <= screen.width:  # It gives up its indent to stay whole.
        margin, room = screen.width - text_width(text), text_width(text)
    lead = screen.paint(label, Look.FAINT)
    for line in column.lines(text, room):
        yield " " * margin + lead + screen.paint(line, column.look_of(text))
        lead = " " * text_width(label)


def _listed(screen: Screen, columns: Sequence[Column]) -> Iterator[str]:
    """Each row as a list of its values, each beside its column's title."""
    title_width = min(max(text_width(column.title) for column in columns), screen.width // 3) or 1
    titles = Column("", [column.title for column in columns], Content.PROSE, Look.FAINT)
    for cells in zip(*(column.cells for column in columns), strict=True):
        widths = {titles: title_width, Column("", cells, Content.PROSE): screen.width - title_width - _GAP}
        yield screen.paint(("-" if screen.is_ascii else "─") * screen.width, Look.FAINT)
        for place in range(len(columns)):
            yield from _side_by_side(screen, widths, place)
