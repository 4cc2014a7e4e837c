"""Gives the members that mypy left open the targets that inference finds, or else a cause."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from sqlalchemy import Connection

from typeindex.errors import SIGNS_OF_BUGS
from typeindex.garbage import no_garbage_collection
from typeindex.inference.findings import Finding, Meaning, OpenCalls
from typeindex.ingest.draft import StoredModule
from typeindex.log import logger
from typeindex.model.code import UNTRACKED_MODULES, CallArgument, Cause, ModuleCode, Occurrence, Use
from typeindex.model.facts import Problem
from typeindex.scan.kept import kept_result, source_digest

_LOGIC: Final = ("inference/*.py", "frameworks/*.py", "definitions/*.py", "analysis/**/*.py")


def with_inferred_targets(
    connection: Connection, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode], cache: Path
) -> tuple[dict[str, ModuleCode], list[Problem]]:
    """Returns the code of each module with what inference finds in it, and a warning if inference fails.

    `cache` is the scan's cache of mypy. The findings are kept with it, so that an unchanged scan need not infer.
    """
    paths = {stored.name: stored.selected.path for stored in modules if stored.name in codes}
    open_calls = {name: _open_calls(codes[name]) for name in paths if codes[name].has_open_members}
    if not open_calls:
        return dict(codes), []
    flows = {name: flow for name in paths if (flow := codes[name].flow)}
    tests = sorted(stored.name for stored in modules if stored.selected.is_test and stored.name in flows)

    def find() -> Any:
        from typeindex.inference.infer import infer_in_snapshot  # An unchanged scan needs none of it.

        module_ids = [stored.module_id for stored in modules]
        with no_garbage_collection():  # All that it makes lives to its end.
            return infer_in_snapshot(connection, module_ids, flows, paths, open_calls, tests)

    inputs = (source_digest(_LOGIC), [stored.digest for stored in modules], flows, paths, open_calls, tests)
    problems = []
    try:
        findings = kept_result(cache, hashlib.sha256(ascii(inputs).encode()).hexdigest(), find)
    except (*SIGNS_OF_BUGS, RecursionError) as error:
        logger.debug("inference failed", exc_info=True)
        reason = f"inference failed with {type(error).__name__}, so only mypy's targets are known"
        findings, problems = {}, [Problem(".", None, "warning", "inference_failed", reason)]
    amended = {
        name: _amended(code, list(map(Finding.from_row, findings.get(name, ())))) if name in open_calls else code
        for name, code in codes.items()
    }
    return amended, problems


def _open_calls(code: ModuleCode) -> OpenCalls:
    calls: OpenCalls = {code.occurrences[it.occurrence][:2]: {} for it in code.calls if it.target is None}
    for argument in code.arguments:
        if (place := code.occurrences[argument.occurrence][:2]) in calls:
            calls[place][argument.position] = argument.kind, argument.keyword
    return calls


def _amended(code: ModuleCode, findings: Sequence[Finding]) -> ModuleCode:
    """A copy of a module's code with the findings in it."""
    by_place = {(finding.line, finding.col): finding for finding in findings}
    targets: dict[tuple[int, int], set[str]] = defaultdict(set)
    for each in code.occurrences:
        if each.target and not each.is_implicit and each[:2] in by_place:
            targets[each[:2]].add(each.target)
    occurrences, uses = [*code.occurrences], [*code.uses]
    meanings: dict[int | None, Meaning] = {}
    for number, site in enumerate(code.occurrences):
        if not site.is_open_member:
            continue
        # The member of a union has a row for each part, and others of them may have a target.
        known = targets[site[:2]]
        _, _, meaning, cause, culprit, is_guessed = by_place.get(site[:2]) or Finding(*site[:2])
        if known and (site.written_path or (meaning and meaning.target in known)):
            occurrences[number] = site._replace(cause=Cause.UNION.value)
        elif meaning:
            known.add(meaning.target)
            meanings[number] = meaning
            occurrences[number] = site._replace(
                target=meaning.target, written_path=meaning.written_path, is_inferred=True, is_guessed=is_guessed
            )
            uses += _uses(site, meaning.target, meaning.callee)
        else:
            # mypy blames the nearest definition, and no annotation there would make up for a missing package.
            hidden_by = culprit if cause == Cause.MISSING_PACKAGE else site.hidden_by or culprit
            occurrences[number] = site._replace(hidden_by=hidden_by, cause=str(cause))
    calls = [
        call._replace(target=it.callee or it.target, is_inferred=True)
        if (it := meanings.get(call.occurrence))
        else call
        for call in code.calls
    ]
    arguments = [_bound(each, it) if (it := meanings.get(each.occurrence)) else each for each in code.arguments]
    decorations = [
        each._replace(decorator=it.target) if (it := meanings.get(each.occurrence)) else each
        for each in code.decorations
    ]
    return replace(code, occurrences=occurrences, calls=calls, arguments=arguments, decorations=decorations, uses=uses)


def _bound(argument: CallArgument, meaning: Meaning) -> CallArgument:
    parameter, position = next((rest for at, *rest in meaning.bindings if at == argument.position), (None, None))
    return argument._replace(parameter=parameter, parameter_position=position)


def _uses(site: Occurrence, *names: str | None) -> Iterator[Use]:
    for used in names:
        if used and used != site.user_fullname and used.partition(".")[0] not in UNTRACKED_MODULES:
            yield Use(site.user_fullname, used)
