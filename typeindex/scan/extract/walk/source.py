"""Where a name stands in the source. mypy's tree has no place for some names, and a wrong one for others."""

import re
from typing import Final, NamedTuple, Self

from mypy.nodes import Context, StrExpr
from mypy.util import decode_python_encoding

_LINE_END: Final = re.compile(r"\r\n?|\n")
_BOM: Final = "\ufeff"


class Span(NamedTuple):
    """Part of one line. The line counts from 1, and the columns from 0, in characters, as in a slice."""

    line: int
    start: int
    end: int


class SourceText:
    """The text that a tree was parsed from: a file, or a fragment whose first line is the file's `first_line`."""

    def __init__(self, text: str, first_line: int = 1, has_bom: bool = False) -> None:
        self.text = text
        self.lines = _LINE_END.split(text)
        self._first_line = first_line
        self._has_bom = has_bom
        self._uneven = {number for number, line in enumerate(self.lines, first_line) if not line.isascii()}
        """The lines on which mypy's columns are wrong."""
        if has_bom:
            self._uneven.add(1)

    @classmethod
    def of_file(cls, content: bytes) -> Self:
        return cls(decode_python_encoding(content), has_bom=content.startswith(_BOM.encode()))

    @property
    def with_bom(self) -> str:
        """The text as the parser had it."""
        return _BOM * self._has_bom + self.text

    def line_text(self, line: int) -> str:
        index = line - self._first_line
        return self.lines[index] if 0 <= index < len(self.lines) else ""

    def start(self, node: Context) -> Span:
        """An empty span at the node's start or, after non-ASCII text, up to three characters before it."""
        line = node.line + self._first_line - 1
        column = self._columns(line, node.column)[0] if line in self._uneven else max(node.column, 0)
        return Span(line, column, column)

    def end(self, node: Context) -> Span:
        """An empty span at the node's end or, after non-ASCII text, a little before it."""
        if node.end_line is None or node.end_column is None:
            return self.start(node)
        line = node.end_line + self._first_line - 1
        column = self._columns(line, node.end_column)[0] if line in self._uneven else node.end_column
        return Span(line, column, column)

    def first_name(self, node: Context, name: str) -> Span:
        """The name that the node starts with."""
        if span := self.exactly(node, name):
            return span
        line = node.line + self._first_line - 1
        return self._near(name, line, self._columns(line, node.column)[0])

    def exactly(self, node: Context, name: str) -> Span | None:
        """The name that the node starts with, if it stands where mypy says."""
        line, column = node.line + self._first_line - 1, node.column
        is_there = line not in self._uneven and self.line_text(line).startswith(name, column)
        return Span(line, column, column + len(name)) if is_there else None

    def last_name(self, node: Context, name: str) -> Span:
        """The name that the node ends with."""
        line, column, _ = self.end(node)
        if line not in self._uneven and self.line_text(line).endswith(name, 0, column):
            return Span(line, column - len(name), column)
        return self._near(name, line, max(column - len(name), 0))

    def first_line_of(self, node: Context) -> Span:
        start, end = self.start(node), self.end(node)
        stop = end.end if end.line == start.line else len(self.line_text(start.line).rstrip())
        return Span(start.line, start.start, max(stop, start.start))

    def find(self, token: str, after: Span, within: Context) -> Span | None:
        """The next place of a name or a symbol in a node. Between its parts, a `#` can only start a comment."""
        column = after.end
        if self.line_text(after.line).startswith(token, column) and not token.isidentifier():
            return Span(after.line, column, column + len(token))
        for line in range(after.line, max(self.end(within).line, after.line) + 1):
            text = self.line_text(line)
            found = _index(text, token, column)
            is_in_comment = 0 <= text.find("#", column, max(found, 0)) < found
            if found >= 0 and not is_in_comment:
                return Span(line, found, found + len(token))
            column = 0
        return None

    def find_text(self, text: str, string: Context) -> Span | None:
        """Where the content of a string starts, if the source has it as it is."""
        line, column, _ = self.start(string)
        first, newline, _ = text.partition("\n")
        found = f"{self.line_text(line)}\n".find(first + newline, column + 1)
        return Span(line, found, found) if found >= 0 else None

    def inside(self, string: StrExpr) -> Span:
        """The content of a string, or all of it if the source spells that in another way."""
        start = self.find_text(string.value, string) if "\n" not in string.value else None
        return Span(start.line, start.start, start.start + len(string.value)) if start else self.first_line_of(string)

    def last_character(self, node: Context) -> Span:
        line, column, _ = self.end(node)
        return Span(line, max(column - 1, 0), column)

    def find_in_comment(self, name: str, line: int, last_line: int) -> Span | None:
        """The place of a name in a `# type:` comment."""
        for number in range(line, last_line + 1):
            text = self.line_text(number)
            if (comment := re.search(r"#\s*type:", text)) and (found := _index(text, name, comment.end())) >= 0:
                return Span(number, found, found + len(name))
        return None

    def between(self, start: Span, node: Context) -> str:
        """The source from `start` to the end of a node that ends with a bracket, a quote or a name."""
        line = self.end(node).line
        text = self.line_text(line)
        columns = self._columns(line, node.end_column or 0)
        end = next((column for column in reversed(columns) if text[column - 1 : column] in (")", "]")), columns[-1])
        lines = [*map(self.line_text, range(start.line, line)), text[:end]]
        return "\n".join(lines)[start.start :].rstrip(" \t#")

    def _columns(self, line: int, column: int) -> range:
        """The columns that mypy's may stand for: its parser takes a count of characters for one of bytes."""
        text = self.line_text(line)
        if self._has_bom and line == 1:
            text = _BOM + text
        if column <= 0 or text.isascii():
            return range(max(column, 0), max(column, 0) + 1)
        least = len(text[: column - 1].encode(errors="replace")) + 1
        return range(least, least + max(len(text[column - 1 : column].encode(errors="replace")), 1))

    def _near(self, name: str, line: int, column: int) -> Span:
        text = self.line_text(line)
        found = _index(text, name, column)
        if found < 0:
            found = _index(text, name, 0)
        if found < 0:  # Python normalises identifiers, so the source may spell it with other letters.
            found = column
        return Span(line, found, found + len(name))


def _index(text: str, token: str, start: int) -> int:
    """Finds a token as `str.find` does, but a name must stand whole."""
    found = text.find(token, start)
    if not token.isidentifier():
        return found
    while found >= 0:
        end = found + len(token)
        continues = end < len(text) and f"_{text[end]}".isidentifier()
        if not continues and not (found and f"_{text[found - 1]}".isidentifier()):
            break
        found = text.find(token, found + 1)
    return found
