"""`find`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import question
from typeindex.model.choices import KINDS
from typeindex.query.records import Answer, Decorated, Scope, Symbol

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(KINDS),
    metavar="KIND",
    help=f"Only this kind: {', '.join(KINDS)}.",
)
@click.option("--decorator", metavar="NAME", help="Only what has this decorator. PATTERN is then optional.")
@question("[PATTERN]", Symbol, other_record=lambda options: None if options["decorator"] is None else Decorated)
def find(
    index: Index, text: str | None, kinds: Sequence[str], decorator: str | None, scope: Scope, limit: int | None
) -> Answer[Symbol] | Answer[Decorated]:
    """Find names by substring or glob, ignoring case.

    A PATTERN with a dot is held against full and public names; one without, against their last part.

    \b
    Examples:
      typeindex find linear --kind class
      typeindex find 'torch.nn.Conv?d'
      typeindex find --decorator fastapi.APIRouter.get
    """
    if decorator is not None:
        return index.decorated(decorator, pattern=text, kinds=kinds, scope=scope, limit=limit)
    if text is None:
        raise click.UsageError("Missing argument 'PATTERN'.", click.get_current_context())
    return index.find(text, kinds=kinds, scope=scope, limit=limit)
