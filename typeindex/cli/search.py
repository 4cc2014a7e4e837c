"""The commands that find functions by their types, and definitions by their names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import Command, question
from typeindex.model.choices import KINDS, MATCHES, Match
from typeindex.query.records import Answer, Decorated, Hit, ParameterHit, Scope, Symbol

if TYPE_CHECKING:
    from typeindex.api.index import Index


def _match_option(default: Match) -> Callable[[Command], Command]:
    return click.option(
        "--match",
        type=click.Choice(MATCHES),
        default=default,
        show_default=True,
        help="Each step includes those before.",
    )


@click.command()
@_match_option("exact")
@question("TYPE", Hit)
def returns(index: Index, text: str, match: Match, scope: Scope, limit: int | None) -> Answer[Hit]:
    """List the functions that return TYPE.

    TYPE is any name for it: torch.Tensor, Tensor, 'list[Tensor]', 'Optional[int]'.

    \b
    Examples:
      typeindex returns torch.Tensor --public
      typeindex returns 'list[str]' --match union --module 'shop.*'
    """
    return index.returns(text, match=match, scope=scope, limit=limit)


@click.command()
@_match_option("union")
@question("TYPE", ParameterHit)
def accepts(index: Index, text: str, match: Match, scope: Scope, limit: int | None) -> Answer[ParameterHit]:
    """List the functions with a parameter that takes TYPE.

    \b
    Examples:
      typeindex accepts pathlib.Path
      typeindex accepts torch.device --match hierarchy --origin first_party
    """
    return index.accepts(text, match=match, scope=scope, limit=limit)


class _SearchCommand(click.Command):
    """A command whose argument may start with a dash."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A signature such as '-> Tensor' is no option.
        return super().parse_args(ctx, [f" {arg}" if arg.startswith("->") else arg for arg in args])


@click.command(cls=_SearchCommand)
@question("SIGNATURE", Hit, limits_own_sql=True)
def search(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Hit]:
    """Find functions by signature, best first.

    'Tensor, int -> Tensor' finds those that can be called with a Tensor and an int, in any order, and return a
    Tensor. `self` counts, `_` is any type, and either side may be empty. Type variables work: 'list[T] -> T'.

    \b
    Examples:
      typeindex search 'Tensor, int -> Tensor' --public --limit 20
      typeindex search '-> torch.dtype'
    """
    return index.search(text, scope=scope, limit=limit)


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
