"""The tabs of a name's page."""

from collections.abc import Sequence

from flask import request

from typeindex.web.links import name_url
from typeindex.web.page import Tab


def current_view(offered: Sequence[str]) -> str:
    """The view that the URL asks for, or else the first."""
    asked = request.args.get("view", "")
    return asked if asked in offered else offered[0]


def view_url(view: str | None) -> str:
    """The URL of a view of the same name, without the state of this view's lists and form."""
    kept = {key: request.args.get(key) for key in ("kind", "held_by")}
    return name_url((request.view_args or {})["name"], None, view=view, **kept)


def tabs(offered: Sequence[str]) -> list[Tab]:
    current = current_view(offered)
    return [Tab(view.capitalize(), view_url(None if view == offered[0] else view), view == current) for view in offered]
