"""The entry point: the list of commands, and the one place where errors become words and exit codes."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from typeindex.cli import (
    changes,
    completion,
    finding,
    housekeeping,
    ingest,
    navigation,
    quality,
    scan,
    serve,
    sql,
    uses,
)
from typeindex.cli.output import Exit, discard_output, say
from typeindex.errors import TypeIndexError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Caught here, before click turns these into its own exit status 1, which means a finding to us.
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except TypeIndexError as error:
            say(f"error: {error}")
            status = Exit.FAILED
        except KeyboardInterrupt:
            say("Interrupted.")
            status = Exit.INTERRUPTED
        except BrokenPipeError:
            discard_output()
            status = Exit.DONE
        except OSError as error:
            say(f"error: {error.filename or 'cannot write'}: {error.strerror or error}.")
            discard_output()
            status = Exit.FAILED
        ctx.exit(status or Exit.DONE)


@click.group(
    "typeindex",
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    commands=[
        *ingest.COMMANDS,
        scan.scan,
        sql.sql,
        sql.cookbook,
        *finding.COMMANDS,
        *navigation.COMMANDS,
        *changes.COMMANDS,
        uses.uses,
        *quality.COMMANDS,
        serve.serve,
        sql.datasette,
        completion.completion,
        *housekeeping.COMMANDS,
    ],
)
@click.version_option(package_name="typeindex")
def cli() -> None:
    """A SQL index of Python type information, built from mypy's cache."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8 whatever the locale; a terminal gets what it can show.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace", write_through=False
        )
    # A command makes many objects and few cycles, and all that was imported lives to the end. Collecting, during
    # the command and at exit, was a fifth of a large answer's time.
    gc.freeze()
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    cli.main(arguments, prog_name="typeindex")
