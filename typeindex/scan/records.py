"""The records that pass between the stages of a scan."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from typeindex.model.code import ModuleCode
from typeindex.model.facts import Problem
from typeindex.source.bounds import Bounds
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.distributions import Distribution
from typeindex.source.files import is_folder, is_regular
from typeindex.source.packages import ProjectPackages

Batch = Mapping[str, Sequence[Path]]
"""The folders of a batch's projects, by the names of their packages."""


@dataclass(frozen=True)
class ScanRequest:
    """What to scan, and how. Exactly one of `path`, `package` and `requirement` is given."""

    path: Path | None = None
    package: str | None = None
    requirement: str | None = None
    commit: str | None = None
    """Scan `path` as it was in this commit, and not as it is in the work tree."""
    sparse: bool = False
    """Whether to leave out of `commit` what the work tree's sparse checkout does."""
    roots: tuple[Path, ...] = ()
    exclude: tuple[str, ...] = ()
    env: Path | None = None
    deps: bool = False
    python: str | None = None
    trust_config: bool = False
    use_cache: bool = True
    timeout: float | None = None
    """The seconds allowed for fetching its dependencies and running mypy."""
    requirements: tuple[Path, ...] = ()
    """The user's requirements files.

    Like `constraints` and `roots`, they are relative to `path` or to the current folder.
    """
    constraints: tuple[Path, ...] = ()
    as_of: datetime | None = None
    committed_at: datetime | None = None
    """The time of `commit`, which serves where no `as_of` is given."""
    any_index: bool = False
    prefer_checkouts: bool = False
    added_stubs: bool = True
    """Whether fetching adds the well-known stubs of the libraries that have no types."""
    batch: Batch = field(default_factory=dict, hash=False)
    only_api: bool = False
    """Read only what `impact` and `diff` need of a release: neither its tests nor the bodies of its functions."""
    pins: tuple[str, ...] = ()
    """Further constraints, which hold the dependencies at the versions of an earlier scan."""
    active: Path | None = None
    """The environment that was active in an earlier scan. It takes the place of the one that is active now."""
    original: "ScanRequest | None" = None
    """What was asked for, if `path` is only a temporary copy of a commit."""

    def deadline(self) -> float | None:
        """When the time is up if it starts now, by `time.monotonic`."""
        return None if self.timeout is None else time.monotonic() + self.timeout


def absolute_request(request: ScanRequest) -> ScanRequest:
    """The same request, for a process that has another current folder."""
    project = request.path and (request.path if is_folder(request.path) else request.path.parent)

    def located(paths: tuple[Path, ...]) -> tuple[Path, ...]:
        """Makes a path absolute if only the current folder has it. Any other stays relative to the project."""
        return tuple(
            path.absolute() if project is None or (path.exists() and not (project / path).exists()) else path
            for path in paths
        )

    wanted = request.requirement
    return replace(
        request,
        path=request.path and request.path.absolute(),
        requirement=str(Path(wanted).absolute())
        if wanted and wanted.endswith(".whl") and is_regular(Path(wanted))
        else wanted,
        env=request.env and request.env.absolute(),
        roots=located(request.roots),
        requirements=located(request.requirements),
        constraints=located(request.constraints),
    )


@dataclass(frozen=True)
class DependencySettings:
    """What `[tool.typeindex]` says of dependencies. Paths are relative to the layout's top."""

    requirements: tuple[Path, ...] = ()
    constraints: tuple[Path, ...] = ()
    as_of: datetime | None = None
    added_stubs: bool = True


@dataclass(frozen=True)
class Layout:
    """Which files a scan checks, and what their modules are called. All paths but `top` are relative to `top`."""

    top: Path
    """The folder in which mypy runs."""
    files: Mapping[Path, str]
    """The files to index, each with its module. No two have the same."""
    roots: tuple[Path, ...]
    """The folders from which top-level modules are imported, in the order of the search."""
    projects: tuple[Path, ...] = ()
    """The folders that hold a `pyproject.toml`, a `setup.cfg` or a `setup.py`."""
    test_globs: tuple[str, ...] | None = None
    """The patterns of `[tool.typeindex] tests`. None if pytest's conventions decide."""
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    """For the summary: which roots were used."""
    dependency_settings: DependencySettings = field(default_factory=DependencySettings)
    bounds: Bounds | None = None
    """Where its links may lead. None for an installed package."""
    beside_stubs: tuple[Path, ...] = ()
    """The sources that are not among `files`, since a stub beside them is."""
    excluded: tuple[str, ...] = ()
    """The patterns of `exclude=` and of the project's settings."""
    reader: ProjectReader = field(default_factory=ProjectReader, compare=False, repr=False)
    """It holds the project files that were read to find the layout, so that later stages need not read them again."""


@dataclass(frozen=True)
class Environment:
    """Where a scan's dependencies are."""

    sites: tuple[Path, ...]
    """The folders to search, in order."""
    python: str | None = None
    """The version to check for. None for the Python that runs typeindex."""
    identity: str = ""
    """A name that is the same from one scan to the next, even after an upgrade. It is part of the kept cache's key."""
    editable: Mapping[Path, Distribution] = field(default_factory=dict)
    """The packages that are installed by reference, by the folder or the file that holds their modules."""
    masked: frozenset[Path] = frozenset()
    """Files and folders directly in `sites` that mypy is not to see."""
    packages: ProjectPackages = field(default_factory=ProjectPackages)
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    """For the summary: which environment was used."""
    added_sites: tuple[Path, ...] = ()
    """The `sites` that hold added stubs. No plugin is loaded from them."""


@dataclass(frozen=True)
class RunningCheck:
    """A run of mypy that is under way, in a cache that holds nothing from an earlier scan."""

    top: Path
    """The folder in which it runs."""
    cache: Path
    """mypy's cache folder, in which it makes one for the Python version."""
    modules: Mapping[str, Path]
    """The file of each module that it was asked to check, but for the blanked ones."""
    blanked: frozenset[Path]
    """Files that it is shown as empty."""
    newly_walked: Callable[[], Mapping[str, ModuleCode]]
    """The code of the project's modules that it has finished since the last call."""
    has_new_libraries: Callable[[], bool]
    """Whether it has come upon a library of which no scan has left an entry."""
    ends_within: Callable[[float], bool]
    """Waits that many seconds at most, and tells whether mypy has ended."""


class PutOff(Exception):
    """Other scans are checking most of a project's libraries, so its own scan will be quicker later."""


Meanwhile = Callable[[RunningCheck], None]
"""Work for the process that would only wait for mypy."""
