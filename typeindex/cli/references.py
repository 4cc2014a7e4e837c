"""The commands that tell who uses a name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import question
from typeindex.query.records import Answer, Call, Reference, ReferenceLine, Scope, Usage

if TYPE_CHECKING:
    from typeindex.api.index import Index

_possible_option = click.option(
    "--possible",
    is_flag=True,
    help="Add the unresolved places of that name, and those of what it overrides, with is_certain false.",
)


@click.command()
@click.option("--lines", is_flag=True, help="List every occurrence in scanned code, at its path:line:col.")
@_possible_option
@question("NAME", Reference, other_record=lambda options: ReferenceLine if options["lines"] else None)
def refs(
    index: Index, text: str, scope: Scope, limit: int | None, lines: bool, possible: bool
) -> Answer[Reference] | Answer[ReferenceLine]:
    """List who imports, re-exports, inherits from, mentions or uses a name.

    \b
    Examples:
      typeindex refs httpx.Client
      typeindex refs httpx.Client --lines --project shop
    """
    if possible and not lines:
        raise click.UsageError("--possible needs --lines.")
    if lines:
        return index.occurrences(text, possible=possible, scope=scope, limit=limit)
    return index.refs(text, scope=scope, limit=limit)


@click.command()
@click.option("--outgoing", is_flag=True, help="List what NAME uses. A class or a module stands for all its code.")
@question("NAME", Usage)
def uses(index: Index, text: str, scope: Scope, limit: int | None, outgoing: bool) -> Answer[Usage]:
    """List the code that uses a function, class or attribute.

    Only `scan` records uses, and they are a lower bound: the class of some values stays unknown.

    \b
    Examples:
      typeindex uses httpx.Client.get
      typeindex uses shop.cart.Cart --outgoing
    """
    return index.uses(text, outgoing=outgoing, scope=scope, limit=limit)


@click.command()
@click.option(
    "--with", "with_", multiple=True, metavar="PARAM[=VALUE]", help="Only calls that pass this parameter. Repeatable."
)
@click.option("--without", multiple=True, metavar="PARAM", help="Only calls that leave it out. Repeatable.")
@_possible_option
@question("NAME", Call)
def calls(
    index: Index,
    text: str,
    scope: Scope,
    limit: int | None,
    with_: Sequence[str],
    without: Sequence[str],
    possible: bool,
) -> Answer[Call]:
    """List the calls of a function or a class, with their arguments.

    A parameter counts whether it is passed by position or by keyword. Where *args or **kwargs may hold it, the call
    is listed, and is_certain is false. resolution says whether mypy checked the target or typeindex inferred it.
    Only `scan` records calls.

    \b
    Examples:
      typeindex calls requests.get --without timeout
      typeindex calls subprocess.run --with shell=True
    """
    return index.calls(text, with_=with_, without=without, possible=possible, scope=scope, limit=limit)
