"""The command `ingest`, with the options, the progress bar and the report that `scan` shares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from typeindex.cli.options import Command, format_option, parsed_with, with_index
from typeindex.cli.output import Exit, print_records, print_sentence, progress_bar, say
from typeindex.cli.paging import turn_off_pager
from typeindex.cli.verbosity import logging_batches
from typeindex.ingest.records import Ingested, IngestReport
from typeindex.model.facts import Problem
from typeindex.model.text import counted, percent_of
from typeindex.model.times import parse_time
from typeindex.output.flags import with_flags

if TYPE_CHECKING:
    from typeindex.api.index import Index

_COLUMNS = (
    *("project", "status", "snapshot_id", "label", "python_version"),
    *("modules", "new_modules", "errors", "warnings", "path", "message"),
)
_MOST_WITH_NOTES = 5
_SNAPSHOT_OPTIONS = (
    click.option(
        "--project",
        metavar="NAME",
        help="The project's name.  [default: from the git work tree, the folder or the package]",
    ),
    click.option("--label", help="A name for the snapshot, such as a version or a commit."),
    click.option(
        "--at",
        metavar="TIME",
        callback=parsed_with(parse_time),
        help="When it was taken: ISO 8601, UTC unless it says.  [default: now]",
    ),
    click.option("--no-current", is_flag=True, help="Add it as history, and leave the current snapshot as it is."),
    click.option("--replace", is_flag=True, help="Move the label if another snapshot has it."),
    click.option(
        "--first-party", multiple=True, metavar="PACKAGE", help="Count this package as first-party. Repeatable."
    ),
    click.option(
        "--jobs", type=click.IntRange(min=1), metavar="N", help="How many processes.  [default: one per core]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address. Needs PostgreSQL."),
)


def with_snapshot_options(command: Command) -> Command:
    """Adds the options that `ingest` and `scan` share."""
    for option in reversed(_SNAPSHOT_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[PATH]...")
@click.option(
    "--manifest",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="CSV or JSON Lines with the columns path, project, label and time.",
)
@click.option("--python", metavar="X.Y|all", help="Which Python folder of the cache.  [default: the one written last]")
@click.option(
    "--source", is_flag=True, help="Add lines, defaults and docstrings from first-party files that still match."
)
@with_snapshot_options
@format_option
@with_index
def ingest(index: Index, paths: Sequence[Path], no_current: bool, format_name: str | None, **options: Any) -> Exit:
    """Add mypy caches to the index.

    A PATH is a cache, a folder with caches anywhere below it, a .zip or .tar.* of a cache, or a loose data file.
    One bad project does not stop the rest, and running it again resumes.

    \b
    Examples:
      typeindex ingest .
      typeindex ingest . --project shop --label v1.4 --source
      typeindex ingest --manifest fleet.csv
    """
    with progress_bar() as progress, logging_batches():
        report = index.ingest(paths, current=not no_current, progress=progress, **options)
    return print_report(report, format_name)


def print_report(report: IngestReport, format_name: str | None, further_columns: Sequence[str] = ()) -> Exit:
    turn_off_pager()  # A command that changes the index ends without waiting for a reader.
    _say_problems(report.warnings, len(report.warnings), "")
    for item in report.snapshots:
        name = f"{item.project}@{item.label}" if item.label else item.project
        prefix = f"{name}: " if len(report.snapshots) > 1 and item.project else ""
        _say_problems(item.problems, item.errors + item.warnings, prefix)
        # The table has every message, so a long batch repeats only its failures.
        if item.message and (item.status == "failed" or len(report.snapshots) <= _MOST_WITH_NOTES):
            say(f"{'error' if item.status == 'failed' else 'note'}: {prefix}{item.message}")
        if item.advice and len(report.snapshots) <= _MOST_WITH_NOTES:
            say(f"note: {prefix}{item.advice}")
    if len(report.snapshots) == 1 and format_name is None:
        print_sentence(_summary(report.snapshots[0]))
    else:
        shown = [_with_flags(item) for item in report.snapshots]
        print_records(Ingested, shown, format_name, (*_COLUMNS, *further_columns))
        statuses = [item.status for item in report.snapshots]
        say(", ".join(f"{statuses.count(status)} {status}" for status in ("added", "unchanged", "failed")) + ".")
    return Exit.DONE if report.is_complete else Exit.PARTIAL


def _with_flags(item: Ingested) -> Ingested:
    return replace(item, message=item.message and with_flags(item.message))


def _say_problems(problems: Sequence[Problem], total: int, prefix: str) -> None:
    codes: set[str] = set()
    for problem in problems:
        # One warning stands for its kind. What the search passed over is in no table, so all of that is said.
        if problem.severity == "error" or problem.code == "passed_over" or problem.code not in codes:
            codes.add(problem.code)
            total -= 1
            say(f"{problem.severity}: {prefix}{problem.path}: {problem.reason}.")
    if total:
        say(f"note: {prefix}the `problems` view has {total:,} more.")


def _summary(item: Ingested) -> str:
    name = f"{item.project}@{item.label}" if item.label else item.project
    python = f" for Python {item.python_version}" if item.python_version else ""
    counts = [counted(item.modules, "module") + (f" ({item.new_modules:,} new)" if item.status == "added" else "")]
    counts += [counted(number, noun) for number, noun in ((item.errors, "error"), (item.warnings, "warning")) if number]
    outcome = "added snapshot" if item.status == "added" else "unchanged since snapshot"
    summary = f"{name}: {outcome} @{item.snapshot_id}{python}, {', '.join(counts)}."
    if not item.members:
        return summary
    percent = percent_of(item.resolved_members, item.members)
    return f"{summary} Resolved {percent:g}% of {counted(item.members, 'member')}."
