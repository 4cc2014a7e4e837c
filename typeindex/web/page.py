"""What a page holds, apart from how it looks. The HTML and its JSON twin are both made from this."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from typeindex.web.links import Within
from typeindex.web.tables import Table


class Figure(NamedTuple):
    """A number at the top of a page. The twin has `figures`, with each value under its label."""

    label: str
    value: object
    url: str | None = None
    """Where its rows are."""
    caveat: str | None = None
    """A word or two beside it, such as `incomplete`."""


class Tab(NamedTuple):
    """One of the pages about the same thing."""

    label: str
    url: str
    is_current: bool = False


@dataclass
class Page:
    """The data of one page, from which its HTML and its JSON are made."""

    title: str
    tables: list[Table] = field(default_factory=list)
    facts: Mapping[str, object] = field(default_factory=dict)
    """The rest of its data."""
    notes: Sequence[str] = ()
    _: KW_ONLY
    figures: Sequence[Figure] = ()
    tabs: Sequence[Tab] = ()
    within: Within | None = None
    """The project or snapshot that it is about, if the URL's arguments do not say."""
    extras: Mapping[str, object] = field(default_factory=dict)
    """Values for the template alone, such as a chart. The JSON twin lacks them."""
    error: str | None = None
    suggestions: Sequence[str] = ()
    status: int = 200
    template: str = "page.html"
