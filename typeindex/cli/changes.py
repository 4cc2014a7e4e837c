"""`diff` and `impact`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import click

import typeindex
from typeindex.api.index import Index
from typeindex.change.records import SEVERITIES, Change, Impact, Severity
from typeindex.cli.options import Command, format_option, no_tests_option, with_index
from typeindex.cli.output import Exit, print_lines, print_records, say
from typeindex.cli.scan import with_project_options
from typeindex.model.facts import ORIGINS
from typeindex.model.text import counted
from typeindex.output.formats import markdown_text, printable
from typeindex.query.records import Scope

_TABLE_COLUMNS = ("severity", "rule", "path", "old", "new")
_HEADINGS = {"breaking": "Breaking", "unknown": "Could not be judged", "compatible": "Compatible"}


def _with_coverage_options(command: Command) -> Command:
    """Adds the options that say which modules are compared."""
    for option in (
        click.option("--module", "modules", multiple=True, metavar="GLOB", help="Compare these modules. Repeatable."),
        click.option(
            "--package",
            "packages",
            multiple=True,
            metavar="NAME",
            help="Compare this package, not the first-party modules. Repeatable.",
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@_with_coverage_options
@click.option("--against", metavar="REV", help="Compare a work tree with the commit where its branch left REV.")
@with_project_options
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit 1 if a change is of this severity or worse.")
@format_option
@with_index
def diff(
    index: Index,
    old: str | None,
    new: str | None,
    against: str | None,
    packages: Sequence[str],
    modules: Sequence[str],
    fail_on: Severity | None,
    format_name: str | None,
    **how: Any,
) -> Exit:
    """Compare the public API of two snapshots, or of a work tree and a commit.

    OLD and NEW are each PROJECT, PROJECT@LABEL or @ID. With --against, the one argument is the work tree's folder,
    by default the current one. Both sides are then scanned, and no index is needed or changed.
    """
    if against is not None and new is None:
        changes = typeindex.diff_against(against, old or ".", packages=packages, modules=modules, **how)
        old, new = against, "the work tree"
    elif against is not None or old is None or new is None:
        raise click.UsageError("Give OLD and NEW, or --against REV and at most one folder.")
    elif any(how.values()):
        raise click.UsageError("The options of a scan go only with --against.")
    else:
        changes = index.diff(old, new, packages=packages, modules=modules)
    if format_name == "markdown":
        print_lines(_for_a_pull_request(old, new, changes, changes.notes))
    else:
        print_records(Change, changes, format_name, _TABLE_COLUMNS if format_name in (None, "table") else ())
    say(*changes.notes, _tally(changes))
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    return Exit.FOUND if any(change.severity in failing for change in changes) else Exit.DONE


@click.command()
@click.argument("old")
@click.argument("new")
@_with_coverage_options
@click.option(
    "--project", "projects", multiple=True, metavar="NAME", help="Only dependents in this project. Repeatable."
)
@click.option(
    "--snapshot", "snapshots", multiple=True, metavar="NAME", help="Only dependents in this snapshot. Repeatable."
)
@click.option(
    "--origin",
    "origins",
    multiple=True,
    type=click.Choice(ORIGINS),
    help="Dependents of this origin.  [default: first_party]",
)
@no_tests_option
@format_option
@with_index
def impact(
    index: Index,
    old: str,
    new: str,
    packages: Sequence[str],
    modules: Sequence[str],
    format_name: str | None,
    **scope: Any,
) -> None:
    """List who the breaking changes between two snapshots affect.

    These are the modules and definitions of other projects that use, import, subclass, override or are annotated
    with what changed.
    """
    found = index.impact(old, new, packages=packages, modules=modules, scope=Scope(**scope))
    print_records(Impact, found, format_name)
    affected = {project for item in found for project in item.projects}
    say(*found.notes, f"{counted(len(affected), 'project')} affected.")


def _tally(changes: Sequence[Change]) -> str:
    severities = [change.severity for change in changes]
    return (
        ", ".join(f"{severities.count(severity):,} {severity}" for severity in SEVERITIES) + "."
        if changes
        else "No changes."
    )


def _code(text: str | None) -> str:
    if not text:
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    # Within a table, a bar ends the cell even inside code.
    return fence + padding + printable(text).replace("|", "\\|") + padding + fence


def _for_a_pull_request(old: str, new: str, changes: Sequence[Change], notes: Sequence[str]) -> Iterator[str]:
    yield from (f"## API changes from {_code(old)} to {_code(new)}", "", _tally(changes))
    yield from (line for note in notes for line in ("", f"> {markdown_text(note)}"))
    for severity, heading in _HEADINGS.items():
        if listed := [change for change in changes if change.severity == severity]:
            # The long tail is folded away, so that the breaks are what a reviewer sees.
            is_folded = severity == "compatible"
            yield from (
                "",
                f"<details><summary>{heading} ({len(listed):,})</summary>" if is_folded else f"### {heading}",
                "",
            )
            yield from ("| path | change | old | new |", "| --- | --- | --- | --- |")
            yield from (
                f"| {_code(c.path)} | {c.rule.replace('_', ' ')} | {_code(c.old)} | {_code(c.new)} |" for c in listed
            )
            yield from ("", "</details>") if is_folded else ()


COMMANDS = [diff, impact]
