"""The formats for pull requests: annotations for `check`, `diff`, `impact` and `unused`, and a comment for `diff`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Final

import click

from typeindex.change.records import Change
from typeindex.cli.output import say, write
from typeindex.model.text import printable
from typeindex.output.annotations import Annotation, worst_first
from typeindex.output.flags import with_flags
from typeindex.output.formats import FORMATS, markdown_text
from typeindex.query.records import Answer
from typeindex.reports.totals import diff_summary

if TYPE_CHECKING:
    from typeindex.api.checkout import Checkout

ANNOTATION_FORMATS: Final = ("github", "sarif")
_HEADINGS: Final = {"breaking": "Breaking", "unknown": "Could not be judged", "compatible": "Compatible"}

annotating_format_option = click.option(
    "--format",
    "format_name",
    type=click.Choice([*FORMATS, *ANNOTATION_FORMATS]),
    help="How to print the rows. github and sarif annotate a pull request.  [default: table]",
)


def print_annotations(
    annotations: Iterable[Annotation], notes: Sequence[str], checkout: Checkout, format_name: str, limit: int | None
) -> None:
    """Prints annotations and their notes. A limit keeps the worst."""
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


def _code(text: str | None) -> str:
    if not text:
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    # Within a table, a bar ends the cell even inside code.
    return fence + padding + printable(text).replace("|", "\\|") + padding + fence


def markdown_comment(old: str, new: str, changes: Answer[Change]) -> Iterator[str]:
    """The lines of a comment that lists the changes by severity."""
    yield from (f"## API changes from {_code(old)} to {_code(new)}", "", diff_summary(changes.all_rows))
    yield from (line for note in changes.notes for line in ("", f"> {markdown_text(with_flags(note))}"))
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
