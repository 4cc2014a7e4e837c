"""The commands that find functions and names."""

import click

from typeindex.analysis.matching import MATCHES, Match
from typeindex.api.index import Index
from typeindex.cli.options import format_option, with_index, with_scope
from typeindex.cli.output import print_records
from typeindex.query.records import Hit, Scope


@click.command()
@click.argument("type_text", metavar="TYPE")
@click.option(
    "--match", type=click.Choice(MATCHES), default="exact", show_default=True, help="Each step includes those before."
)
@with_scope
@format_option
@with_index
def returns(index: Index, type_text: str, match: Match, scope: Scope, format_name: str | None) -> None:
    """List the functions that return TYPE.

    TYPE is any name for it: torch.Tensor, Tensor, 'list[Tensor]', 'Optional[int]'.
    """
    print_records(Hit, index.returns(type_text, match=match, scope=scope), format_name)


COMMANDS = [returns]
