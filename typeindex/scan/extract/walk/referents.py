"""What a name or a member stands for."""

from dataclasses import dataclass

from mypy.nodes import MypyFile, SymbolNode, TypeAlias, TypeInfo, Var
from mypy.types import Instance, TupleType, Type, TypedDictType, get_proper_type

from typeindex.model.nodes import is_invented


@dataclass(slots=True)
class Referent:
    """One meaning of an expression. Several stand for a member of a union."""

    node: SymbolNode | None = None
    target: str | None = None
    path: str | None = None
    """How the code reached it, if through names alone."""
    receiver: Type | None = None
    """Of a member: the one alternative of the receiver's type that has it."""
    receiver_class: str | None = None
    """Of a member of a value: the class that its path starts with."""
    is_on_class: bool = False
    """Whether it is a member reached through the class, which leaves `self` unbound."""
    is_local: bool = False
    """Locals, parameters and the members of local classes are no occurrences."""
    blame: str | None = None
    """The definition or missing package to name, should the value be Any."""
    is_undeclared: bool = False
    """Whether it is a name in a module that mypy found, and that does not declare it."""
    hidden_by: str | None = None
    inferred: Type | None = None
    """The type of a value in code that mypy did not check, where declarations tell it."""
    others: "tuple[Referent, ...]" = ()
    """What else the expression may mean, where a name is imported in several ways."""
    is_unchecked: bool = False
    """Whether mypy took the name for something else, so that its type for the expression is not this one's."""


def is_defined(node: SymbolNode | None) -> bool:
    """Whether a node is a real definition.

    mypy makes up a variable for a name that it cannot import, or that a module's `__getattr__` serves.
    """
    return node is not None and not (isinstance(node, Var) and (node.is_suppressed_import or node.from_module_getattr))


def referent_of(node: SymbolNode | None, path: str | None) -> Referent:
    """The referent of a symbol that a module or a class body holds."""
    if node is None or not is_defined(node):
        return Referent(path=path)
    target = node.fullname
    if is_invented(target) or ("." not in target and not isinstance(node, MypyFile)):
        return Referent(node, is_local=True)
    return Referent(node, target, path or target, blame=target)


def class_of(node: SymbolNode | None) -> TypeInfo | None:
    """The class that a symbol is, or is an alias of."""
    if isinstance(node, TypeInfo):
        return node
    target = get_proper_type(node.target) if isinstance(node, TypeAlias) else None
    if isinstance(target, TupleType):
        target = target.partial_fallback
    elif isinstance(target, TypedDictType):
        target = target.fallback
    return target.type if isinstance(target, Instance) else None
