"""Finds the modules and packages that snapshots are known to lack. `gaps.py` says which matter to a question."""

import fnmatch
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import Enum, auto
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from typeindex.analysis.slots import missing_package
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import ANY_MODULE, FIRST_PARTY, STDLIB, THIRD_PARTY, missing_import_reason
from typeindex.model.paths import (
    PYTHON_SUFFIXES,
    is_package,
    is_test_module,
    is_within,
    origin_of,
    parents,
    top_package,
    with_parents,
)
from typeindex.model.rules import Rules
from typeindex.query.records import Snapshot

_UNCACHED_CODE: Final = "uncached"
_link, _module, _problem = t.snapshot_module.c, t.module.c, t.problem.c


class LossKind(Enum):
    """Why a snapshot lacks a module."""

    FAILED = auto()
    """It could not be read or checked, and the `problems` view has an error for it."""
    UNCACHED = auto()
    """It has errors, and before 1.19 mypy does not cache such a file."""
    EMPTIED = auto()
    """An older scan stored it without its definitions."""
    UNREACHED = auto()
    """It lay on disk among the project's code, and mypy did not reach it."""
    NEIGHBOUR = auto()
    """It is unreached and beside the project's packages, as a `setup.py` is. It matters only if a question names it."""


class Loss(NamedTuple):
    """A file that a snapshot lacks. If nothing shows its `origin`, it counts as first-party."""

    snapshot_id: int
    path: str
    module: str | None
    kind: LossKind
    origin: str

    @property
    def is_test(self) -> bool:
        return self.origin == FIRST_PARTY and is_test_module(self.module or "", self.path)

    @property
    def is_neighbour(self) -> bool:
        return self.kind is LossKind.NEIGHBOUR

    def matches(self, glob: str) -> bool:
        """Whether a glob may mean the module. What mypy did not reach may be a package, with modules of any name."""
        if self.kind in (LossKind.UNREACHED, LossKind.NEIGHBOUR) and glob.startswith(f"{self.module}."):
            return True
        return self.module is None or fnmatch.fnmatchcase(self.module, glob)


class MissingPackage(NamedTuple):
    """A package that first-party code imports and mypy did not find."""

    snapshot_id: int
    package: str
    namespaces: list[str]
    """The namespace packages that it would be in."""
    is_needed: bool
    """False if it is imported only dynamically, or for another platform or Python, so that no scan would fetch it."""

    def is_meant_by(self, name: str) -> bool:
        """Whether a dotted path, or a glob for one, leads into the package."""
        if "*" in name:
            return any(fnmatch.fnmatchcase(self.package.lower(), part) for part in with_parents(name.lower()))
        return is_within(name, self.package) or name in self.namespaces


def find_losses(connection: Connection, snapshots: Mapping[int, Snapshot]) -> list[Loss]:
    """Finds all the modules that the snapshots lack, of any origin. `snapshots` has them by their ids."""
    recorded = _recorded(connection, snapshots)
    return [*recorded, *_emptied(connection, snapshots), *_unreached(connection, snapshots, recorded)]


def _recorded(connection: Connection, snapshots: Mapping[int, Snapshot]) -> list[Loss]:
    """Finds the losses that the `problems` view records."""
    query = select(_problem.snapshot_id, _problem.path, _problem.module, _problem.code)
    is_loss = (_problem.severity == "error") | (_problem.code == _UNCACHED_CODE)
    rows = connection.execute(query.where(among(_problem.snapshot_id, snapshots), is_loss)).all()
    origins: dict[tuple[int, str], str] = {}
    if tops := {top_package(row.module) for row in rows if row.module and row.code != _UNCACHED_CODE}:
        held = select(_link.snapshot_id, _module.top_package, _link.origin).distinct()
        held = held.join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
        held = held.where(among(_link.snapshot_id, {row.snapshot_id for row in rows}))
        for snapshot_id, top, origin in connection.execute(held.where(among(_module.top_package, tops))):
            if origins.get((snapshot_id, top)) != FIRST_PARTY:
                origins[snapshot_id, top] = origin

    def origin_of_loss(snapshot_id: int, path: str, module: str | None, kind: LossKind) -> str:
        """Tells a source file's origin from its path, and a cache entry's from the rest of its package."""
        top = top_package(module or "")
        known = origins.get((snapshot_id, top))
        if kind is LossKind.UNCACHED or known == FIRST_PARTY:
            return FIRST_PARTY
        if path.endswith(PYTHON_SUFFIXES):
            is_installed = origin_of(module or "", path) == THIRD_PARTY
            is_subject = snapshots[snapshot_id].is_library and not known
            return THIRD_PARTY if is_installed and not is_subject else FIRST_PARTY
        return known or (STDLIB if top in sys.stdlib_module_names else FIRST_PARTY)

    found = []
    for id_, path, name, code in rows:
        kind = LossKind.UNCACHED if code == _UNCACHED_CODE else LossKind.FAILED
        found.append(Loss(id_, path, name, kind, origin_of_loss(id_, path, name, kind)))
    return found


def _emptied(connection: Connection, snapshots: Mapping[int, Snapshot]) -> list[Loss]:
    """Finds the files that an older scan stored without definitions and did not walk."""
    rules = {id_: Rules.parse(snapshot.rules) for id_, snapshot in snapshots.items()}
    if not (
        ids := [id_ for id_, each in rules.items() if each.mypy and not (each.walks_all_code or each.reads_only_api)]
    ):
        return []
    query = select(_link.snapshot_id, _link.path, _module.name)
    query = query.join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
    query = query.where(among(_link.snapshot_id, ids), _link.origin == FIRST_PARTY, _link.path.like("%.py"))
    query = query.where(_link.code_set_id.is_(None), _module.symbol_count == 0, _module.cross_ref_count == 0)
    return [Loss(id_, path, name, LossKind.EMPTIED, FIRST_PARTY) for id_, path, name in connection.execute(query)]


def _unreached(connection: Connection, snapshots: Collection[int], recorded: Iterable[Loss]) -> list[Loss]:
    """Finds the files that lay on disk beside a cache's modules and are not in it, unless they are `recorded`."""
    c = t.unreached.c
    query = select(c.snapshot_id, c.module).where(among(c.snapshot_id, snapshots), c.module != ANY_MODULE)
    known = {(loss.snapshot_id, name) for loss in recorded for name in with_parents(loss.module or "")}
    rows = [(id_, name) for id_, name in connection.execute(query) if (id_, name) not in known]
    flat = _with_plain_modules(connection, {id_ for id_, name in rows if "." not in name})
    kinds = (LossKind.UNREACHED if "." in name or id_ in flat else LossKind.NEIGHBOUR for id_, name in rows)
    return [
        Loss(id_, f"{name.replace('.', '/')}.py", name, kind, FIRST_PARTY)
        for (id_, name), kind in zip(rows, kinds, strict=True)
    ]


def _with_plain_modules(connection: Connection, snapshot_ids: Collection[int]) -> set[int]:
    """Finds the snapshots with first-party code outside any package.

    What lies beside such code is part of the project.
    """
    if not snapshot_ids:
        return set()
    query = select(_link.snapshot_id, _link.path)
    query = query.join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
    query = query.where(among(_link.snapshot_id, snapshot_ids), _link.origin == FIRST_PARTY, ~_link.is_test)
    rows = connection.execute(query.where(_module.name == _module.top_package))
    return {id_ for id_, path in rows if path.endswith(".py") and not is_package(path)}


def find_missing_packages(
    connection: Connection, snapshots: Mapping[int, Snapshot], is_importer: ColumnElement[bool]
) -> list[MissingPackage]:
    """Finds the packages that mypy did not find for the modules whose links meet the condition `is_importer`."""
    c = t.import_.c
    query = select(_link.snapshot_id, c.imported).distinct()
    query = query.join_from(t.snapshot_module, t.import_, c.set_id == _link.import_set_id)
    imports = connection.execute(query.where(is_importer, c.is_suppressed)).all()
    wanted = {part for _, imported in imports for part in with_parents(imported)}
    held = select(_link.snapshot_id, _module.name, _link.path)
    held = held.join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
    held = held.where(among(_link.snapshot_id, snapshots), among(_module.name, wanted))
    paths: dict[int, dict[str, str]] = defaultdict(dict)
    for snapshot_id, name, path in connection.execute(held):
        paths[snapshot_id][name] = path
    missing = {(id_, missing_package(name, paths[id_])) for id_, name in imports if name not in paths[id_]}
    warned = _warned_packages(connection, snapshots)
    walked = {id_ for id_, snapshot in snapshots.items() if Rules.parse(snapshot.rules).walks_all_code}
    return [
        MissingPackage(
            id_,
            package,
            [part for part in parents(package) if not paths[id_][part].endswith(PYTHON_SUFFIXES)],
            id_ not in walked or (id_, top_package(package)) in warned,
        )
        for id_, package in missing
    ]


def _warned_packages(connection: Connection, snapshot_ids: Collection[int]) -> set[tuple[int, str]]:
    """Finds the top packages with a `missing_import`, by snapshot. Only this platform's imports give one."""
    query = select(_problem.snapshot_id, _problem.reason).where(_problem.code == "missing_import")
    rows = connection.execute(query.where(among(_problem.snapshot_id, snapshot_ids)))
    before, _, after = missing_import_reason(ANY_MODULE).partition(ANY_MODULE)
    return {(id_, top_package(reason.removeprefix(before).removesuffix(after))) for id_, reason in rows}
