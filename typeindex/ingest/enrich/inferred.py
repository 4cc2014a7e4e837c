"""Gives the members that mypy left open the targets that inference finds, or else a cause."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

from sqlalchemy import Connection

from typeindex.errors import SIGNS_OF_BUGS
from typeindex.garbage import no_garbage_collection
from typeindex.inference.findings import Finding, Meaning
from typeindex.ingest.draft import StoredModule
from typeindex.log import logger
from typeindex.model.code import UNTRACKED_MODULES, CallArgument, Cause, ModuleCode, Occurrence, Use
from typeindex.model.facts import Problem
from typeindex.scan.kept import kept_result, source_digest
from typeindex.source.workspace import Workspace

_LOGIC: Final = ("inference/*.py", "frameworks/*.py", "definitions/*.py", "analysis/**/*.py")


def infer_targets(
    connection: Connection, modules: Sequence[StoredModule], workspace: Workspace
) -> tuple[dict[str, list[Finding]], list[Problem]]:
    """Gives the findings of each module that has open members, and a warning if inference fails.

    The findings are kept with the scan's cache of mypy, so that an unchanged scan need not infer.
    """
    inputs = {stored.name: given for stored in modules if (given := workspace.inference_inputs.get(stored.name))}
    with_open_members = [name for name, given in inputs.items() if given.has_open_members]
    if not with_open_members:
        return {}, []
    paths = {stored.name: stored.selected.path for stored in modules if stored.name in workspace.code}
    tests = sorted(stored.name for stored in modules if stored.selected.is_test and stored.name in inputs)

    def find() -> Any:
        from typeindex.inference.infer import infer_in_snapshot  # An unchanged scan needs none of it.

        module_ids = [stored.module_id for stored in modules]
        with no_garbage_collection():  # All that it makes lives to its end.
            return infer_in_snapshot(connection, module_ids, inputs, paths, tests)

    key = hashlib.sha256()
    for part in (source_digest(_LOGIC), [stored.digest for stored in modules], paths, tests, *inputs.items()):
        key.update(ascii(part).encode())
    try:
        rows = kept_result(workspace.cache, key.hexdigest(), find)
    except (*SIGNS_OF_BUGS, RecursionError) as error:
        logger.debug("inference failed", exc_info=True)
        reason = f"inference failed with {type(error).__name__}, so only mypy's targets are known"
        return {name: [] for name in with_open_members}, [Problem(".", None, "warning", "inference_failed", reason)]
    return {name: list(map(Finding.from_row, rows[name])) for name in with_open_members}, []


def with_findings(codes: Mapping[str, ModuleCode], findings: Mapping[str, Sequence[Finding]]) -> dict[str, ModuleCode]:
    return {name: _amended(code, findings[name]) if name in findings else code for name, code in codes.items()}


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
