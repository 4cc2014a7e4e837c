"""Runs in a dependent's own environment, and notes the lines of its source that raise.

As a script it imports each module, or each path that it is given. As a plugin of pytest it watches the tests.
"""

import importlib
import json
import os
import pkgutil
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any


def _note(error: BaseException | None) -> None:
    """Appends the innermost line of the source through which an error went, or the one that it was raised from.

    An error that a test raises itself is none of the source's, even where the source has called that test's code.
    """
    source = Path(os.environ["FAILURES_SOURCE"])
    while error is not None:
        files = ((Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__))
        own = [(file, line) for file, line in files if file.is_relative_to(source) or file.is_relative_to(Path.cwd())]
        if own and own[-1][0].is_relative_to(source):
            kinds, message = [kind.__name__ for kind in type(error).__mro__], str(error).partition("\n")[0]
            _append(own[-1][0].relative_to(source).as_posix(), own[-1][1], kinds, message)
            return
        error = error.__cause__


def _append(*fields: object) -> None:
    with Path(os.environ["FAILURES_FILE"]).open("a") as file:
        print(json.dumps(fields), file=file)


def pytest_exception_interact(call: Any) -> None:
    _note(call.excinfo.value)


def _import_modules(package: str) -> None:
    top = Path(os.environ["FAILURES_SOURCE"])
    for file in sorted((top / package).rglob("*.py")):
        if file.stem != "__main__":
            try:
                importlib.import_module(".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__"))
            except (Exception, SystemExit) as error:
                _note(error)


def _import_paths(paths: list[str]) -> None:
    for path in paths:
        with suppress(Exception):  # Any other error, such as that of settings which were not made, tells nothing.
            try:
                pkgutil.resolve_name(path)
            except (ImportError, AttributeError) as error:
                _append(path, type(error).__name__, str(error).partition("\n")[0])


if __name__ == "__main__":
    if sys.argv[1:]:
        _import_modules(sys.argv[1])
    else:
        _import_paths(json.load(sys.stdin))
