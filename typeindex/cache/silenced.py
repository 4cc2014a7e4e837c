"""Recognises the comments that make mypy drop a whole file's errors. They leave no trace in its cache."""

import codecs
import configparser
import re
from pathlib import Path
from typing import Final

from typeindex.cache.meta import Meta, source_matches
from typeindex.model.facts import Diagnostic

_SETTINGS: Final = re.compile(rb"^# mypy: (.*)", re.MULTILINE)
_IGNORE_ERRORS: Final = re.compile(r"(?P<negated>no[-_])?ignore[-_]errors\s*(?:=\s*(?P<value>\w+))?")
_TYPE_IGNORE: Final = re.compile(rb"#\s*(?:type|mypy):\s*ignore\s*(\[[^\]]*\])?\s*(#.*)?")
_CODE: Final = re.compile(rb"(?:^|[\r\n])[ \t\f]*[^#\s]")


def known_diagnostics(meta: Meta, source_path: Path) -> tuple[Diagnostic, ...] | None:
    """The module's diagnostics; None if the cache cannot tell, or the file that mypy read silences them."""
    if meta.diagnostics != ():
        return meta.diagnostics
    try:
        source = source_path.read_bytes() if source_path.is_file() else b""
    except OSError:
        return ()
    return None if silences_errors(source) and source_matches(meta.source_hash, source) else ()


def silences_errors(source: bytes) -> bool:
    """Whether a source has `# mypy: ignore-errors`, or a `# type: ignore` before any code."""
    source = source.removeprefix(codecs.BOM_UTF8)
    is_ignored = False
    for setting in b",".join(_SETTINGS.findall(source)).decode("latin-1").split(","):
        if match := _IGNORE_ERRORS.fullmatch(setting.strip()):
            value = configparser.ConfigParser.BOOLEAN_STATES.get((match["value"] or "true").lower())
            is_ignored = is_ignored if value is None else value != bool(match["negated"])
    return is_ignored or _has_leading_ignore(source)


def is_wholly_ignored(source: bytes) -> bool:
    """Whether a source has code after a leading `# type: ignore`, which makes mypy drop all of that code."""
    source = source.removeprefix(codecs.BOM_UTF8)
    return _has_leading_ignore(source) and _CODE.search(source) is not None


def _has_leading_ignore(source: bytes) -> bool:
    code = _CODE.search(source)
    return any(_TYPE_IGNORE.fullmatch(line.strip()) for line in source[: code.start() if code else None].splitlines())
