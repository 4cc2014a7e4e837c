"""What a project asks for: its requirements, and where it says that each package comes from."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from typeindex.model.facts import Problem
from typeindex.model.secrets import hidden_requirement
from typeindex.model.text import storable
from typeindex.source.declared.documents import Table, UnreadableError
from typeindex.source.declared.markers import holds
from typeindex.source.declared.versions import VersionSet
from typeindex.source.distributions import normalized

NOT_FETCHED: Final = "dependency_not_fetched"
UNREADABLE: Final = "dependency_unreadable"
_DESCRIBED: Final = "the "
"""How the name of an index starts that is given in words, and not by a URL or a path."""
_PUBLIC_INDEX: Final = re.compile(r"(www\.)?pypi(\.python)?\.org(/pypi)?")
_TORCH_INDEX: Final = re.compile(r"download(-r2)?\.pytorch\.org(/.*)?")
_TORCH_BUILD: Final = re.compile(r"\+(cpu|cu\d+|rocm\d|xpu)[\w.]*")
_TORCH_PACKAGE: Final = re.compile(r"(py|execu)?torch.*|xformers|triton.*|fbgemm.*")
_LOCAL_URL: Final = re.compile(r"(file:/*)?(\$\{PROJECT_ROOT\}|\{root:uri\})/?|file:(//(localhost)?(?=/))?|(?=\.)")


class Role(Enum):
    """What a requirement means for fetching."""

    DECLARED = auto()
    """The project asks for the package, and so for all that it needs."""
    COVERED = auto()
    """The project asks for the package, and its lock file decides what it gets."""
    LOCKED = auto()
    """A lock file lists the package. It also lists what that needs, so the package's own list is not followed."""
    CONSTRAINT = auto()
    """It limits the version, but only if something else needs the package."""


@dataclass(frozen=True)
class Need:
    """One requirement whose marker holds."""

    name: str
    specifier: VersionSet
    source: str
    """The file or the release that asks for it."""
    text: str = ""
    """The requirement as it was written, without passwords."""
    extras: frozenset[str] = frozenset()
    role: Role = Role.DECLARED
    group: str | None = None
    """The extra, group or file for development that asks for it. None if the project always needs it."""
    hashes: frozenset[str] = frozenset()
    """The hashes of the files that may be taken, each as `sha256:HEX`. Empty if any may."""
    is_auxiliary: bool = False
    """An example, a test's data or the docs ask for it. It does not decide the version of what the rest needs."""
    doubted_by: str | None = None
    """A damaged file of its project, which may say that the package comes from another place than the public index."""

    def __str__(self) -> str:
        return f"{self.name}{self.specifier}"

    @property
    def pin(self) -> Version | None:
        return self.specifier.pin

    def allows(self, version: Version | str) -> bool:
        with suppress(ValueError):
            return Version(str(version)) in self.specifier
        return True


@dataclass(frozen=True)
class AtIndex:
    """The package comes from an index."""

    index: str | None
    """Its name, as `index_name` gives it. None for the public one, and so for whichever the user has in its place."""


@dataclass(frozen=True)
class AtPath:
    """The package is a folder or an archive on disk."""

    path: Path
    is_allowed: bool = False
    """It may be read: it lies in the repository, or the user named it."""


@dataclass(frozen=True)
class AtUrl:
    """The package is given in a way that is not followed, such as a git URL."""


Place = AtIndex | AtPath | AtUrl


@dataclass
class Needs:
    """Collects requirements for one Python version, the most important first."""

    python: str
    found: list[Need] = field(default_factory=list)
    inapplicable: list[Need] = field(default_factory=list)
    """The requirements that are declared for another platform or Python."""
    places: dict[str, Place] = field(default_factory=dict)
    """Where each package comes from, by name. Anywhere else, another package may have that name."""
    tied_patterns: dict[str, str] = field(default_factory=dict)
    """Globs of names, such as `acme-*`, each with the index that such packages come from."""
    default_index: str | None = None
    """Where the packages without a place come from, if not from the public index."""
    extra_indexes: dict[str, str] = field(default_factory=dict)
    """Further indexes that any package may come from, each with the file that names it."""
    auxiliary_indexes: set[str] = field(default_factory=set)
    """The `extra_indexes` that only an example, a test's data or the docs name."""
    overridden: set[str] = field(default_factory=set)
    """The packages whose versions the project decides, whatever other packages ask of them."""
    own: set[str] = field(default_factory=set)
    """The names of the projects whose code is scanned."""
    files: list[str] = field(default_factory=list)
    """The files that give the requirements. Under a lock, that is the lock."""
    consulted: set[str] = field(default_factory=set)
    """Further files that were read, such as the project file beside a lock, or one with only settings."""
    damaged: list[str] = field(default_factory=list)
    """The files that could not be read, and that may say where packages come from."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def declared(self) -> list[Need]:
        return [need for need in self.found if need.role in (Role.DECLARED, Role.COVERED)]

    def without_locks(self) -> "Needs":
        """A copy without the locked packages, for a project whose environment says what else it has."""
        return replace(self, found=[need for need in self.found if need.role is not Role.LOCKED])

    def place_of(self, name: str) -> Place:
        tied = (index for pattern, index in self.tied_patterns.items() if fnmatchcase(name, pattern))
        return self.places.get(name) or AtIndex(next(tied, self.default_index))

    def add(
        self,
        text: str,
        source: str,
        *,
        line: int | None = None,
        folder: Path | None = None,
        role: Role = Role.DECLARED,
        group: str | None = None,
        hashes: Iterable[str] = (),
        written: str | None = None,
        for_extras: Collection[str] = (),
        one_of: Collection[str] = (),
    ) -> Need | None:
        """Parses and adds a requirement, and returns it. None if it cannot be read or does not apply.

        A path in it starts at `folder`. `written` is the original, where `text` was translated from another syntax.
        `for_extras` are those that were asked of the package that has this requirement.
        `one_of` has the sides of Poetry's `||`, which `text` cannot say.
        """
        try:
            parsed = Requirement(text)
            name, versions = normalized(parsed.name), str(parsed.specifier).replace("===", "==")
            public = _TORCH_BUILD.sub("", versions) if _TORCH_PACKAGE.fullmatch(name) else versions
            specifier = VersionSet.parse(*(one_of or [public]))
        except (InvalidRequirement, ValueError, RecursionError) as error:
            # The lines after the first quote the text, which may be a secret.
            cause = str(error).partition("\n")[0].partition(": '")[0]
            self.warn(source, UNREADABLE, f"{f'line {line}' if line else 'an entry'} is not a requirement: {cause}")
            return None
        shown = storable(hidden_requirement(written or text).strip())
        allowed = frozenset(hashes if public == versions else ())
        need = Need(name, specifier, source, shown, frozenset(map(normalized, parsed.extras)), role, group, allowed)
        if not holds(str(parsed.marker or ""), self.python, for_extras):
            self.inapplicable += [need] if role in (Role.DECLARED, Role.COVERED) else []
            return None
        self.found.append(need)
        if parsed.url:
            self.places.setdefault(name, place_at(parsed.url, folder))
        return need

    def tie(self, name: str, url: str) -> None:
        """Says that the package comes from the index at this URL."""
        self.places.setdefault(normalized(name), AtIndex(private_index(url)))

    def add_extra_index(self, url: str, source: str) -> None:
        if index := private_index(url):
            self.extra_indexes.setdefault(index, source)

    def apply_overrides(self) -> None:
        """Gives what the project itself declares the versions of its override, as uv does."""
        overrides = [need for need in self.found if need.role is Role.CONSTRAINT and need.name in self.overridden]
        versions = {need.name: need.specifier for need in reversed(overrides)}
        self.found = [
            replace(need, specifier=versions.get(need.name, need.specifier)) if need.role is Role.DECLARED else need
            for need in self.found
        ]

    def warn(self, source: str, code: str, reason: str) -> None:
        self.problems.append(warning(source, code, reason))

    def note_unreadable(self, source: str, error: UnreadableError, *, has_say: bool = True) -> None:
        """Warns of a file that cannot be read at all. It `has_say` unless it belongs to another project."""
        self.warn(source, UNREADABLE, str(error))
        self.damaged += [source] if has_say and error.may_tie else []

    def doubt(self, damaged_file: str) -> None:
        """Marks the requirements as doubted. A constraint fetches nothing, and so holds as it is."""
        self.found = [n if n.role is Role.CONSTRAINT else replace(n, doubted_by=damaged_file) for n in self.found]

    def without_doubted(self) -> "Needs":
        """A copy without the requirements that a public namesake might meet. A hash or a known place rules that out."""
        vouched = {need.name for need in self.found if need.hashes} | self.places.keys()
        return replace(self, found=[need for need in self.found if not need.doubted_by or need.name in vouched])

    def extend(self, other: "Needs", *, is_auxiliary: bool = False) -> None:
        """Adds less important needs. Those of auxiliary projects must come last.

        They have no say in where a package comes from that a main project lists. For any other, their word holds:
        a name that the repository calls private anywhere may be a stranger's on the public index.

        Where `other` has a default index of its own, its packages are tied to that, and theirs may come from it.
        """
        places, indexes = other.places, other.extra_indexes
        if other.default_index and other.default_index != self.default_index and other.found:
            places = {need.name: other.place_of(need.name) for need in other.found} | places
            indexes = indexes | {other.default_index: other.found[0].source}
        if is_auxiliary:
            listed = {need.name for need in self.found if not need.is_auxiliary and need.role is not Role.CONSTRAINT}
            places = {name: place for name, place in places.items() if name not in listed}
            self.auxiliary_indexes |= indexes.keys() - self.extra_indexes.keys()
        self.places = places | self.places
        self.found += [replace(need, is_auxiliary=True) for need in other.found] if is_auxiliary else other.found
        self.inapplicable += other.inapplicable
        self.extra_indexes = indexes | self.extra_indexes
        self.tied_patterns = other.tied_patterns | self.tied_patterns
        if not is_auxiliary:
            self.overridden |= other.overridden
        self.files += other.files
        self.consulted |= other.consulted
        self.damaged += other.damaged
        self.problems += other.problems


def conflict_warning(needs: Iterable[Need], versions: Mapping[str, str]) -> list[Problem]:
    """A warning of the requirements that `versions` do not meet, if there are any.

    There is at most one, since the projects of a monorepo can differ in dozens of pins. Ranges matter more than pins.
    """
    unmet: dict[str, Need] = {}
    for need in sorted(needs, key=lambda need: need.pin is not None):
        if need.name in versions and not need.is_auxiliary and not need.allows(versions[need.name]):
            unmet.setdefault(need.name, need)
    used = "; ".join(f"{name} {versions[name]} for {need.specifier}" for name, need in unmet.items())
    reason = f"some requirements are not met, so the scan uses {used}"
    return [warning(need.source, "dependency_conflict", reason) for need in list(unmet.values())[:1]]


def place_at(url: str, folder: Path | None) -> Place:
    """The place that a requirement's URL names.

    `folder` is where a relative path starts. Without one, no path is followed.
    """
    start = _LOCAL_URL.match(url)
    if start is None or folder is None:
        return AtUrl()
    return path_place(folder, unquote(url[start.end() :].partition("#")[0]))


def place_in(entry: Table, folder: Path) -> Place | None:
    """Where an entry's keys say that a package is, as Poetry, PDM, Pipenv and uv write them. None for an index."""
    if "path" in entry:
        return path_place(folder, str(entry["path"]))
    if "file" in entry and "://" not in str(entry["file"]):
        return path_place(folder, str(entry["file"]))
    return AtUrl() if entry.keys() & {"git", "hg", "svn", "bzr", "url", "file"} else None


def path_place(folder: Path, written: str) -> AtPath:
    return AtPath(Path(os.path.realpath(folder / storable(written))))


def index_name(url: str) -> str:
    """The one spelling of an index, without its scheme, credentials and query."""
    host, slash, path = (
        re.sub(r"^\w+://([^/]*@)?", "", hidden_requirement(url.strip())).partition("?")[0].partition("/")
    )
    return storable(f"{host.lower().removesuffix(':443')}{slash}{path}".rstrip("/").removesuffix("/simple"))


def index_described_as(words: str) -> str:
    """The name for a source of packages that has no URL, such as a file's links. No configuration knows it."""
    return _DESCRIBED + words


def is_described(index: str) -> bool:
    return index.startswith(_DESCRIBED)


def index_host(index: str) -> str:
    """What messages call an index. The rest of a URL may hold a token."""
    return index if is_described(index) or index.startswith(("/", ".")) else index.partition("/")[0]


def private_index(url: str) -> str | None:
    """The name of the index at a URL.

    None for the public index, and for PyTorch's, which has builds of public packages.
    """
    name = index_name(url)
    return None if _PUBLIC_INDEX.fullmatch(name) or is_torch_index(url) else name


def is_torch_index(url: str) -> bool:
    return bool(_TORCH_INDEX.fullmatch(index_name(url)))


def warning(source: str, code: str, reason: str) -> Problem:
    return Problem(storable(source), None, "warning", code, storable(reason))
