"""What reading a member of a value gives: through base classes, `self`, descriptors and `__getattr__`."""

from typing import TYPE_CHECKING, Final, NamedTuple

from typeindex.analysis import inheritance
from typeindex.analysis.assignability.fit import Fit
from typeindex.analysis.assignability.variables import marked, rigid, variables_in
from typeindex.analysis.environment import (
    LOST,
    OBJECT,
    MemberInfo,
    TypeEnvironment,
    arguments_for,
    as_ancestor,
    expand,
    filled,
    overloaded,
    overloads,
)
from typeindex.analysis.visibility import is_dunder
from typeindex.model import signatures, types
from typeindex.model.nodes import SymbolKind
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge

_CLASSES: Final = {
    "TypeGuard": "builtins.bool",
    "TypeIs": "builtins.bool",
    "Overload": "builtins.function",
    types.CALLABLE: "builtins.function",
    "None": "types.NoneType",
}


class BoundMember(NamedTuple):
    """A member as one value has it."""

    type: Type
    written: Type | None
    """What may be assigned to it. None if nothing may."""
    info: MemberInfo


def as_instance(environment: TypeEnvironment, value: Type) -> Type | None:
    """The class of which a value of this type is an instance."""
    if value.kind == types.NAMED:
        return value
    if value.kind == types.LITERAL:
        return value.args[0]
    if value.kind == types.TUPLE:
        items = [item if item.kind != types.STAR else (item.args[0].parts or (OBJECT,))[0] for item in value.args]
        return types.named(types.TUPLE_CLASS, types.union(items))
    if value.kind == types.TYPED_DICT:
        return types.named("typing.Mapping", types.named("builtins.str"), OBJECT)
    if value.is_wrapped_in("type"):
        instance = instance_of_class_object(environment, value)
        info = instance and environment.class_(instance.name)
        return types.named((info and info.metaclass) or "builtins.type")
    name = _CLASSES.get(value.name if value.kind in (types.WRAPPER, types.SPECIAL) else value.kind)
    return types.named(name) if name else None


def instance_of_class_object(environment: TypeEnvironment, class_object: Type) -> Type | None:
    """The `C` of `type[C]`, or of `type[T]` where `T` is bound to it."""
    item = expand(environment, class_object.args[0])
    if item.kind == types.VARIABLE:
        item = expand(environment, item.args[0]) if item.args else OBJECT
    return None if item.is_wrapped_in("type") else as_instance(environment, item)


def no_unless_unknown(environment: TypeEnvironment, value: Type, if_absent: Fit = Fit.UNKNOWN) -> Fit:
    """The verdict on a value whose known ancestors and members do not make it fit."""
    if value.kind != types.NAMED:
        return Fit.NO
    info = environment.class_(value.name)
    return if_absent if info is None else Fit.UNKNOWN if info.has_unknown_base else Fit.NO


def bound_member(
    judge: "Judge",
    instance: Type,
    name: str,
    receiver: Type | None = None,
    *,
    on_class: bool = False,
    is_required: bool = False,
) -> BoundMember | None:
    """A member's type as an instance has it, with its type arguments and `self` filled in.

    `receiver` is what `Self` stands for, if not the instance. `on_class` reads it from the class object. A method's own
    type variables are new ones to solve; but those of a member that a protocol requires are rigid.
    """
    environment = judge.environment
    found = inheritance.find_member(environment, instance.name, name)
    info = environment.own_member(*found) if found else None
    if found is None or info is None:
        return None
    owner, receiver = found.owner, receiver or instance
    owner_info, seen_as = environment.class_(owner), as_ancestor(environment, instance, owner)
    known = arguments_for(owner_info.parameters, seen_as.args) if owner_info and seen_as else {}
    known["Self"] = receiver
    forms = []
    for form in overloads(info.type):
        is_bound = form.kind == types.CALLABLE and _takes_receiver(info, name, form, on_class)
        values = dict(known)
        first = types.wrapped("type", receiver) if info.kind == SymbolKind.CLASSMETHOD else receiver
        if is_bound:
            values = _receiver_variable(form, first) | values
        if is_bound and name == "__init__" and form.args:
            # An overload can choose the class's arguments, as in `self: dict[str, V]`.
            form = Type(types.CALLABLE, "", (form.args[0], Type(types.VARIABLE, "Self")))
        for own in variables_in(form).values():
            if own.name not in values:
                values[own.name] = rigid(marked(own, name)) if is_required else marked(own, judge.new_mark())
        form = filled(form, values)
        is_checked = not is_required and _first_type(form) != seen_as
        if bound := _without_receiver(judge, form, first, is_checked) if is_bound else form:
            forms.append(bound)
    if not forms:
        return None
    type_ = overloaded(forms)
    written = (filled(info.setter_type, known) if info.setter_type else type_) if info.is_settable else None
    if written and info.kind == SymbolKind.PROPERTY and not info.setter_type:
        # A `cached_property` can be assigned to, but mypy does not count it as settable here.
        written = LOST
    member = BoundMember(type_, written, info)
    is_on_class = info.kind != SymbolKind.PROPERTY and not info.is_instance_attribute
    if is_on_class and name not in ("__get__", "__set__"):
        return _through_descriptor(judge, member, types.NONE if on_class else receiver)
    return member


def _takes_receiver(info: MemberInfo, name: str, function: Type, on_class: bool) -> bool:
    if info.kind == SymbolKind.CLASSMETHOD:
        return True
    if on_class or info.kind in (SymbolKind.STATICMETHOD, SymbolKind.PROPERTY) or info.is_instance_attribute:
        return False
    if info.kind == SymbolKind.METHOD or info.is_classvar or is_dunder(name):
        return True
    # A cache does not tell `run = other_method` from `run: Callable[...]`, but only the first has a `self`.
    return [p.name for p in signatures.signature_of(function).parameters[:1]] == ["self"]


def _first_type(function: Type) -> Type | None:
    parameters = signatures.signature_of(function).parameters if function.kind == types.CALLABLE else []
    return parameters[0].type if parameters and parameters[0].kind in signatures.POSITIONAL else None


def _receiver_variable(function: Type, receiver: Type) -> dict[str, Type]:
    """The value of `T` in `self: T` or in `cls: type[T]`."""
    first = _first_type(function)
    if first and first.is_wrapped_in("type") and receiver.is_wrapped_in("type"):
        first, receiver = first.args[0], receiver.args[0]
    return {first.name: receiver} if first and first.kind == types.VARIABLE else {}


def _without_receiver(judge: "Judge", function: Type, receiver: Type, is_checked: bool) -> Type | None:
    """A method without its `self`. None if it is declared for other receivers, as in `self: Box[int]`."""
    first = _first_type(function)
    if first is None:
        return function
    if is_checked and first.kind == types.NAMED and first.args:
        before = judge.solved
        if judge.fit(receiver, first) == Fit.NO:
            return None
        function, judge.solved = judge.resolved(function), before
    shape, returns = function.args
    rest = shape.args[1:]
    is_tail = shape.is_wrapped_in("Concatenate") and len(rest) == 1
    return Type(types.CALLABLE, "", (rest[0] if is_tail else Type(shape.kind, shape.name, rest), returns))


def _through_descriptor(judge: "Judge", member: BoundMember, receiver: Type) -> BoundMember:
    descriptor = expand(judge.environment, member.type)
    getter = bound_member(judge, descriptor, "__get__") if descriptor.kind == types.NAMED else None
    if getter is None:
        return member
    read = LOST
    for form in overloads(getter.type):
        if form.kind == types.CALLABLE and judge.fit(receiver, _first_type(form) or types.OTHER_ANY):
            read = judge.resolved(signatures.signature_of(form).returns or types.OTHER_ANY)
            break
    written = member.written and read
    setter = bound_member(judge, descriptor, "__set__")
    if setter and setter.type.kind == types.CALLABLE:
        parameters = signatures.signature_of(setter.type).parameters
        written = parameters[1].type if len(parameters) > 1 else types.OTHER_ANY
    return BoundMember(read, written, member.info._replace(is_classvar=False))


def dynamic_member(judge: "Judge", instance: Type, receiver: Type) -> BoundMember | None:
    """What `__getattr__` gives for any name that the class does not define."""

    for hook in ("__getattribute__", "__getattr__"):
        member = inheritance.find_member(judge.environment, instance.name, hook)
        is_own = member is not None and member.owner != types.OBJECT_CLASS
        if is_own and (found := bound_member(judge, instance, hook, receiver)):
            if found.type.kind == types.CALLABLE:
                type_ = signatures.signature_of(found.type).returns or types.OTHER_ANY
            else:
                type_ = found.type if found.type.kind == types.ANY else LOST
            return BoundMember(type_, type_, MemberInfo(SymbolKind.ATTRIBUTE, type_))
    return None


def constructor(judge: "Judge", instance: Type) -> Type | None:
    """The class as a function that gives `instance`. None if the snapshot does not tell."""
    member = inheritance.find_constructor(judge.environment, instance.name)
    if member is None:
        return None
    owner, name = member
    if owner == types.OBJECT_CLASS and not inheritance.is_fully_known(judge.environment, instance.name):
        return None
    found = bound_member(judge, instance, name)
    if found is None or any(form.kind != types.CALLABLE for form in overloads(found.type)):
        return None
    forms = []
    for form in overloads(found.type):
        if name == "__new__":
            form = _without_receiver(judge, form, instance, is_checked=False) or form
        shape, returns = form.args
        is_declared = returns.kind == types.NAMED and (name == "__init__" or owner == instance.name)
        forms.append(Type(types.CALLABLE, "", (shape, returns if is_declared else instance)))
    return overloaded(forms)
