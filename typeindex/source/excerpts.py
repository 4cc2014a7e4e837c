"""Parses part of a file: the functions that matter, or the statements that are not too new for this Python."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from typeindex.model.newer_syntax import logical_lines, without_generics
from typeindex.source.bindings import PARSE_ERRORS, parse

_FUNCTION: Final = re.compile(rb"\n([ \t]*+)(?:async )?def .*+(?:\n(?:\1[ \t)].*+|[ \t\r]*+(?=\n)))*+")
_END_OF_HEAD: Final = re.compile(rb":[ \t\r]*+(?:#.{0,200}+)?\n")


def parse_without_bodies(source: bytes, is_wanted: Callable[[bytes, int, int], bool]) -> ast.Module:
    """Parses a file with most function bodies replaced by `pass`, which is quicker. Line numbers stay the same.

    It raises what `parse` raises. `is_wanted` takes a function's text and its first and last lines, and tells whether
    to keep it.
    """
    padded, line, done, quotes = b"\n" + source, 0, 0, 0

    def emptied(function: re.Match[bytes]) -> bytes:
        nonlocal line, done, quotes
        before, text = padded[done : function.start()], function[0]
        first = line + before.count(b"\n") + 1
        line, done = first + text.count(b"\n") - 1, function.end()
        starts_in_string = (quotes := quotes + _triple_quotes(before)) % 2
        ends_in_string = (quotes := quotes + _triple_quotes(text)) % 2
        head = _END_OF_HEAD.search(text)
        if starts_in_string or ends_in_string or not head or is_wanted(text, first, line):
            return text
        if text.count(b"(", 0, head.start()) != text.count(b")", 0, head.start()):
            return text
        return text[: head.end()] + function[1] + b" pass" + b"\n" * text.count(b"\n", head.end())

    with suppress(SyntaxError):
        return parse(_FUNCTION.sub(emptied, padded)[1:])
    return parse(source)  # The functions were told by their indentation, which may mislead.


def _triple_quotes(text: bytes) -> int:
    return text.count(b'"""') + text.count(b"'''")


def parse_what_can_be(source: bytes, is_wanted: Callable[[bytes, int, int], bool]) -> ast.Module:
    """Parses a file as `parse_without_bodies` does, or if that fails, each statement that can be parsed by itself.

    They then stand within their functions and classes, but after the `if` or the loop that they belong to.
    """
    with suppress(*PARSE_ERRORS):
        return parse_without_bodies(source, is_wanted)
    module = ast.Module([], [])
    bodies = [(-1, module.body)]
    for line, column, text in logical_lines(source.decode("utf-8-sig", errors="replace")):
        while column <= bodies[-1][0]:
            bodies.pop()
        for statement in _statements(text, column):
            bodies[-1][1].append(ast.increment_lineno(statement, line - 2))
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                bodies.append((column, statement.body))
    return module


def statement_spans(source: bytes) -> dict[int, tuple[int, int]]:
    """For each line, the first and the last of its statement. A compound one counts with only its head."""
    lines = logical_lines(source.decode(errors="replace"))
    spans = ((first, first + text.count("\n")) for first, _, text in lines)
    return {line: (first, last) for first, last in spans for line in range(first, last + 1)}


def _statements(text: str, column: int) -> list[ast.stmt]:
    """Parses a logical line as line 2, in its own column. The head of a block gets an empty body.

    What cannot stand alone is rewritten at the same length: a `type` statement as an assignment, a decorator as an
    expression, and a later clause as an `if`. A `case` gets a `match` before it, and a `match` a `case` after it.
    """
    text = without_generics(text)
    text = re.sub(r"\A@", "+", re.sub(r"\Aelif\b", "if  ", text))
    text = re.sub(r"\A(?:else|try|finally|except\b[^:\n]*)(?=:)", lambda head: "if()".ljust(len(head[0])), text)
    margin = f"\n{' ' * column}"
    openings = ("match 1:", "if 1:") if text.startswith("case") else ("if 1:",)
    for opening in openings if column else ("",):
        for body in ("", f"{margin} pass", f"{margin} case _: pass"):
            with suppress(*PARSE_ERRORS):
                statements = parse(opening + margin + text + body).body
                return statements[0].body if column and isinstance(statements[0], ast.If) else statements
    return []
