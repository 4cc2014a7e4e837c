"""Finds the lines of a file that may bind something to a credential, without parsing it. Most files have none."""

import re
from typing import Final

from typeindex.model.secrets import SIGNS, is_credential, is_placeholder

_WORD: Final = re.compile(rb"[\w-]*")
_BINDS: Final = re.compile(
    rb"""['"]|[\s)\]]{0,80}+(?:[:!+]?=|(?:not )?in\b|,[\w., *)\]]{0,200}+=|:[^=(\[\n]{0,200}+[^\n])"""
)
"""What follows a name that is quoted, assigned or compared, or whose annotation has a bracket or is very long."""
_DEFINING_KEYWORD: Final = re.compile(rb"\b(?:type|def)\s+\w*\Z")
"""What stands before the name of an alias or a function, whose annotation may come much later."""
_SIMPLE_VALUE: Final = re.compile(
    rb"""(?:['"]: |(?:: [\w.|\[\] ]{1,80}?)? ?= ?)(?:(?:self\.)?(\w{1,80}+)|(['"])([^'"\\\n]{0,80}+)\2)"""
    rb"""(?:\)|,\n|, \w{1,80}+[=:]|\n(?!\s{0,80}+(?:or\b|and\b|if\b|[+%'"])))"""
)
"""What follows a name that is given one word or one string, and nothing more."""


def credential_lines(source: bytes) -> list[int]:
    """The numbers of the lines that may bind a credential, in order and from 1. Line ends must be `\\n`."""
    lowered, places = source.lower(), []
    has_annotated = b"Annotated" in source  # Then any annotation may give a default, on whichever of its lines.
    for sign in SIGNS:
        for match in re.finditer(rb"%b\w{0,80}" % sign.encode(), lowered):
            if _may_bind(source, *match.span(), has_annotated):
                places.append(match.start())
    lines, line, done = [], 1, 0
    for place in sorted(places):
        line += source.count(b"\n", done, place)
        lines.append(line)
        done = place
    return lines


def _may_bind(source: bytes, start: int, end: int, has_annotated: bool) -> bool:
    """Whether a name is a credential's and may be given a secret. `start` lies within the name that ends at `end`."""
    before = source[max(start - 80, 0) : start].rpartition(b"\n")[2]
    is_declared = (has_annotated and source.startswith(b":", end)) or _DEFINING_KEYWORD.search(before)
    if not (is_declared or _BINDS.match(source, end) or b"==" in before or b"!=" in before):
        return False
    head = _WORD.findall(before[::-1])[0][::-1]
    if not is_credential((head + source[start:end]).decode()):
        return False
    if (value := _SIMPLE_VALUE.match(source, end)) is None:
        return True
    if value[1] is None:
        return not is_placeholder(value[3].decode(errors="replace"))
    # Another credential is found where it is bound.
    return value[1] not in (b"None", b"True", b"False") and not is_credential(value[1].decode())
