"""From the values that reach an open member to its definition, and from that to the parameters of its call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from typeindex.definitions.calls import Argument, best_binding, callee_of
from typeindex.definitions.lookup import Definitions
from typeindex.inference.cells import Cell, ClassObject, Function, Instance, Module, Value
from typeindex.inference.findings import Finding, Meaning
from typeindex.inference.guesses import BYTES, TEXT
from typeindex.inference.members import Receiver, unknown_in
from typeindex.inference.program import Program
from typeindex.model import flow, types
from typeindex.model.code import Cause, OpenCalls
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind, is_invented

_Step = tuple[str, flow.Ref]
"""A module, and a step of its flow."""


class _Reached(NamedTuple):
    """A definition, as some value reaches it."""

    target: str
    written_path: str
    is_on_class: bool
    """It is reached through its class or its module, so a method is not bound."""
    takes_receiver: bool = False
    """It is assigned to a class, or is a bound method, so its first parameter has a value already."""
    cannot_be_target: bool = False
    """True for a variable that only a subclass of a library's class defines.

    The value may have a namesake that is made at run time, as a model's `id` is. It still makes others ambiguous.
    """


def _open_members(program: Program) -> Iterator[tuple[_Step, Cell, str]]:
    """Each step that reads an open member, with its receiver and its name."""
    for module, own in program.flows.items():
        for ref in dict.fromkeys(each.member for each in own.open_members):
            if isinstance(step := own.steps[ref], flow.Member):
                yield (module, ref), program.cells[module][step.receiver], step.name


def values_of_receivers(program: Program) -> dict[_Step, list[Value]]:
    """The values that have reached each open member so far."""
    return {step: receivers.known for step, receivers, _ in _open_members(program)}


def findings_of(
    program: Program, open_calls: Mapping[str, OpenCalls], before_guesses: Mapping[_Step, Sequence[Value]]
) -> dict[str, list[Finding]]:
    """The findings for the modules that `open_calls` names. `before_guesses` is from `values_of_receivers`."""
    definitions, outcomes, guessed = program.definitions, {}, set()
    for step, receivers, name in _open_members(program):
        outcomes[step] = _outcome(program, receivers, name)
        has_grown = len(receivers.known) > len(before_guesses[step])
        if has_grown and not any(_reached(program, value, name) for value in before_guesses[step]):
            guessed.add(step)
    targets = sorted({found.target for found, _, _ in outcomes.values() if found})
    definitions.catalog.expect_definitions(targets)
    definitions.expect_symbols(list(map(definitions.definition, targets)))
    findings: dict[str, list[Finding]] = {module: [] for module in open_calls}
    for module in open_calls.keys() & program.flows.keys():
        for line, col, ref in program.flows[module].open_members:
            found, cause, culprit = outcomes[module, ref]
            if found and program.is_of_tests(found.target) and not program.is_of_tests(module):
                # It is a stand-in that a test passes, and the real class is unknown.
                found, cause = None, Cause.UNANNOTATED if cause == Cause.DYNAMIC else cause
            meaning = _meaning(definitions, found, open_calls[module].get((line, col))) if found else None
            findings[module].append(Finding(line, col, meaning, cause, culprit, (module, ref) in guessed))
    return findings


def _outcome(program: Program, receivers: Cell, name: str) -> tuple[_Reached | None, Cause, str | None]:
    """The definition of a member, and what to blame should there be none.

    Of several definitions none is taken, since values from different callers meet in one cell, and most never get here.
    """
    reached = (each for value in receivers.known for each in _reached(program, value, name))
    # Where two values reach one definition, the one that can be a target comes last, and so is kept.
    by_target = {each.target: each for each in sorted(reached, key=lambda each: not each.cannot_be_target)}
    if f"{TEXT}.{name}" in by_target:  # Code that takes both nearly always decodes the bytes first.
        by_target = {target: each for target, each in by_target.items() if target.rpartition(".")[0] not in BYTES}
    found = next(
        (each for target, each in by_target.items() if not (is_invented(target) or each.cannot_be_target)), None
    )
    if len(by_target) > 1 and not all(each.cannot_be_target for each in by_target.values()):
        return _shared_base(program.definitions, list(by_target.values()), name), Cause.AMBIGUOUS, None
    bases = (cell for it in receivers.known if isinstance(it, Receiver) for cell in program.members.unknown_bases(it))
    if unknown := unknown_in(receivers, *bases):
        return found, unknown.cause, unknown.culprit
    return found, Cause.DYNAMIC if receivers.known else Cause.UNANNOTATED, None


def _reached(program: Program, value: Value, name: str, is_inner: bool = False) -> list[_Reached]:
    """The definitions of one value's member. The value `is_inner` if another forwards to it."""
    members = program.members
    if not isinstance(value, Instance | ClassObject | Module):
        return []
    is_on_class = not isinstance(value, Instance)
    if found := members.definition_of(value, name):
        owner = value.name if isinstance(value, Module) else value.class_name
        return [_Reached(found.fullname, found.fullname if is_invented(owner) else f"{owner}.{name}", is_on_class)]
    if isinstance(value, Module):
        return []
    attached = [
        _Reached(each.fullname, each.fullname, each.receiver is None, takes_receiver=each.receiver is not None)
        for each in members.attached(value, name).values
        if isinstance(each, Function)
    ]
    is_own = program.is_own(value.class_name)
    below = [
        _Reached(it.fullname, it.fullname, is_on_class, cannot_be_target=not is_own and it.kind not in FUNCTION_KINDS)
        for it in members.below(value.class_name, name)
    ]
    inner = () if is_inner else (each for cell in members.delegates(value) for each in cell.known)
    forwarded = [each for delegate in inner for each in _reached(program, delegate, name, is_inner=True)]
    return attached + below + forwarded


def _shared_base(definitions: Definitions, reached: list[_Reached], name: str) -> _Reached | None:
    """The nearest definition that all of several are or override, if there is one below `object`."""
    first, *others = (definitions.ancestors(each.target.rpartition(".")[0]) for each in reached)
    for owner in first[:-1]:
        if name in definitions.own_members(owner) and all(owner in ancestors for ancestors in others):
            return (
                None if is_invented(owner) else _Reached(f"{owner}.{name}", f"{owner}.{name}", reached[0].is_on_class)
            )
    return None


def _meaning(
    definitions: Definitions, reached: _Reached, arguments: Mapping[int, tuple[str, str | None]] | None
) -> Meaning:
    target = None if arguments is None else definitions.definition(reached.target)
    callee = target and callee_of(definitions, target, is_on_class=reached.is_on_class)
    if not callee:
        return Meaning(reached.target, reached.written_path)
    passed = [Argument(kind, keyword, types.OTHER_ANY) for kind, keyword in (arguments or {}).values()]
    implied = [Argument("positional", None, types.OTHER_ANY)] if reached.takes_receiver else []
    implied = implied if callee.symbol.kind == SymbolKind.FUNCTION else []  # A method is bound already.
    bound = best_binding(definitions, callee.overloads, implied + passed)
    positions = {id(it): position for each in callee.symbol.overloads for position, it in enumerate(each.parameters)}
    bindings = [
        (place - len(implied), taken.name, positions.get(id(taken)))
        for place, taken in bound.parameters.items()
        if place >= len(implied)
    ]
    return Meaning(reached.target, reached.written_path, callee.symbol.fullname, bindings)
