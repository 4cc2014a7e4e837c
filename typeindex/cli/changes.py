"""The commands that compare snapshots: `diff` and `impact`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import typeindex
from typeindex.change.records import (
    SEVERITIES,
    VERDICTS,
    Change,
    ChangeImpact,
    Impact,
    JudgedProject,
    ProjectImpact,
    Severity,
    Verdict,
)
from typeindex.change.totals import impact_by_change, impact_by_project
from typeindex.cli.gates import exit_status, with_allow_incomplete, with_baseline
from typeindex.cli.options import Command, limit_option, no_tests_option, with_index
from typeindex.cli.output import Exit, is_for_terminal, print_lines, print_records, say
from typeindex.cli.pull_requests import (
    ANNOTATION_FORMATS,
    annotating_format_option,
    markdown_comment,
    print_annotations,
)
from typeindex.cli.scan import with_project_options
from typeindex.model.facts import ORIGINS
from typeindex.model.text import counted
from typeindex.query.records import Answer, Scope
from typeindex.reports.totals import diff_summary, judged_summary, places_by_verdict, tally

if TYPE_CHECKING:
    from typeindex.api.index import Index

_TABLE_COLUMNS = ("severity", "rule", "path", "old", "new")
_IMPACT_COLUMNS = ("projects", "verdict", "location", "dependent", "reason")


def _with_module_options(command: Command) -> Command:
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
@_with_module_options
@click.option("--against", metavar="REV", help="Compare a work tree with the commit where its branch left REV.")
@with_project_options
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit 1 if a change is of this severity or worse, else 3 if not all was compared.",
)
@with_baseline
@with_allow_incomplete
@limit_option
@annotating_format_option
@with_index
def diff(
    index: Index,
    old: str | None,
    new: str | None,
    against: str | None,
    packages: Sequence[str],
    modules: Sequence[str],
    fail_on: Severity | None,
    baseline: Path | None,
    update_baseline: bool,
    allow_incomplete: bool,
    limit: int | None,
    format_name: str | None,
    **how: Any,
) -> Exit:
    """Compare the public API of two snapshots, or of a work tree and a commit.

    OLD and NEW are each PROJECT, PROJECT@LABEL or @ID. With --against, the one argument is the work tree's folder,
    by default the current one. Both sides are then scanned, and no index is needed or changed.

    \b
    Examples:
      typeindex diff httpx@0.27.2 httpx@0.28.1
      typeindex diff --against origin/main --fail-on breaking
    """
    work_tree = None
    chosen: dict[str, Any] = {"packages": packages, "modules": modules}
    chosen |= {"baseline": baseline, "update_baseline": update_baseline, "allow_incomplete": allow_incomplete}
    if against is not None and new is None:
        work_tree = Path(old or ".")
        changes = typeindex.diff_against(against, work_tree, **chosen, **how)
        old, new = against, "the work tree"
    elif against is not None or old is None or new is None:
        raise click.UsageError("Give OLD and NEW, or --against REV and at most one folder.")
    elif any(how.values()):
        raise click.UsageError("The options of a scan go only with --against.")
    else:
        changes = index.diff(old, new, **chosen)
    if format_name in ANNOTATION_FORMATS:
        from typeindex.api.annotations import annotate_changes, home_at, project_homes
        from typeindex.api.checkout import Checkout

        home = home_at(work_tree) if work_tree else project_homes(index)[index.snapshot(new).project]
        checkout = Checkout(work_tree or Path())
        print_annotations(annotate_changes(changes, home, checkout), changes.notes, checkout, format_name, limit)
    else:
        changes = changes.first(limit)
        if format_name == "markdown":
            print_lines(markdown_comment(old, new, changes))
        elif work_tree and is_for_terminal(format_name):  # The places are in files that the reader has at hand.
            print_records(Change, changes, format_name, (*_TABLE_COLUMNS, "location"))
        else:
            print_records(Change, changes, format_name, _TABLE_COLUMNS if format_name in (None, "table") else ())
        say(*changes.notes)
    say("No new changes." if baseline and not changes.all_rows else diff_summary(changes.all_rows))
    if fail_on is None:
        return Exit.DONE
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return exit_status(any(change.severity in failing for change in changes.all_rows), changes.gaps, allow_incomplete)


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--to",
    multiple=True,
    metavar="SNAPSHOT_OR_REQUIREMENT",
    help="The new version, in the place of OLD and NEW. Repeatable.",
)
@click.option("--deprecations", is_flag=True, help="Also list the uses of what is newly deprecated. They fail no gate.")
@click.option("--no-recheck", is_flag=True, help="Judge by the index alone, and do not have mypy check again.")
@click.option("--trust-config", is_flag=True, help="Run mypy's plugins in the projects that were scanned with them.")
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="How many processes.  [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Check again on the Dask cluster at this address.")
@_with_module_options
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
@click.option("--by", type=click.Choice(["project", "change"]), help="Count the places for each of these.")
@click.option("--judged", is_flag=True, help="List how much of each project was judged, in the place of the rows.")
@click.option(
    "--fail-on",
    type=click.Choice(VERDICTS),
    help="Exit 1 if a place has this verdict or a worse one, else 3 if not all was judged.",
)
@with_baseline
@with_allow_incomplete
@limit_option
@annotating_format_option
@with_index
def impact(
    index: Index,
    old: str | None,
    new: str | None,
    to: Sequence[str],
    deprecations: bool,
    no_recheck: bool,
    trust_config: bool,
    jobs: int | None,
    scheduler: str | None,
    packages: Sequence[str],
    modules: Sequence[str],
    by: str | None,
    judged: bool,
    fail_on: Verdict | None,
    baseline: Path | None,
    update_baseline: bool,
    allow_incomplete: bool,
    limit: int | None,
    format_name: str | None,
    **scope: Any,
) -> Exit:
    """List the lines that an upgrade of a library, or of Python, breaks, and why.

    OLD and NEW are snapshots of the library. --to takes a snapshot, or else a requirement, which is first scanned
    as history. Each project is judged from the version that its own snapshot holds, and mypy checks it again
    if its sources are as they were scanned.

    \b
    Examples:
      typeindex impact --to 'httpx==0.28.1' --by project
      typeindex impact --to python==3.13 --deprecations
      typeindex impact shop@v1 shop@v2 --fail-on breaks
    """
    if (old is not None) if to else (new is None):
        raise click.UsageError("Give OLD and NEW, or --to.")
    if by and judged:
        raise click.UsageError("Give --by or --judged, not both.")
    if (by or judged) and format_name in ANNOTATION_FORMATS:
        flag = "--by" if by else "--judged"
        raise click.UsageError(f"--format {format_name} annotates single places, so it does not go with {flag}.")
    found = index.impact(
        old,
        new,
        to=to,
        deprecations=deprecations,
        recheck=not no_recheck,
        trust_config=trust_config,
        jobs=jobs,
        scheduler=scheduler,
        packages=packages,
        modules=modules,
        scope=Scope(**scope),
        baseline=baseline,
        update_baseline=update_baseline,
        allow_incomplete=allow_incomplete,
    )
    projects = impact_by_project(found)
    shown: Answer[Any] = Answer()
    if format_name in ANNOTATION_FORMATS:
        from typeindex.api.annotations import annotate_impacts
        from typeindex.api.checkout import Checkout

        checkout = Checkout(Path())
        print_annotations(annotate_impacts(index, found, checkout), found.notes, checkout, format_name, limit)
    elif judged:
        shown = Answer(found.judged, found.notes).first(limit)
        print_records(JudgedProject, shown, format_name)
    elif by == "project":
        shown = Answer(projects, found.notes).first(limit)
        print_records(ProjectImpact, shown, format_name)
    elif by == "change":
        shown = Answer(impact_by_change(found), found.notes).first(limit)
        print_records(ChangeImpact, shown, format_name)
    else:
        shown = found.first(limit)
        columns = (*_IMPACT_COLUMNS, "hint") if any(row.hint for row in shown) else _IMPACT_COLUMNS
        print_records(Impact, shown, format_name, columns if is_for_terminal(format_name) else ())
    places = [f"Places: {tally(places_by_verdict(projects))}."] if found else []
    say(
        *shown.notes,
        *([] if judged else judged_summary(found.judged)),
        *places,
        f"{counted(len(projects), 'project')} affected.",
    )
    if fail_on is None:
        return Exit.DONE
    failing = VERDICTS[: VERDICTS.index(fail_on) + 1]
    return exit_status(any(row.verdict in failing for row in found), found.gaps, allow_incomplete)
