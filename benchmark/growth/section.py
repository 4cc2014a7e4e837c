"""Times each case at both sizes on each axis, and gives the misses and the worst case of each kind.

All runs in this process, since start-up would hide the growth. Below a few milliseconds a ratio is noise, so a time
under 10 ms counts as 10 ms. Each time is the best of its runs, and a case that misses is run up to five times.
"""

import gc
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Final, NamedTuple

from benchmark.databases import Databases
from benchmark.growth.axes import AXES, LARGE, SMALL, Axis, load
from benchmark.growth.cases import Case, Subject, cases
from benchmark.table import Row, compared
from typeindex import Index

_MOST: Final = 12
_MOST_FOR_ONE_PROJECT: Final = 2
_SAME_SIZE: Final = 1.1
"""An answer that grows by no more than this has only longer numbers in it."""
_SHORTEST_SECONDS: Final = 0.01
_ROUNDS: Final = 5
_PATIENCE_SECONDS: Final = 10
"""A case that has taken this long is not run again."""


class Growth(NamedTuple):
    """The seconds that one case took at each size, and the greatest ratio that it may have."""

    case: Case
    small: float
    large: float
    most: float

    @property
    def ratio(self) -> float:
        return self.large / self.small


def rows(databases: Databases) -> Iterator[Row]:
    for axis in AXES:
        with ExitStack() as stack:
            small, large = (_subject(stack, databases, axis, size) for size in (SMALL, LARGE))
            results = [measure(case, small, large) for case in cases(small.site)]
        yield from _reported(results, axis, databases.name)


def _subject(stack: ExitStack, databases: Databases, axis: Axis, size: int) -> Subject:
    target = databases.new()
    load(target, axis, size)
    databases.settle(target)
    index, reader = (stack.enter_context(Index(each)) for each in (target, databases.for_reading(target)))
    return Subject(index, target, reader, axis, Path(stack.enter_context(tempfile.TemporaryDirectory())))


def measure(case: Case, small: Subject, large: Subject) -> Growth:
    small_times, large_times = [_timed(case, small)[0]], []  # The first run also imports what the case needs.
    while True:
        small_seconds, small_size = _timed(case, small)
        large_seconds, large_size = _timed(case, large)
        small_times.append(small_seconds)
        large_times.append(large_seconds)
        is_bounded = case.names_one_project and large_size <= small_size * _SAME_SIZE
        growth = Growth(case, min(small_times), min(large_times), _MOST_FOR_ONE_PROJECT if is_bounded else _MOST)
        if growth.ratio <= growth.most or len(large_times) == _ROUNDS or sum(large_times) > _PATIENCE_SECONDS:
            return growth


def _timed(case: Case, subject: Subject) -> tuple[float, int]:
    case.prepare(subject)
    gc.disable()  # As in a command, a collection of all that is imported must not fall into the time.
    try:
        start = time.perf_counter()
        size = case.run(subject)
        return max(time.perf_counter() - start, _SHORTEST_SECONDS), size
    finally:
        gc.enable()


def _reported(results: Sequence[Growth], axis: Axis, database: str) -> Iterator[Row]:
    for kind, most in dict.fromkeys((growth.case.kind, growth.most) for growth in results):
        alike = [growth for growth in results if (growth.case.kind, growth.most) == (kind, most)]
        worst, *others = sorted(alike, key=lambda growth: -growth.ratio)
        which = f"{len(alike)} {kind}s{' of one project' if most == _MOST_FOR_ONE_PROJECT else ''}"
        for growth in (worst, *(growth for growth in others if growth.ratio > most)):
            what = f"{'The worst' if growth is worst else 'Another'} of {which} (`{growth.case.name}`)"
            title = f"{what}, {LARGE} {axis.name} against {SMALL}"
            yield compared(title, database, growth.large * 1000, growth.small * 1000, "ms", most)
