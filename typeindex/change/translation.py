"""Carries the old snapshot's types into the new one, so that the two can be compared."""

import re
from collections.abc import Mapping
from typing import Final

from typeindex.analysis.assignability import Fit, Judge, rigid
from typeindex.analysis.environment import AliasInfo, ClassInfo, MemberInfo, arguments_for, as_ancestor, expand, inside
from typeindex.change.records import Severity
from typeindex.change.surface import ComparedSnapshot
from typeindex.change.values import SamenessOfHidden, may_fit_if_shown
from typeindex.definitions.symbols import StoredSymbol
from typeindex.model import types
from typeindex.model.types import Type

_OLD: Final = "old:"
_SELF: Final = rigid(Type(types.VARIABLE, "Self"))
_NAME: Final = re.compile(r"[\w@-]+(?:\.[\w@-]+)+")


class TypeTranslator:
    """An environment in which old aliases keep their old meaning, and classes are the new ones, wherever they moved."""

    def __init__(self, old: ComparedSnapshot, new: ComparedSnapshot) -> None:
        self.old = old
        self.new = new
        self._homes: dict[str, str] = {}
        self._carried: dict[Type, Type] = {}
        before, after = self._targets = old.aliases(), new.aliases()
        self._changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        while more := {
            name for name, text in before.items() if name not in self._changed and not self.means_the_same(text)
        }:
            self._changed |= more

    def means_the_same(self, text: str | None) -> bool:
        """Whether text that both snapshots have can be trusted to be the same type."""
        return not text or not self._changed or self._changed.isdisjoint(_NAME.findall(text))

    def spelled_out(self, text: str) -> tuple[str, str]:
        """Text that both snapshots have, with what its changed aliases mean in each."""
        names = [name for name in dict.fromkeys(_NAME.findall(text)) if name in self._changed]
        for name in names:  # Grows as aliases lead to aliases.
            inner = _NAME.findall(" ".join(targets.get(name, "") for targets in self._targets))
            names += [found for found in dict.fromkeys(inner) if found in self._changed and found not in names]
        names = [name for name in names if self._targets[0].get(name) != self._targets[1].get(name)]
        before, after = (text + "".join(f"; {n} = {side[n]}" for n in names if n in side) for side in self._targets)
        return before, after

    def alias(self, name: str) -> AliasInfo | None:
        if not name.startswith(_OLD):
            return self.new.definitions.alias(name)
        alias = self.old.definitions.alias(name.removeprefix(_OLD))
        return alias and alias._replace(target=self.carried(alias.target))

    def class_(self, name: str) -> ClassInfo | None:
        return self.new.definitions.class_(name)

    def own_members(self, name: str) -> Mapping[str, str]:
        return self.new.definitions.own_members(name)

    def own_member(self, class_name: str, name: str) -> MemberInfo | None:
        return self.new.definitions.own_member(class_name, name)

    def home(self, fullname: str) -> str:
        """An old class's full name in the new snapshot: where its old name or its public name leads now."""
        if fullname not in self._homes:
            found = self.new.definition(fullname)
            if found is None and (before := self.old.definition(fullname)) and (path := self.old.public_name(before)):
                target = self.new.resolve(path)
                found = self.new.symbol_at(target)
            self._homes[fullname] = self.new.as_class(found).fullname if found else fullname
        return self._homes[fullname]

    def carried(self, type_: Type) -> Type:
        if type_ not in self._carried:
            args = tuple(map(self.carried, type_.args))
            name = type_.name
            if type_.kind == types.NAMED:
                name = _OLD + name if self.old.definitions.alias(name) else self.home(name)
            elif type_.kind == types.LITERAL and name.startswith(type_.args[0].name):
                name = args[0].name + name.removeprefix(type_.args[0].name)
            self._carried[type_] = types.union(args) if type_.kind == types.UNION else Type(type_.kind, name, args)
        return self._carried[type_]

    def is_same(self, old: Type | None, new: Type | None) -> bool:
        if old is None or new is None:
            return old is new
        sameness = SamenessOfHidden(self)
        return sameness.matches(old, new) or sameness.matches(_without_self(old), _without_self(new))


def _without_self(type_: Type) -> Type:
    """The type with its class in the place of `Self`."""
    if _SELF.name not in type_.text:
        return type_
    return types.substitute(
        type_, {part.name: part.args[0] for part in type_.walk() if part.name == _SELF.name and part.args}
    )


def class_variables(
    side: ComparedSnapshot, class_: StoredSymbol | None, member: StoredSymbol, shared: int
) -> dict[str, Type]:
    """What a member's class variables and `Self` are, seen from `class_`, whose own are named by their position.

    Only the first `shared` are in both snapshots. The old one's users never chose the others, so those are Any.
    """
    info = class_ and side.class_(class_.fullname)
    if not class_ or not info or member.class_id is None:
        return {}
    instance = types.named(
        class_.fullname,
        *(rigid(Type(types.VARIABLE, f"${n}")) if n < shared else types.OTHER_ANY for n in range(len(info.parameters))),
    )
    owner = side.symbol(member.class_id).fullname
    seen_as, owner_info = as_ancestor(side.definitions, instance, owner), side.class_(owner)
    # `Self` is whichever class the user has, even where the name leads to a copy of the old one.
    own = types.rebuilt(_SELF, [instance])
    return {"Self": own, **(arguments_for(owner_info.parameters, seen_as.args) if seen_as and owner_info else {})}


def severity_of(judge: Judge, value: Type | None, target: Type | None) -> Severity:
    """How bad it is to pass values of one side's type to what the other side expects.

    None stands for an annotation that is not there.
    """
    value, target = value or types.OTHER_ANY, target or types.OTHER_ANY
    if {"missing_import", "error"} & {value.any_cause, target.any_cause}:
        return "breaking" if judge.fit(value, target) == Fit.NO else "unknown"
    fit = judge.fit(value, target)
    if fit == Fit.ANY:
        # Any takes everything; but what was passed as Any may be something that no longer fits.
        parts = inside(judge.environment, value)
        is_vague = any(part.kind == types.ANY or part.name == "builtins.type" for part in parts)
        return "unknown" if is_vague and expand(judge.environment, target).kind != types.ANY else "compatible"
    if fit == Fit.NO and may_fit_if_shown(judge.environment, value, target):
        return "unknown"
    return "breaking" if fit == Fit.NO else "unknown" if fit == Fit.UNKNOWN else "compatible"
