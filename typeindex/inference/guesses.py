"""Tells the class of a value from the members that the code names on it, where nothing else tells."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from typeindex.definitions.lookup import Definitions
from typeindex.inference.calls import Given
from typeindex.inference.cells import Cell, Instance
from typeindex.inference.members import unknown_in
from typeindex.inference.program import Program
from typeindex.model import flow, types
from typeindex.model.code import Cause

_MOST_CANDIDATES: Final = 60
"""Members that more classes than this define tell nothing."""

TEXT: Final = "builtins.str"
BYTES: Final = frozenset({"builtins.bytes", "builtins.bytearray"})
_LIKE_STRING: Final = frozenset({TEXT, *BYTES, "collections.UserString"})
"""They have the same methods, and a string is by far the commonest."""

_Seen = Mapping[str, Sequence[Sequence[Given]]]
"""The members that are named on one value, each with the arguments of its calls."""


class _Receiver(NamedTuple):
    """A value whose members the code names."""

    cell: Cell
    seen: _Seen
    is_near_missing_package: bool
    """Its module uses a package that mypy did not find."""


def guess_classes(program: Program) -> None:
    """Gives each value without a class the one that has all its members, if only one family of classes has them.

    It goes in the order of the source, and follows each guess before the next, since one often settles others.
    """
    waiting = [it for it in _receivers(program) if _lacks_class(program, it.cell, it.seen)]
    owners = program.definitions.catalog.owners_of({name for it in waiting for name in it.seen})
    cells = (cell for own in program.cells.values() for cell in own)
    familiar = {value.class_name for cell in cells for value in cell.values if isinstance(value, Instance)}
    familiar |= set(program.members.own_classes)
    rare = {owner for found in owners.values() if len(found) <= _MOST_CANDIDATES for owner in found}
    program.definitions.catalog.expect_types(rare)
    for cell, seen, is_near_missing_package in waiting:
        unknown = unknown_in(cell)
        if not _lacks_class(program, cell, seen) or (unknown and unknown.cause == Cause.MISSING_PACKAGE):
            continue
        class_name = _only_class(program, seen, owners, familiar)
        # The classes of a missing package are not among the candidates, and one of them may well have a single name.
        is_doubtful = is_near_missing_package and len(_plain_names(seen)) == 1 and class_name != TEXT
        if class_name and not is_doubtful:
            program.network.add(cell, Instance(class_name))
            program.network.settle()


def _plain_names(seen: _Seen) -> list[str]:
    """The members other than special methods, which many classes get in ways that the index does not show."""
    return [name for name in seen if not name.endswith("__")]


def _lacks_class(program: Program, cell: Cell, seen: _Seen) -> bool:
    """Whether none of the values that reach a receiver may have any of its members."""
    members, names = program.members, _plain_names(seen)
    for value in cell.known:
        if not isinstance(value, Instance) or program.definitions.may_have_anything(value.class_name):
            return False
        if any(members.definition_of(value, name) or members.of_value(value, name).known for name in names):
            return False
    return True


def _receivers(program: Program) -> Iterator[_Receiver]:
    for module, own in program.flows.items():
        cells, uses_missing_package = program.cells[module], any(type(step) is flow.Missing for step in own.steps)
        seen: dict[flow.Ref, dict[str, list[list[Given]]]] = defaultdict(dict)
        for step in own.steps:
            if isinstance(step, flow.Member):
                seen[step.receiver].setdefault(step.name, [])
            elif isinstance(step, flow.Call) and isinstance(callee := own.steps[step.callee], flow.Member):
                seen[callee.receiver][callee.name].append([Given(cells[it.value], *it[1:]) for it in step.arguments])
        # An assignment may make a member that no class declares.
        for step in (own.steps[target] for target, _ in own.assignments):
            if isinstance(step, flow.Member):
                seen[step.receiver].pop(step.name, None)
        for receiver, members in seen.items():
            is_declared = cells[receiver].is_fixed or isinstance(own.steps[receiver], flow.Narrowed)
            if not is_declared and _plain_names(members):
                yield _Receiver(cells[receiver], members, uses_missing_package)


def _only_class(program: Program, seen: _Seen, owners: Mapping[str, set[str]], familiar: set[str]) -> str | None:
    """The class that has all the members.

    Where several classes share two members or more, it is the only one that is `familiar` from the project's code.
    """
    definitions, names = program.definitions, _plain_names(seen)
    telling = {owner for name in names if len(owners[name]) <= _MOST_CANDIDATES for owner in owners[name]}
    candidates = [
        class_name
        for class_name in sorted(telling - {types.OBJECT_CLASS})
        if all(not owners[name].isdisjoint(definitions.ancestors(class_name)) for name in names)
    ]
    # A library's protocol describes what the library takes, and is no class that a value has.
    candidates = [it for it in candidates if program.is_own(it) or not _is_protocol(definitions, it)]
    if any(name.startswith("_") for name in names):
        candidates = list(filter(program.is_own, candidates))
    if len(names) > 1 and len(_roots(definitions, candidates)) > 1:
        candidates = [name for name in candidates if name in familiar]
    program.members.expect(candidates)
    roots = _roots(definitions, [name for name in candidates if _takes_calls(program, name, seen)])
    if TEXT in roots and _LIKE_STRING.issuperset(roots):
        return TEXT
    return roots[0] if len(roots) == 1 else None


def _is_protocol(definitions: Definitions, class_name: str) -> bool:
    info = definitions.class_(class_name)
    return info is not None and info.is_protocol


def _takes_calls(program: Program, class_name: str, seen: _Seen) -> bool:
    """Whether a class's methods take the arguments with which the value's are called."""
    definitions = program.definitions
    for name, calls in seen.items():
        method = definitions.symbol(definitions.find_member(class_name, name)) if calls else None
        if method and method.is_function and method.overloads:
            for call in calls:
                arguments = [given.as_argument() for given in call]
                if not any(program.calls.takes(each, each.has_self, arguments) for each in method.overloads):
                    return False
    return True


def _roots(definitions: Definitions, classes: Sequence[str]) -> list[str]:
    """Those of the classes that descend from none of the others."""
    listed = set(classes)
    return [name for name in classes if listed.isdisjoint(definitions.ancestors(name)[1:])]
