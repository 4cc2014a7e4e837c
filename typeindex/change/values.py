"""What reading and assigning a name give and take, whether it is a variable, a property or a descriptor."""

from typing import Final, NamedTuple

from typeindex.analysis.environment import TypeEnvironment, alternatives, arguments_for, as_ancestor, expand
from typeindex.analysis.sameness import Sameness
from typeindex.change.surface import ComparedSnapshot
from typeindex.definitions.symbols import StoredSymbol
from typeindex.model import runtime, types
from typeindex.model.nodes import FUNCTION_KINDS, VARIABLE_KINDS, SymbolKind
from typeindex.model.secrets import is_hidden, may_be_same
from typeindex.model.types import Type

PROPERTY_CLASS: Final = "builtins.property"


class Value(NamedTuple):
    """A name as its users meet it on an instance or a module."""

    type: Type | None
    is_read_only: bool | None
    """None if that cannot be told."""
    setter_type: Type | None = None
    """What assigning takes, if that is declared apart."""
    descriptor: Type | None = None
    """The object in the class that stands for it, unless that is a plain property."""

    @property
    def text(self) -> str:
        return self.type.text if self.type else "not annotated"


class SamenessOfHidden(Sameness):
    """Takes a hidden `Literal` for any other of its class, since an older snapshot may have the plain string."""

    def matches_one(self, pattern: Type, actual: Type) -> bool:
        if pattern.kind == actual.kind == types.LITERAL:
            return may_be_same(pattern.name, actual.name)
        return super().matches_one(pattern, actual)

    def _compare(self, pattern: Type, actual: Type) -> bool:
        """Compares two types so that a hidden choice stands for one choice only, and for none that both show."""
        sides = [set(alternatives(self.environment, each)) for each in (pattern, actual)]
        if not any(each.kind == types.LITERAL and is_hidden(each.name) for side in sides for each in side):
            return super()._compare(pattern, actual)
        wanted, found = (
            [each for each in side - other if each.kind == types.LITERAL] for side, other in (sides, sides[::-1])
        )
        return (
            len(wanted) == len(found)
            and super()._compare(types.union(wanted), types.union(found))
            and super()._compare(pattern, actual)
        )


def may_fit_if_shown(environment: TypeEnvironment, value: Type, target: Type) -> bool:
    """Whether each choice that the target lacks may be one of its other choices, since one of the two is hidden."""
    values, targets = set(alternatives(environment, value)), set(alternatives(environment, target))
    lacking, others = values - targets, [each.name for each in targets - values if each.kind == types.LITERAL]
    return 0 < len(lacking) <= len(others) and all(
        each.kind == types.LITERAL and any(may_be_same(each.name, other) for other in others) for each in lacking
    )


def value_of(side: ComparedSnapshot, symbol: StoredSymbol) -> Value | None:
    """What reading and assigning a symbol give and take. None for a function, a class or a type."""
    if symbol.kind == SymbolKind.PROPERTY:
        type_ = side.type(symbol.signatures[0].return_type_id if symbol.signatures else symbol.type_id)
        return Value(type_, symbol.is_read_only, symbol.setter_type)
    if symbol.kind in VARIABLE_KINDS:
        type_ = symbol.type
        if symbol.kind == SymbolKind.ATTRIBUTE and type_ and not symbol.is_instance_attribute:
            if type_.name == PROPERTY_CLASS:
                return _called_property(side, symbol)
            if described := _described(side, type_):
                return described
        return Value(type_, symbol.is_read_only)
    if symbol.kind == SymbolKind.METHOD and side.runtime_fact(symbol, runtime.GETTER) is not None:
        return _called_property(side, symbol)  # After `x = property(x)`, mypy keeps the method.
    if symbol.kind in FUNCTION_KINDS and symbol.class_id is not None and len(symbol.signatures) == 1:
        decorated = side.type(symbol.signatures[0].decorated_type_id)
        return _described(side, decorated) if decorated else None
    return None


def _called_property(side: ComparedSnapshot, symbol: StoredSymbol) -> Value:
    """The value of `x = property(get, set)`. Without its source, only that it is a property is known."""
    getter_name, setter_name = (side.runtime_fact(symbol, kind) for kind in (runtime.GETTER, runtime.SETTER))
    if getter_name is None or symbol.class_id is None:
        return Value(types.OTHER_ANY, None)
    members = side.symbol(symbol.class_id).members
    getter, setter = members.get(getter_name), members.get(setter_name or "")
    type_ = side.type(getter.signatures[0].return_type_id) if getter and getter.signatures else types.OTHER_ANY
    return Value(type_, setter_name is None, _parameter_type(side, setter, 1) if setter else None)


def _described(side: ComparedSnapshot, type_: Type) -> Value | None:
    """The value that a descriptor of this type stands for.

    None if the type is no descriptor, or can be called and so stands for a method.
    """
    instance = expand(side.definitions, type_)
    class_ = side.definition(instance.name) if instance.kind == types.NAMED else None
    if class_ is None or class_.kind != SymbolKind.CLASS or side.find_member(class_, "__call__"):
        return None
    getter, setter = side.find_member(class_, "__get__"), side.find_member(class_, "__set__")
    if getter is None:
        return None
    # The overload that takes None is for reading it on the class.
    results = {
        side.type(signature.return_type_id)
        for signature in getter.signatures
        if [argument.parameter.type for argument in side.arguments(getter, signature)[1:2]] != [types.NONE]
    }
    read = _filled_in(side, instance, getter, results.pop() if len(results) == 1 else None)
    taken = _filled_in(side, instance, setter, _parameter_type(side, setter, 2)) if setter else None
    # Without a `__set__`, assigning only hides it. A property has one whether or not it was given a setter.
    is_unclear = setter is None or setter.fullname == f"{PROPERTY_CLASS}.__set__"
    return Value(read, None if is_unclear else False, taken, type_)


def _parameter_type(side: ComparedSnapshot, function: StoredSymbol, position: int) -> Type | None:
    arguments = side.arguments(function, function.signatures[0]) if len(function.signatures) == 1 else []
    return arguments[position].parameter.type if position < len(arguments) else None


def _filled_in(side: ComparedSnapshot, instance: Type, method: StoredSymbol, type_: Type | None) -> Type:
    """A type of a descriptor's method, with the descriptor's type arguments filled in.

    It is Any if that leaves a variable of the method's own.
    """
    owner = method.fullname.rpartition(".")[0]
    seen_as, info = as_ancestor(side.definitions, instance, owner), side.class_(owner)
    values = arguments_for(info.parameters, seen_as.args) if seen_as and info else {}
    if type_ is None or any(part.kind == types.VARIABLE and part.name not in values for part in type_.walk()):
        return types.OTHER_ANY
    return types.substitute(type_, values)
