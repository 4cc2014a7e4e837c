"""`uses`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from typeindex.cli.options import question
from typeindex.query.records import Answer, Scope, Usage

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.option("--outgoing", is_flag=True, help="List what NAME uses. A class or a module stands for all its code.")
@question("NAME", Usage)
def uses(index: Index, text: str, scope: Scope, limit: int | None, outgoing: bool) -> Answer[Usage]:
    """List the code that uses a function, class or attribute.

    Only `scan` records uses, and they are a lower bound: mypy cannot follow a value of type Any.

    \b
    Examples:
      typeindex uses httpx.Client.get
      typeindex uses shop.cart.Cart --outgoing
    """
    return index.uses(text, outgoing=outgoing, scope=scope, limit=limit)
