"""Compares the calls in an index with those that really ran."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple, cast

import typeindex as api

_CALLS: Final = """
SELECT o.path, o.line, o.col, o.name, o.target, c.target, o.resolution, o.cause
FROM occurrences o LEFT JOIN calls c ON c.occurrence_id = o.occurrence_id AND c.project = o.project
WHERE o.project = :project AND o.role IN ('call', 'decorator') AND NOT o.is_implicit
"""
_ANCESTORS: Final = "SELECT class_fullname, ancestor FROM mros WHERE project = :project AND position > 0"


class Place(NamedTuple):
    """Where a called name starts. The column is in characters from 1, as in the index."""

    path: str
    line: int
    column: int


@dataclass
class Ran:
    """What ran at one place. That is several functions if the receiver's class varied."""

    name: str
    functions: set[str] = field(default_factory=set)
    """Those that are not standard: neither in C, nor of the standard library."""
    right_targets: set[str] = field(default_factory=set)
    """These functions, and their other names in the trace."""
    standard_targets: set[str] = field(default_factory=set)
    """The standard functions and their other names. Only inferred targets are held against them."""


class Call(NamedTuple):
    """A row of `occurrences` that is called."""

    place: Place
    name: str
    targets: frozenset[str]
    """Its own and that of `calls`, which differ for a call through an alias. Empty if it is unresolved."""
    resolution: str | None
    cause: str | None


class Score(NamedTuple):
    calls: Mapping[Place, list[Call]]
    ran: set[Place]
    """The places where something ran that is not standard."""
    right: set[Place]
    checked: set[Place]
    """Right by mypy alone."""
    possible: set[Place]
    """Right, or listed as possible."""
    right_inferences: list[Call]
    wrong_inferences: list[Call]


def read_trace(trace: Path, source: Path) -> dict[Place, Ran]:
    """`source` is the folder that the trace's paths start from."""
    lines_of = cache(lambda path: (source / path).read_bytes().splitlines())
    found: dict[Place, Ran] = {}
    for row in trace.read_text("utf-8").splitlines():
        path, line, offset, kind, function, related = row.split("\t")
        column = len(lines_of(path)[int(line) - 1][: int(offset)].decode(errors="replace")) + 1
        ran = found.setdefault(Place(path, int(line), column), Ran(function.rpartition(".")[2]))
        names = [function, *filter(None, related.split(","))]
        if kind == "standard":
            ran.standard_targets.update(names)
        else:
            ran.functions.add(function)
            ran.right_targets.update(names)
    return found


def right_places(trace: Mapping[Place, Ran], targets: Iterable[tuple[Place, str]]) -> set[Place]:
    """The places that have a right target for a function that is not standard. Every tool is judged by this."""
    return {place for place, target in targets if (ran := trace.get(place)) and target in ran.right_targets}


def score(database: str, project: str, trace: Mapping[Place, Ran]) -> Score:
    calls, ancestors = _read_index(database, project)
    by_place: dict[Place, list[Call]] = defaultdict(list)
    for call in calls:
        by_place[call.place].append(call)
    judged = [(call, trace[call.place]) for call in calls if call.place in trace]
    right = right_places(trace, ((call.place, target) for call in calls for target in call.targets))
    checked = right_places(
        trace, ((call.place, target) for call in calls if call.resolution == "checked" for target in call.targets)
    )
    ran_places = {place for place, ran in trace.items() if ran.functions}
    listed = {call.place for call, ran in judged if _is_possible(call, ran, ancestors)}
    inferences: dict[bool, list[Call]] = {True: [], False: []}
    for call, ran in judged:
        if call.resolution == "inferred":
            accepted = _with_declared_bases(ran.right_targets | ran.standard_targets, ancestors)
            inferences[bool(call.targets & accepted)].append(call)
    return Score(by_place, ran_places, right, checked, right | listed & ran_places, inferences[True], inferences[False])


def with_names_in_stubs(database: str, trace: Mapping[Place, Ran]) -> dict[Place, Ran]:
    """Adds to each function that ran the definition that its name leads to, which is what `calls NAME` looks for.

    Some stubs define a class under another name: django-stubs 4 has `QuerySet.filter` as `_QuerySet.filter`.
    """
    declared: dict[str, set[str]] = defaultdict(set)
    with api.open(database) as index:
        for function in {function for ran in trace.values() for function in ran.functions}:
            with suppress(api.UnknownNameError):
                declared[function] = {each.fullname for each in index.show(function)}
    return {
        place: replace(ran, right_targets=ran.right_targets.union(*(declared[each] for each in ran.functions)))
        for place, ran in trace.items()
    }


def _read_index(database: str, project: str) -> tuple[list[Call], dict[str, list[str]]]:
    """The project's calls, and the ancestors of each class that it sees."""
    ancestors: dict[str, list[str]] = defaultdict(list)
    with api.open(database) as index:
        with index.sql(_CALLS, {"project": project}) as rows:
            calls = [
                Call(Place(path, line, column), name, frozenset(filter(None, (named, called))), resolution, cause)
                for path, line, column, name, named, called, resolution, cause in cast(Iterable[Any], rows)
            ]
        with index.sql(_ANCESTORS, {"project": project}) as rows:
            for class_fullname, ancestor in cast(Iterable[tuple[str, str]], rows):
                ancestors[class_fullname].append(ancestor)
    return calls, ancestors


def _is_possible(call: Call, ran: Ran, ancestors: Mapping[str, Collection[str]]) -> bool:
    """It is unresolved and has the function's name, or its target is a method that the function overrides."""
    if not call.targets:
        return call.name == ran.name
    return bool(call.targets & _with_declared_bases(ran.functions, ancestors))


def _with_declared_bases(methods: Collection[str], ancestors: Mapping[str, Collection[str]]) -> set[str]:
    """Adds the same method in the bases that stubs declare: `dict` has `typing.Mapping` only in typeshed."""
    parts = (method.rpartition(".") for method in methods)
    return {*methods, *(f"{base}.{name}" for owner, _, name in parts for base in ancestors.get(owner, ()))}
