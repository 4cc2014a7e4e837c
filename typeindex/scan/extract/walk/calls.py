"""Binds the arguments of a call to the parameters of what it calls."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from mypy import nodes
from mypy.argmap import map_actuals_to_formals
from mypy.erasetype import erase_typevars
from mypy.nodes import ArgKind, Decorator, FuncDef, OverloadedFuncDef, SymbolNode, TypeInfo
from mypy.subtypes import is_subtype
from mypy.typeops import function_type, type_object_type
from mypy.types import (
    AnyType,
    CallableType,
    FunctionLike,
    Instance,
    Overloaded,
    TupleType,
    Type,
    TypedDictType,
    TypeOfAny,
    UnionType,
    get_proper_type,
)

from typeindex.scan.extract.walk.inference import Inference
from typeindex.scan.extract.walk.members import alternatives, constructor
from typeindex.scan.extract.walk.overloads import Actuals, Overloads
from typeindex.scan.extract.walk.referents import Referent
from typeindex.scan.extract.walk.texts import TypeTexts, bounded

ARGUMENT_KINDS: Final = {
    nodes.ARG_POS: "positional",
    nodes.ARG_NAMED: "keyword",
    nodes.ARG_STAR: "star",
    nodes.ARG_STAR2: "double_star",
}
_FUNCTIONS: Final = (FuncDef, Decorator, OverloadedFuncDef)
_UNKNOWN: Final = AnyType(TypeOfAny.special_form)

_Argument = tuple[int, str, str | None, str | None, int | None, str | None, str | None, bool]
"""The fields of a `CallArgument` after its occurrence, whose number is known only at the end of the walk."""


class Passed(NamedTuple):
    """An argument as the call writes it."""

    type: Type | None
    value: str | None
    kind: ArgKind = nodes.ARG_POS
    keyword: str | None = None


class BoundCall(NamedTuple):
    """A call whose arguments are bound."""

    target: str | None
    overload_index: int | None
    result_type: str | None
    arguments: list[_Argument]


class _Signature(NamedTuple):
    """The parameters that a call's arguments go to."""

    callable: CallableType
    positions: Sequence[int | None]
    """Each parameter's place in the definition."""
    overload_index: int | None = None
    is_certain: bool = True


class Binder:
    """Binds the calls of one module."""

    def __init__(self, inference: Inference, texts: TypeTexts) -> None:
        self._inference = inference
        self._texts = texts
        self._overloads = Overloads(inference.checker)
        self._function_class = inference.builtin("function")
        self._special_signatures: dict[FuncDef, _Signature] = {}

    def call(self, callee: Referent, type_: Type | None, passed: list[Passed], result: Type | None) -> BoundCall:
        """Binds a call of a function, a method or any other value.

        `type_` is the callee's as mypy saw it there, if it did.
        """
        proper = get_proper_type(type_)
        if proper is None or isinstance(proper, UnionType):
            proper = get_proper_type(self._inference.declared_type(callee))
        if isinstance(proper, UnionType):
            callables = [item for item in alternatives(proper) if isinstance(item, FunctionLike)]
            proper = callables[0] if len(callables) == 1 else None
        signature = self._signature(callee, takes_receiver(callee), proper, passed, result)
        return self._bound(callee.target, signature, passed, result)

    def special_call(self, method: Referent, passed: list[Passed], result: Type | None) -> BoundCall:
        """Binds a call of a method that Python makes on `method.receiver` without its name."""
        if not isinstance(method.node, FuncDef):
            return self.call(method, None, passed, result)
        # Operators are frequent, and a plain method needs no binding to its receiver to tell its parameters.
        if (signature := self._special_signatures.get(method.node)) is None:
            signature = _as_declared(self._declarations(method.node)[0], skipped=1)
            self._special_signatures[method.node] = signature
        return self._bound(method.target, signature, passed, result)

    def construction(self, info: TypeInfo, type_: Type | None, passed: list[Passed], result: Type | None) -> BoundCall:
        proper = get_proper_type(type_)
        if info.typeddict_type:
            keys = _Signature(proper, [None] * len(proper.arg_kinds)) if isinstance(proper, CallableType) else None
            return self._bound(info.fullname, keys, passed, result)
        if (method := constructor(info)) is None:
            return self._bound(None, None, passed, result)
        if not isinstance(proper, FunctionLike):
            proper = type_object_type(info)
        return self._bound(method.target, self._signature(method, True, proper, passed, result), passed, result)

    def _signature(
        self, callee: Referent, is_bound: bool, type_: Type | None, passed: list[Passed], result: Type | None
    ) -> _Signature | None:
        declarations = self._declarations(callee.node)
        skipped = int(is_bound)
        proper = get_proper_type(type_)
        if isinstance(proper, Overloaded):
            actuals = Actuals(
                tuple(argument.type or _UNKNOWN for argument in passed),
                tuple(argument.kind for argument in passed),
                tuple(argument.keyword for argument in passed),
            )
            position, is_chosen = self._overloads.choose(proper, actuals, result)
            items = proper.items
        elif isinstance(proper, CallableType) and not (declarations and _takes_anything(proper, declarations[0])):
            position, is_chosen, items = 0, True, [proper]
        elif len(declarations) == 1:
            # A decorator hides the signature. It most likely passes the arguments on.
            return _as_declared(declarations[0], skipped)._replace(is_certain=False)
        else:
            return None
        item = items[position].with_unpacked_kwargs() if items[position].unpack_kwargs else items[position]
        if not declarations:
            return _Signature(item, range(len(item.arg_kinds)))
        index = _declared_index(items, position, declarations, callee.receiver)
        positions = _positions(item, declarations[index or 0], skipped)
        return _Signature(item, positions, index if is_chosen and _is_overloaded(callee.node) else None)

    def _declarations(self, node: SymbolNode | None) -> list[CallableType]:
        """The signatures that the index holds for a function, with `self` and without its decorators."""
        if isinstance(node, FuncDef):
            return function_type(node, self._function_class).items
        if not isinstance(node, Decorator | OverloadedFuncDef) or _is_property(node):
            return []
        parts = (node.items or ([node.impl] if node.impl else [])) if isinstance(node, OverloadedFuncDef) else [node]
        functions = [part.func if isinstance(part, Decorator) else part for part in parts]
        return [function_type(function, self._function_class).items[0] for function in functions]

    def _bound(
        self, target: str | None, signature: _Signature | None, passed: list[Passed], result: Type | None
    ) -> BoundCall:
        index = signature.overload_index if signature else None
        return BoundCall(target, index, self._texts.of(result), self._arguments(signature, passed) if passed else [])

    def _arguments(self, signature: _Signature | None, passed: list[Passed]) -> list[_Argument]:
        formals = _formals(signature.callable, passed) if signature else [[]] * len(passed)
        names, places = (signature.callable.arg_names, signature.positions) if signature else ([], [])
        is_known = signature is None or signature.is_certain
        is_shifted = False
        arguments: list[_Argument] = []
        for position, (type_, value, kind, keyword) in enumerate(passed):
            # After `*list`, nobody knows which parameter the next positional argument reaches.
            is_certain = is_known and (kind is nodes.ARG_NAMED or (kind is nodes.ARG_POS and not is_shifted))
            is_shifted |= kind is nodes.ARG_STAR and not isinstance(get_proper_type(type_), TupleType)
            text, keyword = self._texts.of(type_), keyword and bounded(keyword)
            taken = [(names[formal], places[formal]) for formal in formals[position]]
            for name, place in taken or [(None, None)]:
                arguments.append(
                    (position, ARGUMENT_KINDS[kind], keyword, name and bounded(name), place, text, value, is_certain)
                )
        return arguments


def _formals(callee: CallableType, passed: list[Passed]) -> Sequence[Sequence[int]]:
    """The parameters that each argument may fill."""
    kinds, names = [argument.kind for argument in passed], callee.arg_names
    if kinds == callee.arg_kinds[: len(kinds)] and nodes.ARG_POS is kinds[0] is kinds[-1]:
        return [(position,) for position in range(len(kinds))]
    if None in names:
        # `self` keeps its name before a nameless parameter, yet no keyword reaches it.
        last = max(
            (at for at, kind in enumerate(callee.arg_kinds) if not names[at] and kind.is_positional()), default=0
        )
        names = [*[None] * last, *names[last:]]
    keywords = [argument.keyword for argument in passed]
    found: list[list[int]] = [[] for _ in passed]
    by_formal = map_actuals_to_formals(kinds, keywords, callee.arg_kinds, names, lambda at: _shape(passed[at].type))
    for formal, actuals in enumerate(by_formal):
        if len(actuals) > 1:
            # mypy lets `*list` fill even a parameter that a keyword names.
            is_named = not callee.arg_kinds[formal].is_star() and any(kinds[at] is nodes.ARG_NAMED for at in actuals)
            actuals = [at for at in dict.fromkeys(actuals) if not (is_named and kinds[at] is nodes.ARG_STAR)]
        for actual in actuals:
            found[actual].append(formal)
    return found


def _shape(type_: Type | None) -> Type:
    proper = get_proper_type(type_)
    return proper if isinstance(proper, TupleType | TypedDictType) else _UNKNOWN


def _as_declared(declared: CallableType, skipped: int) -> _Signature:
    if skipped and declared.arg_kinds and not declared.arg_kinds[0].is_star():
        rest = declared.copy_modified(declared.arg_types[1:], declared.arg_kinds[1:], declared.arg_names[1:])
        return _Signature(rest, range(1, len(declared.arg_kinds)))
    return _Signature(declared, range(len(declared.arg_kinds)))


def _positions(item: CallableType, declared: CallableType, skipped: int) -> Sequence[int | None]:
    kinds = declared.arg_kinds
    if kinds and kinds[0] is nodes.ARG_STAR:
        skipped = 0
    if item.arg_names == declared.arg_names[skipped:] and item.arg_kinds == kinds[skipped:]:
        return range(skipped, len(kinds))
    # A decorator, a plugin or a ParamSpec has changed the parameters, or they are the keys of `**kwargs: Unpack[...]`.
    places = {name: place for place, name in enumerate(declared.arg_names) if name}
    unpacked = len(kinds) - 1 if declared.unpack_kwargs else None
    return [places.get(name, unpacked) if name else None for name in item.arg_names]


def _declared_index(
    items: list[CallableType], position: int, declarations: list[CallableType], receiver: Type | None
) -> int | None:
    """The place among the declared overloads of the item at `position`.

    Binding a method drops the overloads whose `self` does not fit the receiver.
    """
    if len(items) == len(declarations):
        return position
    remaining = iter(enumerate(declarations))
    index = None
    for item in items[: position + 1]:
        index = next((i for i, declared in remaining if _may_bind_as(declared, item, receiver)), None)
    return index


def _may_bind_as(declared: CallableType, item: CallableType, receiver: Type | None) -> bool:
    if declared.arg_kinds[1:] != item.arg_kinds or declared.arg_names[1:] != item.arg_names:
        return False
    is_instance = isinstance(get_proper_type(receiver), Instance)
    return receiver is None or not is_instance or is_subtype(receiver, erase_typevars(declared.arg_types[0]))


def _takes_anything(seen: CallableType, declared: CallableType) -> bool:
    """Whether a decorator has left only `(*args, **kwargs)`."""
    return seen.arg_kinds == [nodes.ARG_STAR, nodes.ARG_STAR2] and declared.arg_kinds[-2:] != seen.arg_kinds


def takes_receiver(callee: Referent) -> bool:
    if callee.receiver is None or not isinstance(callee.node, _FUNCTIONS):
        return False
    node = callee.node.func if isinstance(callee.node, Decorator) else callee.node
    if node.is_static or node.name == "__new__":
        return False
    return node.is_class or not callee.is_on_class


def _is_property(node: FuncDef | Decorator | OverloadedFuncDef) -> bool:
    return node.var.is_property if isinstance(node, Decorator) else node.is_property


def _is_overloaded(node: SymbolNode | None) -> bool:
    return isinstance(node, OverloadedFuncDef) and bool(node.items)


def is_function(node: SymbolNode | None) -> bool:
    """Whether to call it is to call its definition, and not a value that it holds or returns."""
    return isinstance(node, _FUNCTIONS) and not _is_property(node)
