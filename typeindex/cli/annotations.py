"""The formats for pull requests, which `check`, `diff` and `impact` share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final

import click

from typeindex.cli.output import say, write
from typeindex.output.annotations import Annotation, worst_first
from typeindex.output.flags import with_flags
from typeindex.output.formats import FORMATS
from typeindex.query.records import Answer

if TYPE_CHECKING:
    from typeindex.api.checkout import Checkout

ANNOTATION_FORMATS: Final = ("github", "sarif")

annotating_format_option = click.option(
    "--format",
    "format_name",
    type=click.Choice([*FORMATS, *ANNOTATION_FORMATS]),
    help="How to print the rows. github and sarif annotate a pull request.  [default: table]",
)


def print_annotations(
    annotations: Iterable[Annotation], notes: Sequence[str], checkout: Checkout, format_name: str, limit: int | None
) -> None:
    """Prints the notes too. A limit keeps the worst."""
    shown = Answer(sorted(annotations, key=worst_first), notes).first(limit)
    worded = [with_flags(note) for note in shown.notes]
    if format_name == "github":
        from typeindex.output.github import workflow_commands

        # The runner takes commands from stderr too, so the notes, which can hold file names, do not go there.
        write(workflow_commands(shown, worded))
    else:
        from typeindex.output.sarif import sarif_log, size_notes

        write([sarif_log(shown, worded, checkout.stand_in)])
        say(*shown.notes, *size_notes(len(shown)))
