"""Rewrites syntax that is newer than this Python as syntax that it can parse. Each name keeps its line and column."""

import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from typeindex.model.secrets import STRING_LITERAL

_GENERIC: Final = re.compile(r"(?:\A|(?<=[:;]))\s*+(?:async\s+)?(?:def|class|type)\s+\w+\s*+(?=\[)")
_NO_SYNTAX: Final = re.compile(rf"#.*|(?=['\"]){STRING_LITERAL}")
"""A comment or a string."""
_BRACKET: Final = re.compile(rf"[\[\]]|{_NO_SYNTAX.pattern}")
"""A square bracket, or a comment or a string, in which one does not count."""
_TYPE_STATEMENT: Final = re.compile(r"(?:\A|(?<=[:;]))(\s*+)(type\s+)(\w+)(?=[\s\\]*+=)")
_BARE_EXCEPTIONS: Final = re.compile(r"\A(except(?:\s*\*)?) ([\w.\s\\]+,[\w.,\s\\]*): ?")
"""A handler of several exceptions without parentheses, as Python 3.14 allows."""
_NO_CODE: Final = (tokenize.INDENT, tokenize.DEDENT, tokenize.COMMENT, tokenize.NL)


def in_older_syntax(source: str) -> str:
    """A file without type parameters and `type` statements, and with its handlers' exceptions in parentheses."""
    lines = source.split("\n")
    for first, column, text in logical_lines(source):
        text = _BARE_EXCEPTIONS.sub(r"\1(\2):", without_generics(text))
        lines[first - 1 : first + text.count("\n")] = (lines[first - 1][:column] + text).split("\n")
    return "\n".join(lines)


def without_generics(text: str) -> str:
    """A logical line without type parameters, and with an assignment in the place of a `type` statement."""
    text = _without_type_parameters(text)
    for head in _outside_strings(_TYPE_STATEMENT, text):
        text = text[: head.start(2)] + head[3] + " " * len(head[2]) + text[head.end() :]
    return text


def _outside_strings(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The matches that lie in no string and in no comment."""
    if not pattern.search(text):
        return []
    return list(pattern.finditer(_NO_SYNTAX.sub(lambda piece: "\0" * len(piece[0]), text)))


def logical_lines(source: str) -> Iterator[tuple[int, int, str]]:
    """The logical lines of a source, each with the line and the column at which it starts."""
    lines, start = source.split("\n"), None
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.NEWLINE and start:
                yield *start, "\n".join(lines[start[0] - 1 : token.start[0]])[start[1] :]
                start = None
            elif start is None and token.type not in _NO_CODE:
                start = token.start


def _without_type_parameters(text: str) -> str:
    """Blanks them out of a logical line, so that all else keeps its place."""
    for head in reversed(_outside_strings(_GENERIC, text)):  # A blank line grows, and moves what follows.
        start, depth = head.end(), 0
        for piece in _BRACKET.finditer(text, start):
            depth += (piece[0] == "[") - (piece[0] == "]")
            if not depth:
                blanks = "\n".join(" " * len(line) for line in text[start : piece.end()].split("\n"))
                # The brackets held the lines together. Now each ends in a backslash.
                text = text[:start] + re.sub(" ?\n", r"\\\n", blanks) + text[piece.end() :]
                break
    return text
