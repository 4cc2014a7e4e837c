"""From the values that reach an open member to its definitions, and from those to the parameters of its call."""

from collections.abc import Mapping
from typing import Final, NamedTuple

from typeindex.definitions.calls import Argument, best_binding, callee_of
from typeindex.definitions.lookup import Definitions
from typeindex.inference.cells import Cell, ClassObject, Function, Instance, Module, Value
from typeindex.inference.findings import Finding, Meaning, OpenCalls
from typeindex.inference.members import unknown_in
from typeindex.inference.program import Program
from typeindex.model import flow, types
from typeindex.model.code import Cause
from typeindex.model.nodes import is_invented

import os

_MOST_TARGETS: Final = int(os.environ.get("MT", 3))
"""The most definitions that one place gets a row for, as a union's members do."""


class _Reached(NamedTuple):
    """A definition, as some value reaches it."""

    target: str
    written_path: str
    is_on_class: bool
    """It is reached through its class or its module, so a method is not bound."""


def findings_of(program: Program, open_calls: Mapping[str, OpenCalls]) -> dict[str, list[Finding]]:
    """The findings for the modules that `open_calls` names."""
    definitions = program.definitions
    outcomes = {
        (module, ref): _outcome(program, program.cells[module][step.receiver], step.name)
        for module, own in program.flows.items()
        for ref in dict.fromkeys(each.member for each in own.open_members)
        if isinstance(step := own.steps[ref], flow.Member)
    }
    targets = sorted({each.target for found, _, _ in outcomes.values() for each in found})
    definitions.catalog.expect_definitions(targets)
    definitions.expect_symbols(list(map(definitions.definition, targets)))
    findings: dict[str, list[Finding]] = {module: [] for module in open_calls}
    for module in open_calls.keys() & program.flows.keys():
        for line, col, ref in program.flows[module].open_members:
            found, cause, culprit = outcomes[module, ref]
            meanings = [_meaning(definitions, each, open_calls[module].get((line, col))) for each in found]
            findings[module].append(Finding(line, col, meanings, cause, culprit))
    return findings


def _outcome(program: Program, receivers: Cell, name: str) -> tuple[list[_Reached], Cause, str | None]:
    """The definitions of a member, and what to blame should there be none."""
    by_target = {each.target: each for value in receivers.known for each in _reached(program, value, name)}
    found = [by_target[target] for target in sorted(by_target) if not is_invented(target)]
    if len(by_target) > _MOST_TARGETS:
        return _shared_base(program.definitions, list(by_target.values()), name), Cause.AMBIGUOUS, None
    if unknown := unknown_in(receivers):
        return found, unknown.cause, unknown.culprit
    return found, Cause.DYNAMIC if receivers.known else Cause.UNANNOTATED, None


def _reached(program: Program, value: Value, name: str) -> list[_Reached]:
    members = program.members
    if not isinstance(value, Instance | ClassObject | Module):
        return []
    is_on_class = not isinstance(value, Instance)
    if found := members.definition_of(value, name):
        owner = value.name if isinstance(value, Module) else value.class_name
        return [_Reached(found.fullname, found.fullname if is_invented(owner) else f"{owner}.{name}", is_on_class)]
    if isinstance(value, Module):
        return []
    attached = (each for cell in members.attached(value, name) for each in cell.values)
    fullnames = [each.fullname for each in attached if isinstance(each, Function)]
    fullnames += [target.fullname for target in members.below(value.class_name, name)]
    return [_Reached(fullname, fullname, is_on_class) for fullname in fullnames]


def _shared_base(definitions: Definitions, reached: list[_Reached], name: str) -> list[_Reached]:
    """The nearest definition that all of several are or override, if there is one below `object`."""
    first, *others = (definitions.ancestors(each.target.rpartition(".")[0]) for each in reached)
    for owner in first[:-1]:
        if name in definitions.own_members(owner) and all(owner in ancestors for ancestors in others):
            return (
                [] if is_invented(owner) else [_Reached(f"{owner}.{name}", f"{owner}.{name}", reached[0].is_on_class)]
            )
    return []


def _meaning(
    definitions: Definitions, reached: _Reached, arguments: Mapping[int, tuple[str, str | None]] | None
) -> Meaning:
    target = None if arguments is None else definitions.definition(reached.target)
    callee = target and callee_of(definitions, target, is_on_class=reached.is_on_class)
    if not callee:
        return Meaning(reached.target, reached.written_path)
    passed = [Argument(kind, keyword, types.OTHER_ANY) for kind, keyword in (arguments or {}).values()]
    bound = best_binding(definitions, callee.overloads, passed)
    positions = {id(it): position for each in callee.symbol.overloads for position, it in enumerate(each.parameters)}
    bindings = [(place, taken.name, positions.get(id(taken))) for place, taken in bound.parameters.items()]
    return Meaning(reached.target, reached.written_path, callee.symbol.fullname, bindings)
