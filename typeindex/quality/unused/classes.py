"""What a codebase's class hierarchies say of a definition: who may call it, or read it, without naming it."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, Final

from sqlalchemy import Select, exists, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import top_package
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped, inside
from typeindex.quality.unused.outside import computed_lookups
from typeindex.quality.unused.protocols import Protocols
from typeindex.quality.unused.users import PossibleUsers
from typeindex.query.scope.selection import Selection

_class, _mro, _symbol = t.class_.c, t.mro.c, t.symbol.c
_PLAIN_PACKAGES: Final = ("builtins.", "abc.", "typing.", "typing_extensions.", "collections.", "enum.", "contextlib.")
"""The packages whose classes neither register a subclass nor look its members up by a naming convention."""
_PLAIN_MODELS: Final = ("pydantic.",)
"""The packages whose classes read a subclass's attributes, but call no method of it by name."""
_PLAIN_TOOLS: Final = ("_contextvars.", "dataclasses.", "functools.", "logging.Logger.", "queue.", "weakref.")
_PLAIN_CALLEES: Final = _PLAIN_PACKAGES + _PLAIN_MODELS + _PLAIN_TOOLS
"""The libraries that call no method of an argument, other than dunders and those of a protocol."""
_LISTING_MEMBERS: Final = ("builtins.dir", "builtins.vars")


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
        self._protocols = Protocols(selection, codebase, candidates)
        self._passed, self._handed = self._read_arguments()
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

    def _read_arguments(self) -> tuple[set[str], dict[str, str]]:
        """Finds the codebase's classes that are in the type of any argument, and those that go to a library.

        Each of the latter comes with a function that takes the class or an instance, and may call its methods by name.
        """
        call, argument, occurrence = t.call.c, t.call_argument.c, t.occurrence.c
        query = select(argument.type, func.coalesce(occurrence.target, occurrence.written_path, "")).distinct()
        query = query.where(among(call.set_id, self._codebase.code_set_ids_without_tests), argument.type.contains("."))
        query = query.where(argument.occurrence_id == call.id, occurrence.id == call.id)
        passed, handed, packages = set[str](), {}, self._codebase.packages
        for type_text, callee in sorted(map(tuple, self._selection.rows(query)), reverse=True):
            passed.update(name for name in re.findall(r"[\w.]+", type_text) if name in self._own)
            name = type_text.removeprefix("type[").removesuffix(" | None").partition("[")[0].rstrip("]")
            is_library = callee and top_package(callee) not in packages and not callee.startswith(_PLAIN_CALLEES)
            if name in self._own and (is_library or callee in _LISTING_MEMBERS):
                handed[name] = callee
        return passed, handed

    def _fitting_protocols(self, candidate: Candidate, mro: Sequence[str]) -> list[str]:
        """The protocols that a class with these ancestors fits by means of a member."""
        return [
            name
            for name, members in self._protocols.served_by(candidate)
            if all(any(member in self._members[base] for base in mro) for member in members)
        ]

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
            # Libraries have a protocol for most common names, which says little of a class that is passed nowhere.
            protocols = self._fitting_protocols(candidate, mro)
            if protocols and (not self._passed.isdisjoint(mro) or any(name in self._own for name in protocols)):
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
            if protocols := self._fitting_protocols(candidate, mro):
                return f"its class fits the protocol {protocols[0]}"
            if mro[0] in self._handed and not candidate.name.startswith("_"):
                return f"its class is handed to {self._handed[mro[0]]}, which may look it up by name"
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
