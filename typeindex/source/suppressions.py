"""Counts a source file's lines, and finds the comments in it that silence a tool."""

import codecs
import re
from collections.abc import Iterator
from typing import Final

from typeindex.model.outline import FileFacts, Suppression
from typeindex.model.secrets import STRING_LITERAL

# `tokenize` takes ten times as long, and stops at syntax that is newer than this Python.
_STRING_OR_COMMENT: Final = re.compile(rf"(?=['\"]){STRING_LITERAL}|(?P<comment>#.*)")
_SIGN: Final = re.compile(r"#\s*(?:type|mypy|pyright|flake8|ruff)\s*:|#\s*noqa", re.IGNORECASE)
_IGNORE: Final = re.compile(r"(?P<tool>type|pyright)\s*:\s*ignore(?![\w-])\s*(?:\[(?P<codes>[^\]]*)\])?")
_NOQA: Final = re.compile(r"(?i:(?:(?:flake8|ruff)\s*:\s*)?noqa\b)(?:\s*:\s*(?P<codes>(?:[A-Z]+\d+[,\s]*)+))?")
_MYPY_SETTING: Final = re.compile(r"""([\w-]+)(?:\s*=\s*("[^"]*"|[^,]*))?""")
_PYRIGHT_RULE_OFF: Final = re.compile(r"\b(report\w+)\s*=\s*(?:false|none)\b")
_CODE: Final = re.compile(r"[A-Za-z][\w-]{0,60}")


def file_facts(source: bytes, is_stub: bool) -> FileFacts:
    lines = source.splitlines()
    found: list[Suppression] = []
    text = b"\n".join(lines).decode(errors="replace")  # All that is sought is ASCII.
    for line, comment in comments_in(text) if _SIGN.search(text) else ():
        silenced = (each for part in comment.split("#") for each in _silenced(part.strip()))
        is_setting = lines[line - 1].removeprefix(codecs.BOM_UTF8).startswith(b"# mypy: ")  # mypy reads no other.
        found += (Suppression(line, tool, code, is_stub) for tool, code in silenced if tool != "mypy" or is_setting)
    return FileFacts(len(lines), tuple(dict.fromkeys(found)))


def comments_in(text: str) -> Iterator[tuple[int, str]]:
    """Each comment of a source, with its line."""
    line, counted = 1, 0
    for match in _STRING_OR_COMMENT.finditer(text):
        if match["comment"]:
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            yield line, match["comment"]


def _silenced(comment: str) -> Iterator[tuple[str, str | None]]:
    """Each tool and code that a comment silences. No code stands for all."""
    tool, _, settings = comment.partition(":")
    if match := _IGNORE.match(comment):
        yield from ((match["tool"], code) for code in _codes(match["codes"]))
    elif match := _NOQA.match(comment):
        yield from (("noqa", code) for code in _codes(match["codes"]))
    elif tool == "pyright":
        yield from ((tool, rule) for rule in _PYRIGHT_RULE_OFF.findall(settings))
    elif tool == "mypy":
        for name, value in _MYPY_SETTING.findall(settings):
            yield from ((tool, code) for code in _silenced_by_setting(name.replace("_", "-"), value))


def _silenced_by_setting(name: str, value: str) -> list[str | None]:
    """The codes that one of mypy's settings turns off. One that only relaxes a check is its own code."""
    is_on = value.strip().lower() not in ("false", "no", "off", "0")
    if name == "disable-error-code":
        return list(_CODE.findall(value))
    if name == "ignore-errors":
        return [None] if is_on else []
    relaxes = name.startswith(("allow-", "ignore-", "no-check-", "no-strict-", "no-warn-"))
    tightens = name.startswith(("check-", "disallow-", "strict-", "warn-"))
    return list(_CODE.findall(name)) if (relaxes if is_on else tightens) else []


def _codes(listed: str | None) -> list[str | None]:
    return [*_CODE.findall(listed or "")] or [None]
