"""Where the values in one module come from, as far as mypy does not know their types. `inference/` follows them.

A module's flow is a list of steps. Each stands for the values of an expression or a variable, and refers to other steps
by their positions in that list. A flow does not say in which order the code runs, but a local name
has a new step once it is assigned again.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple, get_args

Ref = int
"""The position of a step."""
Shape = Sequence[Any]
"""A type as its kind, its name and the shapes of its arguments. `model.types` has the kinds."""
UNKNOWN_BASES: Final = "<bases>"
"""The name under which a class is assigned its bases, if mypy does not know them all."""


class Declared(NamedTuple):
    """The values of a type that mypy knows."""

    shape: Shape


class Global(NamedTuple):
    """A module, or what a module or a class body defines."""

    fullname: str


class Missing(NamedTuple):
    """A name from a package that mypy did not find."""

    package: str


class Undeclared(NamedTuple):
    """A name that is imported from a module which mypy found, and which does not declare it."""

    fullname: str


class Variable(NamedTuple):
    """A local variable, a parameter, or any other place that holds what is assigned to it."""


class Member(NamedTuple):
    """`receiver.name`."""

    receiver: Ref
    name: str
    owner: str | None = None
    """For `super()`, the class in which the search starts."""


class Passed(NamedTuple):
    """An argument of a call."""

    value: Ref
    kind: str = "positional"
    """One of `ARGUMENT_KINDS`."""
    keyword: str | None = None
    literal: str | None = None
    """Its source, if it is a short literal."""


class Call(NamedTuple):
    """A call. An operator, an index and `with` are calls of their special methods."""

    callee: Ref
    arguments: Sequence[Passed] = ()


class Container(NamedTuple):
    """A new list, set, dictionary or generator. `contents` has a `Variable` for each of its type parameters."""

    class_name: str
    contents: Sequence[Ref]


class Tuple(NamedTuple):
    """A new tuple of a known length."""

    items: Sequence[Ref]


class Item(NamedTuple):
    """What iterating over a value gives; of a tuple, only the item at `position`, if there is one."""

    container: Ref
    position: int | None = None


class Awaited(NamedTuple):
    value: Ref


class Narrowed(NamedTuple):
    """A value whose class mypy knows, and not all that it holds, such as a `list[Any]`."""

    value: Ref
    shape: Shape


class LocalFunction(NamedTuple):
    """A lambda, or a function inside a function, by its position in `ModuleFlow.functions`."""

    number: int


Step = (
    Declared
    | Global
    | Missing
    | Undeclared
    | Variable
    | Member
    | Call
    | Container
    | Tuple
    | Item
    | Awaited
    | Narrowed
    | LocalFunction
)
_STEPS: Final = {kind.__name__: kind for kind in get_args(Step)}


class FlowParameter(NamedTuple):
    name: str
    kind: str
    has_default: bool
    variable: Ref | None
    """None if its annotation says all, or if it is `self`."""


class FunctionFlow(NamedTuple):
    """One `def` or lambda."""

    fullname: str | None
    """None for one that other code cannot name."""
    parameters: Sequence[FlowParameter]
    result: Ref
    """What a call gives, apart from the parameters that are `passed_on`."""
    passed_on: Sequence[int]
    """The positions of the parameters that it returns as they are, so that each call gets back only its own."""
    is_generator: bool
    decorators: Sequence[tuple[str, Ref]]
    """The last name of each decorator, with its value."""
    class_decorators: Sequence[tuple[str, Ref]]
    """The same for the class around it."""
    delegates: Sequence[Ref] = ()
    """Of a `__getattr__`: the values whose members it hands out, as in `return getattr(self._inner, name)`."""


class OpenMember(NamedTuple):
    """The occurrence of a member for which mypy has no definition."""

    line: int
    col: int
    member: Ref


@dataclass
class ModuleFlow:
    """The flow of one module."""

    steps: list[Step] = field(default_factory=list)
    assignments: list[tuple[Ref, Ref]] = field(default_factory=list)
    """Each target, which is a `Variable`, a `Global` or a `Member`, with a value that it gets."""
    functions: list[FunctionFlow] = field(default_factory=list)
    open_members: list[OpenMember] = field(default_factory=list)

    def packed(self) -> str:
        """The flow as JSON. It is kept in that form, since an unchanged scan does not need it."""
        steps = [(type(step).__name__, *step) for step in self.steps]
        return json.dumps([steps, self.assignments, self.functions, self.open_members], separators=(",", ":"))

    @classmethod
    def unpacked(cls, packed: str) -> "ModuleFlow":
        rows, assignments, functions, open_members = json.loads(packed)
        return cls(
            [_step(*row) for row in rows],
            assignments,
            [_function(FunctionFlow._make(row)) for row in functions],
            list(map(OpenMember._make, open_members)),
        )


def _step(kind: str, *fields: Any) -> Step:
    step: Step = Call(fields[0], list(map(Passed._make, fields[1]))) if kind == "Call" else _STEPS[kind](*fields)
    return step


def _function(function: FunctionFlow) -> FunctionFlow:
    return function._replace(parameters=list(map(FlowParameter._make, function.parameters)))
