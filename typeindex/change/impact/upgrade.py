"""The definitions of some projects before an upgrade of a library, and after it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, TypeVarTuple

from typeindex.analysis.environment import AliasInfo, ClassInfo, expand
from typeindex.change.impact.library import Library
from typeindex.change.impact.running import Presence, RunningModule, RunningModules, Standing
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import ABSENT, Definitions, Target
from typeindex.definitions.variants import HeldModules, Variants
from typeindex.model import types
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import nearest_module, parents, top_package, with_parents
from typeindex.model.snapshot_sets import SnapshotSet

R = TypeVar("R")
Args = TypeVarTuple("Args")


class Upgrade:
    """The definitions `before` and `after` an upgrade. They narrow together, to the `snapshots` that agree on both."""

    def __init__(self, fleet: "Fleet", snapshots: SnapshotSet) -> None:
        self._fleet, self.library, self.snapshots = fleet, fleet.library, snapshots
        self.before = _UpgradeDefinitions(fleet.catalog_before, self)
        self.after = _DefinitionsAfter(fleet.catalog_after, self)
        self._seeking: set[str] = set()

    def home(self, fullname: str) -> Target | None:
        """Where an old definition is after the upgrade."""
        if fullname in self._seeking:
            return None
        self._seeking.add(fullname)
        found = (self.after.follow(path) for path in self.before.paths_to(fullname))
        home = next((target for target in found if target and target.kind != ABSENT), None)
        self._seeking.remove(fullname)
        return home

    def public(self, fullname: str) -> str:
        """The name by which people know a definition, before the upgrade or after."""
        return min(self.before.paths_to(fullname)[0], self.after.paths_to(fullname)[0], key=len)

    def module_before(self, fullname: str) -> RunningModule | None:
        """The module that has a definition, or is it."""
        name = next(filter(self.before.module, reversed(with_parents(fullname))), None)
        return self.before.pick(self._fleet.running_before.of(name)) if name else None

    def module_after(self, fullname: str) -> RunningModule | None:
        name = nearest_module(fullname, self.library.new.modules)
        return next(iter(self._fleet.running_after.of(name)), None) if name else None

    def standing_before(self, module: str, name: str, new_module: str) -> Standing:
        """Whether a module had a name. Where it may have had more than the index knows, an absence is unknown."""
        old, new = self.module_before(module), self.module_after(new_module)
        if old is None:
            return Standing(Presence.PRESENT if self.before.follow(f"{module}.{name}") else Presence.UNKNOWN)
        standing = old.standing(self.before, name)
        is_only_stub = old.is_stub and not old.has_names and new is not None and (new.has_names or not new.is_stub)
        is_doubted = standing.presence == Presence.ABSENT and (is_only_stub or self.is_from_older_python())
        return Standing(Presence.UNKNOWN) if is_doubted else standing

    def standing_after(self, module: str, name: str) -> Standing:
        if new := self.module_after(module):
            return new.standing(self.after, name)
        return Standing(Presence.PRESENT if self.after.follow(f"{module}.{name}") else Presence.UNKNOWN)

    def is_newly_unbound(self, old_module: str, new_module: str, name: str) -> bool:
        """Whether the new version only declares a name, and the old one is not known to have done the same."""
        if not ((new := self.module_after(new_module)) and new.only_declares(self.after, name)):
            return False
        return not ((old := self.module_before(old_module)) and old.only_declares(self.before, name))

    def is_from_older_python(self) -> bool:
        return bool(self.before.pick(Variants([(True, self.library.older_python)])))

    def backport_of(self, module: str) -> str | None:
        """Why a module that Python has lost may still be there, if it may."""
        package = self.before.pick(self.library.backports_of(module))
        return package and f"the project has {package}, which offers a module of that name"


class _UpgradeDefinitions(Definitions):
    """The definitions on one side of an upgrade, which keeps the snapshots for both."""

    def __init__(self, catalog: Catalog, upgrade: Upgrade) -> None:
        self._upgrade = upgrade
        super().__init__(catalog, upgrade.snapshots)

    @property
    def snapshots(self) -> SnapshotSet:
        return self._upgrade.snapshots

    @snapshots.setter
    def snapshots(self, snapshots: SnapshotSet) -> None:
        self._upgrade.snapshots = snapshots

    def follow(self, path: str) -> Target | None:
        """As for any definitions, but a function that a class imports is not followed: there it may be a method."""
        owner, _, name = path.rpartition(".")
        class_ = self.class_of(super().follow(owner)) if owner else None
        return self.find_member(class_, name) if class_ else super().follow(path)


class _DefinitionsAfter(_UpgradeDefinitions):
    """The definitions after the upgrade.

    The projects' own modules were checked against the old version. So they still name its classes, which may have
    moved, and their MROs still run through those. Both are worked out anew here. So is the MRO of a new class with a
    base in another package, of which a project may have another version than the library's scan had.
    """

    def __init__(self, catalog: Catalog, upgrade: Upgrade) -> None:
        super().__init__(catalog, upgrade)
        self._rebased: dict[str, ClassInfo] = {}

    def alias(self, name: str) -> AliasInfo | None:
        if (found := super().alias(name)) or not self._upgrade.library.has(name) or super().class_(name):
            return found
        home = self._upgrade.home(name) if self._upgrade.before.class_(name) else None
        if home and home.kind in (SymbolKind.CLASS, SymbolKind.ALIAS) and home.fullname != name:
            return AliasInfo(types.named(home.fullname))
        return None

    def class_(self, name: str) -> ClassInfo | None:
        info, library = super().class_(name), self._upgrade.library
        ancestors = info.ancestors if info else ()
        # A project's package may have the name of one in the standard library.
        others = (it for it in ancestors if it == name or top_package(it) not in sys.stdlib_module_names)
        is_mixed = {library.has(ancestor) for ancestor in others} == {True, False} or (
            library.is_python and not library.has(name)
        )
        if info is None or not is_mixed:
            return info
        if name not in self._rebased:
            self._rebased[name] = info  # Ends a circle of bases.
            bases = tuple(expand(self, base) for base in info.bases)
            known = [self.class_(base.name) for base in bases if base.kind == types.NAMED]
            steps = [name, *(step for base in known if base for step in base.ancestors)]
            self._rebased[name] = info._replace(
                ancestors=tuple(reversed(dict.fromkeys(reversed(steps)))),
                bases=bases,
                has_unknown_base=info.has_unknown_base or any(not base or base.has_unknown_base for base in known),
            )
        return self._rebased[name]


class Fleet:
    """Asks a question about an upgrade once for each group of projects that agree on all that the answer depends on."""

    def __init__(self, library: Library, before: HeldModules, after: HeldModules, running: RunningModules) -> None:
        self.library = library
        self.catalog_before, self.catalog_after = Catalog(before), Catalog(after)
        self.running_before, self.running_after = running, RunningModules(library.new.selection)

    def expect(self, paths: Iterable[str]) -> None:
        """Says that these paths will be followed, so that what they lead to is loaded in one batch."""
        names = set(paths)
        owners = names | {path.rpartition(".")[0] for path in names}
        shorter = {f"{package}.{name.rpartition('.')[2]}" for name in names for package in parents(name)[:-1]}
        for catalog in (self.catalog_before, self.catalog_after):
            for path in names:
                catalog.expect_path(path)
            catalog.expect_definitions(shorter)
            catalog.expect_types(owners)
            catalog.bodies.expected |= owners

    def judge(
        self, snapshots: SnapshotSet, question: Callable[[Upgrade, *Args], R], *args: *Args
    ) -> Iterator[tuple[R, SnapshotSet]]:
        while snapshots:
            upgrade = Upgrade(self, snapshots)
            yield question(upgrade, *args), upgrade.snapshots
            snapshots -= upgrade.snapshots
