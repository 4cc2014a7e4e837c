"""`unused`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from typeindex.cli.options import format_option, limit_option, with_index, with_scope
from typeindex.cli.output import print_records, say
from typeindex.model.choices import CONFIDENCES, Confidence
from typeindex.quality.records import Unused
from typeindex.query.records import Scope

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.option(
    "--confidence", type=click.Choice(CONFIDENCES), default="low", show_default=True, help="The lowest to list."
)
@with_scope
@limit_option
@format_option
@with_index
def unused(index: Index, confidence: Confidence, scope: Scope, limit: int | None, format_name: str | None) -> None:
    """List the first-party definitions that no indexed project uses, surest first.

    The scope options narrow what is listed; a use in any project counts. It needs snapshots that `scan` made.

    \b
    Example:
      typeindex unused --project shop --confidence high
    """
    answer = index.unused(confidence=confidence, scope=scope, limit=limit)
    print_records(Unused, answer, format_name)
    say(*answer.notes)
