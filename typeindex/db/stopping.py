"""Stops a connection's statements from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final

from typeindex.errors import QueryError

_POLL_SECONDS: Final = 0.1

ABANDONED: Final[ContextVar[threading.Event | None]] = ContextVar("abandoned", default=None)
"""The event that is set once nobody waits for the present request any more."""


def raise_if_abandoned() -> None:
    if (abandoned := ABANDONED.get()) and abandoned.is_set():
        raise QueryError("the request was given up.")


@contextmanager
def stopping_when(is_due: Callable[[], bool], stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` again and again once it is due, since a stop that comes between two steps of a query is lost."""
    is_done = threading.Event()

    def watch() -> None:
        while not is_done.wait(_POLL_SECONDS):
            if is_due():
                stop()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()
