"""Charts, as SVG in the page.

An SVG's text shrinks with its width, so each chart is drawn twice, and the style sheet shows the one that fits.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import pygal
from markupsafe import Markup
from pygal.style import Style

from typeindex.model.text import printable

Series = Mapping[str, Sequence[float | None]]
"""By name, a value for each label."""


class _Size(NamedTuple):
    """One of the two drawings."""

    name: str
    width: int
    most_labels: int
    """How many labels fit along the bottom of a line chart."""
    longest_label: int


_SIZES: Final = (_Size("roomy", 900, 10, 44), _Size("narrow", 330, 4, 16))
_STYLE: Final = Style(
    background="transparent",
    plot_background="transparent",
    foreground="currentColor",
    foreground_strong="currentColor",
    foreground_subtle="#8888",
    guide_stroke_color="#8884",
    major_guide_stroke_color="#8884",
    colors=("#3b82f6", "#e8890c", "#14a173", "#c056d6", "#e5534b", "#7d8797"),
    opacity="1",
    font_family="system-ui, sans-serif",
    label_font_size=12,
    major_label_font_size=12,
    value_font_size=12,
    legend_font_size=12,
)
MOST_SERIES: Final = len(_STYLE.colors)


def line_chart(labels: Sequence[str], series: Series, *, is_percent: bool = False) -> Markup:
    """Draws lines, on an axis that covers just the values. Points show their values where there is room."""
    values = [value for line in series.values() for value in line if value is not None]
    margin = max((max(values) - min(values)) / 5, 1 if is_percent else abs(max(values)) / 50 or 1)
    low, high = min(values) - margin, max(values) + margin
    if is_percent:
        low, high = max(math.floor(low), 0), min(math.ceil(high), 100)
    elif min(values) >= 0:
        low = max(low, 0)

    def draw(size: _Size) -> Any:
        chart = pygal.Line(height=230, range=(low, high), max_scale=5, min_scale=2, stroke_style={"width": 2})
        step = math.ceil(len(labels) / size.most_labels)
        marked = set(range(len(labels) - 1, -1, -step))
        chart.x_labels = [printable(label) if place in marked else "" for place, label in enumerate(labels)]
        chart.truncate_label, chart.margin_left, chart.margin_right = 12, 24, 30
        for name, line in series.items():
            # An unmarked point keeps its value as a tooltip.
            chart.add(printable(name), [_point(labels[n], v, n in marked, is_percent) for n, v in enumerate(line)])
        return chart

    return _drawn("line", draw, labels, series, is_percent)


def bar_chart(labels: Sequence[str], series: Series) -> Markup:
    """Bars from zero, from the top down, each with its value."""
    values = [0, *(value for bars in series.values() for value in bars if value is not None)]
    room = (max(values) - min(values)) / 4 or 1

    def draw(size: _Size) -> Any:
        height = 60 + len(labels) * (8 + 18 * len(series)) + (24 if len(series) > 1 else 0)
        limits = (min(values) - room if min(values) < 0 else 0, max(values) + room)
        chart = pygal.HorizontalBar(height=height, range=limits, show_y_labels=True, print_values_position="top")
        chart.x_labels = [_shortened(printable(label), size.longest_label) for label in reversed(labels)]
        chart.truncate_label, chart.min_scale, chart.max_scale = -1, 1, size.most_labels // 2
        for name, bars in series.items():
            chart.add(printable(name), [_point(labels[n], v, True, False) for n, v in enumerate(bars)][::-1])
        return chart

    return _drawn("bar", draw, labels, series, False)


def sparkline(values: Sequence[float]) -> Markup:
    """A small line, with the change from the first value to the last."""
    if len(values) < 2:
        return Markup()
    line = pygal.Line(style=_STYLE, js=[], range=(min(values) - 1, max(values) + 1), stroke_style={"width": 2})
    line.add("", list(values))
    drawn = _svg(line.render_sparkline(width=90, height=22, is_unicode=True))
    return Markup('<span class="spark" aria-hidden="true">{}</span> {:+.1f}').format(drawn, values[-1] - values[0])


def _point(label: str, value: float | None, is_marked: bool, is_percent: bool) -> dict[str, object]:
    shown = "" if value is None else _number(value, is_percent)
    return {"value": value, "label": f"{printable(label)}: {shown}", "formatter": lambda _: shown if is_marked else ""}


def _number(value: float, is_percent: bool) -> str:
    return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}") + ("%" if is_percent else "")


def _shortened(label: str, length: int) -> str:
    """Cuts a long label at its start, since dotted names differ at their ends."""
    return label if len(label) <= length else f"…{label[1 - length :]}"


def _drawn(kind: str, draw: Callable[[_Size], Any], labels: Sequence[str], series: Series, is_percent: bool) -> Markup:
    drawings = []
    for size in _SIZES:
        chart = draw(size)
        chart.width, chart.style, chart.js, chart.print_values = size.width, _STYLE, [], True
        chart.show_legend, chart.legend_at_bottom = len(series) > 1, True
        chart.value_formatter = lambda value: _number(value, is_percent)
        drawings.append(Markup('<div class="{}">{}</div>').format(size.name, _svg(chart.render(is_unicode=True))))
    about = printable(f"A {kind} chart of {', '.join(series)}, from {labels[0]} to {labels[-1]}")
    return Markup('<div class="chart {}-chart" role="img" aria-label="{}">{}</div>').format(
        kind, about, Markup().join(drawings)
    )


def _svg(document: str) -> Markup:
    """Makes pygal's SVG part of a page, without its script for tooltips, which no page allows. pygal escapes labels."""
    return Markup(re.sub(r"<\?xml.*?\?>|<script\b.*?</script>|<title>Pygal</title>", "", document, flags=re.DOTALL))
