"""Gives the members that mypy left open the targets that inference finds, or else a cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from typeindex.definitions.calls import Argument, best_binding, callee_of
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Definitions
from typeindex.definitions.variants import ModuleList
from typeindex.inference.infer import Finding, Findings, Meaning, infer
from typeindex.ingest.draft import StoredModule
from typeindex.ingest.enrich.indirect_calls import in_source_order
from typeindex.model import types
from typeindex.model.code import UNTRACKED_MODULES, CallArgument, CallSite, Cause, ModuleCode, Occurrence, Use
from typeindex.model.flow import ModuleFlow


def with_inferred_targets(
    connection: Connection, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode]
) -> dict[str, ModuleCode]:
    if not any(code.has_open_members for code in codes.values()):
        return dict(codes)
    held = ModuleList(connection, [stored.module_id for stored in modules])
    definitions = Definitions(Catalog(held), held.everywhere)
    paths = {stored.name: stored.selected.path for stored in modules if stored.name in codes}
    flows = {name: ModuleFlow.unpacked(packed) for name in paths if (packed := codes[name].flow)}
    findings = infer(definitions, flows, paths)
    targets = {each.target for found in findings.values() for finding in found.values() for each in finding.meanings}
    definitions.catalog.expect_definitions(targets)
    definitions.expect_symbols(list(map(definitions.definition, sorted(targets))))
    return {
        name: _Amendment(definitions, name, code).amended(findings.get(name, {})) if code.has_open_members else code
        for name, code in codes.items()
    }


class _Amendment:
    """Writes the findings of one module into a copy of its code."""

    def __init__(self, definitions: Definitions, module: str, code: ModuleCode) -> None:
        self._definitions, self._module, self._code = definitions, module, code
        self._occurrences, self._uses = [*code.occurrences], [*code.uses]
        self._calls = {call.occurrence: call for call in code.calls}
        self._arguments: dict[int, list[CallArgument]] = defaultdict(list)
        for argument in code.arguments:
            self._arguments[argument.occurrence].append(argument)

    def amended(self, findings: Findings) -> ModuleCode:
        code = self._code
        known = {(each.line, each.col, each.target) for each in code.occurrences}
        for number, occurrence in enumerate(code.occurrences):
            if occurrence.is_open_member:
                finding = findings.get((occurrence.line, occurrence.col)) or Finding(cause=Cause.UNANNOTATED)
                # Of a union such as `str | Any`, mypy has given a row for the part that it knows.
                meanings = [each for each in finding.meanings if (*occurrence[:2], each.target) not in known]
                known.update((*occurrence[:2], each.target) for each in meanings)
                self._amend(number, finding, meanings)
        decorations = [
            each._replace(decorator=self._occurrences[each.occurrence].target)
            if each.occurrence is not None and self._occurrences[each.occurrence].is_inferred
            else each
            for each in code.decorations
        ]
        arguments = [argument for rows in self._arguments.values() for argument in rows]
        code = replace(code, occurrences=self._occurrences, calls=list(self._calls.values()), arguments=arguments)
        return in_source_order(replace(code, uses=self._uses, decorations=decorations))

    def _amend(self, number: int, finding: Finding, meanings: Sequence[Meaning]) -> None:
        occurrence, call, arguments = self._occurrences[number], self._calls.get(number), self._arguments[number]
        if not meanings:
            culprit = occurrence.hidden_by or finding.culprit
            cause = finding.cause or Cause.UNANNOTATED
            self._occurrences[number] = occurrence._replace(hidden_by=culprit, cause=cause.value)
        for further, meaning in enumerate(meanings):
            if further:
                number = len(self._occurrences)
                self._occurrences.append(occurrence)
            self._occurrences[number] = occurrence._replace(
                target=meaning.target,
                written_path=occurrence.written_path or meaning.written_path,
                hidden_by=None,
                is_inferred=True,
            )
            self._note_use(occurrence, meaning.target)
            if call:
                self._bind(call._replace(occurrence=number), arguments, meaning)
                self._note_use(occurrence, self._calls[number].target)

    def _bind(self, call: CallSite, arguments: Sequence[CallArgument], meaning: Meaning) -> None:
        definitions, number = self._definitions, call.occurrence
        target = definitions.definition(meaning.target)
        callee = target and callee_of(definitions, target, is_on_class=meaning.is_on_class)
        self._calls[number] = call._replace(
            target=callee.symbol.fullname if callee else meaning.target, is_inferred=True
        )
        self._arguments[number] = [each._replace(occurrence=number) for each in arguments]
        if not callee or not arguments:
            return
        passed = [Argument(each.kind, each.keyword, types.OTHER_ANY) for each in arguments]
        bound = best_binding(definitions, callee.overloads, passed)
        index = callee.overloads.index(bound.overload) if bound.overload in callee.overloads else 0
        declared = callee.symbol.overloads[index].parameters if callee.symbol.overloads else []
        positions = {id(parameter): position for position, parameter in enumerate(declared)}
        for place, parameter in bound.parameters.items():
            self._arguments[number][place] = self._arguments[number][place]._replace(
                parameter=parameter.name, parameter_position=positions.get(id(parameter))
            )

    def _note_use(self, occurrence: Occurrence, used: str | None) -> None:
        if used and used != occurrence.user_fullname and used.partition(".")[0] not in UNTRACKED_MODULES:
            self._uses.append(Use(occurrence.user_fullname, used))
