"""Works out what uv would install from its lock, which is a graph with markers on its edges."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.source.declared.documents import Table, strings, table, tables
from typeindex.source.declared.markers import can_hold, holds


class _Kind(StrEnum):
    """The two kinds of optional dependencies, as the lock's conflicts and markers spell them."""

    GROUP = "group"
    EXTRA = "extra"


_TABLES: Final = {_Kind.GROUP: "dev-dependencies", _Kind.EXTRA: "optional-dependencies"}


class _Choice(NamedTuple):
    """An extra or a group of a member of the workspace."""

    kind: _Kind
    package: str
    name: str

    @property
    def in_markers(self) -> str:
        """What markers call it, if it conflicts with another."""
        return f"{self.kind}-{len(self.package)}-{self.package}-{self.name}"


def folder_of(package: Table) -> str | None:
    """The path of a package that is a folder, as the lock writes it. None for any other."""
    source = table(package, "source")
    return next(iter(strings([source.get(key) for key in ("editable", "virtual", "directory")])), None)


def installed(lock: Table, settings: Table, python: str, folder: Path, scanned: Path) -> list[Table]:
    """The packages for all extras and groups. Of those that conflict, the default groups decide the versions."""
    packages = [package for package in tables(lock.get("package")) if isinstance(package.get("name"), str)]
    members = _members(lock, packages, folder, scanned)
    choices = [
        _Choice(kind, member["name"], name)
        for kind, key in _TABLES.items()
        for member in members
        for name in table(member, key)
    ]
    conflicts = (
        [set(_conflicting(items)) for items in lock["conflicts"]] if isinstance(lock.get("conflicts"), list) else []
    )
    defaults = table(settings, "tool", "uv").get("default-groups", ["dev"])
    is_default = {c: c.kind is _Kind.GROUP and (defaults == "all" or c.name in strings(defaults)) for c in choices}
    safe = [choice for choice in choices if is_default[choice] or not any(choice in group for group in conflicts)]
    # An extra such as `cpu`, which conflicts with no default, adds the packages that are lacking without it.
    selections = dict.fromkeys((_without_conflicts(safe, conflicts), _without_conflicts([*safe, *choices], conflicts)))
    manifest = table(lock, "manifest")
    of_root = [manifest.get("requirements"), *table(manifest, "dependency-groups").values()]
    found: dict[str, Table] = {}
    for selection in selections:
        edges = [edge for group in of_root for edge in tables(group)]
        edges += [{key: member.get(key) for key in ("name", "version", "source")} for member in members]
        for choice in selection:
            member = next(member for member in members if member["name"] == choice.package)
            edges += tables(table(member, _TABLES[choice.kind])[choice.name])
        found = _reached(packages, edges, python, {choice.in_markers for choice in selection}) | found
    return [found[name] for name in sorted(found)]


def _members(lock: Table, packages: Sequence[Table], folder: Path, scanned: Path) -> list[Table]:
    """The workspace's members in the scanned folder, or else the one that holds it. Without any, all packages count."""
    names = strings(table(lock, "manifest").get("members"))
    paths = {id(p): Path(os.path.normpath(folder / path)) for p in packages if (path := folder_of(p)) is not None}
    local = [package for package in packages if id(package) in paths]
    members = [p for p in local if p["name"] in names or (not names and paths[id(p)] == folder)] or local
    inside = [member for member in members if paths[id(member)].is_relative_to(scanned)]
    around = [member for member in members if scanned.is_relative_to(paths[id(member)])]
    return inside or sorted(around, key=lambda member: paths[id(member)])[-1:] or members or list(packages)


def _conflicting(items: object) -> Iterator[_Choice]:
    for item in tables(items):
        yield from (_Choice(kind, str(item.get("package")), str(item[kind])) for kind in _TABLES if kind in item)


def _without_conflicts(choices: Iterable[_Choice], conflicts: Sequence[set[_Choice]]) -> tuple[_Choice, ...]:
    """Drops each choice that conflicts with an earlier one."""
    kept: dict[_Choice, None] = {}
    for choice in choices:
        if not any(choice in group and not group.isdisjoint(kept) for group in conflicts):
            kept[choice] = None
    return tuple(kept)


def _reached(packages: Sequence[Table], edges: list[Table], python: str, active: set[str]) -> dict[str, Table]:
    """The packages that the edges lead to, by name. `edges` grows as the walk goes on."""
    by_name = defaultdict(list)
    for package in packages:
        by_name[package["name"]].append(package)
    found: dict[str, Table] = {}
    followed: set[tuple[str, str | None]] = set()
    for edge in edges:
        name = str(edge.get("name"))
        if not holds(str(edge.get("marker", "")), python, active):
            continue
        meant = [p for p in by_name[name] if all(edge.get(key) in (None, p.get(key)) for key in ("version", "source"))]
        if not meant:
            continue
        package = found.setdefault(name, max(meant, key=lambda package: _is_for(package, python)))
        for extra in (None, *strings(edge.get("extra") or edge.get("extras"))):
            if (name, extra) not in followed:
                followed.add((name, extra))
                listed = table(package, _TABLES[_Kind.EXTRA]).get(extra) if extra else package.get("dependencies")
                edges += tables(listed)
    return found


def _is_for(package: Table, python: str) -> bool:
    markers = strings(package.get("resolution-markers"))
    return not markers or any(can_hold(marker, python) for marker in markers)
