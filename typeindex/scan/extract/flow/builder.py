"""Collects the steps of one module's flow."""

from typeindex.model.flow import Call, Container, Member, ModuleFlow, Passed, Ref, Step, Variable
from typeindex.scan.extract.flow.shapes import Shapes
from typeindex.scan.extract.walk.state import Walk


class FlowBuilder:
    """The flow so far, with what the walk has learnt of the module."""

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.flow = ModuleFlow()
        self.shapes = Shapes()
        self._shared: dict[tuple[type, Step], Ref] = {}
        self.unknown = self.variable()
        """Stands for any value of which nothing is known. Nothing is assigned to it."""

    def new(self, step: Step) -> Ref:
        self.flow.steps.append(step)
        return len(self.flow.steps) - 1

    def shared(self, step: Step) -> Ref:
        """The one place of a step that has the same values wherever it stands."""
        if (found := self._shared.get(key := (type(step), step))) is None:
            found = self._shared[key] = self.new(step)
        return found

    def variable(self, *values: Ref) -> Ref:
        variable = self.new(Variable())
        for value in values:
            self.assign(variable, value)
        return variable

    def assign(self, target: Ref, value: Ref) -> None:
        if self.unknown not in (target, value):
            self.flow.assignments.append((target, value))

    def container(self, class_name: str, *contents: list[Ref]) -> Ref:
        return self.new(Container(class_name, [self.variable(*dict.fromkeys(values)) for values in contents]))

    def member(self, receiver: Ref, name: str) -> Ref:
        # The members of one step are taken for those of one value, so unknown values must not share a step.
        return self.shared(Member(self.variable() if receiver == self.unknown else receiver, name))

    def method_call(self, receiver: Ref, name: str, *arguments: Passed) -> Ref:
        return self.new(Call(self.member(receiver, name), arguments))
