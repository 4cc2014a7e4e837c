"""What typeindex tells `logging`: its stages and their times at INFO, and its SQL at DEBUG.

A WARNING is for something that a person should hear while it happens, such as a wait for another writer.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

logger: Final = logging.getLogger("typeindex")
sql_logger: Final = logger.getChild("sql")


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Logs how long a step took, when it ends."""
    started = time.perf_counter()
    try:
        yield
    finally:
        logger.info("%s: %.3f s", name, time.perf_counter() - started)
