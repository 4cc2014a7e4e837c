"""What questions take and give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

R = TypeVar("R")


@dataclass(frozen=True)
class Scope:
    """Narrows a question. By default it covers the current snapshot of every project."""

    projects: Sequence[str] = ()
    snapshots: Sequence[str] = ()
    """Each is `PROJECT`, `PROJECT@LABEL` or `@ID`."""
    modules: Sequence[str] = ()
    """Globs over the names of the modules that results are in."""
    origins: Sequence[str] = ()
    public: bool = False


class Answer(list[R], Generic[R]):
    """A list of records, with remarks on how the question was understood and on what the index lacks."""

    def __init__(self, records: Iterable[R] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(records)
        self.notes = tuple(notes)


@dataclass(frozen=True, slots=True)
class Hit:
    """A function, one overload of it, or a callable variable."""

    fullname: str
    public_name: str | None
    kind: str
    signature: str
    match: str
    projects: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Snapshot:
    snapshot_id: int
    project: str
    label: str | None
    python_version: str | None
    taken_at: datetime
    is_current: bool
    is_complete: bool
    module_count: int


@dataclass(frozen=True, slots=True)
class Project:
    """The fields after `snapshots` describe its current snapshot, and are None if it has none."""

    project: str
    snapshots: int
    snapshot_id: int | None
    label: str | None
    python_version: str | None
    taken_at: datetime | None
    is_complete: bool | None
    module_count: int | None
