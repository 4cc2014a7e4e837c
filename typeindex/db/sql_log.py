"""Logs each statement with its time. Nothing here sees the database's URL, and so no password."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, event

from typeindex.log import sql_logger


def watch(connection: Connection) -> None:
    """Log what SQLAlchemy runs on this connection. While the log is off, no listener is attached."""
    if not sql_logger.isEnabledFor(logging.DEBUG):
        return
    started = 0.0

    @event.listens_for(connection, "before_cursor_execute")
    def start(*_: object) -> None:
        nonlocal started
        started = time.perf_counter()

    @event.listens_for(connection, "after_cursor_execute", named=True)
    def finish(statement: str, parameters: object, **_: Any) -> None:
        _log(started, statement, parameters)


@contextmanager
def logged(statement: str, parameters: object = None) -> Iterator[None]:
    """Logs a statement that goes straight to the driver, where `watch` does not see it."""
    started = time.perf_counter()
    try:
        yield
    finally:
        _log(started, statement, parameters)


def _log(started: float, statement: str, parameters: object) -> None:
    if sql_logger.isEnabledFor(logging.DEBUG):
        values = f" -- {parameters!r:.500}" if parameters else ""
        sql_logger.debug("%.1f ms: %s%s", (time.perf_counter() - started) * 1000, " ".join(statement.split()), values)
