"""The command `coverage`, which counts typed slots and can fail a build."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import click

from typeindex.cli.gates import exit_status, with_allow_incomplete
from typeindex.cli.options import format_option, limit_option, show_sql_option, with_index, with_scope
from typeindex.cli.output import Exit, print_records, print_sql, say
from typeindex.errors import InputError
from typeindex.model.choices import LEVELS, Level
from typeindex.quality.records import Blame, Coverage, HiddenUses
from typeindex.query.records import Scope

if TYPE_CHECKING:
    from typeindex.api.index import Index


_MOST_NAMED = 10


def _percent(context: click.Context, parameter: click.Parameter, text: str | None) -> Fraction | None:
    """Parses a percentage as an exact fraction, so that 7 slots of 1,000 meet 0.7."""
    try:
        if text is None or 0 <= float(text) <= 100:
            return None if text is None else Fraction(str(float(text)))
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not a number from 0 to 100.")


@click.command()
@click.option("--by", type=click.Choice(LEVELS), default="project", show_default=True, help="What a row covers.")
@click.option("--blame", is_flag=True, help="Rank the causes of the slots that are not typed.")
@click.option("--uses", is_flag=True, help="With --blame: rank definitions by the uses that their Any hides.")
@click.option("--fail-under", metavar="PERCENT", callback=_percent, help="Exit with 1 if a row of --by is below this.")
@with_allow_incomplete
@with_scope
@limit_option
@show_sql_option
@format_option
@with_index
def coverage(
    index: Index,
    by: Level,
    blame: bool,
    uses: bool,
    fail_under: Fraction | None,
    allow_incomplete: bool,
    scope: Scope,
    limit: int | None,
    show_sql: bool,
    format_name: str | None,
) -> Exit:
    """Count the parameters, returns and variables that are typed, Any or unannotated.

    It covers first-party modules, unless --origin says otherwise. --fail-under exits with 3 if a module was lost.

    \b
    Examples:
      typeindex coverage --by module --project shop
      typeindex coverage --blame
      typeindex coverage --public --fail-under 90
    """
    if show_sql and (blame or fail_under is not None):
        raise click.UsageError("--show-sql does not go with --blame or --fail-under.")
    if uses and not blame:
        raise click.UsageError("--uses goes only with --blame.")
    answer = index.coverage(by=by, scope=scope, limit=None if blame or show_sql else limit)
    notes = answer.notes
    if show_sql:
        print_sql(answer.sql, limit)
    elif uses:
        hidden = index.hidden_uses(scope=scope, limit=limit)
        print_records(HiddenUses, hidden, format_name)
        notes += hidden.notes
    elif blame:
        causes = index.blame(scope=scope, limit=limit)
        print_records(Blame, causes, format_name)
        notes += causes.notes
        if sys.stdout.isatty():
            notes += ("Add --uses to rank definitions by the uses that their Any hides.",)
    else:
        columns = [field.name for field in dataclasses.fields(Coverage)]
        print_records(Coverage, answer, format_name, [c for c in columns if c not in LEVELS[LEVELS.index(by) + 1 :]])
    say(*dict.fromkeys(notes))
    if fail_under is None:
        return Exit.DONE
    return exit_status(_report_rows_below(answer.all_rows, fail_under), answer.gaps, allow_incomplete)


def _report_rows_below(rows: Sequence[Coverage], least: Fraction) -> bool:
    """Names the rows that are under the limit, and says whether there are any."""
    if not any(row.slots for row in rows):
        raise InputError("there is no slot in scope, so --fail-under has nothing to judge.")
    below = [row for row in rows if row.typed * 100 < least * row.slots]
    for row in below[:_MOST_NAMED]:
        name = " ".join(filter(None, (row.project, row.module or row.package)))
        say(f"{name}: {row.percent}% is typed, which is under {float(least):g}%.")
    if len(below) > _MOST_NAMED:
        say(f"So are {len(below) - _MOST_NAMED} more.")
    return bool(below)
