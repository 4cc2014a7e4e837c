"""The command `scan`, with the options that `diff --against` shares."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from typeindex.cli.ingest import print_report, with_snapshot_options
from typeindex.cli.options import Command, format_option, parsed_with, with_index
from typeindex.cli.output import Exit, progress_bar
from typeindex.cli.verbosity import logging_batches
from typeindex.model.times import parse_time

if TYPE_CHECKING:
    from typeindex.api.index import Index

_PATH = click.Path(path_type=Path, readable=False)
_PROJECT_OPTIONS = (
    click.option(
        "--root", "roots", multiple=True, type=_PATH, metavar="DIR", help="Modules are imported from here. Repeatable."
    ),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these files out. Repeatable."),
    click.option(
        "--env",
        metavar="DIR",
        type=_PATH,
        help="Where the dependencies are. It is never run.  "
        "[default: the project's .venv, else the active environment, else typeindex's]",
    ),
    click.option("--deps", is_flag=True, help="Fetch the wheels that the project's lock file or requirements name."),
    click.option("--trust-config", is_flag=True, help="Use the project's mypy configuration, and run its plugins."),
    click.option("--python", metavar="X.Y", help="The Python version to check for.  [default: the environment's]"),
)


def with_project_options(command: Command) -> Command:
    """Adds the options that say how a folder is scanned."""
    for option in reversed(_PROJECT_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("path", required=False, type=_PATH)
@click.option("--package", metavar="NAME", help="Scan this installed package, named as in an import.")
@click.option("--install", multiple=True, metavar="REQUIREMENT", help="Fetch its wheels, and scan it. Repeatable.")
@click.option("--each", type=_PATH, metavar="DIR", help="Scan each folder in DIR as a project.")
@click.option(
    "--manifest",
    type=_PATH,
    metavar="FILE",
    help="CSV or JSON Lines with the columns path, install, rev, env, project, label, time and others.",
)
@click.option("--rev", "revs", multiple=True, metavar="REV", help="Scan this git revision, as history. Repeatable.")
@click.option("--tags", type=click.IntRange(min=1), metavar="N", help="Scan the latest N git tags, as history.")
@with_project_options
@click.option(
    "--requirements", multiple=True, type=_PATH, metavar="FILE", help="Further requirements of the project. Repeatable."
)
@click.option(
    "--constraint", multiple=True, type=_PATH, metavar="FILE", help="The versions that are deployed. Repeatable."
)
@click.option(
    "--as-of",
    metavar="DATE",
    callback=parsed_with(parse_time),
    help="Unpinned requirements get what was newest then.  [default: now, or a commit's date]",
)
@click.option("--prefer-checkouts", is_flag=True, help="A project of the batch serves for any requirement of its name.")
@click.option("--any-index", is_flag=True, help="Seek in your indexes what the repository ties to another index.")
@click.option("--no-added-stubs", is_flag=True, help="Add no stubs for the fetched libraries that have no types.")
@click.option("--no-cache", is_flag=True, help="Check everything anew, and keep no cache of mypy's.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Give a project up if fetching and checking it take longer.",
)
@with_snapshot_options
@format_option
@with_index
def scan(
    index: Index, no_current: bool, no_added_stubs: bool, no_cache: bool, format_name: str | None, **options: Any
) -> Exit:
    """Run mypy on source folders, installed packages or requirements, and add the result.

    None of the scanned code runs, and nothing is written beside it. A later scan checks only what changed.
    One bad project does not stop the rest. Needs the `scan` extra.

    \b
    Examples:
      typeindex scan . --deps
      typeindex scan --install httpx==0.28.1
      typeindex scan --each ~/checkouts --deps
      typeindex scan . --tags 5
    """
    with progress_bar("Scanning") as progress, logging_batches():
        report = index.scan(
            current=not no_current, added_stubs=not no_added_stubs, cache=not no_cache, progress=progress, **options
        )
    return print_report(report, format_name, ("members", "resolved_members", "advice"))
