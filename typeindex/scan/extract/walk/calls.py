"""Binds the arguments of a call to the parameters of what it calls."""

from collections.abc import Iterator, Sequence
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

from typeindex.model.code import CallArgument
from typeindex.scan.extract.walk.inference import Inference
from typeindex.scan.extract.walk.members import alternatives, constructor
from typeindex.scan.extract.walk.overloads import Actuals, Overloads
from typeindex.scan.extract.walk.referents import Referent
from typeindex.scan.extract.walk.texts import TypeTexts, bounded

_KINDS: Final = {
    nodes.ARG_POS: "positional",
    nodes.ARG_NAMED: "keyword",
    nodes.ARG_STAR: "star",
    nodes.ARG_STAR2: "double_star",
}
_UNKNOWN: Final = AnyType(TypeOfAny.special_form)


class Passed(NamedTuple):
    """An argument as the call writes it."""

    type: Type | None
    value: str | None
    kind: ArgKind = nodes.ARG_POS
    keyword: str | None = None


class BoundCall(NamedTuple):
    """A call whose arguments are bound. They do not know their occurrence yet."""

    target: str | None
    overload_index: int | None
    result_type: str | None
    arguments: list[CallArgument]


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

    def call(self, callee: Referent, type_: Type | None, passed: list[Passed], result: Type | None) -> BoundCall:
        """Of a function, a method or any other value. `type_` is the callee's as mypy saw it there, if it did."""
        proper = get_proper_type(type_)
        if proper is None or isinstance(proper, UnionType):
            proper = get_proper_type(self._inference.declared_type(callee))
        if isinstance(proper, UnionType):
            callables = [item for item in alternatives(proper) if isinstance(item, FunctionLike)]
            proper = callables[0] if len(callables) == 1 else None
        signature = self._signature(callee, _takes_receiver(callee), proper, passed, result)
        return self._bound(callee.target, signature, passed, result)

    def special_call(self, method: Referent, passed: list[Passed], result: Type | None) -> BoundCall:
        """Of a method that Python calls on `method.receiver` without its name."""
        if not isinstance(method.node, FuncDef):
            return self.call(method, None, passed, result)
        # Operators are frequent, and a plain method needs no binding to its receiver to tell its parameters.
        declared = self._declarations(method.node)[0]
        return self._bound(method.target, _as_declared(declared, skipped=1), passed, result)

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
        self, callee: Referent, takes_receiver: bool, type_: Type | None, passed: list[Passed], result: Type | None
    ) -> _Signature | None:
        declarations = self._declarations(callee.node)
        skipped = int(takes_receiver)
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
        item = items[position]
        if not declarations:
            return _Signature(item, range(len(item.arg_kinds)))
        index = _declared_index(items, position, declarations, callee.receiver)
        positions = _positions(item, declarations[index or 0], skipped)
        return _Signature(item, positions, index if is_chosen and _is_overloaded(callee.node) else None)

    def _declarations(self, node: SymbolNode | None) -> list[CallableType]:
        """The signatures that the index holds for a function, with `self` and without its decorators."""
        if not isinstance(node, FuncDef | Decorator | OverloadedFuncDef) or _is_property(node):
            return []
        parts = (node.items or ([node.impl] if node.impl else [])) if isinstance(node, OverloadedFuncDef) else [node]
        functions = [part.func if isinstance(part, Decorator) else part for part in parts]
        return [function_type(function, self._function_class).items[0] for function in functions]

    def _bound(
        self, target: str | None, signature: _Signature | None, passed: list[Passed], result: Type | None
    ) -> BoundCall:
        index = signature.overload_index if signature else None
        return BoundCall(target, index, self._texts.of(result), list(self._arguments(signature, passed)))

    def _arguments(self, signature: _Signature | None, passed: list[Passed]) -> Iterator[CallArgument]:
        taken: list[list[tuple[str | None, int | None]]] = [[] for _ in passed]
        if signature and passed:
            for formal, actuals in enumerate(_formals_to_actuals(signature.callable, passed)):
                name = signature.callable.arg_names[formal]
                for actual in dict.fromkeys(actuals):
                    taken[actual].append((name and bounded(name), signature.positions[formal]))
        is_shifted = False
        for position, (type_, value, kind, keyword) in enumerate(passed):
            # After `*list`, nobody knows which parameter the next positional argument reaches.
            is_certain = not (kind.is_star() or (is_shifted and kind == nodes.ARG_POS))
            is_certain &= signature is None or signature.is_certain
            is_shifted |= kind == nodes.ARG_STAR and not isinstance(get_proper_type(type_), TupleType)
            text, keyword = self._texts.of(type_), keyword and bounded(keyword)
            for name, place in taken[position] or [(None, None)]:
                yield CallArgument(0, position, _KINDS[kind], keyword, name, place, text, value, is_certain)


def _formals_to_actuals(callee: CallableType, passed: list[Passed]) -> list[list[int]]:
    kinds = [argument.kind for argument in passed]
    keywords = [argument.keyword for argument in passed]
    # A keyword that is spelled like `*args`, or like a parameter before a nameless one, goes to `**kwargs`.
    last_nameless = max(
        (place for place, name in enumerate(callee.arg_names) if not name and callee.arg_kinds[place].is_positional()),
        default=-1,
    )
    names = [None if place < last_nameless else name for place, name in enumerate(callee.arg_names)]
    found = map_actuals_to_formals(kinds, keywords, callee.arg_kinds, names, lambda i: _shape(passed[i].type))
    if nodes.ARG_STAR in kinds:
        # mypy lets `*list` fill even the parameters that a keyword names.
        for formal, actuals in enumerate(found):
            if not callee.arg_kinds[formal].is_star() and any(kinds[i] == nodes.ARG_NAMED for i in actuals):
                actuals[:] = [i for i in actuals if kinds[i] != nodes.ARG_STAR]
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
    if declared.arg_kinds[:1] == [nodes.ARG_STAR]:
        skipped = 0
    if item.arg_kinds == declared.arg_kinds[skipped:] and item.arg_names == declared.arg_names[skipped:]:
        return range(skipped, len(declared.arg_kinds))
    # A decorator, a plugin or a ParamSpec has changed the parameters.
    return [declared.arg_names.index(name) if name and name in declared.arg_names else None for name in item.arg_names]


def _declared_index(
    items: list[CallableType], position: int, declarations: list[CallableType], receiver: Type | None
) -> int | None:
    """Binding a method drops the overloads whose `self` does not fit the receiver."""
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


def _takes_receiver(callee: Referent) -> bool:
    node = callee.node.func if isinstance(callee.node, Decorator) else callee.node
    if callee.receiver is None or not isinstance(node, FuncDef | OverloadedFuncDef):
        return False
    if node.is_static or node.name == "__new__":
        return False
    return node.is_class or not callee.is_on_class


def _is_property(node: FuncDef | Decorator | OverloadedFuncDef) -> bool:
    return node.var.is_property if isinstance(node, Decorator) else node.is_property


def _is_overloaded(node: SymbolNode | None) -> bool:
    return isinstance(node, OverloadedFuncDef) and bool(node.items)


def is_function(node: SymbolNode | None) -> bool:
    """Whether to call it is to call its definition, and not a value that it holds or returns."""
    return isinstance(node, FuncDef | Decorator | OverloadedFuncDef) and not _is_property(node)
