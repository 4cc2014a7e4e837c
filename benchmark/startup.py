"""The section on start-up: the shortest commands, against Python importing only the libraries that they need."""

import os
import shlex
import statistics
import sys
from collections.abc import Iterator
from typing import Final

from benchmark import indexes
from benchmark.databases import Databases, Postgres
from benchmark.measure import Command, measure, typeindex
from benchmark.table import Row, compared

_RUNS: Final = 21
_QUESTIONS: Final = ("mro torch.nn.Linear", "show torch.nn.Linear", "find linear")


def rows(databases: Databases) -> Iterator[Row]:
    name = databases.name
    helping, baseline = _milliseconds([sys.executable, "-m", "typeindex", "--help"], _importing("click"))
    yield compared("`--help`, against `import click`", name, helping, baseline, "ms", 2)
    target = indexes.of_torch(databases).target
    libraries = ["sqlalchemy, click", *(["sqlalchemy, click, psycopg"] if isinstance(databases, Postgres) else [])]
    times = _milliseconds(*(typeindex(target, *shlex.split(line)) for line in _QUESTIONS), *map(_importing, libraries))
    for imported, baseline in zip(libraries, times[len(_QUESTIONS) :], strict=True):
        for line, asking in zip(_QUESTIONS, times[: len(_QUESTIONS)], strict=True):
            yield compared(f"`{line}` on torch, against `import {imported}`", name, asking, baseline, "ms", 1.3)


def _importing(libraries: str) -> Command:
    return [sys.executable, "-c", f"import {libraries}"]


def _milliseconds(*commands: Command) -> list[float]:
    """Each command's median. They take turns, after a round that caches their bytecode and is not counted."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    _, *rounds = (
        [measure(command, watch_memory=False, variables=variables).seconds for command in commands]
        for _ in range(1 + _RUNS)
    )
    return [statistics.median(times) * 1000 for times in zip(*rounds, strict=True)]
