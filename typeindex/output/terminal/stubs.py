"""Stubs with short type names, and with long lines broken as a formatter would break them."""

import re
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from typeindex.output.formats import text_width
from typeindex.output.stubs import headings
from typeindex.output.terminal.screen import Look, Screen, short_path
from typeindex.output.terminal.short_types import ShortNames, without_self_type
from typeindex.output.terminal.wrapping import STRING, wrap
from typeindex.query.records import Definition

_INDENT: Final = " " * 4
_DOCSTRING: Final = '"""'
_HEAD: Final = re.compile(r" *(?P<keyword>class|def|async def) (?P<name>\w+)")
_MARKS: Final = re.compile(rf"{STRING}|[\[\](){{}},:]|\blambda\b")


class _Line(NamedTuple):
    """A line of a stub, with the full name of the class that it starts, if any."""

    text: str
    class_name: str = ""


def stubs(screen: Screen, definitions: Sequence[Definition]) -> Iterator[str]:
    bodies = [list(_lines(found)) for found in definitions]
    # The stub's own classes count, or a class could seem to inherit from itself.
    code = (line for body in bodies for line in body if not _is_docstring(line.text))
    names = ShortNames(text for line in code for text in (line.text, line.class_name))
    for number, (found, body) in enumerate(zip(definitions, bodies, strict=True)):
        yield from [""] if number else []
        for line in (*headings(found, short_path(found.path)), *(f"# {text}" for text in names.legend)):
            yield from _fitted(screen, screen.text(line))
        for line, _ in body:
            yield from _fitted(screen, screen.text(line if _is_docstring(line) else names.shorten(line)))


def _is_docstring(line: str) -> bool:
    return line.lstrip(" ").startswith(_DOCSTRING)


def _lines(found: Definition) -> Iterator[_Line]:
    outer = found.fullname if found.kind == "module" else found.fullname.rpartition(".")[0]
    classes: list[str] = []
    for line in found.stub.split("\n"):
        if not (head := _HEAD.match(line)):
            yield _Line(line)
            continue
        del classes[head.start("keyword") // len(_INDENT) :]
        fullname = ".".join([outer, *classes, head["name"]])
        if head["keyword"] == "class":
            classes.append(head["name"])
            yield _Line(line, fullname)
        else:
            yield _Line(without_self_type(line, fullname))


def _fitted(screen: Screen, line: str) -> Iterator[str]:
    text = line.lstrip(" ")
    margin = " " * min(len(line) - len(text), screen.width // 2)
    room = screen.width - len(margin)
    if text.startswith("# "):
        lines = [screen.paint(f"# {part}", Look.FAINT) for part in wrap(text[2:], room - 2, hang=2)]
    elif _is_docstring(text):
        lines = [screen.paint(part, Look.GOOD) for part in wrap(text, room)]
    else:
        lines = _code_lines(text, room)
        if head := _HEAD.match(lines[0]):
            name = screen.paint(head["name"], Look.STRONG)
            lines[0] = lines[0][: head.start("name")] + name + lines[0][head.end() :]
    return (margin + part for part in lines)


def _code_lines(text: str, room: int) -> list[str]:
    if text_width(text) <= room:
        return [text]
    parts = _split_at_parameters(text) if _HEAD.match(text) else None
    if parts is None:
        return wrap(text, room, len(_INDENT), is_code=True)
    opening, *parameters, closing = parts
    lines = [opening, *(f"{_INDENT}{parameter}," for parameter in parameters)]
    wrapped = [part for line in lines for part in wrap(line, room, 2 * len(_INDENT), is_code=True)]
    return wrapped + wrap(closing, room, len(_INDENT), is_code=True)


def _split_at_parameters(text: str) -> list[str] | None:
    """The text up to the opening parenthesis, each parameter or base, and the rest. None if there is none to split."""
    parts: list[str] = []
    depth = open_lambdas = start = 0
    for match in _MARKS.finditer(text):
        mark = match[0]
        depth += (mark in "[({") - (mark in "])}")
        if not parts:
            if mark == "(" and depth == 1:
                parts, start = [text[: match.end()]], match.end()
        elif depth == 0:
            last = text[start : match.start()].strip()
            return [*parts, last, text[match.start() :]] if last else None
        elif depth == 1 and mark in ("lambda", ":"):
            open_lambdas = open_lambdas + 1 if mark == "lambda" else max(open_lambdas - 1, 0)
        elif depth == 1 and mark == "," and not open_lambdas:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return None
