"""The commands that find functions and names."""

from collections.abc import Callable, Sequence

import click

from typeindex.analysis.matching import MATCHES, Match
from typeindex.api.index import Index
from typeindex.cli.options import Command, question
from typeindex.query.navigate.find import KINDS
from typeindex.query.records import Answer, Decorated, Hit, ParameterHit, Scope, Symbol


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
def returns(index: Index, text: str, match: Match, scope: Scope) -> Answer[Hit]:
    """List the functions that return TYPE.

    TYPE is any name for it: torch.Tensor, Tensor, 'list[Tensor]', 'Optional[int]'.
    """
    return index.returns(text, match=match, scope=scope)


@click.command()
@_match_option("union")
@question("TYPE", ParameterHit)
def accepts(index: Index, text: str, match: Match, scope: Scope) -> Answer[ParameterHit]:
    """List the functions with a parameter that takes TYPE."""
    return index.accepts(text, match=match, scope=scope)


class _SearchCommand(click.Command):
    """A command whose argument may start with a dash."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A signature such as '-> Tensor' is no option.
        return super().parse_args(ctx, [f" {arg}" if arg.startswith("->") else arg for arg in args])


@click.command(cls=_SearchCommand)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the best N.")
@question("SIGNATURE", Hit)
def search(index: Index, text: str, limit: int | None, scope: Scope) -> Answer[Hit]:
    """Find functions by signature, best first.

    'Tensor, int -> Tensor' finds those that can be called with a Tensor and an int, in any order, and return a
    Tensor. `self` counts, `_` is any type, and either side may be empty. Type variables work: 'list[T] -> T'.
    """
    return index.search(text, limit=limit, scope=scope)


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
    index: Index, text: str | None, kinds: Sequence[str], decorator: str | None, scope: Scope
) -> Answer[Symbol] | Answer[Decorated]:
    """Find names by substring or glob, ignoring case.

    A PATTERN with a dot is held against full and public names; one without, against their last part.
    """
    if decorator is not None:
        return index.decorated(decorator, pattern=text, kinds=kinds, scope=scope)
    if text is None:
        raise click.UsageError("Missing argument 'PATTERN'.", click.get_current_context())
    return index.find(text, kinds=kinds, scope=scope)


COMMANDS = [returns, accepts, search, find]
