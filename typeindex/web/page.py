"""What a page holds, apart from how it looks. The HTML and its JSON twin are both made from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final
from urllib.parse import urlencode

from flask import request, url_for

from typeindex.reports.listings import Row

PAGE_SIZE: Final = 50


def here(**changes: object) -> str:
    """This page's URL with some arguments changed. None drops one."""
    arguments = {key: value for key, value in {**request.args.to_dict(), **changes}.items() if value is not None}
    return f"{url_for(request.endpoint or 'fleet', **(request.view_args or {}))}?{urlencode(arguments)}"


@dataclass
class Table:
    """One page of a list. `key` names it in the JSON, and its page number in the URL."""

    key: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    empty: str
    """What to say if there are no rows."""
    size: int = PAGE_SIZE
    is_wide: bool = True
    is_plain: bool = False
    """Its columns are a user's own, so their names say nothing of what they hold."""
    total: int = field(init=False)
    number: int = field(init=False)

    def __post_init__(self) -> None:
        self.total = len(self.rows)
        self.number = min(max(request.args.get(f"{self.key}_page", 1, type=int), 1), self.pages)
        self.rows = self.rows[(self.number - 1) * self.size : self.number * self.size]

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.size))

    def link(self, step: int) -> str | None:
        return here(**{f"{self.key}_page": self.number + step}) if 1 <= self.number + step <= self.pages else None


@dataclass
class Page:
    """The data of one page, from which its HTML and its JSON are made."""

    title: str
    tables: list[Table] = field(default_factory=list)
    facts: Mapping[str, object] = field(default_factory=dict)
    """The rest of its data."""
    notes: Sequence[str] = ()
    error: str | None = None
    suggestions: Sequence[str] = ()
    status: int = 200
    template: str = "page.html"
