"""The kinds of input, and the job that ingests one of them into a project."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.records import Ingested, Options
from typeindex.model.secrets import hidden_message
from typeindex.scan.records import ScanRequest
from typeindex.source.workspace import Workspace


@dataclass(frozen=True)
class CacheInput:
    """A cache where mypy left it."""

    folders: dict[str, Path]
    """The cache's subfolders, keyed by Python version."""
    source_root: Path
    """Where mypy ran, and so where the relative paths in it start."""


@dataclass(frozen=True)
class DetachedInput:
    """A cache that is known to be away from its sources, as one from an archive is."""

    folders: dict[str, Path]


@dataclass(frozen=True)
class LooseInput:
    """Data files outside a cache, which make one snapshot."""

    files: tuple[Path, ...]


@dataclass(frozen=True)
class ArchiveInput:
    """A packed file, which may hold caches and loose files."""

    file: Path


@dataclass(frozen=True)
class ScanInput:
    """Code that mypy has yet to check."""

    request: ScanRequest
    may_be_put_off: bool = False
    """Whether its batch has other work to do, should it have to wait for another scan."""


@dataclass(frozen=True)
class RepositoryPlace:
    """Where a scan's paths start in a git repository."""

    work_tree: Path
    folder: str
    """The path from the repository's top; empty for the top itself."""


@dataclass(frozen=True)
class ScannedInput:
    """The cache that a scan made, with all else that it learned."""

    workspace: Workspace
    place: RepositoryPlace | None = None


Input = CacheInput | DetachedInput | LooseInput | ArchiveInput | ScanInput | ScannedInput


@dataclass(frozen=True)
class Job:
    """One input, with the project that it goes into."""

    input: Input
    where: str
    """What messages call the input."""
    project: ProjectName
    options: Options
    scrubbed: Callable[[str], str] = str
    """Rewrites a message, so that it names the user's paths and not temporary folders."""

    def failed(self, message: str) -> Ingested:
        label, path = self.options.label, self.scrubbed(self.where)
        return Ingested(self.project.name, "failed", path, label=label, message=hidden_message(self.scrubbed(message)))
