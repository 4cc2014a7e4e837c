"""The results, as rows of a Markdown table."""

from typing import Final, NamedTuple

HEADER: Final = "| measure | database | measured | against | ratio | target | result |\n|---|---|---|---|---|---|---|"


class Row(NamedTuple):
    measure: str
    database: str
    measured: str
    against: str
    ratio: str
    target: str
    is_met: bool

    def __str__(self) -> str:
        return f"| {' | '.join((*self[:-1], 'met' if self.is_met else '**missed**'))} |"


def amount(value: float, unit: str) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def compared(measure: str, database: str, value: float, baseline: float, unit: str, most: float | None) -> Row:
    """`most` is the highest ratio allowed. Without it, the row is a plain comparison."""
    ratio = value / baseline
    target, is_met = ("none", True) if most is None else (f"{most:.3g}", ratio <= most)
    return Row(measure, database, amount(value, unit), amount(baseline, unit), f"{ratio:.3f}", target, is_met)
