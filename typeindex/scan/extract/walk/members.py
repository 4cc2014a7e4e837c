"""Which definition a member of a type is."""

from collections.abc import Sequence
from typing import Final

from mypy.nodes import MypyFile, TypeInfo
from mypy.types import (
    FunctionLike,
    Instance,
    LiteralType,
    ProperType,
    TupleType,
    Type,
    TypedDictType,
    TypeType,
    TypeVarLikeType,
    TypeVarType,
    UnionType,
    get_proper_type,
)

from typeindex.model.nodes import is_invented
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.scan.extract.walk.referents import Referent, is_defined

_NAMESPACES: Final = (TypeInfo, MypyFile)


def alternatives(type_: Type) -> list[ProperType]:
    """What a value may be: the members of a union, and the bound or the constraints of a type variable."""
    if type(type_) is Instance:
        return [type_]
    proper = get_proper_type(type_)
    if isinstance(proper, UnionType):
        return [each for item in proper.items for each in alternatives(item)]
    if isinstance(proper, TypeVarLikeType):
        limits = (proper.values if isinstance(proper, TypeVarType) else None) or [proper.upper_bound]
        return [each for limit in limits for each in alternatives(limit)]
    if isinstance(proper, TypeType):
        return [TypeType(item) for item in alternatives(proper.item)]
    return [proper]


def instance_class(type_: ProperType) -> TypeInfo | None:
    """The class of a value of this type. For a class object, that is its metaclass."""
    if isinstance(type_, Instance):
        return type_.type
    if isinstance(type_, TupleType):
        return type_.partial_fallback.type
    if isinstance(type_, LiteralType | TypedDictType | FunctionLike):
        return type_.fallback.type
    if isinstance(type_, TypeType) and (info := instance_class(type_.item)) and info.metaclass_type:
        return info.metaclass_type.type
    return None


def denoted_class(type_: ProperType) -> TypeInfo | None:
    """The class that a value of this type is."""
    if isinstance(type_, TypeType):
        return instance_class(type_.item)
    return type_.type_object() if isinstance(type_, FunctionLike) and type_.is_type_obj() else None


def member_in(classes: Sequence[TypeInfo], name: str, receiver: Type | None) -> Referent | None:
    """The member of that name, from the first of the classes that has it."""
    for info in classes:
        if (symbol := info.names.get(name)) is None:
            continue
        node = symbol.node
        if not is_defined(node):
            return None
        # An import in a class body makes a member of what is defined elsewhere.
        target = node.fullname if isinstance(node, _NAMESPACES) else f"{info.fullname}.{name}"
        if is_invented(target):
            return Referent(node, receiver=receiver, is_local=True)
        return Referent(node, target, receiver=receiver, blame=target)
    return None


def members(type_: Type, name: str, type_class: TypeInfo, is_special: bool = False) -> list[Referent]:
    """What a member of a type may be: one referent for each definition, and for each class that lacks it.

    Python seeks special methods on the value's class.
    """
    found: dict[str | None, Referent] = {}
    for receiver in alternatives(type_):
        denoted = denoted_class(receiver)
        own = instance_class(receiver) or (type_class if isinstance(receiver, TypeType) else None)
        member = member_in(denoted.mro, name, receiver) if denoted and not is_special else None
        if member:
            member.is_on_class = True
        elif own:
            member = member_in(own.mro, name, receiver)
        if (info := denoted or own) is None or (member is None and (is_special or (own is type_class and not denoted))):
            continue
        member = member or Referent(receiver=receiver)
        if not is_invented(info.fullname) and not info.is_intersection:
            member.receiver_class, member.path = info.fullname, f"{info.fullname}.{name}"
            member.is_local = False  # Its owner may be a base without a name, as in `class Row(namedtuple(...))`.
        else:
            member.path = member.target
        if member.node is None and info.fallback_to_any:
            member.hidden_by = member.blame = member.receiver_class
        found.setdefault(member.target or member.path, member)
    return list(found.values())


def constructor(info: TypeInfo) -> Referent | None:
    """A class's `__init__` or `__new__`. None if an unknown base may hide it.

    As for mypy, it is whichever comes first in the MRO, and `__init__` in a tie.
    """
    for base in info.mro:
        if base.fullname == "builtins.object" and info.fallback_to_any:
            break
        for name in CONSTRUCTORS:
            if name in base.names:
                return member_in([base], name, None)
    return None
