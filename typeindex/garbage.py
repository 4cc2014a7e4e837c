"""Keeps Python's garbage collector from going over large heaps for nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """Makes Python's garbage collector run seldom.

    An ingest makes millions of objects and few cycles; the collector's default pace costs a third of the time.
    """
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], 200_000), 5, 5)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
