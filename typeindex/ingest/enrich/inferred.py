"""Gives the members that mypy left open the targets that inference finds, or else a cause."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from typeindex.ingest.draft import StoredModule
from typeindex.ingest.enrich.indirect_calls import in_source_order
from typeindex.model.code import UNTRACKED_MODULES, CallArgument, Cause, ModuleCode, Occurrence, Use
from typeindex.inference.findings import Finding, Meaning, OpenCalls
from typeindex.scan.kept import kept_result, source_digest

_LOGIC = ("inference/*.py", "frameworks/*.py", "definitions/*.py", "analysis/**/*.py")


def with_inferred_targets(
    connection: Connection, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode], cache: Path | None = None
) -> dict[str, ModuleCode]:
    """`cache` is the scan's cache of mypy. The findings are kept with it, so that an unchanged scan need not infer."""
    paths = {stored.name: stored.selected.path for stored in modules if stored.name in codes}
    open_calls = {name: _open_calls(codes[name]) for name in paths if codes[name].has_open_members}
    if not open_calls:
        return dict(codes)
    flows = {name: flow for name in paths if (flow := codes[name].flow)}

    def find() -> Any:
        from typeindex.inference.infer import infer_in_snapshot  # An unchanged scan needs none of it.

        return infer_in_snapshot(connection, [stored.module_id for stored in modules], flows, paths, open_calls)

    inputs = (source_digest(_LOGIC), [stored.digest for stored in modules], flows, paths, open_calls)
    findings = kept_result(cache, hashlib.sha256(ascii(inputs).encode()).hexdigest(), find) if cache else find()
    return {
        name: _amended(code, list(map(Finding.from_row, findings.get(name, ())))) if name in open_calls else code
        for name, code in codes.items()
    }


def _open_calls(code: ModuleCode) -> OpenCalls:
    calls: OpenCalls = {code.occurrences[it.occurrence][:2]: {} for it in code.calls if it.target is None}
    for argument in code.arguments:
        if (place := code.occurrences[argument.occurrence][:2]) in calls:
            calls[place][argument.position] = argument.kind, argument.keyword
    return calls


def _amended(code: ModuleCode, findings: Sequence[Finding]) -> ModuleCode:
    """A copy of a module's code with the findings in it. A member with several meanings gets a row for each."""
    by_place = {(finding.line, finding.col): finding for finding in findings}
    occurrences, uses = [*code.occurrences], [*code.uses]
    calls = {call.occurrence: call for call in code.calls}
    arguments: dict[int, list[CallArgument]] = defaultdict(list)
    for argument in code.arguments:
        arguments[argument.occurrence].append(argument)
    targets: dict[tuple[int, int], set[str]] = defaultdict(set)
    for each in code.occurrences:
        if each.target and not each.is_implicit and each[:2] in by_place:
            targets[each[:2]].add(each.target)

    for number, site in enumerate(code.occurrences):
        if not site.is_open_member:
            continue
        finding, known = by_place.get(site[:2]) or Finding(site.line, site.col), targets[site[:2]]
        meanings = [each for each in finding.meanings if each.target not in known]
        if not meanings:
            cause = Cause.UNION if known and (site.written_path or finding.meanings) else Cause(finding.cause)
            occurrences[number] = site._replace(hidden_by=site.hidden_by or finding.culprit, cause=cause.value)
        call, passed = calls.get(number), arguments[number]
        for further, meaning in enumerate(meanings):
            known.add(meaning.target)
            row = len(occurrences) if further else number
            occurrences[row : row + 1] = [_resolved(site, meaning)]
            uses += _uses(site, meaning.target, meaning.callee)
            if call:
                calls[row] = call._replace(occurrence=row, target=meaning.callee or meaning.target, is_inferred=True)
                arguments[row] = [_bound(each._replace(occurrence=row), meaning) for each in passed]

    decorations = [
        each._replace(decorator=occurrences[each.occurrence].target)
        if each.occurrence is not None and occurrences[each.occurrence].is_inferred
        else each
        for each in code.decorations
    ]
    amended = replace(code, occurrences=occurrences, calls=list(calls.values()), uses=uses, decorations=decorations)
    amended.arguments = [argument for rows in arguments.values() for argument in rows]
    return in_source_order(amended) if len(occurrences) > len(code.occurrences) else amended


def _resolved(site: Occurrence, meaning: Meaning) -> Occurrence:
    return site._replace(target=meaning.target, written_path=meaning.written_path, hidden_by=None, is_inferred=True)


def _bound(argument: CallArgument, meaning: Meaning) -> CallArgument:
    parameter, position = next((rest for at, *rest in meaning.bindings if at == argument.position), (None, None))
    return argument._replace(parameter=parameter, parameter_position=position)


def _uses(site: Occurrence, *names: str | None) -> Iterator[Use]:
    for used in names:
        if used and used != site.user_fullname and used.partition(".")[0] not in UNTRACKED_MODULES:
            yield Use(site.user_fullname, used)
