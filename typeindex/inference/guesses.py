"""Tells the class of a value from the members that the code names on it, where nothing else tells."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from typeindex.definitions.calls import Argument
from typeindex.definitions.lookup import Definitions, Target
from typeindex.inference.calls import Given
from typeindex.inference.cells import Cell, Instance
from typeindex.inference.members import unknown_in
from typeindex.inference.program import Program
from typeindex.model import flow, types
from typeindex.model.code import Cause
from typeindex.model.nodes import SymbolKind

_MOST_CANDIDATES: Final = 60
"""Members that more classes than this define tell nothing."""

TEXT: Final = "builtins.str"
BYTES: Final = frozenset({"builtins.bytes", "builtins.bytearray"})
_LIKE_STRING: Final = frozenset({TEXT, *BYTES, "collections.UserString"})
"""They have the same methods, and a string is by far the commonest."""

_Seen = Mapping[str, Sequence[Sequence[Given]]]
"""The members that are named on one value, each with the arguments of its calls."""
_Calls = Mapping[str, Collection[tuple[Argument, ...]]]
"""The different lists of arguments with which each of a value's members is called."""


class _Receiver(NamedTuple):
    """A value whose members the code names."""

    cell: Cell
    seen: _Seen
    holders: Collection[str]
    """Those of the members on which the code names something that a method does not have, as on a mock's."""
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
    program.definitions.catalog.expect_types(familiar)
    descendants: dict[str, list[str]] = defaultdict(list)
    for subclass in familiar:
        for ancestor in program.definitions.ancestors(subclass):
            descendants[ancestor].append(subclass)
    rare = {owner for found in owners.values() if len(found) <= _MOST_CANDIDATES for owner in found}
    program.definitions.catalog.expect_types(rare)
    for receiver in waiting:
        cell, unknown = receiver.cell, unknown_in(receiver.cell)
        if not _lacks_class(program, cell, receiver.seen) or (unknown and unknown.cause == Cause.MISSING_PACKAGE):
            continue
        class_name = _only_class(program, receiver, owners, descendants)
        if class_name and not _is_doubtful(program, receiver, class_name):
            program.network.add(cell, Instance(class_name))
            program.network.settle()


def _is_doubtful(program: Program, receiver: _Receiver, class_name: str) -> bool:
    """Whether something speaks against the only class that has all of a value's members."""
    definitions, names = program.definitions, _plain_names(receiver.seen)
    if program.is_of_tests(class_name):  # Such a class mostly imitates another.
        return True
    if any(_is_method(definitions, definitions.find_member(class_name, name)) for name in receiver.holders):
        return True
    if class_name == TEXT:
        return False
    # The classes of a missing package are not among the candidates, and one of them may well have a single name.
    if receiver.is_near_missing_package and len(names) == 1:
        return True
    if len(names) > 1 or not program.library_of(class_name):
        return False
    # Much of an untyped library is made at run time, or lies in modules to which no declared type leads mypy.
    telling = (definitions.find_member(class_name, names[0]), definitions.find_constructor(class_name))
    return any(it and _is_method(definitions, it) and program.members.is_untyped(it) for it in telling)


def _is_method(definitions: Definitions, member: Target | None) -> bool:
    symbol = definitions.symbol(member)
    return symbol is not None and symbol.is_function and symbol.kind != SymbolKind.PROPERTY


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
        holders: dict[flow.Ref, list[str]] = defaultdict(list)
        for ref, members in seen.items():
            if isinstance(step := own.steps[ref], flow.Member) and _plain_names(members):
                holders[step.receiver].append(step.name)
        # An assignment may make a member that no class declares.
        for step in (own.steps[target] for target, _ in own.assignments):
            if isinstance(step, flow.Member):
                seen[step.receiver].pop(step.name, None)
        for receiver, members in seen.items():
            is_declared = cells[receiver].is_fixed or isinstance(own.steps[receiver], flow.Narrowed)
            if not is_declared and _plain_names(members):
                yield _Receiver(cells[receiver], members, holders[receiver], uses_missing_package)


def _only_class(
    program: Program, receiver: _Receiver, owners: Mapping[str, set[str]], familiar: Mapping[str, list[str]]
) -> str | None:
    """The class that has all the members.

    Where several classes share two members or more, it is the only one that is `familiar`: the project's code has
    values of it, or of the subclasses that are given with it.
    """
    definitions, seen, names = program.definitions, receiver.seen, _plain_names(receiver.seen)
    telling = {owner for name in names if len(owners[name]) <= _MOST_CANDIDATES for owner in owners[name]}
    telling.discard(types.OBJECT_CLASS)
    # A subclass may have some of the members from one base, and the rest from another or of its own.
    telling.update([subclass for owner in telling for subclass in familiar.get(owner, ())])
    candidates = [
        class_name
        for class_name in sorted(telling)
        if all(not owners[name].isdisjoint(definitions.ancestors(class_name)) for name in names)
    ]
    # A library's protocol describes what the library takes, and is no class that a value has.
    candidates = [it for it in candidates if program.is_own(it) or not _is_protocol(definitions, it)]
    # A library gives its own classes, the standard library's and the project's, and seldom those of another library.
    unknown = unknown_in(receiver.cell)
    origin = program.library_of(unknown.culprit) if unknown and unknown.culprit else None
    candidates = [it for it in candidates if not origin or program.library_of(it) in (origin, None)]
    if any(name.startswith("_") for name in names):
        candidates = list(filter(program.is_own, candidates))
    if len(names) > 1 and len(_roots(definitions, candidates)) > 1:
        candidates = [it for it in candidates if it in familiar or (origin and program.library_of(it))]
    program.members.expect(candidates)
    calls = _literal_calls(program, seen) if candidates else {}
    roots = _roots(definitions, [name for name in candidates if _takes_calls(program, name, calls)])
    if TEXT in roots and _LIKE_STRING.issuperset(roots):
        return TEXT
    return roots[0] if len(roots) == 1 else None


def _is_protocol(definitions: Definitions, class_name: str) -> bool:
    info = definitions.class_(class_name)
    return info is not None and info.is_protocol


def _literal_calls(program: Program, seen: _Seen) -> _Calls:
    """Only the types of literals count. Any other may be inferred wrongly, and would then rule the right class out."""

    def argument(given: Given) -> Argument:
        return (given if given.literal else given._replace(cell=program.network.nothing)).as_argument()

    return {name: dict.fromkeys(tuple(map(argument, it)) for it in calls) for name, calls in seen.items() if calls}


def _takes_calls(program: Program, class_name: str, calls: _Calls) -> bool:
    """Whether a class's methods take the arguments with which a value's are called."""
    definitions = program.definitions
    for name, argument_lists in calls.items():
        method = definitions.symbol(definitions.find_member(class_name, name))
        if method and method.is_function and method.overloads:
            for arguments in argument_lists:
                if not program.calls.takes(method, arguments):
                    return False
    return True


def _roots(definitions: Definitions, classes: Sequence[str]) -> list[str]:
    """Those of the classes that descend from none of the others."""
    listed = set(classes)
    return [name for name in classes if listed.isdisjoint(definitions.ancestors(name)[1:])]
