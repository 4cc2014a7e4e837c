"""Long answers go through a pager, unless `--no-pager` or an empty $PAGER says otherwise."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Final

import click

_LINES_AT_ONCE: Final = 100


def turn_off_pager() -> None:
    """Turns the pager off for the rest of this command."""
    click.get_current_context().meta[__name__] = False


def add_pager_option(command: click.Command, is_hidden: bool = False) -> None:
    """Adds `--no-pager`, which can stand before or after a command's name. The help lists it once."""
    command.params.append(
        click.Option(
            ["--no-pager"],
            is_flag=True,
            hidden=is_hidden,
            expose_value=False,
            callback=lambda context, parameter, is_given: turn_off_pager() if is_given else None,
            help="Print a long answer straight to the terminal, not through $PAGER. Every command takes it.",
        )
    )


def page(lines: Iterable[str], height: int) -> None:
    """Shows lines, through the pager if they fill the screen. Lines that the reader never reaches are never made."""
    remaining = iter(lines)
    start = list(islice(remaining, height))
    is_wanted = click.get_current_context().meta.get(__name__, True) and os.environ.get("PAGER") != ""
    if len(start) < height or not is_wanted:
        sys.stdout.writelines(f"{line}\n" for line in chain(start, remaining))
        sys.stdout.flush()
    else:
        os.environ.setdefault("LESS", "-FRX")  # As git sets it: colours show, and the page stays on the screen.
        click.echo_via_pager(_pieces(start, remaining))


def _pieces(start: list[str], remaining: Iterator[str]) -> Iterator[str]:
    """Joins lines into pieces for the pager. click ends the last line itself."""
    yield "\n".join(start)
    while lines := list(islice(remaining, _LINES_AT_ONCE)):
        yield "\n" + "\n".join(lines)
