"""What all the indexed code says of one codebase's definitions: who names them, and who might."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Final, NamedTuple

from sqlalchemy import case, func, select

from typeindex.analysis.reexports import follow_reexports
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.paths import code_path
from typeindex.quality.unused.codebases import Candidate, Codebase, OwnModule, grouped, inside
from typeindex.quality.unused.stubs import named_in_stubs
from typeindex.quality.unused.users import PossibleUsers
from typeindex.query.scope.selection import Selection

_occurrence, _call, _argument, _cross_ref = t.occurrence.c, t.call.c, t.call_argument.c, t.cross_ref.c
_IS_NOT_LISTED: Final = _occurrence.role != "listed"
"""Leaves out the names in `__all__` and `__slots__`, which do not count as uses."""
_NAME_IN_QUOTES: Final = re.compile(r"""['"]([\w.:]+)['"]""")


class Access(StrEnum):
    """What code does with a definition that it names."""

    IMPORT = "import"
    WRITE = "write"
    USE = "use"


_ACCESS_BY_ROLE: Final = {"import": Access.IMPORT.value, "write": Access.WRITE.value, "keyword": Access.WRITE.value}
"""An occurrence with any other role is a use."""


class Mention(NamedTuple):
    """A module that names a definition, and what it does with it."""

    module: OwnModule
    access: Access
    user: str = ""
    """The definition that the mention is in. Empty if that is unknown."""
    line: int | None = None
    """Its line, if `user` is the module. That is also the user of what a class body names."""


class Spellings(NamedTuple):
    """The first place at which a snapshot's code has a name that may mean more than it says, by snapshot and name."""

    unresolved: dict[tuple[int, str], str]
    """A name without a target, or a string argument."""
    inferred: dict[tuple[int, str], str]
    """A member whose inferred target is another definition."""


@dataclass
class _PackageMentions:
    """The mentions of the names in one top package, each with the name."""

    internal: defaultdict[int, list[tuple[str, Mention]]] = field(default_factory=lambda: defaultdict(list))
    """What each snapshot names of its own definitions, by the snapshot's id."""
    external: list[tuple[str, Mention]] = field(default_factory=list)
    """What code names in modules that its own project does not have."""
    unresolved: list[tuple[str, OwnModule]] = field(default_factory=list)
    """The paths that are written where mypy found no definition."""


class SignsOfUse:
    """Finds the signs that a definition is used, in the code of all the snapshots whose uses count."""

    def __init__(self, selection: Selection, users: PossibleUsers) -> None:
        self._selection, self._users = selection, users
        self.codebases = users.codebases
        unwalked = [module for module in users.modules if module.code_set_id is None]
        self._by_code_set = grouped((module.code_set_id, module) for module in users.modules)
        self._unwalked_by_use_set = grouped((module.use_set_id, module) for module in unwalked)
        self._unwalked_by_id = grouped((module.module_id, module) for module in unwalked)
        self._in_stubs = grouped(
            (name.partition(".")[0], (name, Mention(module, Access.USE, user)))
            for module, user, name in named_in_stubs(selection, users.modules)
        )
        self._by_package: dict[str, _PackageMentions] = {}
        self._strings: dict[int, dict[str, str]] = {}

    def mentions(self, codebase: Codebase) -> defaultdict[str, set[Mention]]:
        """Finds who names each definition or module of a codebase. A definition's mentions of itself are left out."""
        if unread := codebase.packages - self._by_package.keys():
            self._read(unread)
        snapshot_id = codebase.snapshot.snapshot_id
        packages = [self._by_package[package] for package in codebase.packages]
        found = [pair for each in packages for pair in (*each.internal[snapshot_id], *each.external)]
        # A project that was scanned without this one installed still says by which paths it reaches it.
        written = [pair for each in packages for pair in each.unresolved if pair[1].snapshot_id != snapshot_id]
        written = [(path, module) for path, module in written if not self._users.are_rivals(codebase, module, path)]
        followed = self.follow_paths(codebase, {path for path, _ in written})
        return grouped((*found, *((followed[path], Mention(module, Access.USE)) for path, module in written)))

    def _read(self, packages: Collection[str]) -> None:
        self._by_package |= {package: _PackageMentions() for package in packages}
        means_its_own = self._users.means_its_own
        in_stubs = (pair for package in packages for pair in self._in_stubs.get(package, ()))
        for name, mention in (*self._resolved(packages), *self._of_unwalked(packages), *in_stubs):
            package_mentions = self._by_package[name.partition(".")[0]]
            if means_its_own(mention.module, name):
                package_mentions.internal[mention.module.snapshot_id].append((name, mention))
            else:
                package_mentions.external.append((name, mention))
        for path, module in self._unresolved(packages):
            if not means_its_own(module, path):
                self._by_package[path.partition(".")[0]].unresolved.append((path, module))

    def _resolved(self, packages: Collection[str]) -> Iterator[tuple[str, Mention]]:
        target, user = _occurrence.target, _occurrence.user_fullname
        access = case(_ACCESS_BY_ROLE, value=_occurrence.role, else_=Access.USE.value)
        is_recursion = func.substr(user + ".", 1, func.length(target) + 1) == target + "."
        modules = {module.name for module in self._users.modules if module.name.partition(".")[0] in packages}
        line = case((among(user, modules), _occurrence.line))
        query = select(target, _occurrence.set_id, access, user, line).distinct().where(~is_recursion, _IS_NOT_LISTED)
        query = query.where(self._users.names_inside(target, packages, _occurrence.set_id, self._by_code_set))
        for name, set_id, way, *place in self._selection.rows(query):
            for module in self._by_code_set.get(set_id, ()):
                yield name, Mention(module, Access(way), *place)

    def _unresolved(self, packages: Collection[str]) -> Iterator[tuple[str, OwnModule]]:
        path = _occurrence.written_path
        query = select(path, _occurrence.set_id).distinct().where(_IS_NOT_LISTED)
        query = query.where(self._users.names_inside(path, packages, _occurrence.set_id, self._by_code_set))
        for written, set_id in self._selection.rows(query.where(func.coalesce(_occurrence.target, "") == "")):
            yield from ((written, module) for module in self._by_code_set.get(set_id, ()))

    def _of_unwalked(self, packages: Collection[str]) -> Iterator[tuple[str, Mention]]:
        """Finds the mentions in modules without occurrences: their imports, and the uses that an old scan stored."""
        if self._unwalked_by_id:
            imports = select(_cross_ref.target, _cross_ref.module_id).where(inside(_cross_ref.target, packages))
            for name, module_id in self._selection.rows(imports):
                yield from ((name, Mention(module, Access.USE)) for module in self._unwalked_by_id.get(module_id, ()))
        if any(self._unwalked_by_use_set):
            uses = select(t.use.c.used, t.use.c.set_id).where(inside(t.use.c.used, packages))
            for name, set_id in self._selection.rows(uses):
                yield from ((name, Mention(module, Access.USE)) for module in self._unwalked_by_use_set.get(set_id, ()))

    def django_settings(self, codebase: Codebase) -> defaultdict[str, set[Mention]]:
        """Finds where a codebase names each member of `django.conf.settings`, by the member's name."""
        access = case(_ACCESS_BY_ROLE, value=_occurrence.role, else_=Access.USE.value)
        query = select(_occurrence.name, _occurrence.set_id, access, _occurrence.user_fullname).distinct()
        is_setting = _occurrence.written_path == "django.conf.settings." + _occurrence.name
        is_setting |= _occurrence.receiver_type == "django.conf.LazySettings"
        modules = grouped((module.code_set_id, module) for module in codebase.walked)
        return grouped(
            (name, Mention(module, Access(way), user))
            for name, set_id, way, user in self._selection.rows(
                query.where(among(_occurrence.set_id, modules), is_setting)
            )
            for module in modules[set_id]
        )

    def follow_paths(self, codebase: Codebase, paths: Collection[str]) -> dict[str, str]:
        """Finds where each dotted path leads through the codebase's re-exports."""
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
                if reached not in codebase.modules:
                    reached = follow_reexports(reached, targets.get, codebase.modules.get).name
            found[path] = reached
        return found

    def without_namesakes(self, candidate: Candidate, mentions: Iterable[Mention]) -> list[Mention]:
        """Drops the mentions by projects that mean their own definition of the same name."""
        return [it for it in mentions if not self.codebases[it.module.snapshot_id].has_namesake(candidate.module)]

    def spellings(self, candidates: Collection[Candidate], snapshot_ids: Collection[int]) -> Spellings:
        """Finds where the snapshots' code has the names of the candidates, without surely meaning something else."""
        found = Spellings({}, {})
        fullnames = grouped((each.name, each.fullname) for each in candidates)
        names = set(fullnames)
        for snapshot_id in snapshot_ids:
            strings = self._strings_of(self.codebases[snapshot_id])
            found.unresolved.update({(snapshot_id, n): f"a string at {strings[n]}" for n in strings.keys() & names})
        keys = (_occurrence.name, _occurrence.set_id, _occurrence.target)
        query = select(*keys, func.min(_occurrence.line)).group_by(*keys)
        query = query.where(
            among(_occurrence.set_id, {s for id_ in snapshot_ids for s in self.codebases[id_].code_set_ids})
        )
        is_open = _occurrence.target.is_(None) | _occurrence.is_inferred
        places = (
            (module.snapshot_id, name, code_path(module.path), line, target is None)
            for name, set_id, target, line in self._selection.rows(
                query.where(is_open, _IS_NOT_LISTED, among(_occurrence.name, names))
            )
            for module in self._by_code_set.get(set_id, ())
            if module.snapshot_id in snapshot_ids and fullnames[name] != {target}
        )
        for snapshot_id, name, path, line, is_unresolved in sorted(places, reverse=True):
            if is_unresolved:
                found.unresolved[snapshot_id, name] = f"an unresolved name at {path}:{line}"
            else:
                found.inferred[snapshot_id, name] = f"{path}:{line}"
        return found

    def _strings_of(self, codebase: Codebase) -> dict[str, str]:
        """Finds the names in a codebase's string arguments, alone or in dotted paths, each with its first place."""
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
