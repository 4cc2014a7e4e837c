"""`-v` and `-vv`: what the library logs, on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import click

from typeindex.cli.output import say
from typeindex.log import batch_logger, logger

_LEVELS: Final = (logging.WARNING, logging.INFO, logging.DEBUG)


class _Handler(logging.Handler):
    """Prints through `say`, so that logged text cannot act on a terminal."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "note" if record.levelno >= logging.WARNING else record.name
        say(f"{prefix}: {record.getMessage()}")


def _set_verbosity(context: click.Context, parameter: click.Parameter, count: int) -> None:
    """Sets the log's level until the command ends. It is called for the group and again for its command."""
    root = context.find_root()
    if context is root:
        handler, level = _Handler(), logger.level
        logger.addHandler(handler)
        root.call_on_close(lambda: logger.removeHandler(handler))
        root.call_on_close(lambda: logger.setLevel(level))
    root.meta[__name__] = root.meta.get(__name__, 0) + count
    logger.setLevel(_LEVELS[min(root.meta[__name__], len(_LEVELS) - 1)])


@contextmanager
def logging_batches() -> Iterator[None]:
    """Where no progress bar can be drawn, prints a line as each project of a batch ends."""
    level = batch_logger.level
    batch_logger.setLevel(level if sys.stderr.isatty() else logging.INFO)
    try:
        yield
    finally:
        batch_logger.setLevel(level)


def add_verbose_option(command: click.Command, is_hidden: bool = False) -> None:
    """Adds `-v`, which can stand before or after a command's name. The help lists it once."""
    command.params.append(
        click.Option(
            ["-v", "--verbose"],
            count=True,
            hidden=is_hidden,
            expose_value=False,
            callback=_set_verbosity,
            help="Log the stages and their times; with -vv, the SQL too. Every command takes it.",
        )
    )
