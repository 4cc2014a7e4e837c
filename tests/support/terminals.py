"""The command line in a real pseudo-terminal."""

import contextlib
import os
import pty
import re
import sys
import termios
import threading
from typing import NamedTuple

import pytest
from wcwidth import wcswidth

from support import spawn
from typeindex.cli.main import cli

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SETTINGS = ("COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "PAGER", "LESS")


class Shown(NamedTuple):
    """What a terminal received, and the command's exit status."""

    raw: str
    status: int

    @property
    def text(self):
        return _COLOUR.sub("", self.raw)

    @property
    def lines(self):
        return self.text.splitlines()

    @property
    def width(self):
        widths = [wcswidth(line) for line in self.lines]
        assert min(widths) >= 0, "a control character reached the terminal"
        return max(widths)


@contextlib.contextmanager
def terminal(columns, lines, encoding="utf-8"):
    """A stream to a terminal, and a function that gives what it received once the stream is closed."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (lines, columns))
    received = bytearray()

    def read():
        with contextlib.suppress(OSError):  # That is how Linux says that the other end was closed.
            while data := os.read(ours, 65536):
                received.extend(data)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        with os.fdopen(theirs, "w", encoding=encoding, buffering=1) as stream:
            yield stream, lambda: received.decode(encoding).replace("\r\n", "\n")
    finally:
        reader.join()
        os.close(ours)


def on_terminal(*arguments, columns=80, encoding="utf-8", **variables):
    """In this process, which is quick, and on a terminal too tall for a pager."""
    with terminal(columns, 30_000, encoding) as (stream, received), pytest.MonkeyPatch.context() as patch:
        for name in _SETTINGS:
            patch.delenv(name, raising=False)
        for name, value in {"TERM": "xterm", **variables}.items():
            patch.setenv(name, value)
        for name in ("stdin", "stdout", "stderr", "__stdout__"):
            patch.setattr(sys, name, stream)
        with pytest.raises(SystemExit) as ending:
            cli.main(list(map(str, arguments)), prog_name="typeindex")
    return Shown(received(), ending.value.code)


def spawned_on_terminal(*arguments, columns=80, lines=24, **variables):
    variables = {k: v for k, v in os.environ.items() if k not in _SETTINGS} | {"TERM": "xterm", **variables}
    with terminal(columns, lines) as (stream, received):
        process = spawn(*arguments, stdin=stream, stdout=stream, stderr=stream, env=variables)
        try:
            process.wait(60)
        finally:
            process.kill()
    return Shown(received(), process.returncode)
