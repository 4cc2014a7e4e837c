"""The source of a `def`'s defaults, read from its tokens.

mypy's tree has no text, and its columns are not true after non-ASCII characters. The Python that runs this may not
be able to parse the whole file, but it can split a parameter list.
"""

import ast
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

from typeindex.model.text import storable

_Point = tuple[int, int]
"""A line, from 1, and a column in characters."""


def written_defaults(lines: Sequence[str], line: int) -> list[str | None]:
    """The source of each default of the `def` that starts on `line`, in order.

    Empty if its parameters cannot be split.
    """
    try:
        return [_normalized(_source_between(lines, start, end)) for start, end in _spans(lines, line)]
    except (tokenize.TokenError, SyntaxError):
        return []


def _spans(lines: Sequence[str], line: int) -> Iterator[tuple[_Point, _Point]]:
    start: _Point | None = None
    open_lambdas = 0  # Their parameters have commas and defaults of their own.
    for token in _between_parameters(lines, line):
        row, column = token.start[0] + line - 1, token.start[1]
        if token.string == "lambda":
            open_lambdas += 1
        elif open_lambdas:
            open_lambdas -= token.string == ":"
        elif token.string == "=":
            start = (row, column + 1)
        elif token.string in (",", ")") and start:
            yield start, (row, column)
            start = None


def _between_parameters(lines: Sequence[str], line: int) -> Iterator[tokenize.TokenInfo]:
    """The tokens directly inside the parentheses, and the one that closes them."""
    remaining = (lines[number] for number in range(line - 1, len(lines)))
    brackets: list[str] = []
    for token in tokenize.generate_tokens(lambda: next(remaining, "")):
        if token.type == tokenize.OP and token.string in "([{":
            brackets.append(token.string)
        elif token.type == tokenize.OP and token.string in ")]}":
            if brackets == ["("]:
                yield token
                return
            del brackets[-1:]
        elif brackets == ["("] and token.type in (tokenize.OP, tokenize.NAME):
            yield token


def _source_between(lines: Sequence[str], start: _Point, end: _Point) -> str:
    return ("".join(lines[start[0] - 1 : end[0] - 1]) + lines[end[0] - 1][: end[1]])[start[1] :].strip()


@lru_cache(maxsize=1024)  # Most defaults are `None` and a few other constants.
def _normalized(text: str) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Invalid escapes and the like are not ours to report.
            return storable(ast.unparse(ast.parse(f"({text}\n)", mode="eval")))
    except SyntaxError:  # It is newer than this Python.
        return storable(text)
    except (ValueError, RecursionError, MemoryError):  # an integer or a nesting too large to print
        return None
