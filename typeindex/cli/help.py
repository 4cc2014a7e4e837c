"""Help that fits any terminal. click's own takes 50 columns at least, and never wraps an example."""

import shutil
from collections.abc import Iterable

import click

from typeindex.output.terminal.wrapping import wrap_message


class _Formatter(click.HelpFormatter):
    """Keeps every line within the terminal."""

    def __init__(self, width: int | None = None, max_width: int | None = None) -> None:
        self._limit = width or shutil.get_terminal_size().columns
        super().__init__(width=width or max(min(self._limit, max_width or self._limit) - 2, 20))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        super().write_dl(rows, min(col_max, self.width // 3), col_spacing)

    def getvalue(self) -> str:
        return "\n".join(wrap_message(super().getvalue(), self._limit))


class HelpContext(click.Context):
    """The context of every command, which is how click is given a formatter."""

    formatter_class = _Formatter
