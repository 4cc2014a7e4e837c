"""The URLs of pages, and the project or snapshot that they stay within."""

from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from flask import g, request, url_for

from typeindex.query.records import Scope, Snapshot


class Within(NamedTuple):
    """The project that a reader has chosen, and the snapshot if it is not the current one. Empty means all."""

    project: str | None = None
    snapshot: str | None = None
    """`@ID` or `PROJECT@LABEL`."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(snapshot.project, None if snapshot.is_current else f"@{snapshot.snapshot_id}")

    @property
    def arguments(self) -> dict[str, str]:
        return {key: value for key, value in self._asdict().items() if value}

    def scope(self, **narrowing: Any) -> Scope:
        if self.snapshot:
            return Scope(snapshots=[self.snapshot], **narrowing)
        return Scope(projects=[self.project] if self.project else [], **narrowing)


def requested() -> Within:
    """What the URL's arguments choose."""
    snapshot = request.args.get("snapshot") or None
    return Within(request.args.get("project") or None, f"@{snapshot}" if snapshot and snapshot.isdigit() else snapshot)


def chosen() -> Within:
    """What the page is about, and so what its links keep: `Page.within`, or else the URL's choice."""
    within: Within = g.get("within") or requested()
    return within


def url(endpoint: str, within: Within | None = None, **arguments: Any) -> str:
    """A page within the choice of this one, unless `within` is another. Arguments that are None are left out."""
    given: dict[str, Any] = {**(chosen() if within is None else within).arguments, **arguments}
    return url_for(endpoint, **given)


def name_url(name: str, within: Within | None = None, **arguments: Any) -> str:
    return url("definition", within, name=name, **arguments)


def project_url(within: Within, **arguments: Any) -> str:
    assert within.project
    # A browser rewrites such parts of a path, so these names go in the query.
    if {"", ".", ".."} & set(within.project.split("/")):
        return url("project", within, **arguments)
    return url("project", Within(snapshot=within.snapshot), name=within.project, **arguments)


def other_arguments(*dropped: str) -> list[tuple[str, str]]:
    return [(key, value) for key, value in request.args.items(multi=True) if key not in dropped]


def here(**changes: object) -> str:
    """This page's URL with some arguments changed. None drops one."""
    arguments = [*other_arguments(*changes), *((key, value) for key, value in changes.items() if value is not None)]
    path = url_for(request.endpoint or "fleet", **(request.view_args or {}))
    return f"{path}?{urlencode(arguments)}" if arguments else path
