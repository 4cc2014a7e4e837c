"""What all the indexed code says of one codebase's definitions: who names them, and who might."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from sqlalchemy import case, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.paths import code_path
from typeindex.quality.unused.codebases import Candidate, Codebase, OwnModule, grouped, inside
from typeindex.quality.unused.neighbours import Neighbours
from typeindex.query.scope.selection import Selection

_occurrence, _call, _argument, _cross_ref = t.occurrence.c, t.call.c, t.call_argument.c, t.cross_ref.c
_HOW: Final = {"import": "import", "write": "write", "keyword": "write"}
"""By the role of an occurrence. Any other is a use."""
_IS_NOT_LISTED: Final = _occurrence.role != "listed"
"""To stand in `__all__` or `__slots__` is no use."""
_NAME_IN_QUOTES: Final = re.compile(r"""['"]([\w.:]+)['"]""")


class Naming(NamedTuple):
    """That a module names a definition, and how: `import`, `write` or `use`."""

    module: OwnModule
    how: str


@dataclass
class _Said:
    """What code says of the names in one top package."""

    at_home: defaultdict[int, list[tuple[str, Naming]]] = field(default_factory=lambda: defaultdict(list))
    """By snapshot, of its own definitions."""
    abroad: list[tuple[str, Naming]] = field(default_factory=list)
    unresolved: list[tuple[str, OwnModule]] = field(default_factory=list)
    """The paths that are written where mypy found no definition."""


class SignsOfUse:
    """The code of all the snapshots whose uses count."""

    def __init__(self, selection: Selection, neighbours: Neighbours) -> None:
        self._selection, self._neighbours = selection, neighbours
        self.codebases = neighbours.codebases
        unwalked = [module for module in neighbours.modules if module.code_set_id is None]
        self._by_code_set = grouped((module.code_set_id, module) for module in neighbours.modules)
        self._unwalked_by_use_set = grouped((module.use_set_id, module) for module in unwalked)
        self._unwalked_by_id = grouped((module.module_id, module) for module in unwalked)
        self._said: dict[str, _Said] = {}
        self._strings: dict[int, dict[str, str]] = {}

    def namings(self, codebase: Codebase) -> defaultdict[str, set[Naming]]:
        """By the name of each definition or module. What a definition says of itself is left out."""
        if unread := codebase.packages - self._said.keys():
            self._read(unread)
        snapshot_id, said = codebase.snapshot.snapshot_id, [self._said[package] for package in codebase.packages]
        found = [pair for each in said for pair in (*each.at_home[snapshot_id], *each.abroad)]
        # A project that was scanned without this one installed still says by which paths it reaches it.
        written = [pair for each in said for pair in each.unresolved if pair[1].snapshot_id != snapshot_id]
        followed = self.followed(codebase, {path for path, _ in written})
        return grouped((*found, *((followed[path], Naming(module, "use")) for path, module in written)))

    def _read(self, packages: Collection[str]) -> None:
        self._said |= {package: _Said() for package in packages}
        means_its_own = self._neighbours.means_its_own
        for name, naming in (*self._resolved(packages), *self._of_unwalked(packages)):
            said = self._said[name.partition(".")[0]]
            listed = said.at_home[naming.module.snapshot_id] if means_its_own(naming.module, name) else said.abroad
            listed.append((name, naming))
        for path, module in self._unresolved(packages):
            if not means_its_own(module, path):
                self._said[path.partition(".")[0]].unresolved.append((path, module))

    def _resolved(self, packages: Collection[str]) -> Iterator[tuple[str, Naming]]:
        target, user = _occurrence.target, _occurrence.user_fullname
        how = case(_HOW, value=_occurrence.role, else_="use")
        is_recursion = func.substr(user + ".", 1, func.length(target) + 1) == target + "."
        query = select(target, _occurrence.set_id, how).distinct().where(~is_recursion, _IS_NOT_LISTED)
        query = query.where(self._neighbours.is_heard_inside(target, packages, _occurrence.set_id, self._by_code_set))
        for name, set_id, way in self._selection.rows(query):
            yield from ((name, Naming(module, way)) for module in self._by_code_set.get(set_id, ()))

    def _unresolved(self, packages: Collection[str]) -> Iterator[tuple[str, OwnModule]]:
        path = _occurrence.written_path
        query = select(path, _occurrence.set_id).distinct().where(_IS_NOT_LISTED)
        query = query.where(self._neighbours.is_heard_inside(path, packages, _occurrence.set_id, self._by_code_set))
        for written, set_id in self._selection.rows(query.where(func.coalesce(_occurrence.target, "") == "")):
            yield from ((written, module) for module in self._by_code_set.get(set_id, ()))

    def _of_unwalked(self, packages: Collection[str]) -> Iterator[tuple[str, Naming]]:
        """Without occurrences, a module still tells what it imports, and one from an old scan what it uses."""
        if self._unwalked_by_id:
            imports = select(_cross_ref.target, _cross_ref.module_id).where(inside(_cross_ref.target, packages))
            for name, module_id in self._selection.rows(imports):
                yield from ((name, Naming(module, "use")) for module in self._unwalked_by_id.get(module_id, ()))
        if any(self._unwalked_by_use_set):
            uses = select(t.use.c.used, t.use.c.set_id).where(inside(t.use.c.used, packages))
            for name, set_id in self._selection.rows(uses):
                yield from ((name, Naming(module, "use")) for module in self._unwalked_by_use_set.get(set_id, ()))

    def followed(self, codebase: Codebase, paths: Collection[str]) -> dict[str, str]:
        """Where each dotted path leads through the codebase's re-exports."""
        if not paths:
            return {}
        module_ids = [module.module_id for module in codebase.modules.values()]
        query = select(_cross_ref.fullname, _cross_ref.target).where(among(_cross_ref.module_id, module_ids))
        targets = {fullname: target for fullname, target in self._selection.rows(query) if target}
        found = {}
        for path in paths:
            reached, *rest = path.split(".")
            for part in rest:
                reached = f"{reached}.{part}"
                reached = reached if reached in codebase.modules else targets.get(reached, reached)
            found[path] = reached
        return found

    def outside(self, candidate: Candidate, namings: Iterable[Naming]) -> list[Naming]:
        """Without those by projects that mean a definition of their own."""
        return [n for n in namings if not self.codebases[n.module.snapshot_id].has_namesake(candidate.module)]

    def spellings(self, names: Collection[str], snapshot_ids: Collection[int]) -> dict[tuple[int, str], str]:
        """Where an unresolved name or a string argument spells one of the names, by snapshot and name."""
        found: dict[tuple[int, str], str] = {}
        for snapshot_id in snapshot_ids:
            strings = self._strings_of(self.codebases[snapshot_id])
            found |= {(snapshot_id, name): f"a string at {strings[name]}" for name in strings.keys() & names}
        keys = (_occurrence.name, _occurrence.set_id)
        query = select(*keys, func.min(_occurrence.line)).group_by(*keys)
        query = query.where(
            among(_occurrence.set_id, {s for id_ in snapshot_ids for s in self.codebases[id_].code_set_ids})
        )
        rows = self._selection.rows(
            query.where(_occurrence.target.is_(None), _IS_NOT_LISTED, among(_occurrence.name, names))
        )
        places = (
            (module.snapshot_id, name, code_path(module.path), line)
            for name, set_id, line in rows
            for module in self._by_code_set.get(set_id, ())
            if module.snapshot_id in snapshot_ids
        )
        for snapshot_id, name, path, line in sorted(places, reverse=True):
            found[snapshot_id, name] = f"an unresolved name at {path}:{line}"
        return found

    def _strings_of(self, codebase: Codebase) -> dict[str, str]:
        """The parts of its string arguments that look like names or dotted paths, each with its first place."""
        snapshot_id = codebase.snapshot.snapshot_id
        if snapshot_id not in self._strings:
            paths = {module.code_set_id: code_path(module.path) for module in codebase.walked}
            query = select(_call.set_id, _call.line, _argument.value).where(among(_call.set_id, paths))
            query = query.join_from(t.call, t.call_argument, _argument.occurrence_id == _call.id)
            rows = self._selection.rows(query.where(_argument.value.is_not(None)))
            self._strings[snapshot_id] = {
                name: f"{path}:{line}"
                for path, line, value in sorted(((paths[id_], *rest) for id_, *rest in rows), reverse=True)
                for text in _NAME_IN_QUOTES.findall(value)
                for name in re.split("[.:]", text)
            }
        return self._strings[snapshot_id]
