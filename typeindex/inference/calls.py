"""What a call gives, and which parameters its arguments reach."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from typeindex.definitions.calls import Argument, BoundCall, bind, erased
from typeindex.definitions.symbols import Overload, StoredSymbol
from typeindex.inference.cells import Cell, ClassObject, Closure, Function, Instance, Returning, Value
from typeindex.inference.declared import ITERABLE, SELF, variables_in
from typeindex.model import signatures, types
from typeindex.model.flow import FlowParameter
from typeindex.model.secrets import strings_in
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.inference.program import OwnFunction, Program

_MANAGERS: Final = {
    "contextmanager": "contextlib._GeneratorContextManager",
    "asynccontextmanager": "contextlib._AsyncGeneratorContextManager",
}
_CONSTANTS: Final = {"None": types.NONE} | {
    name: Type(types.LITERAL, name, (types.named("builtins.bool"),)) for name in ("True", "False")
}


class Given(NamedTuple):
    """An argument of a call, as `flow.Passed` has it, with its cell."""

    cell: Cell
    kind: str = "positional"
    keyword: str | None = None
    literal: str | None = None
    is_from_library: bool = False
    """A library passes it to a callback. It is not called back in turn, or `apply(apply, apply)` would have no end."""

    def as_argument(self) -> Argument:
        """The argument with its type, as far as its values agree on one class."""
        classes = {value.class_name if isinstance(value, Instance) else "" for value in self.cell.known}
        type_ = types.named(min(classes)) if len(classes) == 1 and "" not in classes else types.OTHER_ANY
        if self.literal in _CONSTANTS:
            type_ = _CONSTANTS[self.literal]
        elif self.literal and type_.name in ("builtins.str", "builtins.bytes", "builtins.int"):
            type_ = Type(types.LITERAL, self.literal, (type_,))
        return Argument(self.kind, self.keyword, type_)


class Calls:
    """Follows the calls of one program, and what Python does through special methods."""

    def __init__(self, program: "Program") -> None:
        self._program, self._network, self._definitions = program, program.network, program.definitions
        self.some_string = Given(self._network.constant(Instance("builtins.str")))
        self._items: dict[Value, Cell] = {}
        self._positions: dict[object, dict[int, int]] = {}
        self._fitting: dict[tuple[int, bool, tuple[Argument, ...]], list[Overload]] = {}
        self._taken: dict[tuple[int, tuple[Argument, ...]], bool] = {}

    def call(self, callees: Cell, arguments: Sequence[Given]) -> Cell:
        return self._network.mapped(callees, lambda callee: self._call_value(callee, arguments))

    def call_back(self, callee: Value, positional: Sequence[Cell]) -> Cell:
        """Calls a value as the library does that was given it."""
        return self._call_value(callee, [Given(cell, is_from_library=True) for cell in positional])

    def _call_value(self, callee: Value, arguments: Sequence[Given]) -> Cell:
        match callee:
            case Function():
                return self._call_function(callee, arguments)
            case ClassObject("builtins.type") if len(arguments) == 1:
                return self._program.declared.classes_of(arguments[0].cell)
            case ClassObject(class_name):
                return self._construct(class_name, arguments)
            case Closure():
                return self._call_own(self._program.closure(callee), callee.receiver, arguments)
            case Returning(result):
                return result
            case Instance():
                # Only methods, since an instance whose `__call__` is an instance again might have no end.
                methods = self._program.members.of_value(callee, "__call__")
                return self._network.mapped(
                    methods,
                    lambda it: self._call_function(it, arguments) if type(it) is Function else self._network.nothing,
                )
        return self._network.nothing

    def _call_function(self, callee: Function, arguments: Sequence[Given]) -> Cell:
        receiver = callee.receiver
        if own := self._program.functions.get(callee.fullname):
            readers = (function for function in own if not _is_setter(function))
            return self._network.joined([self._call_own(function, receiver, arguments) for function in readers])
        if isinstance(receiver, Instance) and receiver.items and callee.fullname == "builtins.tuple.__getitem__":
            index = arguments[0].literal if arguments else None
            if index and index.isdecimal() and int(index) < len(receiver.items):
                return receiver.items[int(index)]
        symbol = self._program.members.symbols[callee.fullname]
        if not symbol.overloads:
            return self._network.nothing
        if len(symbol.overloads) == 1:
            return self._call_declared(symbol, symbol.overloads[0], receiver, arguments)
        result = Cell()

        def call_overloads() -> None:
            for overload in self._overloads_for(symbol, receiver is not None, arguments):
                self._network.pour(self._call_declared(symbol, overload, receiver, arguments), result)

        self._network.postpone(call_overloads)  # The choice needs the arguments' classes.
        return result

    def _construct(self, class_name: str, arguments: Sequence[Given]) -> Cell:
        info = self._definitions.class_(class_name)
        instance = Instance(class_name, tuple(Cell() for _ in info.parameters) if info else ())
        made = [self._network.constant(instance)]
        self._program.members.expect([class_name])
        if constructor := self._definitions.symbol(self._definitions.find_constructor(class_name)):
            self._program.members.symbols[constructor.fullname] = constructor
            result = self._call_function(Function(constructor.fullname, instance), arguments)
            # In a stub, the result of `__new__` may say what the instance holds, as for `zip`.
            made += [result] if instance.contents and constructor.fullname.endswith(".__new__") else []
            if instance.contents and constructor.overloads and self._definitions.find_member(class_name, "__get__"):
                self._relate(instance, constructor.overloads[0], arguments)
        return self._network.joined(made)

    def _relate(self, descriptor: Instance, constructor: Overload, arguments: Sequence[Given]) -> None:
        """Lets a descriptor that is made from a class, such as `ForeignKey(Author)`, hold that class's instances.

        They fill the type parameters of which the constructor says nothing, since its stubs leave them to a plugin.
        """
        network, info = self._network, self._definitions.class_(descriptor.class_name)
        bound = self._bound(constructor.parameters, [Given(network.nothing), *arguments])
        first = next((given for given, position in bound if position == 1), None)
        declared = constructor.parameters[1].type if first else None
        if not (info and first and declared):
            return
        options = declared.args if declared.kind == types.UNION else (declared,)
        if not any(option.is_wrapped_in("type") for option in options):
            return
        instances = network.mapped(
            first.cell,
            lambda it: network.constant(Instance(it.class_name)) if type(it) is ClassObject else network.nothing,
        )
        for label in strings_in(first.literal or ""):
            if class_name := self._program.members.class_labelled(label):
                network.add(instances, Instance(class_name))
        taken = {name for parameter in constructor.parameters[1:] for name in variables_in(parameter.type)}
        for parameter, content in zip(info.parameters, descriptor.contents, strict=True):
            if parameter.name not in taken:
                network.pour(instances, content)

    def _call_own(self, function: "OwnFunction", receiver: Value | None, arguments: Sequence[Given]) -> Cell:
        """Calls a function whose body is known."""
        network, (flow, cells) = self._network, function
        arguments = [Given(network.constant(receiver)), *arguments] if receiver else arguments
        results = [cells[flow.result]]
        for given, position in self._bound(flow.parameters, arguments):
            if (variable := flow.parameters[position].variable) is not None:
                network.pour(given.cell, cells[variable])
            results += [given.cell] if position in flow.passed_on else []
        for name, _ in flow.decorators:
            if name in _MANAGERS:
                return network.constant(Instance(_MANAGERS[name], (self.items_of(results[0]),)))
        return network.joined(results)

    def _bound(
        self, parameters: Sequence[Parameter | FlowParameter], arguments: Sequence[Given]
    ) -> list[tuple[Given, int]]:
        """Each argument with the position of its parameter. `*list` and `**dict` are left out."""
        key = (id(parameters), *[(each.kind, each.keyword) for each in arguments])
        if key not in self._positions:
            untyped = [Argument(each.kind, each.keyword, types.OTHER_ANY) for each in arguments]
            plain = [Parameter(each.name, each.kind, each.has_default, None) for each in parameters]
            positions = {id(parameter): position for position, parameter in enumerate(plain)}
            bound = bind(self._definitions, Overload(plain, None), untyped).parameters
            self._positions[key] = {place: positions[id(parameter)] for place, parameter in bound.items()}
        return [(arguments[place], position) for place, position in self._positions[key].items()]

    def _call_declared(
        self,
        symbol: StoredSymbol,
        overload: Overload,
        receiver: Instance | ClassObject | None,
        arguments: Sequence[Given],
    ) -> Cell:
        """Calls a function of which only a signature is known."""
        program, network, owner = self._program, self._network, symbol.fullname.rpartition(".")[0]
        if receiver:
            first = ClassObject(receiver.class_name) if symbol.name == "__new__" else receiver
            arguments = [Given(network.constant(first)), *arguments]
        if symbol.is_generated and symbol.name == "__init__":  # A dataclass keeps each argument under its name.
            for given, position in self._bound(overload.parameters, arguments)[1:]:
                network.pour(given.cell, program.members.on_instances(f"{owner}.{overload.parameters[position].name}"))
        returns = overload.returns or types.OTHER_ANY
        if overload.is_async and not returns.name.startswith((signatures.COROUTINE_CLASS, "typing.Async")):
            returns = types.named(signatures.COROUTINE_CLASS, types.NONE, types.NONE, returns)
        names = [
            name for type_ in (returns, *(each.type for each in overload.parameters)) for name in variables_in(type_)
        ]
        if not names:
            return program.declared.cell_of(returns, None, symbol.fullname)
        variables = program.declared.variables_of(receiver, owner) if receiver else {}
        bound = self._bound(overload.parameters, arguments)
        passed = [(given, type_) for given, at in bound if (type_ := overload.parameters[at].type)]
        taken = {name for _, type_ in passed for name in variables_in(type_)}
        variables = {name: Cell() for name in names if name in taken} | variables
        matched = {name: cell for name, cell in variables.items() if name != SELF}
        for given, type_ in passed:
            program.declared.match(type_, given.cell, matched, calls_back=not given.is_from_library)
        return program.declared.cell_of(returns, variables, symbol.fullname)

    def _overloads_for(self, symbol: StoredSymbol, is_bound: bool, arguments: Sequence[Given]) -> list[Overload]:
        """The overloads that a call may match, up to the first that would take any class for its unknown arguments."""
        typed = tuple(given.as_argument() for given in arguments)
        if (key := (symbol.id, is_bound, typed)) not in self._fitting:
            # For a built-in type the first is the plain case, as an index is before a slice.
            is_first_enough = symbol.fullname.startswith(("builtins.", "typing.", "collections."))
            fitting = self._fitting[key] = []
            for overload in symbol.overloads:
                if not (bound := self._binding(overload, is_bound, typed)).fails:
                    fitting.append(overload)
                    unknown = (place for place, each in enumerate(typed) if each.type.kind == types.ANY)
                    if is_first_enough or all(_takes_anything(bound.parameters.get(place)) for place in unknown):
                        break
        return self._fitting[key]

    def takes(self, method: StoredSymbol, arguments: tuple[Argument, ...]) -> bool:
        """Whether one of a method's overloads takes the arguments."""
        if (key := (method.id, arguments)) not in self._taken:
            bindings = (self._binding(each, each.has_self, arguments) for each in method.overloads)
            self._taken[key] = not all(binding.fails for binding in bindings)
        return self._taken[key]

    def _binding(self, overload: Overload, is_bound: bool, arguments: Sequence[Argument]) -> BoundCall:
        declared = overload.parameters
        if is_bound and declared and declared[0].kind in signatures.POSITIONAL:
            declared = declared[1:]
        parameters = [Parameter(p.name, p.kind, p.has_default, p.type and erased(p.type)) for p in declared]
        return bind(self._definitions, Overload(parameters, None), arguments)

    def set_property(self, fullname: str, receiver: Instance, values: Cell) -> None:
        for setter in filter(_is_setter, self._program.functions.get(fullname, ())):
            self._call_own(setter, receiver, [Given(values)])

    def descriptor_value(self, descriptor: Instance, receiver: Instance | ClassObject) -> Cell:
        network = self._network
        is_on_class = isinstance(receiver, ClassObject)
        instance = Given(network.nothing, literal="None") if is_on_class else Given(network.constant(receiver))
        owner = Given(network.constant(ClassObject(receiver.class_name)))
        return self.call(self._program.members.of_value(descriptor, "__get__"), [instance, owner])

    def items_of(self, containers: Cell, position: int | None = None) -> Cell:
        """What iterating gives. Of a tuple, it is only the item at `position`, if there is one."""

        def items(value: Value) -> Cell:
            if not isinstance(value, Instance):
                return self._network.nothing
            if value.items is not None and position is not None:
                return value.items[position] if position < len(value.items) else self._network.nothing
            return self._iterated(value)

        return self._network.mapped(containers, items)

    def _iterated(self, instance: Instance) -> Cell:
        if instance not in self._items:
            network, members = self._network, self._program.members
            cell = self._items[instance] = Cell()
            found = self._definitions.find_member(instance.class_name, "__iter__", "__aiter__", "__getitem__")
            is_own = found is not None and found.fullname in self._program.functions
            contents = None if is_own else self._program.declared.contents_as(instance, ITERABLE)
            if contents:
                network.pour(contents[0], cell)
            elif found and (name := found.fullname.rpartition(".")[2]) == "__getitem__":
                network.pour(self.call(members.of_value(instance, name), [Given(network.nothing)]), cell)
            elif found:
                iterators = self.call(members.of_value(instance, name), [])
                for step in ("__next__", "__anext__"):
                    network.pour(self.awaited(self.call(members.read(iterators, step), [])), cell)
        return self._items[instance]

    def awaited(self, values: Cell) -> Cell:
        """What `await` gives. A value that cannot be awaited stays as it is."""

        def result(value: Value) -> Cell:
            contents = (
                self._program.declared.contents_as(value, "typing.Awaitable") if type(value) is Instance else None
            )
            return contents[0] if contents else self._network.constant(value)

        return self._network.mapped(values, result)


def _takes_anything(parameter: Parameter | None) -> bool:
    if parameter is None:
        return False
    return parameter.type is None or parameter.type.kind == types.ANY or parameter.type.name == types.OBJECT_CLASS


def _is_setter(function: "OwnFunction") -> bool:
    return any(name in ("setter", "deleter") for name, _ in function.flow.decorators)
