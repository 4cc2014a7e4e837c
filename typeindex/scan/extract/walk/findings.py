"""Collects what the walk finds, and puts it in the order of the source."""

from dataclasses import dataclass, field

from typeindex.model.code import CallSite, Decoration, ModuleCode, Occurrence, Use
from typeindex.model.nodes import is_invented
from typeindex.model.uses import UNTRACKED_MODULES
from typeindex.scan.extract.walk.calls import BoundCall
from typeindex.scan.extract.walk.referents import Referent
from typeindex.scan.extract.walk.source import Span
from typeindex.scan.extract.walk.texts import bounded


@dataclass(slots=True, eq=False)
class Finding:
    """An occurrence, with what hangs on it."""

    span: Span
    role: str
    name: str
    referent: Referent
    user: str
    receiver_type: str | None
    is_implicit: bool
    is_guarded: bool
    call: BoundCall | None = None
    constructor: str | None = None
    """Of a class that is passed as a value, which whoever gets it may call."""


@dataclass
class Findings:
    """All that the walk of one module has found so far."""

    module: str
    found: list[Finding] = field(default_factory=list)
    decorations: list[tuple[Decoration, Finding | None]] = field(default_factory=list)
    unknown_nodes: list[str] = field(default_factory=list)
    class_paths: dict[str, str] = field(default_factory=dict)
    """The path by which this module first names each class."""

    def code(self) -> ModuleCode:
        code = ModuleCode(unknown_nodes=list(dict.fromkeys(self.unknown_nodes)))
        numbers: dict[Finding, int] = {}
        # A function with constrained type variables is walked once for each constraint.
        seen: dict[tuple[Span, str, str, str | None, bool], int] = {}
        uses: dict[Use, None] = {}
        for finding in sorted(self.found, key=lambda finding: finding.span):
            referent = finding.referent
            key = (finding.span, finding.role, finding.name, referent.target or referent.path, finding.is_implicit)
            number = numbers[finding] = seen.setdefault(key, len(seen))
            if number < len(code.occurrences):
                continue
            code.occurrences.append(self._occurrence(finding))
            if call := finding.call:
                code.calls.append(CallSite(number, _bounded(call.target), call.overload_index, call.result_type))
                code.arguments += [argument._replace(occurrence=number) for argument in call.arguments]
            for used in self._used(finding):
                uses[Use(bounded(finding.user), bounded(used))] = None
        decorations = {
            row._replace(occurrence=numbers[finding] if finding else None): None for row, finding in self.decorations
        }
        code.decorations = sorted(decorations, key=lambda row: row.line)
        code.uses = list(uses)
        return code

    def _occurrence(self, finding: Finding) -> Occurrence:
        referent, (line, start, end) = finding.referent, finding.span
        path = referent.path
        if path and referent.receiver_class in self.class_paths:
            path = self.class_paths[referent.receiver_class] + path.removeprefix(referent.receiver_class)
        return Occurrence(
            line,
            start + 1,
            end + 1,
            finding.role,
            bounded(finding.name),
            _bounded(referent.target),
            _bounded(path),
            bounded(finding.user),
            finding.receiver_type,
            finding.is_implicit,
            finding.is_guarded,
            _bounded(referent.hidden_by),
        )

    def _used(self, finding: Finding) -> list[str]:
        referent = finding.referent
        if finding.role == "write" and finding.user == self.module and referent.path == f"{self.module}.{finding.name}":
            return []  # The module defines it again.
        names = (referent.target or referent.path, finding.call.target if finding.call else None, finding.constructor)
        return [
            name
            for name in names
            if name
            and name not in (finding.user, self.module)
            and name.partition(".")[0] not in UNTRACKED_MODULES
            and not is_invented(name)
        ]


def _bounded(text: str | None) -> str | None:
    return text and bounded(text)
