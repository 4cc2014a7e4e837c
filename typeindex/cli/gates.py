"""What the commands that can fail a build share: a baseline, `--allow-incomplete`, and their exit status."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import click

from typeindex.cli.options import Command
from typeindex.cli.output import Exit, say
from typeindex.errors import IncompleteAnswerError
from typeindex.query.records import Gap, GapKind

_CAUSES: Final[dict[GapKind, str]] = {
    "lost_module": "a module was lost",
    "missing_facts": "the index lacks facts that the question reads",
    "missing_package": "a package was not found",
}


def with_baseline(command: Command) -> Command:
    """Adds `--baseline` and `--update-baseline`."""
    file = click.Path(path_type=Path, readable=False)
    for option in (
        click.option("--update-baseline", is_flag=True, help="Write all present findings to the --baseline file."),
        click.option("--baseline", metavar="FILE", type=file, help="Accept the findings in it."),
    ):
        command = option(command)
    return command


def with_allow_incomplete(command: Command) -> Command:
    """Adds `--allow-incomplete`. A baseline that refuses an incomplete answer ends the command with 3."""

    @click.option("--allow-incomplete", is_flag=True, help="Accept the gaps of the index, and do not exit with 3.")
    @functools.wraps(command)
    def run(*args: Any, **options: Any) -> Any:
        try:
            return command(*args, **options)
        except IncompleteAnswerError as error:
            say(str(error))
            return Exit.PARTIAL

    return run


def exit_status(has_found: bool, gaps: Sequence[Gap], allow_incomplete: bool) -> Exit:
    """Chooses 1 for a finding, else 3 for gaps, else 0. Print the notes first: they name each gap and its remedy."""
    is_incomplete = bool(gaps) and not allow_incomplete
    if is_incomplete:
        causes = ", and ".join(dict.fromkeys(_CAUSES[gap.kind] for gap in gaps))
        say(f"Not all could be judged: {causes}. The notes give the remedy; --allow-incomplete accepts these gaps.")
    return Exit.FOUND if has_found else Exit.PARTIAL if is_incomplete else Exit.DONE
