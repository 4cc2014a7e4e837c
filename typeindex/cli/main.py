"""The entry point: the one place where errors become words and exit codes."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from typeindex.cli.commands import LazyGroup, add_common_options
from typeindex.cli.output import Exit, discard_output, say
from typeindex.errors import TypeIndexError
from typeindex.log import stage


@contextmanager
def _wrapping_usage_errors() -> Iterator[None]:
    """Wraps a usage error to the terminal's width, where click would print it on a single line."""
    try:
        yield
    except click.ClickException as error:
        if not sys.stderr.isatty():
            raise
        error.show(text := io.StringIO())
        say(text.getvalue().rstrip("\n"))
        raise click.exceptions.Exit(error.exit_code) from None


class _Group(LazyGroup):
    """Turns what a command returns or raises into its exit status."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _wrapping_usage_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # Caught here, before click turns these into its own exit status 1, which means a finding to us.
        try:
            with _wrapping_usage_errors(), stage("in all"):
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
)
@click.version_option(package_name="typeindex")
def cli() -> None:
    """A SQL index of Python type information, built from mypy's cache.

    Add some code to the index, then ask about it. `typeindex COMMAND --help` says more of each command.

    \b
    Examples:
      typeindex scan --install click
      typeindex search 'str -> bool' --module 'click.*'
    """


add_common_options(cli)


def _unwind(number: int, frame: object) -> NoReturn:
    """Ends as an exception does, so that child processes are stopped and temporary folders removed."""
    signal.signal(number, signal.SIG_IGN)  # A second signal must not cut the clean-up short.
    raise SystemExit(128 + number)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8 whatever the locale; a terminal gets what it can show.
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace", write_through=False
        )
    # A command makes many objects and few cycles, and all that it imports lives to the end. Collecting as often as
    # Python does by default, and again at exit, takes a fifth of a large answer's time.
    gc.set_threshold(300_000, 50, 100)
    atexit.register(gc.freeze)
    if hasattr(os, "register_at_fork"):  # A worker that collected what it inherits would copy those pages.
        os.register_at_fork(before=gc.freeze)
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) == signal.SIG_DFL:  # `nohup` has asked for one to be ignored.
            signal.signal(number, _unwind)
    cli.main(arguments, prog_name="typeindex")
