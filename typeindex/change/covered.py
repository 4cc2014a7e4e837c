"""Which modules a diff covers, and whether one that is absent is really gone."""

import difflib
import fnmatch
from collections.abc import Sequence

from sqlalchemy import select

from typeindex.cache import versions
from typeindex.change.surface import ApiModule, ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.model.facts import ANY_MODULE, FIRST_PARTY
from typeindex.model.paths import PYTHON_SUFFIXES, is_within, is_within_any, parents, top_package
from typeindex.model.text import listed
from typeindex.query.losses import find_losses
from typeindex.scan.recipes import Recipe
from typeindex.source.distributions import normalized


class ChosenPackages:
    """What the names in `packages=` mean. One that is no module's may be a distribution's, such as `pyyaml`."""

    def __init__(self, sides: Sequence[ComparedSnapshot], given: Sequence[str]) -> None:
        self.given = given
        self.imported: list[str] = []
        """The packages as code imports them."""
        self.notes: list[str] = []
        self._distributions: set[str] = set()
        modules = {name for side in sides for name in side.modules}
        for package in given:
            if any(is_within(module, package) for module in modules):
                self.imported.append(package)
                if glob := next((it for it in _excluded(sides) if _names_top_package(it, package)), None):
                    note = (
                        f"The scan excluded {glob!r}, so it may have only the modules of {package} that code imports."
                    )
                    self.notes.append(note)
                continue
            # A package that both sides lack must not be taken for the distribution of the same name.
            if reason := _why_lacking(sides, package):
                raise InputError(f"neither snapshot has a module that matches {package!r}. {reason}")
            installed = {name for side in sides for name in _installed_by(side, package)}
            outermost = sorted(name for name in installed if installed.isdisjoint(parents(name)))
            self.imported += outermost or [package]
            if outermost:
                self._distributions.add(normalized(package))
                self.notes.append(f"{package} is taken to mean {listed(outermost)}.")

    def means_project_of(self, side: ComparedSnapshot) -> bool:
        """Whether one of the names stands for all of a snapshot's own code."""
        return normalized(side.snapshot.project) in self._distributions

    def recorded_packages(self, side: ComparedSnapshot) -> list[str]:
        """The packages that the chosen distributions install for a snapshot, whether or not it holds them."""
        if not self._distributions:
            return []
        c = t.dependency.c
        query = select(c.import_names).where(c.snapshot_id == side.snapshot.snapshot_id)
        rows = side.selection.rows(query.where(among(c.name, self._distributions)))
        # A namespace package is shared, so what is lost in it may be another distribution's. It counts all the same.
        return [package for (packages,) in rows for package in (packages or "").split()]


def _why_lacking(sides: Sequence[ComparedSnapshot], package: str) -> str | None:
    """Why the snapshots hold nothing of a package, if something shows that it exists."""
    snapshots = {side.snapshot.snapshot_id: side.snapshot for side in sides}
    losses = find_losses(sides[0].selection.connection, snapshots)
    if lost := sorted({loss.path for loss in losses if loss.module and is_within(loss.module, package)}):
        return f"mypy could not read, or did not reach, {listed(lost)}. Mend that, and scan or ingest again."
    # The package is absent, so any folder of its name is a likely cause.
    globs = (it for it in _excluded(sides) if _names_in(it)[-1] == package or _names_top_package(it, package))
    glob = next(globs, None)
    return glob and f"The scan excluded {glob!r}."


def _excluded(sides: Sequence[ComparedSnapshot]) -> list[str]:
    """The globs of the paths that either scan left out."""
    c, ids = t.snapshot.c, [side.snapshot.snapshot_id for side in sides]
    recipes = sides[0].selection.rows(select(c.recipe).where(among(c.id, ids), c.recipe.is_not(None)))
    return [glob for (text,) in recipes for glob in Recipe.parse(text).excluded if not glob.startswith("!")]


def _names_in(glob: str) -> list[str]:
    """The names in a glob of paths, such as `src` and `core` in `src/core/*`."""
    stems = (part.removesuffix(".pyi").removesuffix(".py") for part in glob.split("/"))
    return [stem for stem in stems if stem.strip("*") not in ("", "__init__")] or [""]


def _names_top_package(glob: str, package: str) -> bool:
    """Whether a glob matches the package where one most often lies: at the top, or in `src`."""
    *folders, name = _names_in(glob)
    return folders in ([], ["src"]) and fnmatch.fnmatchcase(package, name)


def _installed_by(side: ComparedSnapshot, distribution: str) -> list[str]:
    """A snapshot's modules of a distribution, without the namespace packages that it shares with others."""
    link, name = t.snapshot_module.c, normalized(distribution)
    is_its = (link.library == name) | (link.distribution == name)
    if normalized(side.snapshot.project) == name:
        is_its |= (link.origin == FIRST_PARTY) & ~link.is_test
    query = select(link.module_id, link.path).where(link.snapshot_id == side.snapshot.snapshot_id, is_its)
    return [
        side.by_id[module_id].name for module_id, path in side.selection.rows(query) if path.endswith(PYTHON_SUFFIXES)
    ]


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
        close = difflib.get_close_matches(unmatched[0], {top_package(module.name) for module in modules}, cutoff=0.75)
        advice = f" Did you mean {' or '.join(close)}?" if close else ""
        raise InputError(f"neither snapshot has a module that matches {unmatched[0]!r}.{advice}")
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
