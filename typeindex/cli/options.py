"""Options that several commands share."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

import typeindex
from typeindex.cli.completion import complete_name, complete_project
from typeindex.cli.output import print_records, print_sql, say
from typeindex.errors import InputError
from typeindex.model.facts import ORIGINS
from typeindex.output.formats import FORMATS
from typeindex.query.records import Scope

if TYPE_CHECKING:
    from typeindex.api.index import Index

Command = Callable[..., Any]

format_option = click.option(
    "--format", "format_name", type=click.Choice(list(FORMATS)), help="How to print the rows.  [default: table]"
)
limit_option = click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    # No answer is that long, and the databases take no larger number.
    callback=lambda context, parameter, limit: limit and min(limit, sys.maxsize - 1),
    help="Only the first N rows.",
)
no_tests_option = click.option(
    "--no-tests", "tests", flag_value=False, default=True, help="Leave out results in test modules."
)
show_sql_option = click.option(
    "--show-sql", is_flag=True, help="Print the question as SQL over the views, not its answer."
)


def with_index(command: Command) -> Command:
    """Adds `--db`, and passes the open index."""

    @click.option(
        "--db",
        metavar="PATH_OR_URL",
        help="A SQLite file or a postgresql:// URL.  [default: $TYPEINDEX_DB, else typeindex.db]",
    )
    @functools.wraps(command)
    def run(db: str | None, **options: Any) -> Any:
        with typeindex.open(db) as index:
            return command(index, **options)

    return run


def with_scope(command: Command) -> Command:
    """Adds the options that narrow a question, and passes them as `scope`."""

    @click.option(
        "--project",
        multiple=True,
        metavar="NAME",
        shell_complete=complete_project,
        help="Only this project. Repeatable.",
    )
    @click.option(
        "--snapshot", multiple=True, metavar="NAME", help="Only this snapshot: PROJECT@LABEL or @ID. Repeatable."
    )
    @click.option(
        "--module", multiple=True, metavar="GLOB", help="Only results in these modules, such as 'torch.nn.*'."
    )
    @click.option(
        "--origin", multiple=True, type=click.Choice(ORIGINS), help="Only results of this origin. Repeatable."
    )
    @click.option("--public", is_flag=True, help="Only results that have a public name.")
    @no_tests_option
    @functools.wraps(command)
    def run(*args: Any, **options: Any) -> Any:
        scope = Scope(*(options.pop(name) for name in ("project", "snapshot", "module", "origin", "public", "tests")))
        return command(*args, scope=scope, **options)

    return run


def question(
    argument: str,
    record: type[Any],
    draw: Callable[[Any], None] | None = None,
    other_record: Callable[[Mapping[str, Any]], type[Any] | None] = lambda options: None,
    limits_own_sql: bool = False,
) -> Callable[[Command], Command]:
    """Makes a command of a function that takes an index, one argument, a scope and a limit, and gives an answer.

    `draw` prints in the place of the table, unless the command has a `--tree` flag that is off. `other_record` gives
    the kind of row where the options ask another question. An `argument` in brackets is optional.
    With `limits_own_sql`, the SQL of a cut answer gives just its rows, and needs no LIMIT.
    """

    def decorate(ask: Command) -> Command:
        @click.argument("text", metavar=argument, required=not argument.startswith("["), shell_complete=complete_name)
        @with_scope
        @limit_option
        @show_sql_option
        @format_option
        @with_index
        @functools.wraps(ask)
        def run(index: Index, limit: int | None, show_sql: bool, format_name: str | None, **options: Any) -> None:
            other = other_record(options)
            is_drawn = options.get("tree", True) and not other and format_name in (None, "table")
            if "tree" in options:
                options["tree"] = is_drawn
            sql_limit = limit if show_sql and not limits_own_sql else None
            answer = ask(index, limit=None if sql_limit else limit, **options)
            if show_sql:
                print_sql(answer.sql, sql_limit)
            elif draw and is_drawn:
                draw(answer)
            else:
                print_records(other or record, answer, format_name)
            say(*answer.notes)

        return run

    return decorate


def parse_params(params: Sequence[str]) -> dict[str, str]:
    for param in params:
        if "=" not in param:
            raise click.BadParameter(f"write {param!r} as NAME=VALUE.", param_hint="--param")
    return {name.lstrip(":"): value for name, _, value in (param.partition("=") for param in params)}


def parsed_with(parse: Callable[[str], object]) -> Callable[[click.Context, click.Parameter, str | None], object]:
    """An option's callback, whose error names the option."""

    def callback(context: click.Context, parameter: click.Parameter, text: str | None) -> object:
        try:
            return None if text is None else parse(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return callback
