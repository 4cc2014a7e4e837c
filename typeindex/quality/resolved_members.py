"""How many of the members that a snapshot's code uses have a target, and what would raise that share most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.code import Cause
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.paths import top_package
from typeindex.model.text import counted, listed
from typeindex.source.known_stubs import KNOWN_STUBS

_link, _occurrence, _dependency = t.snapshot_module.c, t.occurrence.c, t.dependency.c


class ResolvedMembers(NamedTuple):
    """The members that a snapshot's own code, with its tests, names explicitly."""

    members: int
    resolved: int
    step: str | None
    """A sentence on the one step that bears on most of the rest. None if the user can take none."""


class _Open(NamedTuple):
    """The members without a target that have the same cause and the same culprit."""

    cause: str | None
    hidden_by: str
    members: int


def resolved_members(connection: Connection, snapshot_ids: Collection[int]) -> dict[int, ResolvedMembers]:
    """Counts the members of each snapshot, by its id. One without occurrences of members is left out."""
    keys = (_link.snapshot_id, _occurrence.cause, _occurrence.hidden_by)
    query = _occurrences(snapshot_ids, *keys, func.count(), func.count(_occurrence.target)).group_by(*keys)
    query = query.where(_occurrence.receiver_type.is_not(None), ~_occurrence.is_implicit)
    members, resolved = Counter[int](), Counter[int]()
    unresolved: dict[int, list[_Open]] = defaultdict(list)
    for snapshot_id, cause, hidden_by, count, with_target in connection.execute(query):
        members[snapshot_id] += count
        resolved[snapshot_id] += with_target
        if hidden_by and with_target < count:
            unresolved[snapshot_id].append(_Open(cause, hidden_by, count - with_target))
    own, stubs = _own_packages(connection, unresolved), _lacking_stubs(connection, unresolved)
    found = {}
    for id_ in members:
        steps = sorted(_steps(unresolved[id_], own[id_], stubs[id_]), key=lambda step: (-step[0], step[1]))
        step = next((f"{text}: that may resolve {counted(count, 'more member')}." for count, text in steps), None)
        found[id_] = ResolvedMembers(members[id_], resolved[id_], step)
    return found


def helpful_stubs(connection: Connection, snapshot_ids: Collection[int]) -> dict[int, list[str]]:
    """The well-known stubs that each snapshot's environment lacks, those of the library that it uses most first."""
    lacking = _lacking_stubs(connection, snapshot_ids)
    name = func.coalesce(_occurrence.target, _occurrence.written_path, _occurrence.hidden_by)
    query = _occurrences(lacking, _link.snapshot_id, name, func.count()).group_by(_link.snapshot_id, name)
    uses: dict[int, Counter[str]] = defaultdict(Counter)
    for snapshot_id, fullname, count in connection.execute(query) if lacking else ():
        if stubs := lacking[snapshot_id].get(top_package(fullname or "")):
            uses[snapshot_id][stubs] += count
    return {id_: sorted(counts, key=lambda stubs: (-counts[stubs], stubs)) for id_, counts in uses.items()}


def _steps(unresolved: Collection[_Open], own: Collection[str], stubs: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """The steps that the user can take, each with the number of members that it bears on."""
    missing, others = Counter[str](), Counter[str]()
    for cause, hidden_by, members in unresolved:
        top = top_package(hidden_by)
        if cause == Cause.MISSING_PACKAGE and top not in own:
            missing[top] += members
        elif top in stubs:
            others[f"Install {stubs[top]}"] += members
        elif top in own and cause not in (Cause.MISSING_PACKAGE, Cause.DYNAMIC):
            others[f"Annotate {hidden_by}"] += members
    if missing:
        names = listed(sorted(missing, key=lambda name: (-missing[name], name)))
        yield missing.total(), f"Give the scan {names}, which mypy did not find"
    yield from ((members, text) for text, members in others.items())


def _occurrences(snapshot_ids: Collection[int], *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    query = select(*columns).join_from(t.snapshot_module, t.occurrence, _occurrence.set_id == _link.code_set_id)
    return query.where(among(_link.snapshot_id, snapshot_ids), _link.origin == FIRST_PARTY)


def _own_packages(connection: Connection, snapshot_ids: Collection[int]) -> dict[int, set[str]]:
    """The top packages that the user can annotate: a snapshot's own, unless it is of a library."""
    query = select(_link.snapshot_id, t.module.c.top_package).distinct().where(~t.snapshot.c.is_library)
    query = query.join_from(t.snapshot_module, t.module, t.module.c.id == _link.module_id)
    query = query.join(t.snapshot, t.snapshot.c.id == _link.snapshot_id)
    found = defaultdict(set)
    for id_, top in connection.execute(
        query.where(among(_link.snapshot_id, snapshot_ids), _link.origin == FIRST_PARTY)
    ):
        found[id_].add(top)
    return found


def _lacking_stubs(connection: Connection, snapshot_ids: Collection[int]) -> dict[int, dict[str, str]]:
    """The well-known stubs that a snapshot's environment lacks, by the top package that they would describe."""
    query = select(_dependency.snapshot_id, _dependency.name, _dependency.import_names)
    query = query.where(among(_dependency.snapshot_id, snapshot_ids), _dependency.is_imported)
    query = query.where(_dependency.source == "environment", _dependency.types == "none")
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for id_, name, import_names in connection.execute(query):
        if name in KNOWN_STUBS:
            found[id_] |= dict.fromkeys((import_names or "").split(), KNOWN_STUBS[name].name)
    return found
