"""What a scan leaves on disk for an ingest to read."""

from dataclasses import dataclass
from pathlib import Path

from typeindex.model.facts import Problem


@dataclass(frozen=True)
class Places:
    """The temporary folders of a scan, and the lasting names of what is in them."""

    temporary: Path
    original: Path
    """The folder that `copy` was made from."""
    prefix: str
    """What stands before a copied file's relative path, in the index."""

    @property
    def copy(self) -> Path:
        """Where mypy runs."""
        return self.temporary / "copy"

    @property
    def cache(self) -> Path:
        return self.temporary / "cache"

    def shown(self, path: Path) -> str:
        if path.is_relative_to(self.copy):
            return self.prefix + path.relative_to(self.copy).as_posix()
        return (path.relative_to(self.temporary) if path.is_relative_to(self.temporary) else path).as_posix()

    def scrubbed(self, text: str) -> str:
        return text.replace(f"{self.copy}/", self.prefix).replace(f"{self.temporary}/", "")


@dataclass(frozen=True)
class Workspace:
    """A finished run of mypy by a scan: where its files are, and what it was asked to check."""

    places: Places
    subject: str
    """What was scanned, for messages."""
    package: str | None
    """The name of the package; None for a source tree."""
    version: str | None
    files: dict[Path, str]
    """The copies that mypy was asked to check, with their modules."""
    blanked: frozenset[Path]
    """Files that mypy was shown as empty. Their entries say nothing true."""
    problems: tuple[Problem, ...]
    may_skip_bodies: bool
    """A trusted configuration has `ignore_errors`, under which mypy does not look into functions."""
