"""Rewords messages, which name the Python API's arguments, with the flags that people know."""

import re
from typing import Final

_ARGUMENT: Final = re.compile(r"`([a-z_]+)=(?:True|False)?`")
_FLAGS: Final = {
    "target": "--db",
    "path": "PATH",
    "current": "--no-current",
    "cache": "--no-cache",
    "added_stubs": "--no-added-stubs",
    "recheck": "--no-recheck",
    "from_": "--from",
    "roots": "--root",
    "revs": "--rev",
    "examples": "--example",
    "modules": "--module",
    "packages": "--package",
    "projects": "--project",
    "snapshots": "--snapshot",
}
"""The arguments whose flag has another name."""


def with_flags(message: str) -> str:
    """A message of the Python API in the command line's words: `replace=True` becomes --replace."""
    return _ARGUMENT.sub(lambda match: _FLAGS.get(match[1], f"--{match[1].replace('_', '-')}"), message)
