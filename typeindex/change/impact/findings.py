"""What the judges of places give."""

import re
from typing import Final, NamedTuple, Self

from typeindex.change.records import Verdict
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.types import Type
from typeindex.query.references.occurrences import Site

_QUALIFIER: Final = re.compile(r"\b(?:builtins|typing)\.|(?<=\w)!")


class Cause(NamedTuple):
    """Why a place breaks, or may. `rule` is a rule of `diff`, and `path` is what changed."""

    verdict: Verdict
    rule: str
    path: str
    reason: str
    old: str | None = None
    new: str | None = None

    def doubted(self, why: str = "") -> Self:
        return self._replace(verdict="may_break", reason=f"{self.reason}; {why}" if why else self.reason)


class Affected(NamedTuple):
    """A place with a cause, in some `snapshots`. Without a `line`, the place is the definition `symbol_id`."""

    cause: Cause
    dependent: str
    evidence: str
    module_id: int
    snapshots: SnapshotSet
    line: int | None = None
    symbol_id: int | None = None


def at_site(site: Site, cause: Cause, snapshots: SnapshotSet) -> Affected:
    occurrence = site.occurrence
    evidence = {"import": "imports", "annotation": "annotation", "base": "subclasses"}.get(occurrence.role, "uses")
    cause = cause.doubted("the code guards against that") if occurrence.is_guarded else cause
    return Affected(
        cause, occurrence.user_fullname, evidence, site.module_id, snapshots & site.snapshots, occurrence.line
    )


def shown(type_: Type | None) -> str:
    """A type, short enough for a sentence."""
    text = _QUALIFIER.sub("", type_.text) if type_ else "Any"
    return f"`{text if len(text) <= 120 else text[:117] + '...'}`"
