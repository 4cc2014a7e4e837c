"""Decides where another index's snapshots go: which of them an index has already, and which names clash.

A snapshot's *counterpart* is the same snapshot in the other index. Its *siblings* are all of its project's there.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from typeindex.db import tables as t
from typeindex.errors import InputError
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.model.rules import Rules

_snapshot, _project = t.snapshot.c, t.project.c


class KnownSnapshot(NamedTuple):
    """What tells a snapshot from others, in whichever index it is. Only `id` belongs to one index."""

    project: ProjectName
    rules: Rules
    id: int
    label: str | None
    former_label: str | None
    """The label that was last moved from it to another snapshot."""
    python_version: str | None
    taken_at: datetime
    last_seen_at: datetime | None
    is_current: bool
    inputs: str | None
    """None if the first release made it. Its `fingerprint` then stands for them."""
    fingerprint: str
    source_digest: str | None

    @property
    def seen_at(self) -> datetime:
        return self.last_seen_at or self.taken_at

    @property
    def last_label(self) -> str | None:
        return self.label or self.former_label

    def without_label(self) -> "KnownSnapshot":
        return self._replace(label=None, former_label=self.label)

    def has_label_of(self, other: "KnownSnapshot") -> bool:
        return self.label is not None and (self.label, self.python_version) == (other.label, other.python_version)

    def is_counterpart_of(self, other: "KnownSnapshot") -> bool:
        has_other_label = None not in (self.label, other.label) and self.label != other.label
        if has_other_label or self.python_version != other.python_version:
            return False
        has_same_time = self.taken_at == other.taken_at
        has_had_same_label = self.last_label is not None and self.last_label == other.last_label
        if not (has_same_time or has_had_same_label):
            return False
        if (self.inputs or self.fingerprint) == (other.inputs or other.fingerprint):
            return True
        has_same_sources = self.source_digest is not None and self.source_digest == other.source_digest
        if has_same_sources and self.rules.reads_only_api != other.rules.reads_only_api:
            return True  # A scan of only the API has other inputs.
        # A snapshot that is refreshed keeps its label and its time, and may get other inputs.
        has_gained_inputs = (self.inputs is None) != (other.inputs is None)
        return has_same_time and self.label == other.label and (has_same_sources or has_gained_inputs)


def known_snapshots(connection: Connection, *conditions: ColumnElement[bool]) -> list[KnownSnapshot]:
    """An index's snapshots, oldest first."""
    copied = KnownSnapshot._fields[2:]
    query = select(*_project["name", "remote", "folder"], _snapshot.rules, *_snapshot[copied])
    rows = connection.execute(query.where(_project.id == _snapshot.project_id, *conditions).order_by(_snapshot.id))
    return [
        KnownSnapshot(ProjectName(name, is_default=True, remote=remote, folder=folder), Rules.parse(rules), *values)
        for name, remote, folder, rules, *values in rows
    ]


def renamed(snapshots: Iterable[KnownSnapshot], names: Mapping[str, str]) -> list[KnownSnapshot]:
    """Gives some projects other names. The user has chosen those, so they may be the names of any repository."""
    return [
        each._replace(project=replace(each.project, name=names[each.project.name], is_default=False))
        if each.project.name in names
        else each
        for each in snapshots
    ]


def find_counterpart(snapshot: KnownSnapshot, siblings: Iterable[KnownSnapshot]) -> KnownSnapshot | None:
    """Of several, one with the same label comes first, and then one with the same time."""
    counterparts = filter(snapshot.is_counterpart_of, siblings)
    return min(
        counterparts, key=lambda it: (it.label != snapshot.label, it.taken_at != snapshot.taken_at), default=None
    )


def by_project(snapshots: Iterable[KnownSnapshot]) -> dict[str, list[KnownSnapshot]]:
    groups = defaultdict(list)
    for snapshot in snapshots:
        groups[snapshot.project.name].append(snapshot)
    return groups


class Gains(NamedTuple):
    """What a snapshot's copy, or its counterpart, gets in the target."""

    gets_label: bool
    gets_time: bool
    becomes_current: bool


class Placer:
    """Answers for each of one source's `snapshots`, given its siblings in the target."""

    def __init__(self, snapshots: Iterable[KnownSnapshot], *, moves_labels: bool) -> None:
        self._in_source, self._moves_labels = by_project(snapshots), moves_labels

    def refuse_clash(self, snapshot: KnownSnapshot, siblings: Sequence[KnownSnapshot]) -> None:
        project, name = snapshot.project, snapshot.project.name
        owner = siblings[0].project if siblings else project
        if project.is_default and not project.is_same_repository(owner.remote, owner.folder):
            raise InputError(
                f"its project {name!r} is {_origin(project)}, and the name is taken by {_origin(owner)}. Merge this "
                f"source alone, with `rename=` {name}=NEW, or {name}={name} if it is the same project."
            )
        if not (self._takes_label(snapshot, siblings) or _is_old_news(snapshot, siblings)):
            raise InputError(
                f"{name}@{snapshot.label} exists, with other content. Pass `replace=True` to move the label to this "
                "source's snapshot, or give the project another name with `rename=`."
            )

    def _takes_label(self, snapshot: KnownSnapshot, siblings: Sequence[KnownSnapshot]) -> bool:
        """Whether it may have its label: if that is free, if the user says so, or if the source has moved it since."""
        holder = next(filter(snapshot.has_label_of, siblings), None)
        if holder is None or self._moves_labels:
            return True
        return self._find_in_source(holder) is not None and self._comes_after(snapshot, holder)

    def gains_of(
        self, snapshot: KnownSnapshot, counterpart: KnownSnapshot | None, siblings: Sequence[KnownSnapshot]
    ) -> Gains:
        lacks_label = snapshot.label is not None and (counterpart is None or counterpart.label is None)
        return Gains(
            gets_label=lacks_label and self._takes_label(snapshot, siblings),
            gets_time=counterpart is not None and self._takes_time(snapshot, counterpart),
            becomes_current=self._becomes_current(snapshot, siblings),
        )

    def _becomes_current(self, snapshot: KnownSnapshot, siblings: Sequence[KnownSnapshot]) -> bool:
        """Whether the source's current snapshot takes the place of the target's."""
        current = next((it for it in siblings if it.is_current), None)
        return snapshot.is_current and (current is None or self._comes_after(snapshot, current))

    def _comes_after(self, snapshot: KnownSnapshot, of_target: KnownSnapshot) -> bool:
        """Whether it was seen later, or the source saw the other at least as late, and still preferred this one."""
        in_source = self._find_in_source(of_target)
        has_chosen = in_source is not None and in_source.seen_at >= of_target.seen_at
        return has_chosen or snapshot.seen_at > of_target.seen_at

    def _takes_time(self, snapshot: KnownSnapshot, counterpart: KnownSnapshot) -> bool:
        """Whether the counterpart gets the time at which the source last saw it.

        That time decides whether a snapshot stays current, so a scan as history must not prolong it.
        """
        if snapshot.seen_at <= counterpart.seen_at:
            return False
        in_source = self._in_source[snapshot.project.name]
        return not counterpart.is_current or any(self._becomes_current(each, [counterpart]) for each in in_source)

    def _find_in_source(self, of_target: KnownSnapshot) -> KnownSnapshot | None:
        return find_counterpart(of_target, self._in_source[of_target.project.name])


def _is_old_news(snapshot: KnownSnapshot, siblings: Sequence[KnownSnapshot]) -> bool:
    """Whether the target has it under its label, or has it and saw it or the label's holder at least as late."""
    counterpart = find_counterpart(snapshot, siblings)
    if counterpart is None:
        return False
    known = (counterpart, *filter(snapshot.has_label_of, siblings))
    return counterpart.label is not None or any(it.seen_at >= snapshot.seen_at for it in known)


def _origin(project: ProjectName) -> str:
    return project.remote or project.folder or "an installed package"


class Rehearsal:
    """Finds the clashes that a merge would meet, with the target and between the sources, before it writes."""

    def __init__(self, target: Iterable[KnownSnapshot], *, moves_labels: bool) -> None:
        self._by_project, self._moves_labels = by_project(target), moves_labels

    def add(self, snapshots: Sequence[KnownSnapshot]) -> list[str]:
        """Adds one source's snapshots, and gives a sentence for each clash."""
        placer, clashes = Placer(snapshots, moves_labels=self._moves_labels), []
        for snapshot in snapshots:
            siblings = self._by_project[snapshot.project.name]
            try:
                placer.refuse_clash(snapshot, siblings)
            except InputError as clash:
                clashes.append(str(clash))
                continue
            counterpart = find_counterpart(snapshot, siblings)
            siblings[:] = _after_merging(
                snapshot, counterpart, siblings, placer.gains_of(snapshot, counterpart, siblings)
            )
        return list(dict.fromkeys(clashes))


def _after_merging(
    snapshot: KnownSnapshot, counterpart: KnownSnapshot | None, siblings: Sequence[KnownSnapshot], gains: Gains
) -> list[KnownSnapshot]:
    """A project's snapshots in the target, with the labels, times and current one that a merge would leave."""
    merged = counterpart or snapshot._replace(label=None, is_current=False)
    others = [it for it in siblings if it is not counterpart]
    if gains.gets_label:
        merged = merged._replace(label=snapshot.label)
        others = [it.without_label() if it.has_label_of(snapshot) else it for it in others]
    if gains.gets_time:
        merged = merged._replace(last_seen_at=snapshot.seen_at)
    if gains.becomes_current:
        merged, others = merged._replace(is_current=True), [it._replace(is_current=False) for it in others]
    return [*others, merged]
