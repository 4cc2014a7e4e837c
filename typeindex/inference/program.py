"""A project's flows as cells, with the parts of inference that work on them."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from typeindex.definitions.lookup import Definitions
from typeindex.inference.calls import Calls, Given
from typeindex.inference.cells import Cell, Closure, Instance, Network, Unknown, Value
from typeindex.inference.declared import DeclaredTypes, type_of_shape
from typeindex.inference.members import Members
from typeindex.model import flow, types
from typeindex.model.code import Cause
from typeindex.model.flow import FunctionFlow, ModuleFlow, Ref
from typeindex.model.paths import nearest_module, top_package


class OwnFunction(NamedTuple):
    """A function of the project, with the cells of its module's steps."""

    flow: FunctionFlow
    cells: list[Cell]


class Program:
    """The flows of a project's modules, joined by the names that they share."""

    def __init__(self, definitions: Definitions, flows: Mapping[str, ModuleFlow], tests: Iterable[str]) -> None:
        self.definitions, self.flows, self._tests = definitions, flows, frozenset(tests)
        self.network = Network()
        self.declared = DeclaredTypes(self)
        self.members = Members(self)
        self.calls = Calls(self)
        self.cells: dict[str, list[Cell]] = {}
        """The cell of each step, by module."""
        self.functions: dict[str, list[OwnFunction]] = defaultdict(list)
        """The `def`s of each full name. A property with a setter has several, and so has a function under `if`."""
        # A function may be called before its module's steps are connected, so each has a cell from the start.
        for module, own in flows.items():
            cells = self.cells[module] = [Cell() for _ in own.steps]
            for function in own.functions:
                if function.fullname:
                    self.functions[function.fullname].append(OwnFunction(function, cells))

    def close(self) -> None:
        """Breaks the cycles among its parts, which frees them several times faster than the garbage collector does.

        Neither it nor its definitions can be used afterwards.
        """
        self.network.disconnect()
        for part in (self.declared, self.members, self.calls, self.definitions.catalog, self):
            vars(part).clear()

    def is_own(self, fullname: str) -> bool:
        return nearest_module(fullname, self.flows) is not None

    def library_of(self, fullname: str) -> str | None:
        """The top package of a definition, unless it is the project's own or the standard library's."""
        package = top_package(fullname)
        return None if self.is_own(fullname) or package in sys.stdlib_module_names else package

    def is_of_tests(self, fullname: str) -> bool:
        """Whether a name is one of the project's test modules, or is defined in one."""
        return nearest_module(fullname, self.flows) in self._tests

    def closure(self, value: Closure) -> OwnFunction:
        return OwnFunction(self.flows[value.module].functions[value.number], self.cells[value.module])

    def connect(self, module: str) -> None:
        """Lets values flow through a module's steps."""
        own, cells = self.flows[module], self.cells[module]
        for ref, step in enumerate(own.steps):
            if type(step) is not flow.Variable:
                cells[ref] = self._cell_of(step, module)
        for target, value in own.assignments:
            match own.steps[target]:
                case flow.Global(fullname):
                    self.network.pour(cells[value], self.members.stored(fullname))
                case flow.Member(receiver, name):
                    self.members.store(cells[receiver], name, cells[value])
                case _:
                    self.network.pour(cells[value], cells[target])

    def _cell_of(self, step: flow.Step, module: str) -> Cell:
        network, cells = self.network, self.cells[module]
        match step:
            case flow.Call(callee, arguments):
                return self.calls.call(cells[callee], [self._given(module, each) for each in arguments])
            case flow.Member(receiver, name, owner):
                return self.members.read(cells[receiver], name, owner)
            case flow.Declared(shape):
                return self.declared.cell_of(type_of_shape(shape))
            case flow.Global(fullname):
                return self.members.global_(fullname)
            case flow.Narrowed(value, shape):
                return self._narrowed(cells[value], self.declared.cell_of(type_of_shape(shape)))
            case flow.Item(container, position):
                return self.calls.items_of(cells[container], position)
            case flow.Container(class_name, contents):
                return network.constant(Instance(class_name, tuple(cells[ref] for ref in contents)))
            case flow.Tuple(refs):
                items = tuple(cells[ref] for ref in refs)
                return network.constant(Instance(types.TUPLE_CLASS, (network.joined(items),), items))
            case flow.Awaited(value):
                return self.calls.awaited(cells[value])
            case flow.LocalFunction(number):
                return network.constant(Closure(module, number))
            case flow.Missing(package):
                return network.constant(Unknown(Cause.MISSING_PACKAGE, package))
            case flow.Undeclared(fullname):
                is_own = fullname.rpartition(".")[0] in self.flows
                return network.constant(Unknown(Cause.DYNAMIC if is_own else Cause.UNTYPED_LIBRARY, fullname))
        raise AssertionError(step)

    def _given(self, module: str, passed: flow.Passed) -> Given:
        return Given(self.cells[module][passed.value], passed.kind, passed.keyword, passed.literal)

    def _narrowed(self, source: Cell, declared: Cell) -> Cell:
        """The values of `source` that are of a declared class, beside the declared ones."""
        classes = {value.class_name for value in declared.values if isinstance(value, Instance)}

        def admit(value: Value) -> None:
            if type(value) is Instance and not classes.isdisjoint(self.definitions.ancestors(value.class_name)):
                self.network.add(result, value)

        result = Cell()
        self.network.pour(declared, result)
        self.network.watch(source, admit)
        return result

    def step(self, module: str, ref: Ref) -> flow.Step:
        return self.flows[module].steps[ref]
