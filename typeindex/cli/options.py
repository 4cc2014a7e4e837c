"""Options that several commands share."""

import functools
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import click

import typeindex
from typeindex.formats import FORMATS
from typeindex.model.facts import ORIGINS
from typeindex.query.records import Scope

Command = Callable[..., Any]

format_option = click.option(
    "--format", "format_name", type=click.Choice(list(FORMATS)), help="How to print the rows.  [default: table]"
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

    @click.option("--project", multiple=True, metavar="NAME", help="Only this project. Repeatable.")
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
    @functools.wraps(command)
    def run(*args: Any, **options: Any) -> Any:
        scope = Scope(*(options.pop(name) for name in ("project", "snapshot", "module", "origin", "public")))
        return command(*args, scope=scope, **options)

    return run


def parse_time(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text!r} is not an ISO 8601 time, such as 2025-03-01 or 2025-03-01T14:30:00Z."
        ) from None
