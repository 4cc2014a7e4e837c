"""What names mean in some projects before an upgrade, and after it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeVar, TypeVarTuple

from sqlalchemy import select

from typeindex.analysis.environment import AliasInfo, ClassInfo, expand
from typeindex.change.impact.definitions import Definitions, Stored
from typeindex.change.impact.library import Library
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import types
from typeindex.model.paths import parents
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.resolve.catalog import Catalog, Variants, World
from typeindex.query.resolve.paths import ABSENT, Paths, Target
from typeindex.query.scope.selection import Selection

R = TypeVar("R")
Args = TypeVarTuple("Args")
CONSTRUCTORS: Final = ("__init__", "__new__")


class Namespaces:
    """All that is loaded of one side, for every project at once."""

    def __init__(self, selection: Selection) -> None:
        self.catalog = Catalog(selection)
        self.paths = Paths(self.catalog)
        self.definitions = Definitions(self.catalog)
        self.bodies = Variants(selection, self._load_bodies)
        self.tables: list[dict[str, Target]] = []
        """The members of each class, at the place that `bodies` gives."""

    def expect(self, paths: Iterable[str]) -> None:
        names = set(paths)
        for path in names:
            self.paths.expect(path)
        owners = names | {path.rpartition(".")[0] for path in names}
        self.catalog.expect(owners)
        self.bodies.expected |= owners

    def _load_bodies(self, names: set[str]) -> list[tuple[str, int, int]]:
        c, s, r, selection = t.class_.c, t.symbol.c, t.cross_ref.c, self.catalog.selection
        query = select(c.id, c.fullname, c.module_id).where(among(c.fullname, names), selection.holds(c.module_id))
        classes = selection.rows(query.order_by(c.id))
        ids = [row.id for row in classes]
        members: dict[int, dict[str, Target]] = defaultdict(dict)
        symbols = select(s.class_id, s.name, s.fullname, s.kind, s.module_id, s.id).where(among(s.class_id, ids))
        for class_id, name, *target in selection.rows(symbols):
            members[class_id][name] = Target(*target)
        borrowed = select(r.class_id, r.name, r.fullname).where(among(r.class_id, ids))
        for class_id, name, fullname in selection.rows(borrowed.where(among(r.module_id, (c[2] for c in classes)))):
            members[class_id].setdefault(name, Target(fullname, ABSENT))
        first = len(self.tables)
        self.tables += [members[class_id] for class_id in ids]
        return [(row.fullname, row.module_id, first + number) for number, row in enumerate(classes)]


class Side(World):
    """The projects before or after the upgrade. The two sides narrow together, to the snapshots that agree on both."""

    def __init__(self, namespaces: Namespaces, upgrade: "Upgrade") -> None:
        self._namespaces, self._upgrade = namespaces, upgrade
        super().__init__(namespaces.catalog, upgrade.snapshots)

    @property
    def snapshots(self) -> SnapshotSet:
        return self._upgrade.snapshots

    @snapshots.setter
    def snapshots(self, snapshots: SnapshotSet) -> None:
        self._upgrade.snapshots = snapshots

    def follow(self, path: str) -> Target | None:
        owner, _, name = path.rpartition(".")
        if owner and (class_ := self.class_of(self._namespaces.paths.follow(self, owner))):
            return self.attribute(class_, name)
        return self._namespaces.paths.follow(self, path)

    def definition(self, fullname: str) -> Target | None:
        return self._namespaces.paths.lookup(self, fullname)

    def class_of(self, target: Target | None) -> str | None:
        """The class that it is, or is an alias of."""
        if target is None or target.kind not in ("class", "alias"):
            return None
        name = target.fullname if target.kind == "class" else expand(self, types.named(target.fullname)).name
        return name if self.class_(name) else None

    def ancestors(self, class_: str) -> tuple[str, ...]:
        info = self.class_(class_)
        self._namespaces.bodies.expected.update(info.ancestors if info else ())
        return info.ancestors if info else ()

    def body(self, class_: str) -> dict[str, Target]:
        place = self.pick(self._namespaces.bodies.of(class_))
        return {} if place is None else self._namespaces.tables[place]

    def attribute(self, class_: str, *names: str) -> Target | None:
        """The first of the names in the nearest class that has any."""
        bodies = map(self.body, self.ancestors(class_))
        return next((body[name] for body in bodies for name in names if name in body), None)

    def may_have_anything(self, class_: str) -> bool:
        info = self.class_(class_)
        return info is None or info.has_unknown_base or self.attribute(class_, "__getattr__") is not None

    def stored(self, target: Target | None) -> Stored | None:
        return self._namespaces.definitions[target.symbol_id] if target and target.symbol_id is not None else None

    def expect(self, targets: Iterable[Target | None]) -> None:
        self._namespaces.definitions.expected.update(filter(None, (target and target.symbol_id for target in targets)))

    def abstract_members(self, class_: str) -> set[str]:
        owners = [self.stored(self.definition(name)) for name in self.ancestors(class_)]
        names = {name for owner in owners if owner and owner.is_abstract for name in self.body(owner.fullname)}
        members = [self.attribute(class_, name) for name in names]
        self.expect(members)
        return {member.name for member in map(self.stored, members) if member and member.is_abstract}

    def on_metaclass(self, class_: str, name: str) -> Target | None:
        owners = (self.stored(self.definition(ancestor)) for ancestor in self.ancestors(class_))
        metaclasses = (owner.metaclass for owner in owners if owner and owner.metaclass)
        return self.attribute(next(metaclasses, "builtins.type"), name)

    def paths_to(self, fullname: str) -> list[str]:
        """The paths by which the packages around a definition offer it, shortest first."""
        owner, _, name = fullname.rpartition(".")
        if self.class_(owner):
            return [f"{path}.{name}" for path in self.paths_to(owner)]
        shorter = [f"{package}.{name}" for package in parents(owner)]
        return [*(path for path in shorter if (found := self.follow(path)) and found.fullname == fullname), fullname]


class UpgradedSide(Side):
    """The projects' own modules still name the old classes, and have MROs that run through them. This mends both."""

    def alias(self, name: str) -> AliasInfo | None:
        if (found := super().alias(name)) or not self._upgrade.library.has(name) or super().class_(name):
            return found
        home = self._upgrade.home(name) if self._upgrade.before.class_(name) else None
        if home and home.kind in ("class", "alias") and home.fullname != name:
            return AliasInfo(types.named(home.fullname))
        return None

    def class_(self, name: str) -> ClassInfo | None:
        info, library = super().class_(name), self._upgrade.library
        if info is None or library.has(name) or not any(map(library.has, info.ancestors)):
            return info
        if name not in self._upgrade.mended:
            self._upgrade.mended[name] = info  # Ends a circle of bases.
            bases = tuple(expand(self, base) for base in info.bases)
            known = [self.class_(base.name) for base in bases if base.kind == types.NAMED]
            steps = [name, *(step for base in known if base for step in base.ancestors)]
            self._upgrade.mended[name] = info._replace(
                ancestors=tuple(reversed(dict.fromkeys(reversed(steps)))),
                bases=bases,
                has_unknown_base=info.has_unknown_base or any(not base or base.has_unknown_base for base in known),
            )
        return self._upgrade.mended[name]


class Upgrade:
    """Both sides, for some `snapshots`, which narrows as names are looked up."""

    def __init__(self, library: Library, before: Namespaces, after: Namespaces, snapshots: SnapshotSet) -> None:
        self.library, self.snapshots = library, snapshots
        self.mended: dict[str, ClassInfo] = {}
        self.before, self.after = Side(before, self), UpgradedSide(after, self)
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
        """The name by which people know a definition of either side."""
        return min(self.before.paths_to(fullname)[0], self.after.paths_to(fullname)[0], key=len)


class Fleet:
    """Asks a question once for each group of projects that agree on all that the answer depends on."""

    def __init__(self, library: Library, before: Selection, after: Selection) -> None:
        self.library = library
        self._sides = Namespaces(before), Namespaces(after)

    def expect(self, paths: Iterable[str]) -> None:
        names = set(paths)
        shorter = {f"{package}.{name.rpartition('.')[2]}" for name in names for package in parents(name)[:-1]}
        for side in self._sides:
            side.expect(names)
            side.paths.expect_definitions(shorter)

    def judge(
        self, snapshots: SnapshotSet, question: Callable[[Upgrade, *Args], R], *args: *Args
    ) -> Iterator[tuple[R, SnapshotSet]]:
        while snapshots:
            upgrade = Upgrade(self.library, *self._sides, snapshots)
            yield question(upgrade, *args), upgrade.snapshots
            snapshots -= upgrade.snapshots
