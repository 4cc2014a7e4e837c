"""Between declared types and values: what a type stands for, and what its type variables get from an argument."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Final

from typeindex.analysis.environment import as_ancestor, expand, overloads
from typeindex.inference.cells import Cell, ClassObject, Instance, Returning, Unknown, Value
from typeindex.model import signatures, types
from typeindex.model.code import Cause
from typeindex.model.flow import Shape
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.inference.program import Program

Variables = Mapping[str, Cell]
"""What each type variable stands for, by its name."""
SELF: Final = "Self"
ITERABLE: Final = "typing.Iterable"
_DEEPEST: Final = 4
"""Types are followed only so deep, since a recursive alias has no end, nor has `x = x.wrapped()`."""


def type_of_shape(shape: Shape) -> Type:
    kind, name, arguments = shape
    return Type(kind, name, tuple(map(type_of_shape, arguments)))


def variables_in(type_: Type | None) -> list[str]:
    if type_ is None or type_.key is type_.text:
        return []
    return [part.name for part in type_.walk() if part.kind == types.VARIABLE]


class DeclaredTypes:
    """Reads declared types for one program."""

    def __init__(self, program: "Program") -> None:
        self._program, self._network, self._definitions = program, program.network, program.definitions
        self._cells: dict[object, Cell] = {}
        self._inherited: dict[tuple[str, str], dict[str, Type]] = {}

    def cell_of(
        self, type_: Type, variables: Variables | None = None, owner: str | None = None, depth: int = 0
    ) -> Cell:
        """The values of a type. `owner` is the library's definition that declares it, and is to blame for an Any."""
        used = {name: variables[name] for name in variables_in(type_) if name in variables} if variables else {}
        key = (type_.key, *used.items(), owner if type_.any_cause else None)
        if (cell := self._cells.get(key)) is None:
            depth = max([depth, *(cell.depth for cell in used.values())])
            cell = self._network.nothing if depth > _DEEPEST else self._make(type_, used, owner, depth)
            self._cells[key] = cell
        return cell

    def _make(self, type_: Type, variables: Variables, owner: str | None, depth: int) -> Cell:
        network = self._network
        type_ = expand(self._definitions, type_)

        def inner(part: Type) -> Cell:
            return self.cell_of(part, variables, owner, depth + 1)

        value: Value
        if type_.kind == types.VARIABLE:
            return variables.get(type_.name) or network.joined(map(inner, type_.args))
        if type_.kind in (types.UNION, types.LITERAL) or type_.is_wrapped_in("Overload"):
            return network.joined(map(inner, type_.args), depth)
        if type_.kind == types.NAMED and type_.name != types.OBJECT_CLASS:
            value = Instance(type_.name, tuple(map(inner, type_.args)))
        elif type_.kind == types.TUPLE:
            items = tuple(map(inner, type_.args))
            value = Instance(types.TUPLE_CLASS, (network.joined(items),), items)
        elif type_.kind == types.CALLABLE and type_.args:
            value = Returning(inner(type_.args[1]))
        elif type_.is_wrapped_in("type"):
            return self.classes_of(inner(type_.args[0]))
        elif type_.kind in (types.ANY, types.NAMED) and owner:
            value = Unknown(Cause.UNTYPED_LIBRARY, owner)
        else:
            return network.nothing
        contents = value.contents if isinstance(value, Instance) else ()
        return network.fixed([value], 1 + max((cell.depth for cell in contents), default=-1))

    def classes_of(self, instances: Cell) -> Cell:
        network = self._network
        if instances.is_fixed:
            return network.fixed(ClassObject(it.class_name) for it in instances.values if isinstance(it, Instance))
        return network.mapped(
            instances,
            lambda it: network.constant(ClassObject(it.class_name)) if isinstance(it, Instance) else network.nothing,
        )

    def variables_of(self, receiver: Instance | ClassObject, ancestor: str) -> dict[str, Cell]:
        """What `Self` and the type variables of one of its ancestors are for a value."""
        instance = receiver if isinstance(receiver, Instance) else Instance(receiver.class_name)
        info = self._definitions.class_(instance.class_name)
        names = [parameter.name for parameter in info.parameters] if info else []
        own = dict(zip(names, instance.contents, strict=False)) | {SELF: self._network.constant(instance)}
        if ancestor == instance.class_name:
            return own
        inherited = self._inherited_arguments(instance.class_name, names, ancestor)
        return {name: self.cell_of(type_, own) for name, type_ in inherited.items()} | {SELF: own[SELF]}

    def _inherited_arguments(self, class_name: str, names: list[str], ancestor: str) -> dict[str, Type]:
        """The ancestor's type arguments, in terms of the class's own type variables, which have these `names`."""
        if (class_name, ancestor) not in self._inherited:
            info = self._definitions.class_(ancestor)
            generic = types.named(class_name, *(Type(types.VARIABLE, name) for name in names))
            seen = as_ancestor(self._definitions, generic, ancestor) if info and info.parameters else None
            parameters = [parameter.name for parameter in info.parameters] if info else []
            self._inherited[class_name, ancestor] = dict(zip(parameters, seen.args if seen else (), strict=False))
        return self._inherited[class_name, ancestor]

    def contents_as(self, instance: Instance, ancestor: str) -> list[Cell] | None:
        """The contents of an instance, seen as one of its ancestors. None if it has no such ancestor."""
        info = self._definitions.class_(ancestor)
        if info is None or ancestor not in self._definitions.ancestors(instance.class_name):
            return None
        variables = self.variables_of(instance, ancestor)
        return [variables.get(parameter.name, self._network.nothing) for parameter in info.parameters]

    def match(self, pattern: Type, argument: Cell, variables: Variables, calls_back: bool, depth: int = 0) -> None:
        """Gives the type variables in a parameter's type what an argument has in their places.

        With `calls_back`, an argument for a `Callable` is called, so that its parameters get values too.
        """
        if depth > _DEEPEST or variables.keys().isdisjoint(variables_in(pattern)):
            return
        program, pattern = self._program, expand(self._definitions, pattern)

        def inner(part: Type, cell: Cell) -> None:
            self.match(part, cell, variables, calls_back, depth + 1)

        def match_value(value: Value) -> None:
            if pattern.kind == types.CALLABLE and calls_back:
                signature = signatures.signature_of(pattern)
                taken = (each.type for each in signature.parameters if each.kind in signatures.POSITIONAL and each.type)
                result = program.calls.call_back(value, [self.cell_of(type_, variables) for type_ in taken])
                inner(signature.returns or types.OTHER_ANY, result)
            elif isinstance(value, ClassObject) and pattern.is_wrapped_in("type"):
                inner(pattern.args[0], self._network.constant(Instance(value.class_name)))
            elif isinstance(value, Instance) and pattern.kind != types.CALLABLE:
                for part, cell in zip(pattern.args, self._parts_of(value, pattern), strict=False):
                    inner(part, cell)

        if pattern.kind == types.VARIABLE:
            self._network.pour(argument, variables.get(pattern.name, self._network.nothing))
        elif pattern.kind == types.UNION:
            for member in pattern.args:
                inner(member, argument)
        else:
            pattern = overloads(pattern)[0]
            self._network.watch(argument, match_value)

    def _parts_of(self, instance: Instance, pattern: Type) -> list[Cell] | tuple[Cell, ...]:
        """What an instance has in the places of a pattern's arguments."""
        if pattern.kind == types.TUPLE:
            return instance.items or ()
        if (contents := self.contents_as(instance, pattern.name)) is not None:
            return contents
        info = self._definitions.class_(pattern.name)
        if not (info and info.is_protocol):
            return ()
        # The protocols that stubs take in the place of a collection.
        members = self._definitions.own_members(pattern.name)
        if "keys" in members:
            return self.contents_as(instance, "typing.Mapping") or ()
        is_collection = ITERABLE in info.ancestors or not members.keys().isdisjoint(("__getitem__", "__next__"))
        return [self._program.calls.items_of(self._network.constant(instance))] if is_collection else ()
