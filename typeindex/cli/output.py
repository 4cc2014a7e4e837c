"""Data goes to stdout; notes, warnings and errors go to stderr."""

import dataclasses
import os
import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from operator import attrgetter
from typing import Any, Final

import click

from typeindex.output.formats import FORMATS, Row, printable

_ARGUMENT: Final = re.compile(r"`([a-z_]+)=(?:True|False)?`")
_FLAGS: Final = {
    "target": "--db",
    "path": "PATH",
    "current": "--no-current",
    "cache": "--no-cache",
    "roots": "--root",
    "revs": "--rev",
    "examples": "--example",
    "modules": "--module",
    "packages": "--package",
    "projects": "--project",
    "snapshots": "--snapshot",
}
"""The arguments whose flag has another name."""


class Exit(IntEnum):
    """The exit statuses."""

    DONE = 0
    FOUND = 1
    """A gate found something."""
    FAILED = 2
    PARTIAL = 3
    INTERRUPTED = 130


def with_flags(message: str) -> str:
    """A message of the Python API in the command line's words: `replace=True` becomes --replace."""
    return _ARGUMENT.sub(lambda match: _FLAGS.get(match[1], f"--{match[1].replace('_', '-')}"), message)


def say(*texts: str) -> None:
    for text in texts:
        click.echo("\n".join(map(printable, with_flags(text).split("\n"))), err=True)


def write(pieces: Iterable[str]) -> None:
    """A closed pipe ends the output quietly, and leaves the command's exit status as it would have been."""
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()


def discard_output() -> None:
    """Or Python would try again at exit, and complain."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def print_rows(columns: Sequence[str], rows: Iterable[Row], format_name: str | None) -> None:
    write(FORMATS[format_name or "table"](columns, rows))


def print_records(
    kind: type[Any], records: Sequence[object], format_name: str | None, columns: Sequence[str] = ()
) -> None:
    """`columns` defaults to the fields of `kind`."""
    names = columns or [field.name for field in dataclasses.fields(kind)]
    if format_name in (None, "table") and "location" in names and not any(map(attrgetter("location"), records)):
        names = [name for name in names if name != "location"]  # It takes sources, which most snapshots lack.
    print_rows(names, map(attrgetter(*names), records), format_name)


def print_sql(sql: str, limit: int | None) -> None:
    print_lines(f"{sql}\nLIMIT {limit};".split("\n") if limit else f"{sql};".split("\n"))
    if limit:
        say("LIMIT counts the SQL's own rows, one for each project, so they need not be the answer's first.")


def print_lines(lines: Iterable[str]) -> None:
    write(f"{printable(line)}\n" for line in lines)
