"""What a codebase's class hierarchies say of a definition: who may call it, or read it, without naming it."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, Final

from sqlalchemy import Select, exists, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.nodes import SymbolKind
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped, inside
from typeindex.quality.unused.outside import computed_lookups
from typeindex.quality.unused.users import PossibleUsers
from typeindex.query.scope.selection import Selection

_class, _mro, _symbol, _link = t.class_.c, t.mro.c, t.symbol.c, t.snapshot_module.c
_PLAIN_PACKAGES: Final = ("builtins.", "abc.", "typing.", "typing_extensions.", "collections.", "enum.", "contextlib.")
"""The packages whose classes neither register a subclass nor look its members up by a naming convention."""
_PLAIN_MODELS: Final = ("pydantic.",)
"""The packages whose classes read a subclass's attributes, but call no method of it by name."""


class ForeignClasses:
    """The classes of other projects that a codebase's own classes inherit from, or are inherited by.

    Each is read once, however many codebases ask.
    """

    def __init__(self, selection: Selection, users: PossibleUsers) -> None:
        self._selection, self._users = selection, users
        self._modules = grouped((module.module_id, module) for module in users.modules)
        self._subclasses: dict[str, set[int]] = {}
        self._members: dict[str, set[str]] = {}

    def subclasses(self, packages: Set[str]) -> set[int]:
        """The ids of the first-party classes with an ancestor in the packages that is not of their own project."""
        if unread := packages - self._subclasses.keys():
            self._subclasses |= {package: set() for package in unread}
            query = select(_mro.ancestor, _class.id, _class.module_id).join(t.class_, _class.id == _mro.class_id)
            query = query.where(_mro.position > 0)
            query = query.where(self._users.names_inside(_mro.ancestor, unread, _class.module_id, self._modules))
            for ancestor, class_id, module_id in self._selection.rows(query):
                if not all(self._users.means_its_own(m, ancestor) for m in self._modules.get(module_id, ())):
                    self._subclasses[ancestor.partition(".")[0]].add(class_id)
        return {class_id for package in packages for class_id in self._subclasses[package]}

    def members(self, class_names: Set[str]) -> dict[str, set[str]]:
        """The names that any stored version of each class defines."""
        if unread := {name for name in class_names if name not in self._members}:
            query = select(_class.fullname, _symbol.name).join_from(t.class_, t.symbol, _symbol.class_id == _class.id)
            found = grouped(self._selection.rows(query.where(among(_class.fullname, unread)).distinct()))
            self._members |= {name: found[name] for name in unread}
        return {name: self._members[name] for name in class_names}


class Hierarchies:
    """The classes of one codebase, with their ancestors, and their subclasses in any of the indexed projects."""

    def __init__(
        self, selection: Selection, codebase: Codebase, candidates: Sequence[Candidate], foreign_classes: ForeignClasses
    ) -> None:
        self._selection, self._codebase = selection, codebase
        own_ids, packages = {module.module_id for module in codebase.modules.values()}, codebase.packages
        has_own_ancestor = exists().where(_mro.class_id == _class.id, inside(_mro.ancestor.concat(""), packages))
        rows = [*selection.rows(select(t.class_).where(among(_class.module_id, own_ids), has_own_ancestor))]
        if subclasses := foreign_classes.subclasses(packages):
            rows += selection.rows(select(t.class_).where(among(_class.id, subclasses)))
        self._classes = {row.id: row for row in rows}
        self._mros: dict[int, list[str]] = defaultdict(list)
        steps = select(_mro.class_id, _mro.ancestor).where(among(_mro.class_id, self._classes))
        for class_id, ancestor in selection.rows(steps.order_by(_mro.class_id, _mro.position)):
            self._mros[class_id].append(ancestor)
        self._subclasses = grouped((ancestor, id_) for id_, mro in self._mros.items() for ancestor in mro)
        self._own = {row.fullname: row for row in self._classes.values() if row.module_id in own_ids}
        self._members = self._read_members(own_ids, foreign_classes)
        with_fields = select(t.field.c.class_id).distinct().where(among(t.field.c.class_id, self._classes))
        self._with_fields = set(selection.connection.scalars(with_fields))
        self._protocols = self._read_protocols({candidate.name for candidate in candidates if candidate.owner})
        occurrence = t.occurrence.c
        listings = select(occurrence.receiver_type).where(occurrence.target == "builtins.type.__subclasses__")
        self._searched = self._own_classes_in(select(computed_lookups(codebase).c.type))
        """The classes that `getattr` searches for a computed name."""
        self._enumerated = self._own_classes_in(listings.where(among(occurrence.set_id, codebase.code_set_ids)))
        """The classes that are asked for their `__subclasses__`."""

    def _read_members(self, own_ids: Collection[int], foreign_classes: ForeignClasses) -> Mapping[str, set[str]]:
        """Reads the names of each class's members. For an ancestor from elsewhere, any stored version counts."""
        own = {row.id: row.fullname for row in self._classes.values() if row.module_id in own_ids}
        rows = self._selection.rows(select(_symbol.class_id, _symbol.name).where(among(_symbol.class_id, own)))
        members = grouped((own[class_id], name) for class_id, name in rows)
        members.update(foreign_classes.members(self._subclasses.keys() - self._own.keys()))
        return members

    def _read_protocols(self, names: Collection[str]) -> Mapping[str, set[frozenset[str]]]:
        """The member names of the snapshot's protocols, by each of `names` that is among them."""
        query = select(_class.id, _symbol.name).join_from(
            t.snapshot_module, t.class_, _class.module_id == _link.module_id
        )
        query = query.join(t.symbol, _symbol.class_id == _class.id)
        query = query.where(_link.snapshot_id == self._codebase.snapshot.snapshot_id, _class.is_protocol)
        protocols = grouped(self._selection.rows(query)).values()
        return grouped(
            (name, frozenset(members - {"__slots__"})) for members in protocols for name in members & {*names}
        )

    def _own_classes_in(self, types: Select[*tuple[Any, ...]]) -> set[str]:
        """Finds the codebase's classes that are named in the types that a query selects."""
        texts = self._selection.connection.scalars(types)
        return {name for text in texts for name in re.findall(r"[\w.]+", text or "") if name in self._own}

    def is_used_implicitly(self, candidate: Candidate) -> bool:
        """Whether a member may be used without being named: it overrides one, serves a protocol, or is a field.

        The subclasses of its class count too, as for a mixin.
        """
        owner, name = candidate.owner, candidate.name
        if owner is None:
            return False
        is_data = candidate.kind in (
            SymbolKind.ATTRIBUTE,
            SymbolKind.ENUM_MEMBER,
            SymbolKind.CLASS,
            SymbolKind.ALIAS,
            SymbolKind.VARIABLE,
        )
        if owner in self._own and self._own[owner].is_protocol:
            return True
        for class_id in self._subclasses[owner]:
            subclass, mro = self._classes[class_id], self._mros[class_id]
            if subclass.has_unknown_base or any(name in self._members[base] for base in mro[mro.index(owner) + 1 :]):
                return True
            is_record = (
                subclass.is_enum or subclass.is_dataclass or subclass.is_named_tuple or class_id in self._with_fields
            )
            if is_data and (is_record or (self._framework_base(mro) and not candidate.is_instance_attribute)):
                return True
            for protocol in self._protocols.get(name, ()):
                if all(any(member in self._members[base] for base in mro) for member in protocol):
                    return True
        return False

    def related_members(self, candidate: Candidate) -> set[str]:
        """Finds the members of the same name above and below its class, such as overrides. Their uses count for it."""
        bases = {base for class_id in self._subclasses.get(candidate.owner, ()) for base in self._mros[class_id]}
        return {f"{base}.{candidate.name}" for base in bases if candidate.name in self._members[base]}

    def doubt(self, candidate: Candidate) -> str | None:
        """Tells why a definition may be reached by a convention, or gives None."""
        mros = sorted(self._mros[class_id] for class_id in self._subclasses.get(candidate.owner, ()))
        for mro in mros:
            if base := self._framework_base(mro, _PLAIN_MODELS):
                return f"the base {base} may look it up by name"
            if self._searched.intersection(mro):
                return "its class is given to getattr with a computed name"
        if (row := self._own.get(candidate.fullname)) is None:
            return None
        mro = self._mros[row.id]
        registrars = [base for base in mro[1:] if base in self._own and "__init_subclass__" in self._members[base]]
        registrars += [base for base in mro[1:] if base in self._enumerated]
        if row.metaclass and not row.metaclass.startswith(_PLAIN_PACKAGES + _PLAIN_MODELS):
            registrars.append(row.metaclass)
        registrar = "an unknown base" if row.has_unknown_base else self._framework_base(mro, _PLAIN_MODELS)
        registrar = registrar or next(iter(registrars), None)
        return registrar and f"{registrar} may register its subclasses"

    def _framework_base(self, mro: Sequence[str], harmless: tuple[str, ...] = ()) -> str | None:
        """The first ancestor from elsewhere that may do more than hand its members down."""
        foreign = (base for base in mro[1:] if base not in self._own)
        return next((base for base in foreign if not base.startswith(_PLAIN_PACKAGES + harmless)), None)
