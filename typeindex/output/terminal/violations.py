"""What `check` found: each rule with its message once, and its rows as a table."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from typeindex.output.terminal.screen import Look, Screen
from typeindex.output.terminal.tables import exact_table
from typeindex.output.terminal.wrapping import wrap
from typeindex.query.records import Violation


def violations_by_rule(screen: Screen, violations: Sequence[Violation]) -> Iterator[str]:
    groups = groupby(violations, lambda violation: (violation.rule, violation.message, tuple(violation.row)))
    for number, ((rule, message, columns), group) in enumerate(groups):
        yield from [""] if number else []
        yield from (
            screen.paint(line, Look.STRONG) for line in wrap(screen.text(f"{rule}: {message}"), screen.width, 2)
        )
        yield from exact_table(screen, columns, (list(violation.row.values()) for violation in group))
