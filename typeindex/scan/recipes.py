"""What a snapshot keeps of its scan, and the records of checking it again from that."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Final, NamedTuple, Self

from typeindex.scan.records import ScanRequest
from typeindex.source.packages import Package

ARGUMENT_CODES: Final = ("arg-type", "call-arg", "call-overload", "type-var")
"""mypy's codes for a call whose arguments do not fit."""
_PATHS: Final = ("path", "env", "active")
_LISTS_OF_PATHS: Final = ("roots", "requirements", "constraints")
_TIMES: Final = ("as_of", "committed_at")


@dataclass(frozen=True)
class Recipe:
    """A scan's request, with what shows whether its files are still the same. Its text is JSON."""

    request: ScanRequest
    key: str
    """What names the project's kept cache."""
    source_digest: str
    editable_digest: str
    """A digest of the files that mypy read in editable installs and checkouts, which change and keep their version."""
    versions: Mapping[str, str]
    """The version of each package that the project has."""
    excluded: Sequence[str] = ()
    """The patterns of the files that were left out, by the request or by the project's settings."""
    required_python: str = ""
    """The Python versions that it runs on. This and `is_typed` are known only of a fetched release."""
    is_typed: bool = False

    def __str__(self) -> str:
        return json.dumps(asdict(self), default=str)  # Unlike orjson, it takes a file name that is not UTF-8.

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = json.loads(text)
        given: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in fields["request"].items()}
        given |= {name: given[name] and Path(given[name]) for name in _PATHS}
        given |= {name: tuple(map(Path, given[name])) for name in _LISTS_OF_PATHS}
        given |= {name: given[name] and datetime.fromisoformat(given[name]) for name in _TIMES}
        given["batch"] = {name: list(map(Path, folders)) for name, folders in given["batch"].items()}
        return cls(**fields | {"request": ScanRequest(**given), "excluded": tuple(fields["excluded"])})


@dataclass(frozen=True)
class NewRelease:
    """A library's new version, as the scan of a snapshot found it."""

    recipe: Recipe
    package: Package
    """Its `modules` are the outermost ones of both versions."""
    required: tuple[str, ...]
    """The packages of its environment that the project gets with it, in the place of any that it has."""


@dataclass(frozen=True)
class RecheckRequest:
    """A project, and what is upgraded in it."""

    recipe: Recipe
    releases: tuple[NewRelease, ...]
    python: str | None
    """The new version of Python, if that is upgraded."""
    trust_config: bool


class NewError(NamedTuple):
    """An error that the project has only after the upgrade. `path` is as the index has it."""

    module: str
    path: str
    line: int
    code: str
    message: str
    first: int
    """This and `last` are the lines of its statement, or of the head of a compound one."""
    last: int


class Rechecked(NamedTuple):
    """The new errors of a project, or else the `failure` that kept it from being checked."""

    errors: Sequence[NewError] = ()
    failure: str | None = None
    lacks_files: bool = False
    """The failure is only that what was scanned is not there to be checked."""
    lacks_plugins: bool = False
    """The project was scanned with its own configuration, and checked without."""
