"""Looks things up among the definitions of a group of snapshots: paths, members and constructors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Final, NamedTuple

from typeindex.analysis import inheritance
from typeindex.analysis.environment import LOST, AliasInfo, ClassInfo, MemberInfo, expand
from typeindex.analysis.reexports import follow_reexports
from typeindex.definitions.symbols import StoredSymbol
from typeindex.definitions.variants import V, Variants
from typeindex.model import types
from typeindex.model.choices import MODULE
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import parents
from typeindex.model.snapshot_sets import SnapshotSet

if TYPE_CHECKING:
    from typeindex.definitions.catalog import Catalog

REFERENCE: Final = "reference"
"""The kind of a name that an import binds, before it is followed."""
ABSENT: Final = "absent"
"""The kind of an imported name whose definition is in a module that the snapshot lacks, or was not followed."""
IMPORTED: Final = "imported"
"""The kind of a member that an import in the class's body binds."""
_LONGEST_PATH: Final = 50


class Target(NamedTuple):
    """The module or definition that a path leads to."""

    fullname: str
    kind: str
    """A symbol's kind, `module` or `absent`."""
    module_id: int | None = None
    symbol_id: int | None = None


def by_name(targets: Mapping[Target, SnapshotSet]) -> dict[str, SnapshotSet]:
    """The snapshots of each full name among the targets."""
    snapshots_of: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for target, snapshots in targets.items():
        snapshots_of[target.fullname] |= snapshots
    return snapshots_of


class Definitions:
    """The definitions of some snapshots, read as if those were one.

    Where the snapshots disagree on a name, a lookup takes one variant and narrows `snapshots` to those that have it. So
    all the answers so far hold in each of `snapshots`, and `Catalog.cases` asks again for the others.
    """

    def __init__(self, catalog: "Catalog", snapshots: SnapshotSet) -> None:
        self.catalog = catalog
        self.snapshots = snapshots

    def pick(self, variants: Variants[V]) -> V | None:
        """One of the variants, to whose snapshots these definitions narrow."""
        if variants.undisputed is not None:
            return variants.undisputed
        if not variants or not (found := variants.one_within(self.snapshots)):
            return None
        if found[1] != self.snapshots:
            self.snapshots &= found[1]
        return found[0]

    # Paths

    def module(self, name: str) -> Target | None:
        return self.pick(self.catalog.modules.of(name))

    def definition(self, fullname: str) -> Target | None:
        """The definition with this full name, or the one that a re-export of that name leads to."""

        def target_of(name: str) -> str | None:
            bound = self.pick(self.catalog.bindings.of(name))
            return bound.fullname if bound and bound.kind == REFERENCE else None

        end = follow_reexports(fullname, target_of, self.module)
        if end.reason == "module":
            return self.module(end.name)
        if end.reason == "circle":
            return Target(end.name, ABSENT)
        found = self.pick(self.catalog.bindings.of(end.name))
        return found or (None if end.name == fullname else Target(end.name, ABSENT))

    def follow(self, path: str) -> Target | None:
        """What a dotted path names, through re-exports, aliases of modules and base classes.

        As in Python, a name that a package binds hides its submodule of that name.
        """
        if found := self.definition(path) or self.module(path):
            return found
        parent_path, _, name = path.rpartition(".")
        parent = Definitions.follow(self, parent_path) if parent_path and path.count(".") < _LONGEST_PATH else None
        if parent is None or parent.kind == ABSENT:
            return None
        if parent.kind == MODULE:
            return self.definition(f"{parent.fullname}.{name}") or self.module(f"{parent.fullname}.{name}")
        members = inheritance.members_named(self, expand(self, types.named(parent.fullname)).name, name)
        return next(filter(None, (self.definition(member.fullname) for member in members)), None)

    def paths_to(self, fullname: str) -> list[str]:
        """The paths by which the packages around a definition offer it, shortest first."""
        owner, _, name = fullname.rpartition(".")
        if self.class_(owner):
            return [f"{path}.{name}" for path in self.paths_to(owner)]
        shorter = [f"{package}.{name}" for package in parents(owner)]
        return [*(path for path in shorter if (found := self.follow(path)) and found.fullname == fullname), fullname]

    def symbol(self, target: Target | None) -> StoredSymbol | None:
        return self.catalog.symbols[target.symbol_id] if target and target.symbol_id is not None else None

    def expect_symbols(self, targets: Iterable[Target | None]) -> None:
        """Says that `symbol` will be asked for these, so that they are loaded together."""
        self.catalog.symbols.expected.update(filter(None, (target and target.symbol_id for target in targets)))

    # Classes and their members

    def alias(self, name: str) -> AliasInfo | None:
        return self.pick(self.catalog.aliases.of(name))

    def class_(self, name: str) -> ClassInfo | None:
        return self.pick(self.catalog.classes.of(name))

    def class_of(self, target: Target | None) -> str | None:
        """The class that a target is, or is an alias of."""
        if target is None or target.kind not in (SymbolKind.CLASS, SymbolKind.ALIAS):
            return None
        name = target.fullname if target.kind == SymbolKind.CLASS else expand(self, types.named(target.fullname)).name
        return name if self.class_(name) else None

    def ancestors(self, class_name: str) -> tuple[str, ...]:
        """The MRO, which starts with the class itself."""
        info = self.class_(class_name)
        self.catalog.bodies.expected.update(info.ancestors if info else ())
        return info.ancestors if info else ()

    def body(self, class_name: str) -> Mapping[str, Target]:
        """What a class itself defines, each name with its target."""
        body = self.pick(self.catalog.bodies.of(class_name))
        return body.targets if body else {}

    def own_members(self, name: str) -> Mapping[str, str]:
        """What a class itself defines, each name with its kind.

        Versions of the class with the same names and kinds count as one variant here, and not in `body`.
        """
        return self.pick(self.catalog.member_kinds(name)) or {}

    def own_member(self, class_name: str, name: str) -> MemberInfo | None:
        """The type and flags of a member that the class itself defines."""
        kind = self.own_members(class_name).get(name)
        if kind == IMPORTED:
            return MemberInfo(kind, LOST)
        return self.pick(self.catalog.member_of(class_name, name)) if kind else None

    def find_member(self, class_name: str, *names: str) -> Target | None:
        """The member that a class has under one of the names, as its own or by inheritance."""
        return self._target(inheritance.find_member(self, class_name, *names))

    def find_constructor(self, class_name: str) -> Target | None:
        """The `__init__` or `__new__` that takes the arguments of a call of the class, if that is known."""
        return self._target(inheritance.find_constructor(self, class_name))

    def _target(self, member: inheritance.MemberName | None) -> Target | None:
        return member and self.body(member.owner)[member.name]

    def find_metaclass_member(self, class_name: str, name: str) -> Target | None:
        infos = map(self.class_, self.ancestors(class_name))
        metaclasses = (info.metaclass for info in infos if info and info.metaclass)
        return self.find_member(next(metaclasses, "builtins.type"), name)

    def may_have_anything(self, class_name: str) -> bool:
        """Whether a member that was not found may be there all the same, in an unknown base or by `__getattr__`."""
        info = self.class_(class_name)
        return info is None or info.has_unknown_base or self.find_member(class_name, "__getattr__") is not None

    def abstract_members(self, class_name: str) -> set[str]:
        """The names of the members that keep the class from being instantiated."""
        owners = [self.symbol(self.definition(name)) for name in self.ancestors(class_name)]
        names = {name for owner in owners if owner and owner.is_abstract for name in self.body(owner.fullname)}
        members = [self.find_member(class_name, name) for name in names]
        self.expect_symbols(members)
        return {member.name for member in map(self.symbol, members) if member and member.is_abstract}
