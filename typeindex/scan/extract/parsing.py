"""Makes mypy's parser keep all of a first-party file.

mypy drops a file under a leading `# type: ignore`, the bodies of its functions under `# mypy: ignore-errors`, and all
that follows an `assert` that fails on this platform. A scan keeps that code, and drops only the errors in it.
"""

import codecs
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import ast_serialize
from librt.internal import ReadBuffer
from mypy import nativeparse
from mypy.cache import read_int
from mypy.config_parser import parse_mypy_comments
from mypy.errors import ErrorInfo, Errors, ErrorWatcher
from mypy.nodes import AssertStmt
from mypy.options import Options

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.messages import Purpose

if TYPE_CHECKING:
    from ast_serialize import ParseError, _ASTData

_HEADER: Final = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*#[^\r\n]*)*")
_IGNORE: Final = re.compile(rb"(?:type|mypy):[ \t]*ignore(?![\w-])")
_ASSERT: Final = re.compile(rb"assert\b")
_MOST_SPACES: Final = 80


class _Parsed(NamedTuple):
    """What the parser returns."""

    statements: bytes
    errors: "list[ParseError]"
    ignores: list[tuple[int, list[str]]]
    imports: bytes
    details: "_ASTData"

    @property
    def statement_count(self) -> int:
        return read_int(ReadBuffer(self.statements))


class WholeParser:
    """Takes the place of `ast_serialize.parse`. The edits that it makes to a source move no name."""

    def __init__(self, options: Options, is_own: Callable[[str], bool], purpose: Purpose) -> None:
        self._options, self._is_own, self._purpose = options, is_own, purpose
        self._parse = ast_serialize.parse
        self._silenced_from: dict[str, int] = {}
        """By file: the first line that plain mypy would not check."""

    @contextmanager
    def installed(self, errors: Errors) -> Iterator[None]:
        ast_serialize.parse = self.parse  # type: ignore[assignment]
        try:
            with ErrorWatcher(errors, filter_errors=self._is_silenced):
                yield
        finally:
            ast_serialize.parse = self._parse

    def _is_silenced(self, file: str, error: ErrorInfo) -> bool:
        first = self._silenced_from.get(file)
        return first is not None and not error.blocker and max(error.line, 0) >= first

    def parse(self, file: str, source: str | bytes | None = None, **settings: Any) -> tuple[Any, ...]:
        if not file.endswith(PYTHON_SUFFIXES) or not self._is_own(file):
            return self._parse(file, source, **settings)
        settings["skip_function_bodies"] = self._purpose is Purpose.API

        def parse(text: str | bytes | None) -> _Parsed:
            return _Parsed(*self._parse(file, text, **settings))

        parsed = plain = parse(source)
        content = Path(file).read_bytes() if source is None else source.encode() if isinstance(source, str) else source
        silenced = []
        if parsed.statement_count == 0 and (edited := _without_leading_ignore(content)) != content:
            parsed, content = parse(edited), edited
            silenced.append(0)
        while found := self._without_last_assert(parsed, content):
            line, edited = found
            longer = parse(edited)
            if longer.statement_count <= parsed.statement_count + 1:  # It was the file's last statement anyway.
                break
            parsed, content = longer, edited
            silenced.append(line)
        comments = parsed.details["mypy_comments"]
        if comments and parse_mypy_comments(comments, self._options)[0].get("ignore_errors"):
            parsed = parse(_without_lines(content, {line for line, _ in comments}))
            parsed.details["mypy_comments"] = [*comments, (1, "ignore-errors=False")]
            silenced.append(0)
        if not silenced:
            return tuple(plain)
        first = self._silenced_from[file] = min(silenced)
        # mypy would report the comments on silenced lines as unused.
        for ignores in (parsed.ignores, parsed.details["mypy_ignores"]):
            ignores[:] = [(line, codes) for line, codes in ignores if line < first]
        parsed.details["source_hash"] = plain.details["source_hash"]
        return tuple(parsed)

    def _without_last_assert(self, parsed: _Parsed, content: bytes) -> tuple[int, bytes] | None:
        """The line of the `assert` that ends the tree, if any, and the source with plain statements in its place."""
        if not any(_top_level_asserts(content)):
            return None
        data = ReadBuffer(parsed.statements)
        statements = nativeparse.read_statements(nativeparse.State(self._options), data, read_int(data))
        if not statements or not isinstance(last := statements[-1], AssertStmt):
            return None
        lines = content.splitlines(keepends=True)
        text = lines[last.line - 1]
        # mypy's column is never too large, and is too small only after non-ASCII text.
        found = next((match for match in _top_level_asserts(text) if match.start() >= last.column), None)
        if found is None:
            return None
        lines[last.line - 1] = text[: found.start()] + b"pass; " + text[found.end() :]
        return last.line, b"".join(lines)


def _top_level_asserts(content: bytes) -> Iterator[re.Match[bytes]]:
    """Each `assert` that starts a line or follows a semicolon. Some may be in a string or a block."""
    for match in _ASSERT.finditer(content):
        before = content[max(match.start() - _MOST_SPACES, 0) : match.start()]
        if before in (b"", codecs.BOM_UTF8) or before.endswith((b"\n", b"\r")) or before.rstrip(b" \t").endswith(b";"):
            yield match


def _without_lines(content: bytes, numbers: Container[int]) -> bytes:
    lines = enumerate(content.splitlines(keepends=True), 1)
    return b"".join(b"#" + text[len(text.rstrip(b"\r\n")) :] if number in numbers else text for number, text in lines)


def _without_leading_ignore(content: bytes) -> bytes:
    header = _HEADER.match(content)
    assert header
    return _IGNORE.sub(lambda match: b" " * len(match[0]), header[0]) + content[header.end() :]
