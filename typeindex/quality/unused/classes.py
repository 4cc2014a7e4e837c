"""What a codebase's class hierarchies say of a definition: who may call it, or read it, without naming it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Final

from sqlalchemy import exists, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.nodes import SymbolKind
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped, inside
from typeindex.quality.unused.handovers import PLAIN_MODELS, PLAIN_PACKAGES, Handovers
from typeindex.quality.unused.protocols import Protocols
from typeindex.quality.unused.users import PossibleUsers
from typeindex.query.scope.selection import Selection

_class, _mro, _symbol = t.class_.c, t.mro.c, t.symbol.c
_FIELD_HOOKS: Final = {
    "django.forms.forms.BaseForm": "clean_",
    "rest_framework.serializers.Serializer": "validate_",
    "wtforms.form.Form": "validate_",
}
"""The bases that call a method for each field, with what they put before the field's name."""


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
        models = {name for name, row in self._own.items() if self._framework_base(self._mros[row.id])}
        self._field_names = {it.name for it in candidates if it.kind == SymbolKind.ATTRIBUTE and it.owner in models}
        """The attributes of the classes with a framework's base, which may copy them from any other object."""
        self._attributes = {
            it.fullname for it in candidates if it.kind == SymbolKind.ATTRIBUTE and not it.is_instance_attribute
        }
        self._protocols = Protocols(selection, codebase, candidates)
        self._handovers = Handovers(selection, codebase, self._own.keys())

    def _read_members(self, own_ids: Collection[int], foreign_classes: ForeignClasses) -> Mapping[str, set[str]]:
        """Reads the names of each class's members. For an ancestor from elsewhere, any stored version counts."""
        own = {row.id: row.fullname for row in self._classes.values() if row.module_id in own_ids}
        rows = self._selection.rows(select(_symbol.class_id, _symbol.name).where(among(_symbol.class_id, own)))
        members = grouped((own[class_id], name) for class_id, name in rows)
        members.update(foreign_classes.members(self._subclasses.keys() - self._own.keys()))
        return members

    def _fitting_protocols(self, candidate: Candidate, mro: Sequence[str]) -> list[str]:
        """The protocols that a class with these ancestors fits by means of a member."""
        return [
            name
            for name, members in self._protocols.served_by(candidate)
            if all(any(member in self._members[base] for base in mro) for member in members)
        ]

    def is_used_implicitly(self, candidate: Candidate) -> bool:
        """Whether a member may be used unnamed: it overrides one, serves a protocol, or is a field or a field's hook.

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
            if self._is_field_hook(name, mro):
                return True
            is_record = (
                subclass.is_enum or subclass.is_dataclass or subclass.is_named_tuple or class_id in self._with_fields
            )
            if is_data and (is_record or (self._framework_base(mro) and not candidate.is_instance_attribute)):
                return True
            # Libraries have a protocol for most common names, which says little of a class that is passed nowhere.
            protocols = self._fitting_protocols(candidate, mro)
            if protocols and (not self._handovers.passed.isdisjoint(mro) or self._own.keys() & protocols):
                return True
        return False

    def _is_field_hook(self, name: str, mro: Sequence[str]) -> bool:
        """Whether a form with these ancestors calls a method of this name for a field that it declares."""
        starts = (start for base, start in _FIELD_HOOKS.items() if base in mro and name.startswith(start))
        return any(f"{base}.{name.removeprefix(start)}" in self._attributes for start in starts for base in mro)

    def related_members(self, candidate: Candidate) -> set[str]:
        """Finds the members of the same name above and below its class, such as overrides. Their uses count for it."""
        bases = {base for class_id in self._subclasses.get(candidate.owner, ()) for base in self._mros[class_id]}
        return {f"{base}.{candidate.name}" for base in bases if candidate.name in self._members[base]}

    def with_subclasses(self, class_name: str) -> list[str]:
        """Lists a class, and the classes that inherit from it."""
        return sorted({class_name, *(self._mros[class_id][0] for class_id in self._subclasses.get(class_name, ()))})

    def doubt(self, candidate: Candidate) -> str | None:
        """Tells why a member or a class may be reached without being named, or gives None."""
        for class_id in sorted(self._subclasses.get(candidate.owner, ()), key=self._mros.__getitem__):
            if reason := self._doubt_on_member(candidate, class_id):
                return reason
        return self._doubt_on_class(candidate)

    def _doubt_on_member(self, candidate: Candidate, class_id: int) -> str | None:
        """Judges a member as one class has it: its own class, or a subclass."""
        mro, handovers = self._mros[class_id], self._handovers
        if base := self._framework_base(mro, PLAIN_MODELS):
            return f"the base {base} may look it up by name"
        if handovers.searched.intersection(mro):
            return "its class is given to getattr with a computed name"
        if protocols := self._fitting_protocols(candidate, mro):
            return f"its class fits the protocol {protocols[0]}"
        for other in sorted(handovers.stand_ins(mro[0]).difference(mro)):
            if any(candidate.name in self._members[base] for base in self._mros[self._own[other].id]):
                return f"mypy says that its class is mixed up with {other}, which has such a member"
        if candidate.name.startswith("_"):
            return None
        if receiver := handovers.receivers.get(mro[0]):
            return f"its class is handed to {receiver}, which may look it up by name"
        if metaclass := self._active_metaclass(class_id):
            return f"the metaclass {metaclass} may look it up by name"
        if candidate.kind == SymbolKind.PROPERTY and candidate.name in self._field_names:
            return "a model or a serializer has a field of its name, and may read it"
        return None

    def _doubt_on_class(self, candidate: Candidate) -> str | None:
        if (row := self._own.get(candidate.fullname)) is None:
            return None
        mro = self._mros[row.id]
        registrars = [base for base in mro[1:] if base in self._own and "__init_subclass__" in self._members[base]]
        registrars += [base for base in mro[1:] if base in self._handovers.enumerated]
        if metaclass := self._active_metaclass(row.id):
            registrars.append(metaclass)
        registrar = "an unknown base" if row.has_unknown_base else self._framework_base(mro, PLAIN_MODELS)
        registrar = registrar or next(iter(registrars), None)
        return registrar and f"{registrar} may register its subclasses"

    def _active_metaclass(self, class_id: int) -> str | None:
        """A class's metaclass, if that may register the class or its members."""
        metaclass: str | None = self._classes[class_id].metaclass
        return metaclass if metaclass and not metaclass.startswith(PLAIN_PACKAGES + PLAIN_MODELS) else None

    def _framework_base(self, mro: Sequence[str], harmless: tuple[str, ...] = ()) -> str | None:
        """The first ancestor from elsewhere that may do more than hand its members down."""
        foreign = (base for base in mro[1:] if base not in self._own)
        return next((base for base in foreign if not base.startswith(PLAIN_PACKAGES + harmless)), None)
