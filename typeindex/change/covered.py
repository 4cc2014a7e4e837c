"""Which modules a diff covers, and whether one that is absent is really gone."""

import fnmatch
from collections.abc import Sequence

from sqlalchemy import select

from typeindex.cache import versions
from typeindex.change.surface import ApiModule, ComparedSnapshot
from typeindex.db import tables as t
from typeindex.errors import InputError
from typeindex.model.facts import ANY_MODULE, FIRST_PARTY
from typeindex.model.paths import is_within, is_within_any


def covered_names(
    old: ComparedSnapshot, new: ComparedSnapshot, packages: Sequence[str], globs: Sequence[str]
) -> set[str]:
    modules = [*old.modules.values(), *new.modules.values()]
    # A test is no public API, unless the user asks for nothing else.
    tests = {module.name for module in modules if module.is_test}
    if not packages and not globs:
        if names := {module.name for module in modules if module.origin == FIRST_PARTY}:
            return names - tests
        raise InputError("neither snapshot has a first-party module. Choose some with `packages=` or `modules=`.")
    found = {package: {m.name for m in modules if is_within(m.name, package)} for package in packages}
    found |= {glob: {m.name for m in modules if fnmatch.fnmatchcase(m.name, glob)} for glob in globs}
    if unmatched := [pattern for pattern, names in found.items() if not names]:
        raise InputError(f"neither snapshot has a module that matches {unmatched[0]!r}.")
    return set().union(*(names - tests or names for names in found.values()))


class AbsentModules:
    """Tells whether a module that a snapshot lacks is gone, or may only have been missed."""

    def __init__(self, side: ComparedSnapshot) -> None:
        snapshot_id, p = side.snapshot.snapshot_id, t.problem.c
        problems = side.selection.rows(select(p.module, p.severity, p.code).where(p.snapshot_id == snapshot_id))
        self._lost = {module for module, severity, _ in problems if severity == "error"}
        self._deleted = {module for module, _, code in problems if code == "stale"}
        unreached = select(t.unreached.c.module).where(t.unreached.c.snapshot_id == snapshot_id)
        self._unreached = {module for (module,) in side.selection.rows(unreached)}
        own = [module.mypy_version for module in side.modules.values() if module.origin == FIRST_PARTY]
        self._caches_all = bool(own) and all(v and versions.release(v) >= versions.CACHES_ERRORS for v in own)

    def why_not_surely_gone(self, module: ApiModule) -> str | None:
        """Why the module may still exist. None only if something shows that it is gone."""
        is_unchecked = ANY_MODULE in self._unreached and module.name not in self._deleted
        return self.sign_that_it_exists(module) or (
            "perhaps not given to mypy: no sources were at hand" if is_unchecked else None
        )

    def sign_that_it_exists(self, module: ApiModule) -> str | None:
        """What suggests that the module still exists, if anything. That no sources were at hand suggests nothing."""
        if module.name in self._deleted:
            return None
        if self._lost & {module.name, None}:
            return "perhaps lost at ingest"
        if module.origin != FIRST_PARTY or is_within_any(module.name, self._unreached):
            return "perhaps not reached by mypy"
        return None if self._caches_all else "perhaps not cached: before 1.19, mypy skips modules with errors"
