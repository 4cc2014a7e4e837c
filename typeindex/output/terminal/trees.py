"""A tree of names that fits the screen."""

from collections.abc import Iterable, Iterator
from typing import Final

from typeindex.output.formats import text_width
from typeindex.output.terminal.screen import Look, Screen, short_path
from typeindex.output.terminal.short_types import without_builtins
from typeindex.output.terminal.wrapping import wrap
from typeindex.output.trees import Branch

_BELOW: Final = str.maketrans("├└─", "│  ")
_ASCII: Final = str.maketrans("├└─│", "|`-|")


def tree(screen: Screen, branches: Iterable[Branch]) -> Iterator[str]:
    for branch in branches:
        guides, below = branch.guides, branch.guides.translate(_BELOW) + "  "
        if len(below) > screen.width * 2 // 3:  # So deep a branch says its depth, to leave room for its name.
            guides, below = f"({branch.depth} deep) ", "  "
        if screen.is_ascii:
            guides, below = guides.translate(_ASCII), below.translate(_ASCII)
        name, place = screen.text(without_builtins(branch.name)), screen.text(short_path(branch.location or ""))
        if text_width(f"{guides}{name}  {place}".rstrip()) <= screen.width:
            yield f"{screen.paint(guides, Look.FAINT)}{name}  {screen.paint(place, Look.PLACE)}".rstrip()
            continue
        for number, line in enumerate(wrap(name, screen.width - max(len(guides), len(below)))):
            yield screen.paint(below if number else guides, Look.FAINT) + line
        # A path gives up the guides before it, to stay whole.
        below = below[: max(screen.width - text_width(place), 0)]
        for line in wrap(place, screen.width - len(below)) if place else ():
            yield screen.paint(below, Look.FAINT) + screen.paint(line, Look.PLACE)
