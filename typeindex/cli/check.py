"""The command `check`, which runs SQL rules."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from typeindex.cli.gates import exit_status, with_allow_incomplete, with_baseline
from typeindex.cli.options import limit_option, parse_params, with_index
from typeindex.cli.output import Exit, is_for_terminal, print_lines, print_records, print_rows, say, show_on_terminal
from typeindex.cli.pull_requests import ANNOTATION_FORMATS, annotating_format_option, print_annotations
from typeindex.model.text import counted
from typeindex.output.annotations import row_text
from typeindex.quality.examples import example_names
from typeindex.query.records import Answer, Violation

if TYPE_CHECKING:
    from typeindex.api.index import Index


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
@with_baseline
@with_allow_incomplete
@limit_option
@click.option("--show-sql", is_flag=True, help="Print the rules instead of running them, as to copy an example.")
@annotating_format_option
@with_index
def check(
    index: Index,
    paths: Sequence[Path],
    examples: Sequence[str],
    params: Sequence[str],
    baseline: Path | None,
    update_baseline: bool,
    allow_incomplete: bool,
    limit: int | None,
    show_sql: bool,
    format_name: str | None,
) -> Exit:
    """Run SQL rules, and exit with 1 if they find something new.

    RULE is a .sql file or a folder of them. The rows of its query are violations, and its leading comment is the
    message. If they find nothing, but could not judge all the code, it exits with 3.

    \b
    Examples:
      typeindex check rules/ --baseline rules/baseline.jsonl
      typeindex check --example layering -p lower=shop.db -p upper=shop.web
    """
    if show_sql and limit:
        raise click.UsageError("--show-sql prints the rules as they are, so it does not go with --limit.")
    if show_sql:
        from typeindex.api.rules import rule_texts

        print_lines("\n\n".join(sql.strip() for sql in rule_texts(paths, examples)).split("\n"))
        return Exit.DONE
    report = index.check(
        paths,
        examples=examples,
        parameters=parse_params(params),
        baseline=baseline,
        update_baseline=update_baseline,
        allow_incomplete=allow_incomplete,
    )
    if format_name in ANNOTATION_FORMATS:
        from typeindex.api.annotations import annotate_violations
        from typeindex.api.checkout import Checkout

        checkout = Checkout(Path())
        annotations = annotate_violations(index, report.violations, checkout)
        print_annotations(annotations, report.notes, checkout, format_name, limit)
    else:
        _print_violations(Answer(report.violations, report.notes).first(limit), format_name)
    accepted = f", and {report.accepted} in {baseline}" if baseline else ""
    found = counted(len(report.violations), "new violation" if baseline else "violation")
    say(f"{counted(len(report.rules), 'rule')}: {found}{accepted}.")
    return exit_status(bool(report.violations), report.gaps, allow_incomplete)


def _print_violations(shown: Answer[Violation], format_name: str | None) -> None:
    if format_name in ("json", "jsonl"):
        print_records(Violation, shown, format_name)
    elif shown and is_for_terminal(format_name):
        from typeindex.output.terminal.violations import violations_by_rule

        show_on_terminal(lambda screen: violations_by_rule(screen, shown))
    elif shown or format_name == "csv":
        rows = ((item.rule, row_text(item.row), item.message) for item in shown)
        print_rows(("rule", "row", "message"), rows, format_name)
    say(*shown.notes)
