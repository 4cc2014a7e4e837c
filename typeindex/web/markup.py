"""Values as HTML. All text is escaped here or by the templates; only our own tags are marked safe."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Final

import pygal
from flask import g, url_for
from markupsafe import Markup, escape
from pygal.style import Style

from typeindex.output.formats import as_text, printable

_NAME_COLUMNS: Final = {
    "fullname",
    "public_name",
    "function",
    "module",
    "package",
    "base",
    "defined_in",
    "name",
    "subclass",
    "ancestor",
}
_TYPE_COLUMNS: Final = {"type", "signature", "old", "new"}
# Text in quotes is a value, not a name; nor is `P.args`, nor a number.
_TOKEN: Final = re.compile(r'''""".*?"""|'(?:[^'\\\n]|\\.)*'|(?<![\w@.])(?P<name>[^\W\d]\w*(?:\.[\w@]+)+)''')
_CHART_STYLE: Final = Style(
    background="transparent",
    plot_background="transparent",
    foreground="currentColor",
    foreground_strong="currentColor",
    foreground_subtle="#8888",
    guide_stroke_color="#8885",
    major_guide_stroke_color="#8885",
    colors=("#3b82f6",),
    font_family="system-ui, sans-serif",
    label_font_size=12,
    major_label_font_size=12,
)


def name_url(name: str, **changes: Any) -> str:
    """Links stay within the project or snapshot that the page is about."""
    return url_for("definition", name=name, **{**g.get("within", {}), **changes})


def _name_link(name: str, label: str | None = None) -> Markup:
    breakable = Markup(".<wbr>").join(printable(label or name).split("."))
    return Markup('<a href="{}" title="{}">{}</a>').format(name_url(name), name, breakable)


def linked(text: str) -> Markup:
    """Type text or a stub, with each full name as a link that shows its last part."""
    parts = []
    end = 0
    for match in _TOKEN.finditer(text):
        if (name := match["name"]) and not name.endswith((".args", ".kwargs")):
            parts += [escape(text[end : match.start()]), _name_link(name, name.rpartition(".")[2])]
            end = match.end()
    return Markup().join([*parts, escape(text[end:])])


def project_links(names: Sequence[str]) -> Markup:
    links = [Markup('<a href="{}">{}</a>').format(url_for("project", name=name), name) for name in names[:3]]
    return Markup(", ").join(links) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def chart(points: Sequence[tuple[str, float]]) -> Markup:
    line = pygal.Line(
        width=900,
        height=190,
        range=(0, 100),
        style=_CHART_STYLE,
        js=[],
        show_legend=False,
        stroke_style={"width": 2},
        truncate_label=12,
    )
    line.value_formatter = lambda value: f"{value:g}%"
    line.y_labels = [0, 25, 50, 75, 100]
    line.x_labels = [printable(label) for label, _ in points]
    line.x_labels_major_count, line.show_minor_x_labels = 8, False
    line.add("", [percent for _, percent in points])
    return _svg(line.render(is_unicode=True))


def _sparkline(values: Sequence[float]) -> Markup:
    if len(values) < 2:
        return Markup()
    line = pygal.Line(style=_CHART_STYLE, js=[], range=(min(values) - 1, max(values) + 1), stroke_style={"width": 2})
    line.add("", list(values))
    drawn = _svg(line.render_sparkline(width=90, height=22, is_unicode=True))
    return Markup('<span class="spark" aria-hidden="true">{}</span> {:+.1f}').format(drawn, values[-1] - values[0])


def _svg(document: str) -> Markup:
    """The library escapes the labels. Its script is for tooltips, and the pages allow no scripts."""
    return Markup(re.sub(r"<\?xml.*?\?>|<script\b.*?</script>|<title>Pygal</title>", "", document, flags=re.DOTALL))


def is_number(column: str, value: object) -> bool:
    return type(value) in (int, float) and column not in ("coverage", "percent", "snapshot_id")


def cell(column: str, value: Any) -> Markup:
    if value is None:
        return Markup()
    if column in ("coverage", "percent"):
        return Markup('<meter min="0" max="100" value="{0}" aria-label="typed"></meter> {0:g}%').format(value)
    if column == "trend":
        return _sparkline(value)
    if column == "project" or (column == "projects" and isinstance(value, tuple)):
        return project_links([value] if isinstance(value, str) else value)
    if column in _NAME_COLUMNS or column == "member":
        return Markup("<code>{}</code>").format(
            _name_link(value, value.rpartition(".")[2] if column == "member" else None)
        )
    if column in _TYPE_COLUMNS:
        return Markup("<code>{}</code>").format(linked(printable(value)))
    if column in ("severity", "match"):
        return Markup('<span class="tag {0}">{0}</span>').format(value)
    if column == "snapshot_id":
        return Markup('<a href="?snapshot={0}">@{0}</a>').format(value)
    if isinstance(value, datetime):
        return Markup("<time>{}</time>").format(f"{value:%Y-%m-%d %H:%M} UTC")
    if column in ("rule", "cause"):
        return Markup('<span class="phrase">{}</span>').format(value.replace("_", " "))
    if isinstance(value, bool):
        return escape("yes" if value else "")
    return escape(f"{value:,}" if isinstance(value, int) else printable(as_text(value)))


def plain_cell(value: object) -> Markup:
    return Markup('<span class="quiet">NULL</span>') if value is None else escape(printable(as_text(value)))
