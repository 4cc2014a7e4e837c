"""Comments that make mypy drop a whole file's errors. They leave no trace in its cache."""

import configparser
import re
from pathlib import Path
from typing import Final

from typeindex.cache.meta import Meta, source_matches
from typeindex.model.facts import Diagnostic

_SETTINGS: Final = re.compile(rb"^# mypy: (.*)", re.MULTILINE)
_IGNORE_ERRORS: Final = re.compile(r"(?P<negated>no[-_])?ignore[-_]errors\s*(?:=\s*(?P<value>\w+))?")
_TYPE_IGNORE: Final = re.compile(rb"#\s*type:\s*ignore\s*(#.*)?")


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
    """Whether it has `# mypy: ignore-errors`, or a bare `# type: ignore` before any code."""
    source = source.removeprefix(b"\xef\xbb\xbf")
    is_ignored = False
    for setting in b",".join(_SETTINGS.findall(source)).decode("latin-1").split(","):
        if match := _IGNORE_ERRORS.fullmatch(setting.strip()):
            value = configparser.ConfigParser.BOOLEAN_STATES.get((match["value"] or "true").lower())
            is_ignored = is_ignored if value is None else value != bool(match["negated"])
    for line in map(bytes.strip, source.splitlines()):
        if _TYPE_IGNORE.fullmatch(line):
            return True
        if line and not line.startswith(b"#"):
            break
    return is_ignored
