"""What a scan and its child process tell each other. The child starts often, so this imports little."""

import io
import pickle
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, Final, NamedTuple

from typeindex.model.code import CallArgument, CallSite, InferenceInput, ModuleCode, Occurrence, Use
from typeindex.model.constructs import Construct
from typeindex.model.facts import Import

MYPY_SERIES: Final = "2.5"
"""The child uses mypy's internals, which hold only within a minor version."""
STAND_IN: Final = "__beside_stub__"
"""Ends the name of the module as which mypy checks a source that has a stub beside it. The index never shows it."""
_ROW_CLASSES: Final[Mapping[str, Any]] = {
    "occurrences": Occurrence,
    "calls": CallSite,
    "arguments": CallArgument,
    "uses": Use,
    "constructs": Construct,
}

Fallbacks = dict[str, list[tuple[str, str | None]]]
"""By a name that a module imports in several ways: each module that it comes from, with the name there, if any."""


class Purpose(Enum):
    """What a run of mypy is for."""

    CODE = auto()
    """A scan, which walks the project's code."""
    API = auto()
    """A scan that needs only the definitions."""
    ERRORS = auto()
    """A further check of a scanned project, which needs only mypy's errors."""


class SharedStorePlace(NamedTuple):
    """Where scans share their libraries' entries."""

    folder: str
    logic_digest: str
    """Scans share only with those that have the same."""
    most_bytes: int


class CheckRequest(NamedTuple):
    """One run of mypy. Relative paths start at the folder in which it runs."""

    sources: Mapping[str, str]
    """The module of each file."""
    roots: tuple[str, ...]
    sites: tuple[str, ...]
    owners: Mapping[str, bool]
    """Whether each of these absolute paths holds the project's own code. For other files the nearest decides."""
    python: str | None
    config: str | None
    """The name of mypy's configuration file. Only with one does any of the project's code run."""
    plugin_path: tuple[str, ...]
    """Where the configuration's plugins are imported from."""
    folder: str
    """The folder for mypy's cache and the journal."""
    blanked: frozenset[str] = frozenset()
    """The absolute paths of the files that mypy is to see as empty."""
    hidden: frozenset[str] = frozenset()
    """The absolute paths of the files that mypy is not to see."""
    skipped: frozenset[str] = frozenset()
    """The modules that count as missing."""
    masked: frozenset[str] = frozenset()
    """Files and folders directly in `sites` that mypy is not to see."""
    beside_stubs: tuple[str, ...] = ()
    """The `.py` files that lie beside a `.pyi` among the `sources`."""
    bounds: tuple[tuple[str, tuple[str, ...] | None], ...] = ()
    """Folders, each with where its links may lead, or None for anywhere. The nearest decides."""
    purpose: Purpose = Purpose.CODE
    without_inferred: tuple[str, ...] = ()
    """The packages whose variables count as Any unless they have an annotation."""
    shared: SharedStorePlace | None = None
    """None for a run that shares nothing."""
    unshared: tuple[str, ...] = ()
    """The folders of libraries that last for this check alone."""
    may_yield: bool = False
    """Whether the run ends with `Claimed` if most of its work is libraries that other scans are checking."""


class BlockerKind(Enum):
    """How a file stops mypy."""

    ERROR = auto()
    """It has an error that mypy cannot go on from, such as one of syntax."""
    CRASH = auto()
    SHADOWS = auto()
    """It hides a library module that mypy needs."""
    FOUND_TWICE = auto()
    """An import leads to it under a second module name."""


class Blocker(NamedTuple):
    """A file that stops mypy."""

    kind: BlockerKind
    file: str
    """An absolute path."""
    module: str | None
    """For a file that was found twice, its second name."""
    line: int
    message: str


class Finished(NamedTuple):
    """mypy checked everything, and its cache holds the modules of this run alone."""

    python: str
    own_modules: frozenset[str]
    rechecked: int
    complaints: tuple[str, ...] = ()
    """What mypy found wrong in the configuration."""
    refused_links: tuple[tuple[str, str], ...] = ()
    """The absolute path of each link that an import led to and that was not followed, with the reason."""


class Blocked(NamedTuple):
    """mypy may get further without these files."""

    blockers: list[Blocker]


class Failed(NamedTuple):
    """mypy stopped for a reason that lies in no one file."""

    reason: str


class Claimed(NamedTuple):
    """mypy checked nothing, since other scans are checking most of its libraries."""

    claims: dict[str, int]
    """The name of each of their claims, with its bytes of source."""


CheckResult = Finished | Blocked | Failed | Claimed


class Extent(NamedTuple):
    """Where mypy says that an expression or a statement stands in its file."""

    line: int
    col: int
    end_line: int
    end_col: int


class CheckError(NamedTuple):
    """An error that mypy finds in a file, if nothing silences it."""

    extent: Extent
    code: str
    message: str
    call: Extent | None
    """The call, operation or decorator whose arguments do not fit, if the error says so."""

    def order(self) -> tuple[Extent, str, str]:
        return self.extent, self.code, self.message


def refuses_whole_call(code: str, message: str) -> bool:
    """Whether an error says that a call's arguments do not fit, and not which."""
    return code in ("call-overload", "type-var") or message.startswith("No overload variant")


class Walked(NamedTuple):
    """What the walk found in a module. The parts that are needed early can be had without unpacking the rest."""

    code: bytes
    """Its packed `ModuleCode`, without the flow."""
    imports: list[Import] | None
    inference_input: InferenceInput | None

    @classmethod
    def of(cls, code: ModuleCode) -> "Walked":
        return cls(pack_code(replace(code, flow=None)), code.imports, code.inference_input())


class JournalEntry(NamedTuple):
    """A module that mypy checked to the end."""

    path: str
    imports: dict[str, bool]
    """Whether each thing that it imports was a module."""
    further_imports: dict[str, bool]
    """Whether each thing that it imports where mypy does not look was loaded."""
    fallbacks: Fallbacks
    walked: Walked | None
    """None unless it is the project's own."""
    submodule_view: str
    """A digest of what it saw of submodules, from `extract/submodules.py`."""
    errors: tuple[CheckError, ...] = ()
    """Those of a module of the project's own."""


class Journal(NamedTuple):
    """The modules whose cache entries may be used again. Any other is checked afresh, so code is never out of step."""

    plugins: str
    """A digest of the code that loading the plugins ran."""
    entries: dict[str, JournalEntry]

    def unfound_by(self, module: str) -> list[str]:
        """The names in a module's imports that are no modules, such as `a.b` for `from a import b`."""
        entries = (self.entries[name] for name in (module, self.stand_in_of(module)) if name in self.entries)
        return [name for entry in entries for name, is_module in entry.imports.items() if not is_module]

    def stand_in_of(self, module: str) -> str | None:
        """The module as which mypy checked the source beside a stub, if there is one."""
        return next((name for name in (module + STAND_IN, f"{module}.{STAND_IN}") if name in self.entries), None)

    def walked_imports(self) -> dict[str, list[Import]]:
        walked = ((module, entry.walked) for module, entry in self.entries.items() if entry.walked)
        return {module: it.imports for module, it in walked if it.imports is not None}

    def walks(self) -> dict[str, tuple[Walked, Walked | None]]:
        """For each of the project's modules: its own walk, and for a stub that of the source beside it."""
        walked = {module: entry.walked for module, entry in self.entries.items() if entry.walked}
        return {
            module: (own, walked.get(stand_in) if (stand_in := self.stand_in_of(module)) else None)
            for module, own in walked.items()
            if not module.endswith(STAND_IN)
        }

    def inference_inputs(self) -> dict[str, InferenceInput]:
        """A stub has no code, so that of the source beside it counts."""
        inputs = {module: (beside or own).inference_input for module, (own, beside) in self.walks().items()}
        return {module: given for module, given in inputs.items() if given}


def cache_in(folder: Path) -> Path:
    return folder / "mypy"


def read_journal(folder: Path) -> Journal:
    try:
        journal: Journal = read_record((folder / "journal").read_bytes())
    except FileNotFoundError:
        return Journal("", {})
    return journal


def write_journal(folder: Path, journal: Journal) -> None:
    write_record(folder / "journal", journal)


def read_record(packed: bytes) -> Any:
    return _RecordReader(io.BytesIO(packed)).load()


def write_record(file: Path, record: object) -> None:
    file.write_bytes(pickle.dumps(record))


def pack_code(code: ModuleCode) -> bytes:
    """Pickles a module's code, with its rows as plain tuples, which is several times faster than with named ones."""
    rows: dict[str, Any] = {name: list(map(tuple, getattr(code, name))) for name in _ROW_CLASSES}
    return pickle.dumps(replace(code, **rows))


def unpack_code(packed: bytes) -> ModuleCode:
    code: ModuleCode = read_record(packed)
    rows: dict[str, Any] = {name: list(map(row._make, getattr(code, name))) for name, row in _ROW_CLASSES.items()}
    return replace(code, **rows)


class JournalCode(Mapping[str, ModuleCode]):
    """The code of each module, which is unpacked only when it is asked for, to save memory."""

    def __init__(self, journal: Journal) -> None:
        self._walks = journal.walks()

    def __getitem__(self, module: str) -> ModuleCode:
        """Unpacks a module's code. A stub has its own outline, and the code of the source beside it."""
        walked, beside = self._walks[module]
        own = unpack_code(walked.code)
        if beside is None:
            return own
        source = unpack_code(beside.code)
        unknown_nodes = own.unknown_nodes + source.unknown_nodes
        if source.file and own.file:
            source.file = source.file._replace(suppressions=own.file.suppressions + source.file.suppressions)
        source.file = source.file or own.file
        return replace(source, outline=own.outline, runtime=own.runtime, unknown_nodes=unknown_nodes)

    def __contains__(self, module: object) -> bool:
        return module in self._walks

    def __iter__(self) -> Iterator[str]:
        return iter(self._walks)

    def __len__(self) -> int:
        return len(self._walks)


class _RecordReader(pickle.Unpickler):
    """Makes nothing but our records, since a CI job may keep the cache folder where a repository can write to it."""

    def find_class(self, module: str, name: str) -> Any:
        is_ours = module in (__name__, "typeindex.scan.observed") or module.startswith("typeindex.model.")
        if is_ours and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a record of a scan")
