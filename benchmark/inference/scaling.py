"""How the time and the memory of inference grow with the code, on generated modules without annotations.

Each measurement is a scan in a process of its own, of which only the one stage counts: mypy would hide its growth.
"""

import logging
import multiprocessing
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Final, cast

import typeindex as api
from benchmark.databases import Databases
from benchmark.table import Row, compared

STAGE: Final = "infer what mypy left open"
_STAGE_BEFORE: Final = "decode and store new modules"
_SMALL: Final = 40
_LARGE: Final = 400
_MOST: Final = 12
_INFERRED: Final = "SELECT count(*) FROM occurrences WHERE resolution = 'inferred'"

_COMMON: Final = """
everything = []


class Base:
    def describe(self):
        return "base"


def remember(value):
    everything.append(value)
    return value


def describe_all():
    return [each.describe() for each in everything]
"""
"""The classes of all modules meet here."""

_MODULE: Final = """
from app import common, part{following}


class Item{n}(common.Base):
    def __init__(self, store):
        self.store = store
        self.parent = self

    def describe(self):
        return self.store.title().upper()

    def root(self):
        return self if self.parent is self else self.parent.root()


class Store{n}:
    def __init__(self, name):
        self.name = name
        self.items = []
        self.by_key = {{}}

    def title(self):
        return self.name.strip()

    def add(self, key):
        item = Item{n}(self)
        self.items.append(item)
        self.by_key[key] = item
        return item

    def roots(self):
        for item in self.items:
            yield item.root()


def fill(store, count):
    store.add(count).root().describe()
    return refill(store, count - 1) if count else store


def refill(store, count):
    common.remember(store.by_key[count]).describe()
    return fill(store, count)


def relay(value, steps):
    value.describe()
    return part{following}.relay([value][0], steps - 1) if steps else value


def nest(value):
    return nest([value, (value, {{"key": value}})])


def run():
    store = fill(Store{n}("store"), 3)
    nest(store)
    part{following}.run().title()
    for item in store.roots():
        relay(item, {n}).describe()
    return store
"""
"""It has cycles through an attribute, two functions and ever deeper containers, and one through all the modules."""


class _StageMeter(logging.Handler):
    """Measures from the message that ends the stage before inference to the one that ends inference."""

    def __init__(self, of_memory: bool) -> None:
        super().__init__()
        self._of_memory = of_memory
        self._started: float | None = None
        self.amount: float | None = None
        """The most megabytes that the stage held, or else its CPU seconds."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if _STAGE_BEFORE in message:
            self._started = time.process_time()
            if self._of_memory:
                tracemalloc.start()
        elif STAGE in message and self._started is not None:
            seconds, megabytes = time.process_time() - self._started, tracemalloc.get_traced_memory()[1] / 1e6
            self.amount = megabytes if self._of_memory else seconds
            tracemalloc.stop()


def rows(databases: Databases) -> Iterator[Row]:
    name, sizes = databases.name, f"{_LARGE} generated modules against {_SMALL}"
    (small_seconds, few), (large_seconds, many) = (_measure(databases, size, False) for size in (_SMALL, _LARGE))
    (small_megabytes, _), (large_megabytes, _) = (_measure(databases, size, True) for size in (_SMALL, _LARGE))
    # Without this row, inference that gives up on a large project would seem to grow well.
    growth, least = many / max(few, 1), _LARGE // _SMALL - 1
    yield Row(
        f"Inferred targets, {sizes}",
        name,
        f"{many:,}",
        f"{few:,}",
        f"{growth:.3f}",
        f"at least {least}",
        growth >= least,
    )
    yield compared(f"CPU time of inference, {sizes}", name, large_seconds, small_seconds, "s", _MOST)
    yield compared(f"Memory of inference, {sizes}", name, large_megabytes, small_megabytes, "MB", _MOST)


def _measure(databases: Databases, modules: int, of_memory: bool) -> tuple[float, int]:
    """Time and memory need a scan each, since tracing the memory slows the stage."""
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        _write(Path(name, "app"), modules)
        return child.submit(_scan, Path(name), databases.new(), of_memory).result()


def _write(package: Path, modules: int) -> None:
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "common.py").write_text(_COMMON)
    for number in range(modules):
        (package / f"part{number}.py").write_text(_MODULE.format(n=number, following=(number + 1) % modules))


def _scan(folder: Path, target: str, of_memory: bool) -> tuple[float, int]:
    """Gives the stage's amount, and the number of inferred targets."""
    meter, logger = _StageMeter(of_memory), logging.getLogger("typeindex")
    logger.addHandler(meter)
    logger.setLevel(logging.INFO)
    with api.open(target) as index:
        index.scan(folder, cache=False, jobs=1)
        with index.sql(_INFERRED) as found:
            ((inferred,),) = found
    if meter.amount is None:
        raise RuntimeError(f"The scan did not log the stage `{_STAGE_BEFORE}` and then `{STAGE}`.")
    return meter.amount, cast(int, inferred)
