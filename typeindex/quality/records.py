"""What `coverage`, `unused` and `check` give."""

from dataclasses import dataclass

from typeindex.model.choices import Confidence
from typeindex.query.records import Gap, Violation


@dataclass(frozen=True, slots=True)
class Coverage:
    """The slots of a project, a top package or a module. `percent` is typed, rounded down; None without slots."""

    project: str
    snapshot_id: int
    package: str | None
    module: str | None
    slots: int
    typed: int
    any: int
    unannotated: int
    percent: float | None


@dataclass(frozen=True, slots=True)
class Blame:
    """A cause of slots that are not typed. `culprit` is the missing package, or the function that a decorator erased.

    Where the missing package is not certain, those that it may be are the `candidates`.
    """

    slots: int
    cause: str
    culprit: str | None
    candidates: tuple[str, ...]
    worst_module: str
    projects: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Unused:
    """A definition that no indexed code uses, but perhaps tests and other unused code.

    `confidence` is `high`, `medium` or `low`. `used_by` are the unused definitions that use it, and must go with it.
    """

    confidence: Confidence
    fullname: str
    kind: str
    location: str
    reason: str
    project: str
    used_by: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class HiddenUses:
    """A definition of the project whose Any leaves `uses` members unresolved, the first of them at `example`.

    `location` is where it is, if its source was read.
    """

    uses: int
    culprit: str
    location: str | None
    example: str
    projects: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class CheckReport:
    """The outcome of `check`. Its `violations` are those beyond the ones that the baseline `accepted`.

    `notes` say what the rules may miss.
    With any of the `gaps`, which are among the notes too, the rules could not judge all the code.
    """

    rules: tuple[str, ...]
    violations: tuple[Violation, ...]
    accepted: int
    notes: tuple[str, ...]
    gaps: tuple[Gap, ...] = ()
