"""The command `unused`, which lists what nothing uses and can fail a build."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from typeindex.cli.gates import exit_status, with_allow_incomplete, with_baseline
from typeindex.cli.options import limit_option, with_index, with_scope
from typeindex.cli.output import Exit, is_for_terminal, print_records, say
from typeindex.cli.pull_requests import ANNOTATION_FORMATS, annotating_format_option, print_annotations
from typeindex.model.choices import CONFIDENCES, Confidence
from typeindex.quality.records import Unused
from typeindex.query.records import Scope

if TYPE_CHECKING:
    from typeindex.api.index import Index

_TABLE_COLUMNS = ("confidence", "fullname", "kind", "location", "reason", "project")
"""The reason names the users, so a table for people leaves out `used_by`."""


@click.command()
@click.option(
    "--confidence", type=click.Choice(CONFIDENCES), default="low", show_default=True, help="The lowest to list."
)
@click.option(
    "--fail-on",
    type=click.Choice(CONFIDENCES),
    help="Exit 1 if a row has this confidence or a higher one, else 3 if not all was judged.",
)
@with_baseline
@with_allow_incomplete
@with_scope
@limit_option
@annotating_format_option
@with_index
def unused(
    index: Index,
    confidence: Confidence,
    fail_on: Confidence | None,
    baseline: Path | None,
    update_baseline: bool,
    allow_incomplete: bool,
    scope: Scope,
    limit: int | None,
    format_name: str | None,
) -> Exit:
    """List the first-party definitions that no indexed project uses, surest first.

    What only unused code uses is listed too. The scope options narrow what is listed; a use in any project counts.
    It needs snapshots that `scan` made.

    \b
    Examples:
      typeindex unused --project shop --confidence high
      typeindex unused --fail-on high --baseline unused.jsonl
    """
    failing = CONFIDENCES[: CONFIDENCES.index(fail_on) + 1] if fail_on else ()
    if confidence in failing[:-1]:
        raise click.UsageError(f"--confidence {confidence} would hide rows that --fail-on {fail_on} fails on.")
    if fail_on:
        from typeindex.api.unused import require_code

        require_code(index, scope)
    found = index.unused(
        confidence=confidence,
        scope=scope,
        baseline=baseline,
        update_baseline=update_baseline,
        allow_incomplete=allow_incomplete,
    )
    if format_name in ANNOTATION_FORMATS:
        from typeindex.api.annotations import annotate_unused
        from typeindex.api.checkout import Checkout

        checkout = Checkout(Path())
        print_annotations(annotate_unused(index, found, checkout), found.notes, checkout, format_name, limit)
    else:
        shown = found.first(limit)
        print_records(Unused, shown, format_name, _TABLE_COLUMNS if is_for_terminal(format_name) else ())
        say(*shown.notes)
    if fail_on is None:
        return Exit.DONE
    return exit_status(any(row.confidence in failing for row in found), found.gaps, allow_incomplete)
