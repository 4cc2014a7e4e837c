"""What reading a name or a member gives, and where what is assigned to one goes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Final

from typeindex.analysis.environment import call_signatures
from typeindex.definitions.lookup import ABSENT, Target
from typeindex.definitions.symbols import StoredSymbol
from typeindex.inference.cells import Cell, ClassObject, Closure, Function, Instance, Module, Returning, Unknown, Value
from typeindex.model import types
from typeindex.model.choices import MODULE
from typeindex.model.code import Cause
from typeindex.model.flow import UNKNOWN_BASES, Global, Member
from typeindex.model.nodes import SymbolKind
from typeindex.model.signatures import CONSTRUCTORS

if TYPE_CHECKING:
    from typeindex.inference.program import Program

Receiver = Instance | ClassObject
_OPERATORS: Final = frozenset({"__add__", "__sub__", "__mul__", "__truediv__", "__and__", "__or__"})
"""Where a library does not declare it, their result is taken to have the left operand's class."""
_SPECIAL: Final = {*CONSTRUCTORS, "__call__", "__get__", "__getattr__", "__iter__", "__next__"}
_MOST_SUBCLASSES: Final = 30
"""What more subclasses than this define under one name says nothing about any one value."""


class Members:
    """Reads and assigns the names and members of one program."""

    def __init__(self, program: "Program") -> None:
        self._program, self._network, self._definitions = program, program.network, program.definitions
        self._stored: dict[str, Cell] = defaultdict(Cell)
        self._on_instances: dict[str, Cell] = defaultdict(Cell)
        self._read: dict[tuple[Value, str, str | None], Cell] = {}
        self._attached: dict[tuple[Receiver, str], Cell] = {}
        self._binders: dict[Receiver, Callable[[Value], Cell]] = {}
        self._globals: dict[str, Cell] = {}
        self._below: dict[tuple[str, str], list[Target]] = {}
        self._descendants: dict[str, list[str]] = {}
        self._expected: set[str] = set()
        self.symbols: dict[str, StoredSymbol] = {}
        """The definition of each `Function` that has been read, by its full name."""
        steps = [step for own in program.flows.values() for step in own.steps]
        self._names = {step.name for step in steps if isinstance(step, Member)} | _SPECIAL
        self._with_unknown_bases = {
            step.fullname for step in steps if isinstance(step, Global) and step.fullname.endswith(UNKNOWN_BASES)
        }

    def expect(self, class_names: Iterable[str]) -> None:
        """Says that members of these classes will be read, so that all those that the project names load together."""
        definitions = self._definitions
        if new := set(class_names) - self._expected:
            definitions.catalog.expect_types(new)
            owners = {owner for name in new for owner in definitions.ancestors(name)} - self._expected
            self._expected |= new | owners
            bodies = map(definitions.body, owners)
            definitions.expect_symbols(it for body in bodies for name, it in body.items() if name in self._names)

    @cached_property
    def own_classes(self) -> list[str]:
        return self._definitions.catalog.classes_in(self._program.flows)

    @cached_property
    def _subclasses(self) -> dict[str, list[str]]:
        """The project's classes, each with those that descend from it."""
        found: dict[str, list[str]] = {name: [] for name in self.own_classes}
        for name in self.own_classes:
            for ancestor in filter(found.__contains__, self._definitions.ancestors(name)[1:]):
                found[ancestor].append(name)
        return found

    def class_labelled(self, label: str) -> str | None:
        """The only class of the project that a string such as `Author` or `books.Author` can stand for."""
        *packages, name = label.split(".")
        found = [it for it in self.own_classes if it.endswith(f".{name}") and set(packages) <= set(it.split("."))]
        return found[0] if len(found) == 1 else None

    def stored(self, fullname: str) -> Cell:
        """What the project assigns to a variable of a module or a class, whether or not it has a definition."""
        return self._stored[fullname]

    def on_instances(self, fullname: str) -> Cell:
        """The same for an attribute that is assigned through an instance. A function there is no method."""
        return self._on_instances[fullname]

    def global_(self, fullname: str) -> Cell:
        if fullname not in self._globals:
            target = self._definitions.definition(fullname) or self._definitions.module(fullname)
            self._globals[fullname] = self._of_target(target, None) if target else self.stored(fullname)
        return self._globals[fullname]

    def definition_of(self, value: Value, name: str) -> Target | None:
        """The definition that a member of a value is."""
        definitions = self._definitions
        if isinstance(value, Module):
            found = definitions.follow(f"{value.name}.{name}")
        elif isinstance(value, Receiver):
            self.expect([value.class_name])
            found = definitions.find_member(value.class_name, name)
            if found is None and isinstance(value, ClassObject):
                found = definitions.find_metaclass_member(value.class_name, name)
        else:
            return None
        return found if found and found.kind != ABSENT else None

    def below(self, class_name: str, name: str) -> list[Target]:
        """The other definitions that the subclasses of a class have for a member.

        Those of a library's class count only if it lacks the member, as Django's `AbstractBaseUser` lacks `has_perm`.
        """
        if (class_name, name) not in self._below:
            find = self._definitions.find_member
            own = find(class_name, name)
            subclasses: Sequence[str] = self._subclasses.get(class_name, ())
            if own is None and not name.endswith("__") and self._program.library_of(class_name):
                subclasses = self._descendants_of_library_class(class_name)
            found = dict.fromkeys(find(subclass, name) for subclass in subclasses)
            others = [target for target in found if target and target != own and target.kind != ABSENT]
            self._below[class_name, name] = others if len(others) <= _MOST_SUBCLASSES else []
        return self._below[class_name, name]

    def _descendants_of_library_class(self, class_name: str) -> Sequence[str]:
        """Those outside the tests. Empty if the class has `__getattr__` or an unknown base."""
        if class_name not in self._descendants:
            is_open = self._definitions.may_have_anything(class_name)
            found = [] if is_open else self._definitions.catalog.descendants_of(class_name)
            self._descendants[class_name] = [name for name in found if not self._program.is_of_tests(name)]
            self.expect(self._descendants[class_name])
        return self._descendants[class_name]

    def attached(self, receiver: Receiver, name: str) -> Cell:
        """What a member gives that no class defines, and that is assigned from outside, as in `Frame.plot = plot`."""
        if (receiver, name) not in self._attached:
            self._attached[receiver, name] = self._network.joined(
                cell
                for fullname in self._in_ancestors(receiver, name)
                for cell in self._assigned(fullname, self.stored(fullname), receiver)
            )
        return self._attached[receiver, name]

    def unknown_bases(self, receiver: Receiver) -> list[Cell]:
        """The bases of a class and of its ancestors, where mypy does not know them all."""
        fullnames = self._in_ancestors(receiver, UNKNOWN_BASES)
        return [self.stored(fullname) for fullname in fullnames if fullname in self._with_unknown_bases]

    def _in_ancestors(self, receiver: Receiver, name: str) -> list[str]:
        ancestors = self._definitions.ancestors(receiver.class_name) or (receiver.class_name,)
        return [f"{ancestor}.{name}" for ancestor in ancestors if ancestor != types.OBJECT_CLASS]

    def delegates(self, receiver: Receiver) -> list[Cell]:
        """The values to which an instance's `__getattr__` forwards."""
        method = isinstance(receiver, Instance) and self._definitions.find_member(receiver.class_name, "__getattr__")
        functions = self._program.functions.get(method.fullname, ()) if method else ()
        return [function.cells[ref] for function in functions for ref in function.flow.delegates]

    def read(self, receivers: Cell, name: str, owner: str | None = None) -> Cell:
        """The values of a member. For `super()`, `owner` is the class that defines it."""
        return self._network.mapped(receivers, lambda value: self.of_value(value, name, owner))

    def of_value(self, value: Value, name: str, owner: str | None = None) -> Cell:
        if (cell := self._read.get(key := (value, name, owner))) is None:
            cell = self._read[key] = Cell()  # It is there first, since a descriptor may lead back to it.
            for source in self._sources(value, name, owner):
                self._network.pour(source, cell)
        return cell

    def _sources(self, value: Value, name: str, owner: str | None) -> Iterator[Cell]:
        found = self._definitions.find_member(owner, name) if owner else self.definition_of(value, name)
        if not isinstance(value, Receiver):
            yield from [self.global_(found.fullname)] if found else []
            return
        if name == "__class__" and isinstance(value, Instance):
            yield self._network.constant(ClassObject(value.class_name))
            return
        overrides = [] if owner or name in CONSTRUCTORS else self.below(value.class_name, name)
        yield from (self._of_target(target, value) for target in ([found] if found else []) + overrides)
        if found and name in _OPERATORS and isinstance(value, Instance) and self.is_untyped(found):
            yield self._network.constant(Returning(self._network.constant(value)))
        if found is None:
            yield self.attached(value, name)
            if not (overrides or name.endswith("__")):
                yield self._network.constant(Unknown(Cause.DYNAMIC))
                for bases in self.unknown_bases(value):  # What hides a base hides its members.
                    yield self._network.mapped(bases, lambda _: self._network.nothing)
            if not name.endswith("__") and self._definitions.find_member(value.class_name, "__getattr__"):
                yield from (self.read(delegate, name) for delegate in self.delegates(value))
                yield self._program.calls.call(self.of_value(value, "__getattr__"), [self._program.calls.some_string])

    def is_untyped(self, method: Target) -> bool:
        """Whether a method is a library's, and does not say what it gives."""
        symbol = self._definitions.symbol(method)
        if symbol is None or self._program.is_own(method.fullname):
            return False
        signatures = symbol.overloads or call_signatures(self._definitions, symbol.type or types.OTHER_ANY)
        return all(each.returns is None or each.returns.kind == types.ANY for each in signatures)

    def _of_target(self, target: Target, receiver: Receiver | None) -> Cell:
        network, definitions = self._network, self._definitions
        if target.kind == MODULE:
            return network.constant(Module(target.fullname))
        if class_name := definitions.class_of(target):
            return network.constant(ClassObject(class_name))
        if (symbol := definitions.symbol(target)) is None:
            return network.nothing
        self.symbols[symbol.fullname] = symbol
        if symbol.kind == SymbolKind.ENUM_MEMBER:
            return network.constant(Instance(symbol.fullname.rpartition(".")[0]))
        if symbol.kind == SymbolKind.PROPERTY or self._is_like_property(symbol):
            getter = network.constant(Function(symbol.fullname, receiver))
            return self._program.calls.call(getter, []) if isinstance(receiver, Instance) else network.nothing
        if symbol.is_function:
            return network.constant(Function(symbol.fullname, _first_argument(symbol, receiver)))
        return self._of_variable(symbol, receiver)

    def _is_like_property(self, symbol: StoredSymbol) -> bool:
        """Whether a method has a decorator such as an untyped `cached_property`."""
        decorators = (each for own in self._program.functions.get(symbol.fullname, ()) for each in own.flow.decorators)
        return any(name.lower().endswith(("property", "reify")) for name, _ in decorators)

    def _of_variable(self, symbol: StoredSymbol, receiver: Receiver | None) -> Cell:
        declared, owner = self._program.declared, symbol.fullname.rpartition(".")[0]
        variables = declared.variables_of(receiver, owner) if receiver else None
        culprit = None if self._program.is_own(symbol.fullname) else symbol.fullname
        typed = declared.cell_of(symbol.type or types.OTHER_ANY, variables, culprit)
        values = self._network.joined([typed, self.stored(symbol.fullname)])
        if receiver and symbol.is_instance_attribute:
            return self._network.joined([values, self.on_instances(symbol.fullname)])
        return self._network.joined(self._assigned(symbol.fullname, values, receiver)) if receiver else values

    def _assigned(self, fullname: str, on_class: Cell, receiver: Receiver) -> list[Cell]:
        """What an attribute gives: the values that its class holds, and those that an instance may hold."""
        on_instance = [self.on_instances(fullname)] if isinstance(receiver, Instance) else []
        return [self._bound(on_class, receiver), *on_instance]

    def _bound(self, values: Cell, receiver: Receiver) -> Cell:
        """What a class's attribute gives: a function becomes a method, and a descriptor gives its `__get__`."""
        if receiver not in self._binders:
            self._binders[receiver] = partial(self._bind, receiver)
        return self._network.mapped(values, self._binders[receiver])

    def _bind(self, receiver: Receiver, value: Value) -> Cell:
        if isinstance(value, Function | Closure) and value.receiver is None and isinstance(receiver, Instance):
            return self._network.constant(replace(value, receiver=receiver))
        if isinstance(value, Instance) and self._definitions.find_member(value.class_name, "__get__"):
            return self._program.calls.descriptor_value(value, receiver)
        return self._network.constant(value)

    def store(self, receivers: Cell, name: str, values: Cell) -> None:
        """Assigns to a member."""

        def store_in(value: Value) -> None:
            found = self.definition_of(value, name)
            if found and found.kind == SymbolKind.PROPERTY and isinstance(value, Instance):
                self._program.calls.set_property(found.fullname, value, values)
            elif isinstance(value, Receiver):
                place = self.on_instances if isinstance(value, Instance) else self.stored
                self._network.pour(values, place(found.fullname if found else f"{value.class_name}.{name}"))
            elif found:
                self._network.pour(values, self.stored(found.fullname))

        self._network.watch(receivers, store_in)


def _first_argument(method: StoredSymbol, receiver: Receiver | None) -> Receiver | None:
    if receiver is None or method.kind in (SymbolKind.STATICMETHOD, SymbolKind.FUNCTION):
        return None
    if method.kind == SymbolKind.CLASSMETHOD:
        return ClassObject(receiver.class_name)
    return receiver if isinstance(receiver, Instance) else None


def unknown_in(*cells: Cell) -> Unknown | None:
    """Why some values of the cells are unknown. A missing package comes first, since it has the plainest remedy."""
    unknown = [value for cell in cells for value in cell.values if isinstance(value, Unknown)]
    return min(unknown, key=lambda value: value.cause != Cause.MISSING_PACKAGE, default=None)
