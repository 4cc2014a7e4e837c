"""The commands for asking in SQL: `sql`, `cookbook` and `datasette`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import format_option, limit_option, parse_params, with_index
from typeindex.cli.output import print_records, print_rows, say
from typeindex.model.encodings import decode_text, read_text
from typeindex.query.cookbook import Recipe, recipe
from typeindex.query.records import Answer

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.argument("query", required=False)
@click.option(
    "-f", "--file", type=click.Path(path_type=Path, readable=False, allow_dash=True), help="Read the query from a file."
)
@click.option(
    "-p", "--param", "params", multiple=True, metavar="NAME=VALUE", help="A value for :NAME in the query. Repeatable."
)
@click.option("--named", metavar="NAME", help="Run a query of the cookbook.")
@limit_option
@format_option
@with_index
def sql(
    index: Index,
    query: str | None,
    file: Path | None,
    params: Sequence[str],
    named: str | None,
    limit: int | None,
    format_name: str | None,
) -> None:
    """Run a read-only SQL query.

    It is the argument, or is in --file, or is --named, or comes from standard input.

    \b
    Examples:
      typeindex sql "SELECT module, count(*) FROM functions GROUP BY 1"
      typeindex sql --named importers-of -p module=requests
      typeindex sql --file report.sql --format csv > report.csv
    """
    values = parse_params(params)
    if named is None:
        query = _query_text(query, file)
    elif query is not None or file is not None:
        raise click.UsageError("--named takes the place of a QUERY or --file.")
    else:
        found = recipe(named)
        if unknown := values.keys() - found.parameters.keys():
            raise click.UsageError(f"{named} has no parameter {min(unknown)!r}. `typeindex cookbook` lists them.")
        for name in found.parameters.keys() - values.keys():
            say(f"Using -p {name}={found.parameters[name]}.")
        query, values = found.sql, found.parameters | values
    with index.sql(query, values) as found_rows:
        first_rows = list(islice(found_rows, 2))
        rows = chain(first_rows, found_rows)
        if limit is None:
            print_rows(found_rows.columns, rows, format_name)
        else:
            # No more is fetched than the one row past the limit, which shows that there are more.
            start = Answer(islice(rows, limit + 1)).first(limit, is_whole=False)
            print_rows(found_rows.columns, start, format_name)
            say(*start.notes)
    say(*index.sql_hints(query, values, first_rows))


@click.command()
@limit_option
@format_option
@with_index
def cookbook(index: Index, limit: int | None, format_name: str | None) -> None:
    """List the ready-made queries for `sql --named`.

    \b
    Example:
      typeindex cookbook
    """
    recipes = Answer(index.cookbook()).first(limit)
    columns = ("name", "question", "parameters") if format_name in (None, "table") else ()
    print_records(Recipe, recipes, format_name, columns)
    say(*recipes.notes)


@click.command()
@with_index
def datasette(index: Index) -> None:
    """Print a metadata file for Datasette.

    \b
    Example:
      typeindex datasette > metadata.json
    """
    click.echo(json.dumps(index.datasette(), indent=2))


def _query_text(query: str | None, file: Path | None) -> str:
    if query is not None and file is not None:
        raise click.UsageError("Give a QUERY or --file, not both.")
    if query is not None and query != "-":
        is_path = query.endswith(".sql") and len(query) < 255 and (" " not in query or Path(query).is_file())
        return read_text(Path(query)) if is_path else query
    if file is not None and str(file) != "-":
        return read_text(file)
    if query is None and file is None and sys.stdin.isatty():
        raise click.UsageError("Give a QUERY, or --file, or pipe the query in.")
    return decode_text(sys.stdin.buffer.read(), "standard input")
