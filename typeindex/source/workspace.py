"""What a scan leaves for an ingest to read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from typeindex.model.code import InferenceInput, ModuleCode
from typeindex.model.facts import Import, Problem
from typeindex.source.distributions import Distribution
from typeindex.source.packages import ProjectPackages


@dataclass(frozen=True)
class Places:
    """Where a scan's files are, and what the index calls them."""

    top: Path
    """Where mypy runs."""
    foreign: tuple[Path, ...]
    """The folders of installed packages. They may lie below `top`, or be it."""
    lasting_name: Callable[[Path], str]
    """Gives the name to store for a file that is not named from `top`."""

    def shown(self, path: Path) -> str:
        if path.is_relative_to(self.top) and not (self._inner and self._inner & {path, *path.parents}):
            return path.relative_to(self.top).as_posix()
        return self.lasting_name(path)

    def scrubbed(self, text: str) -> str:
        """A text with its paths as the index has them."""
        for prefix, shown in self._prefixes.items():
            text = text.replace(prefix, shown)
        return text

    # Both are worked out once, since each of hundreds of wheels has a folder.
    @cached_property
    def _inner(self) -> set[Path]:
        return {folder for folder in self.foreign if folder.is_relative_to(self.top)}

    @cached_property
    def _prefixes(self) -> dict[str, str]:
        folders = sorted({self.top, *self.foreign}, reverse=True)
        return {f"{folder}/": self.shown(folder / "x").removesuffix("x") for folder in folders}


@dataclass(frozen=True)
class Workspace:
    """A finished run of mypy by a scan: where its files are, what it was asked to check, and what it found."""

    places: Places
    subject: str
    """What was scanned, for messages."""
    package: str | None
    """The name of the package; None for a source tree."""
    version: str | None
    cache: Path
    """mypy's folder for the Python version. It holds the modules of this run, and no others."""
    files: Mapping[Path, str]
    """The files that mypy was asked to check, with their modules."""
    own_modules: frozenset[str]
    """The modules of `files`, their packages, and the project's other modules that they import."""
    blanked: frozenset[Path]
    """Files that mypy was shown as empty. Their entries say nothing true."""
    code: Mapping[str, ModuleCode]
    """What the walk found in each of the project's own modules, by name."""
    is_test: Callable[[Path, str], bool]
    """Tells whether a file is a test, from its path relative to `places.top` and its module."""
    editable: Mapping[Path, Distribution]
    """The packages that are installed by reference, by the folder or the file that holds their modules."""
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    """For the summary: which roots and which environment were used."""
    entry_points: tuple[str, ...] = ()
    """The dotted paths that the project declares as scripts or plugins."""
    packages: ProjectPackages = field(default_factory=ProjectPackages)
    unfound: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By own module: the names in its imports that are no modules, such as `a.b` for `from a import b`."""
    imports: Mapping[str, Sequence[Import]] = field(default_factory=dict)
    """By each module that was walked: all its imports, also those that mypy passes over."""
    inference_inputs: Mapping[str, InferenceInput] = field(default_factory=dict)
    """By each module that was walked. They are apart from `code`, which need not be in memory during inference."""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """The modules as which mypy checked the sources beside stubs, each with its stub's. They are not indexed."""
    source_digest: str = ""
    """A digest of the project's own files, with those that were left out."""
    recipe: str | None = None
    """How to find the same files and dependencies again."""
    only_api: bool = False
    """Whether the tests and the bodies of functions were left out."""

    @property
    def read_files(self) -> list[Path]:
        """`files`, and the sources beside the stubs among them."""
        stubs = set(self.stand_ins.values())
        return [*self.files, *(file.with_suffix(".py") for file, module in self.files.items() if module in stubs)]

    def scrubbed(self, text: str) -> str:
        return self.places.scrubbed(text)
