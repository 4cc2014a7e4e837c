"""What typeindex tells `logging`: its stages and their times at INFO, and its SQL at DEBUG.

A WARNING is for something that a person should hear while it happens, such as a wait for another writer.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from typeindex.model.secrets import hidden_message

logger: Final = logging.getLogger("typeindex")
sql_logger: Final = logger.getChild("sql")
batch_logger: Final = logger.getChild("batch")
"""It has a line at INFO as each project of a batch ends."""


def _hide_secrets(record: logging.LogRecord) -> bool:
    """A message may quote an error, or the parameters of a statement."""
    message = record.getMessage()
    if (hidden := hidden_message(message)) != message:
        record.msg, record.args = hidden, ()
    return True


for _each in (logger, sql_logger, batch_logger):  # A logger's filters do not see its children's records.
    _each.addFilter(_hide_secrets)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Logs how long a step took, when it ends."""
    started = time.perf_counter()
    try:
        yield
    finally:
        logger.info("%s: %.3f s", name, time.perf_counter() - started)
