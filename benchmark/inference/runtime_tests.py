"""A pytest plugin that records which of a project's functions each test really runs, with its set-up and tear-down.

It runs in the traced package's environment, so it imports only pytest and the standard library. The variable
`RUNTIME_TESTS` names the file that it writes. A row of that file has a test and a function, separated by a tab, each
as `path::Class.name`. A local function or a lambda counts as the function that it is written in.
"""

import inspect
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Final

import pytest

_TOP: Final = Path.cwd()
_codes: Final[dict[int, CodeType]] = {}
"""What the running test has called, by identity: the same code in two files compares as equal."""
_rows: Final[set[tuple[str, str]]] = set()


def _on_call(frame: FrameType, event: str, argument: object) -> None:
    _codes[id(frame.f_code)] = frame.f_code


def _name(code: CodeType) -> str | None:
    """None for a library's code, and for the body of a module or a class."""
    path, qualname = Path(code.co_filename), code.co_qualname.partition(".<locals>")[0]
    if not path.is_relative_to(_TOP) or "<" in qualname or not code.co_flags & inspect.CO_OPTIMIZED:
        return None
    return f"{path.relative_to(_TOP)}::{qualname}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    _codes.clear()
    threading.settrace(_on_call)
    sys.settrace(_on_call)
    yield
    sys.settrace(None)
    function = inspect.unwrap(item.function) if hasattr(item, "function") else None
    if inspect.isroutine(function) and (test := _name(function.__code__)):  # type: ignore[union-attr]
        _rows.update((test, name) for name in map(_name, list(_codes.values())) if name)


def pytest_sessionfinish() -> None:
    Path(os.environ["RUNTIME_TESTS"]).write_text("".join("\t".join(row) + "\n" for row in sorted(_rows)), "utf-8")
