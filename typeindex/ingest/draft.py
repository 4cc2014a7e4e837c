"""The records that pass from one stage of an ingest to the next. No stage then imports a later one."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from typeindex.cache.entries import Entry
from typeindex.db.backend import Row
from typeindex.db.facts import FactKind, FactSet
from typeindex.model.facts import Import, Problem
from typeindex.model.permalinks import Permalinks
from typeindex.model.rules import Rules
from typeindex.model.secrets import NO_HINTS, SourceHints
from typeindex.source.distributions import Distribution
from typeindex.source.packages import Fetched
from typeindex.source.workspace import Workspace


@dataclass(slots=True)
class SelectedModule:
    """The cache entry that counts for a module."""

    entry: Entry
    origin: str
    path: str
    """The path of its source, as the index stores it."""
    file: Path
    """Where to look for that source during the ingest. It may not be there."""
    is_test: bool = False
    editable: Distribution | None = None
    """Its package, if that is an editable install and so lists no files."""
    may_read_source: bool = True
    """False if `file` lies behind a link that is not followed."""
    is_scanned: bool = False
    """A scan made the entry, so messages name the source, and not the cache's file."""
    walked_imports: Sequence[Import] | None = None
    hints: SourceHints = NO_HINTS

    @property
    def imports(self) -> Sequence[Import] | None:
        """The module's imports: a scan's, which has more of them, or else mypy's. None if they are unknown."""
        if self.walked_imports is not None:
            return self.walked_imports
        return self.entry.meta.imports if self.entry.meta else None


@dataclass
class Draft:
    """The modules that were selected for a snapshot, before any is decoded or stored."""

    python_version: str | None
    where: str
    """What messages call the input."""
    modules: list[SelectedModule]
    problems: list[Problem]
    reads_sources: bool
    unreached: Sequence[str] = ()
    """The first-party modules and packages that are on disk, and not in the cache."""
    workspace: Workspace | None = None
    """What the scan learned, if a scan made the cache."""
    root: Path | None = None
    """Where mypy ran, for a cache that lies beside its sources."""
    unfound: Sequence[str] = ()
    """The modules that a scanned project imports and mypy did not find."""


@dataclass(slots=True)
class StoredModule:
    """A selected module whose rows are in the database."""

    selected: SelectedModule
    content_digest: str
    """The digest of the entry's bytes, which does not depend on the rules that make rows of them."""
    digest: str
    """The key under which its rows are stored."""
    module_id: int = 0

    @property
    def name(self) -> str:
        return self.selected.entry.module


@dataclass
class Findings:
    """What one stage has learned about the stored modules."""

    facts: dict[FactKind, dict[int, FactSet]] = field(default_factory=dict)
    """The sets of facts, by kind and then by module id. A module is left out where that kind is unknown."""
    problems: list[Problem] = field(default_factory=list)


@dataclass
class NameSets:
    """The sets of public names that a snapshot's modules get."""

    set_ids: dict[int, int] = field(default_factory=dict)
    """The id of each module's set, by module id."""
    new_sets: dict[int, FactSet] = field(default_factory=dict)
    """The sets that were worked out, and not found in the memo `ti_naming`, by set id."""
    memo: dict[int, list[Row]] = field(default_factory=dict)
    """The rows to add to the memo, by the digest of their inputs."""


class AliasSets(NamedTuple):
    """The sets of aliased slots that a snapshot's modules get: slots that have an Any only through an alias."""

    set_ids: dict[int, int]
    """The id of each module's set, by module id."""
    new_sets: dict[int, FactSet]
    """The sets that were worked out, and not taken from another snapshot, by set id."""


class Derived(NamedTuple):
    """The facts that follow from which modules a snapshot holds, and so are no part of its fingerprint."""

    names: NameSets
    aliased_slots: AliasSets


class Library(NamedTuple):
    """The package that runs where a module is used. For a stub, that is the one that it describes."""

    name: str
    version: str | None
    is_lent: bool = False
    """The project does not have it. It came from an environment that only lent its types."""


class Dependency(NamedTuple):
    """A row of `ti_dependency`. The view `dependencies` describes the fields."""

    name: str
    version: str | None
    requirement: str | None
    is_direct: bool
    is_imported: bool | None
    source: str | None
    types: str
    stubs_name: str | None
    stubs_version: str | None
    is_optional: bool
    needed_by: str | None
    import_names: str | None
    requires: str | None = None
    requires_python: str | None = None


@dataclass(frozen=True)
class Packages:
    """The third-party packages of a snapshot."""

    distributions: Mapping[int, Distribution]
    """The package that each module came from. This and `libraries` are keyed by module id."""
    libraries: Mapping[int, Library]
    dependencies: Sequence[Dependency]
    has_declarations: bool
    """Whether the project's own files were read. Only then is it known that a package is not declared."""
    fetched: Fetched | None
    """What fetching found. None unless typeindex chose the versions that the project leaves open."""
    declared_in: Mapping[str, Sequence[str]]
    """The files that declare the project's dependencies, each with its faults."""


@dataclass(frozen=True)
class Inputs:
    """What a snapshot was made from, except the versions of its packages, which `digest` adds."""

    sources: Sequence[str]
    rest: Sequence[object]

    def digest(self, distributions: Iterable[Distribution]) -> str:
        parts = [list(self.sources), sorted({tuple(found) for found in distributions}), *self.rest]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Content:
    """All that a snapshot holds, except what is `Derived` from its modules."""

    modules: Sequence[StoredModule]
    facts: Mapping[FactKind, Mapping[int, FactSet]]
    packages: Packages
    problems: Sequence[Problem]
    unreached: Sequence[str]
    inputs: Inputs
    rules: Rules
    entry_points: Sequence[str] = ()
    source_digest: str | None = None
    """This and `recipe` are those of a scan's workspace."""
    recipe: str | None = None

    @property
    def inputs_digest(self) -> str:
        return self.inputs.digest(self.packages.distributions.values())

    @property
    def is_scan(self) -> bool:
        return bool(self.rules.mypy)


@dataclass(frozen=True)
class Placement:
    """Where a snapshot goes in its project."""

    label: str | None
    python_version: str | None
    taken_at: datetime
    is_dated: bool
    """The user gave the time."""
    make_current: bool
    replace: bool
    git_commit: str | None
    is_library: bool
    permalinks: Permalinks | None
    committed_at: datetime | None = None
    has_edits: bool = False
