"""The places that may mean a definition without being known to: `--possible`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Final

from sqlalchemy import ColumnElement, func, select

from typeindex.analysis.inheritance import members_named
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Definitions
from typeindex.model.code import Cause
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.text import counted, listed
from typeindex.model.types import OBJECT_CLASS
from typeindex.query.references.evidence import where_available
from typeindex.query.references.occurrences import Site, is_unresolved_namesake
from typeindex.query.references.written_names import WrittenName
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql

_occurrence = t.occurrence.c
_PART_OF_UNION: Final = re.compile(r"(?:^| \| )(?:type\[)?([\w.@]+)")


class PossiblePlaces:
    """The unresolved places that spell a name, and those that name a member which it overrides."""

    def __init__(self, names: Names, written: WrittenName) -> None:
        self._selection, self._written = names.selection, written
        self.bases: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        """The members that it overrides."""
        for fullname, snapshots in written.fullnames.items():
            for bases, where in names.catalog.cases(snapshots, _overridden, fullname):
                for base in bases:
                    self.bases[base] |= where - written.fullnames.get(base, NOWHERE)
        self._unrelated_receivers = self._find_unrelated_receivers() if self.bases else set()

    def _find_unrelated_receivers(self) -> set[str]:
        """The types through which code names a base's member, and which no instance of the overriding class has."""
        query = select(_occurrence.receiver_type, _occurrence.written_path).distinct()
        class_names: dict[str, set[str]] = defaultdict(set)
        for receiver, path in self._selection.rows(query.where(among(_occurrence.target, self.bases))):
            if receiver and path:
                class_names[receiver] |= _class_names(receiver, path)
        unrelated = self._unrelated_classes({name for names in class_names.values() for name in names})
        return {receiver for receiver, names in class_names.items() if names <= unrelated}

    def _unrelated_classes(self, names: Collection[str]) -> set[str]:
        """The names that are classes which no instance of the overriding class is of. So no alias is among them."""
        owners = {fullname.rpartition(".")[0] for fullname in self._written.fullnames}
        owner_step, step = t.mro.alias().c, t.mro.c
        related = select(step.ancestor).where(step.class_id == owner_step.class_id, among(owner_step.ancestor, owners))
        name = t.class_.c.fullname
        query = select(name, name.in_(related) | t.class_.c.is_protocol).where(among(name, names))
        classes = list(self._selection.rows(query))
        return {fullname for fullname, _ in classes} - {fullname for fullname, fits in classes if fits}

    @cached_property
    def _available(self) -> SnapshotSet:
        return where_available(self._selection, self._written.fullnames)

    @property
    def is_through_base(self) -> ColumnElement[bool]:
        # The receiver's type is mypy's, and so says nothing of an inferred place.
        is_elsewhere = among(func.coalesce(_occurrence.receiver_type, ""), self._unrelated_receivers)
        return among(_occurrence.target, self.bases) & (_occurrence.is_inferred | ~is_elsewhere)

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        """The conditions on `ti_occurrence` of which a possible place meets one."""
        return [is_unresolved_namesake(self._written.fullnames, self._written.paths), self.is_through_base]

    def holds_in(self, site: Site) -> SnapshotSet:
        """The snapshots in which a site that meets one of the `conditions` is a possible place."""
        return site.snapshots & (self.bases[site.occurrence.target] if site.occurrence.target else self._available)

    def sql(self) -> str:
        """Writes the `conditions` for the view `occurrences o`."""
        names = {fullname.rpartition(".")[2]: self._available for fullname in self._written.fullnames}
        spelled = view_sql.where_it_holds(self._selection, "o.name", names)
        is_written = view_sql.one_of("coalesce(o.written_path, '')", self._written.paths)
        is_open = f"o.target IS NULL AND coalesce(o.cause, '') <> '{Cause.UNION}' AND {spelled} AND NOT ({is_written})"
        is_of_base = view_sql.where_it_holds(self._selection, "o.target", self.bases)
        is_elsewhere = view_sql.one_of("coalesce(o.receiver_type, '')", self._unrelated_receivers)
        return view_sql.any_of([is_open, f"{is_of_base} AND (o.resolution = 'inferred' OR NOT ({is_elsewhere}))"])

    def note_bases(self, sites: Iterable[Site], noun: str) -> None:
        """Notes the places that reach it through a base, for an answer that does not list them."""
        held = [site for site in sites if self.holds_in(site)]
        if places := {site.position for site in held}:
            bases = listed(sorted({site.occurrence.target or "" for site in held}))
            self._selection.notes.append(
                f"It overrides {bases}, and so may also be meant by {counted(len(places), noun)} of that. "
                "`possible=True` lists them."
            )


def _class_names(receiver_type: str, written_path: str) -> set[str]:
    """The names that stand for the classes of a member's receiver, one for each part of its type other than None.

    The written path goes through the class of a type variable's bound, but through only one of the classes of a union.
    """
    parts = set(_PART_OF_UNION.findall(receiver_type)) - {"None"}
    is_only_a_variable = len(parts) <= 1 and not any("." in part for part in parts)
    return {written_path.rpartition(".")[0]} if is_only_a_variable else parts


def _overridden(definitions: Definitions, fullname: str) -> list[str]:
    """What the ancestors of a member's class define under its name. A constructor is called by its own class."""
    owner, _, name = fullname.rpartition(".")
    members = () if name in CONSTRUCTORS else members_named(definitions, owner, name)
    return [member.fullname for member in members if member.owner not in (owner, OBJECT_CLASS)]
