"""`coverage`, `unused` and `check`: the commands that judge code."""

import dataclasses
import sys
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import click

from typeindex.api.index import Index
from typeindex.cli.options import format_option, show_sql_option, with_index, with_scope
from typeindex.cli.output import Exit, print_lines, print_records, print_rows, say
from typeindex.cli.sql import parse_params
from typeindex.errors import InputError
from typeindex.model.text import counted
from typeindex.output.formats import as_text
from typeindex.quality.check import example_names, read_rules
from typeindex.quality.coverage import LEVELS, Level
from typeindex.quality.records import CONFIDENCES, Confidence, HiddenUses, Unused
from typeindex.query.records import Blame, Coverage, Scope, Violation

_MOST_NAMED = 10


def _percent(context: click.Context, parameter: click.Parameter, text: str | None) -> Fraction | None:
    """Exact, so that 7 slots of 1,000 meet 0.7."""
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
@with_scope
@show_sql_option
@format_option
@with_index
def coverage(
    index: Index,
    by: Level,
    blame: bool,
    uses: bool,
    fail_under: Fraction | None,
    scope: Scope,
    show_sql: bool,
    format_name: str | None,
) -> Exit:
    """Count the parameters, returns and variables that are typed, Any or unannotated.

    It covers first-party modules, unless --origin says otherwise.
    """
    if show_sql and (blame or fail_under is not None):
        raise click.UsageError("--show-sql does not go with --blame or --fail-under.")
    if uses and not blame:
        raise click.UsageError("--uses goes only with --blame.")
    answer = index.coverage(by=by, scope=scope)
    notes = answer.notes
    if show_sql:
        print_lines(f"{answer.sql};".split("\n"))
    elif uses:
        hidden = index.hidden_uses(scope=scope)
        print_records(HiddenUses, hidden, format_name)
        notes += hidden.notes
    elif blame:
        print_records(Blame, index.blame(scope=scope), format_name)
        if sys.stdout.isatty():
            notes += ("Add --uses to rank definitions by the uses that their Any hides.",)
    else:
        columns = [field.name for field in dataclasses.fields(Coverage)]
        print_records(Coverage, answer, format_name, [c for c in columns if c not in LEVELS[LEVELS.index(by) + 1 :]])
    say(*dict.fromkeys(notes))
    return Exit.DONE if fail_under is None else _gate(answer, fail_under)


def _gate(rows: Sequence[Coverage], least: Fraction) -> Exit:
    if not any(row.slots for row in rows):
        raise InputError("there is no slot in scope, so --fail-under has nothing to judge.")
    below = [row for row in rows if row.typed * 100 < least * row.slots]
    for row in below[:_MOST_NAMED]:
        name = " ".join(filter(None, (row.project, row.module or row.package)))
        say(f"{name}: {row.percent}% is typed, which is under {float(least):g}%.")
    if len(below) > _MOST_NAMED:
        say(f"So are {len(below) - _MOST_NAMED} more.")
    return Exit.FOUND if below else Exit.DONE


@click.command()
@click.option(
    "--confidence", type=click.Choice(CONFIDENCES), default="low", show_default=True, help="The lowest to list."
)
@with_scope
@format_option
@with_index
def unused(index: Index, confidence: Confidence, scope: Scope, format_name: str | None) -> None:
    """List the first-party definitions that no indexed project uses, surest first.

    The scope options narrow what is listed; a use in any project counts. It needs snapshots that `scan` made.
    """
    answer = index.unused(confidence=confidence, scope=scope)
    print_records(Unused, answer, format_name)
    say(*answer.notes)


@click.command()
@click.argument("paths", metavar="RULE...", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--example",
    "examples",
    multiple=True,
    metavar="NAME",
    help=f"A rule that comes with typeindex: {', '.join(example_names())}. Repeatable.",
)
@click.option(
    "-p", "--param", "params", multiple=True, metavar="NAME=VALUE", help="A value for :NAME in the rules. Repeatable."
)
@click.option(
    "--baseline", metavar="FILE", type=click.Path(path_type=Path, readable=False), help="Accept the violations in it."
)
@click.option("--update-baseline", is_flag=True, help="Write all present violations to the --baseline file.")
@click.option("--show-sql", is_flag=True, help="Print the rules instead of running them, as to copy an example.")
@format_option
@with_index
def check(
    index: Index,
    paths: Sequence[Path],
    examples: Sequence[str],
    params: Sequence[str],
    baseline: Path | None,
    update_baseline: bool,
    show_sql: bool,
    format_name: str | None,
) -> Exit:
    """Run SQL rules, and exit with 1 if they find something new.

    RULE is a .sql file or a folder of them. The rows of its query are violations, and its leading comment is the
    message.
    """
    if show_sql:
        print_lines("\n\n".join(rule.sql.strip() for rule in read_rules(paths, examples)).split("\n"))
        return Exit.DONE
    report = index.check(
        paths, examples=examples, parameters=parse_params(params), baseline=baseline, update_baseline=update_baseline
    )
    if format_name in ("json", "jsonl"):
        print_records(Violation, report.violations, format_name)
    elif report.violations or format_name == "csv":
        rows = ((item.rule, _described(item), item.message) for item in report.violations)
        print_rows(("rule", "row", "message"), rows, format_name)
    accepted = f", and {report.accepted} in {baseline}" if baseline else ""
    found = counted(len(report.violations), "new violation" if baseline else "violation")
    say(*report.notes, f"{counted(len(report.rules), 'rule')}: {found}{accepted}.")
    return Exit.FOUND if report.violations else Exit.DONE


def _described(violation: Violation) -> str:
    return " ".join(f"{name}={as_text(value)}" for name, value in violation.row.items() if value is not None)


COMMANDS = [coverage, unused, check]
