"""Runs inference over a project, and gives what it finds of each member that mypy left open."""

from collections.abc import Mapping
from typing import Final, NamedTuple

from typeindex.definitions.lookup import Definitions
from typeindex.inference.cells import Cell, ClassObject, Function, Instance, Module, Value
from typeindex.inference.fixtures import Fixtures
from typeindex.inference.guesses import guess_classes
from typeindex.inference.members import unknown_in
from typeindex.inference.program import Program
from typeindex.model import flow
from typeindex.model.code import Cause
from typeindex.model.flow import ModuleFlow
from typeindex.model.nodes import is_invented

_MOST_TARGETS: Final = 1


class Meaning(NamedTuple):
    """A definition that a member is."""

    target: str
    written_path: str
    is_on_class: bool
    """It is reached through its class or its module, so a method is not bound."""


class Finding(NamedTuple):
    """What one member means, or else why that is not known."""

    meanings: tuple[Meaning, ...] = ()
    cause: Cause | None = None
    culprit: str | None = None


Findings = dict[tuple[int, int], Finding]
"""The findings of one module, by line and column."""


def infer(definitions: Definitions, flows: Mapping[str, ModuleFlow], paths: Mapping[str, str]) -> dict[str, Findings]:
    """`flows` and `paths` have the project's modules, and `definitions` those of its snapshot."""
    program = Program(definitions, dict(sorted(flows.items())))
    _expect_names(program)
    for module in program.flows:
        program.connect(module)
    Fixtures(program, paths).connect()
    program.network.settle()
    guess_classes(program)
    return {module: _findings(program, module) for module in program.flows}


def _expect_names(program: Program) -> None:
    """Says which definitions the flows name, so that they are loaded together."""
    catalog = program.definitions.catalog
    steps = [step for own in program.flows.values() for step in own.steps]
    shapes = [step.shape for step in steps if isinstance(step, flow.Declared | flow.Narrowed)]
    for _, name, arguments in shapes:
        catalog.expect_types([name])
        shapes += arguments
    names = sorted({step.fullname for step in steps if isinstance(step, flow.Global)})
    catalog.expect_definitions(names)
    catalog.modules.expected.update(names)
    program.definitions.expect_symbols(list(map(program.definitions.definition, names)))


def _findings(program: Program, module: str) -> Findings:
    by_step: dict[flow.Ref, Finding] = {}
    found = {}
    for line, col, ref in program.flows[module].open_members:
        if ref not in by_step and isinstance(step := program.step(module, ref), flow.Member):
            by_step[ref] = _finding(program, program.cells[module][step.receiver], step.name)
        found[line, col] = by_step[ref]
    return found


def _finding(program: Program, receivers: Cell, name: str) -> Finding:
    meanings = {each.target: each for value in receivers.known for each in _meanings(program, value, name)}
    if len(meanings) > _MOST_TARGETS:
        shared = _shared_base(program, list(meanings.values()), name)
        return Finding((shared,)) if shared else Finding(cause=Cause.AMBIGUOUS)
    if meanings and not any(map(is_invented, meanings)):
        return Finding(tuple(meanings.values()))
    if unknown := unknown_in(receivers):
        return Finding(cause=unknown.cause, culprit=unknown.culprit)
    return Finding(cause=Cause.DYNAMIC if receivers.known else Cause.UNANNOTATED)


def _meanings(program: Program, value: Value, name: str) -> list[Meaning]:
    members = program.members
    if not isinstance(value, Instance | ClassObject | Module):
        return []
    is_on_class = not isinstance(value, Instance)
    if found := members.definition_of(value, name):
        owner = value.name if isinstance(value, Module) else value.class_name
        return [Meaning(found.fullname, found.fullname if is_invented(owner) else f"{owner}.{name}", is_on_class)]
    if isinstance(value, Module):
        return []
    attached = (each for cell in members.attached(value, name) for each in cell.values)
    fullnames = [each.fullname for each in attached if isinstance(each, Function)]
    fullnames += [target.fullname for target in members.below(value.class_name, name)]
    return [Meaning(fullname, fullname, is_on_class) for fullname in fullnames]


def _shared_base(program: Program, meanings: list[Meaning], name: str) -> Meaning | None:
    """The nearest definition that all of several are, or override."""
    definitions = program.definitions
    first, *others = (definitions.ancestors(meaning.target.rpartition(".")[0]) for meaning in meanings)
    for owner in first[:-1]:
        if name in definitions.own_members(owner) and all(owner in ancestors for ancestors in others):
            fullname = f"{owner}.{name}"
            return None if is_invented(owner) else Meaning(fullname, fullname, meanings[0].is_on_class)
    return None
