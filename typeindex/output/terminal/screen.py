"""The terminal that shows an answer. This is the only module that imports rich."""

import os
from enum import Enum
from pathlib import Path
from typing import TextIO

from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style

from typeindex.model.text import printable
from typeindex.output.terminal.wrapping import terminal_size


class Look(Enum):
    """How a piece of text stands out. Only the basic colours are used, which follow the terminal's theme."""

    PLAIN = Style()
    STRONG = Style(bold=True)
    FAINT = Style(dim=True)
    PLACE = Style(color="cyan")
    BAD = Style(color="red")
    DOUBTFUL = Style(color="yellow")
    GOOD = Style(color="green")


class Screen:
    """A terminal's size, and what it can show."""

    def __init__(self, stream: TextIO) -> None:
        console = Console(file=stream)
        self.width, self.height = terminal_size(stream)
        self.is_ascii = console.options.ascii_only
        self._encoding = console.encoding
        self._has_colour = bool(console.color_system) and not console.no_color and not console.legacy_windows

    def text(self, value: str) -> str:
        """Escapes all that the terminal would act on or cannot show, so that text is measured as it is shown."""
        value = printable(value)
        return value.encode(self._encoding, "backslashreplace").decode(self._encoding) if self.is_ascii else value

    def paint(self, text: str, look: Look) -> str:
        return look.value.render(text, color_system=ColorSystem.STANDARD) if self._has_colour else text


def short_path(place: str) -> str:
    """An absolute path from the current folder, if that is shorter. A click on it still opens the file."""
    if not Path(place).is_absolute():
        return place
    try:
        return min(place, os.path.relpath(place), key=len)
    except (OSError, ValueError):  # The current folder is gone, or is on another drive.
        return place
