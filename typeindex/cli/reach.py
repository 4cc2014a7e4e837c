"""The command that tells from where running can get to a name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.completion import complete_name
from typeindex.cli.gates import exit_status, with_allow_incomplete
from typeindex.cli.options import format_option, limit_option, with_index, with_scope
from typeindex.cli.output import Exit, is_for_terminal, print_records, say, show_on_terminal
from typeindex.model.entry_points import EntryKind
from typeindex.query.records import Reach, Scope

if TYPE_CHECKING:
    from typeindex.api.index import Index
    from typeindex.output.terminal.screen import Screen

_TABLE_COLUMNS = ("kind", "detail", "is_certain", "location", "projects", "path")


@click.command()
@click.argument("name", shell_complete=complete_name)
@click.option(
    "--from",
    "from_",
    multiple=True,
    metavar="KIND_OR_NAME",
    help=f"Only from these: {', '.join(EntryKind)}, or a function, class or module. Repeatable.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["reached", "possible"]),
    help="Exit with 1 if an entry point certainly gets to it, or also if one may.",
)
@click.option("--scan-libraries", is_flag=True, help="First scan the libraries that may lead to it, and are missing.")
@with_allow_incomplete
@with_scope
@limit_option
@format_option
@with_index
def reach(
    index: Index,
    name: str,
    from_: Sequence[str],
    fail_on: str | None,
    scan_libraries: bool,
    allow_incomplete: bool,
    scope: Scope,
    limit: int | None,
    format_name: str | None,
) -> Exit:
    """List the routes, commands, tasks, scripts and tests that get to a name.

    Each row has a shortest path. It follows calls, overrides, callbacks, injection and imports, also through the
    libraries that the index has scanned. Where a step is only possible, is_certain is false. A class or a module stands
    for all its code.

    \b
    Examples:
      typeindex reach jose.jws.verify --from route --scan-libraries
      typeindex reach shop.cart.Cart.total --from test
      typeindex reach pickle.loads --from route --fail-on possible
    """
    answer = index.reach(name, from_=from_, scan_libraries=scan_libraries, scope=scope, limit=limit)
    if answer and is_for_terminal(format_name):
        show_on_terminal(lambda screen: _paths(screen, answer))
    else:
        print_records(Reach, answer, format_name, _TABLE_COLUMNS if format_name in (None, "table") else ())
    say(*answer.notes)
    if fail_on is None:
        return Exit.DONE
    # The certain rows come first, so no limit hides one.
    has_found = any(row.is_certain or fail_on == "possible" for row in answer)
    return exit_status(has_found, answer.gaps, allow_incomplete)


def _paths(screen: Screen, rows: Sequence[Reach]) -> Iterator[str]:
    """Draws each entry point with its steps below it."""
    from typeindex.output.terminal.screen import Look
    from typeindex.output.terminal.wrapping import wrap

    names_projects = len({row.projects for row in rows}) > 1
    for row in rows:
        title = f"{row.kind} {row.detail or row.fullname}" + ("" if row.is_certain else " (possible)")
        title += f" in {', '.join(row.projects)}" if names_projects else ""
        look = Look.STRONG if row.is_certain else Look.DOUBTFUL
        yield from (screen.paint(line, look) for line in wrap(screen.text(title), screen.width, hang=2))
        for step in (f"{row.fullname} ({row.location})" if row.location else row.fullname, *row.steps):
            yield from (f"  {line}" for line in wrap(screen.text(step), screen.width - 2, hang=2))
