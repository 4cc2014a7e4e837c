"""`calls`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import question
from typeindex.query.records import Answer, Call, Scope

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.option(
    "--with", "with_", multiple=True, metavar="PARAM[=VALUE]", help="Only calls that pass this parameter. Repeatable."
)
@click.option("--without", multiple=True, metavar="PARAM", help="Only calls that leave it out. Repeatable.")
@question("NAME", Call)
def calls(
    index: Index, text: str, scope: Scope, limit: int | None, with_: Sequence[str], without: Sequence[str]
) -> Answer[Call]:
    """List the calls of a function or a class, with their arguments.

    A parameter counts whether it is passed by position or by keyword. Where *args or **kwargs may hold it, the call
    is listed, and is_certain is false. Only `scan` records calls.

    \b
    Examples:
      typeindex calls requests.get --without timeout
      typeindex calls subprocess.run --with shell=True
    """
    return index.calls(text, with_=with_, without=without, scope=scope, limit=limit)
