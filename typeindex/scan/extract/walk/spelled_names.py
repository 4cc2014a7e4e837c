"""Records the definitions that code names by a string or a keyword: keys, fields, and what `__all__` lists."""

from collections.abc import Iterator
from typing import Final

from mypy import nodes
from mypy.nodes import CallExpr, Expression, StrExpr, TypeInfo, Var
from mypy.types import Type, TypedDictType

from typeindex.model.nodes import is_invented
from typeindex.scan.extract.walk.calls import Passed
from typeindex.scan.extract.walk.members import alternatives, constructor, denoted_class, instance_class, member_in
from typeindex.scan.extract.walk.references import Mention
from typeindex.scan.extract.walk.referents import Referent, class_of
from typeindex.scan.extract.walk.source import Span
from typeindex.scan.extract.walk.state import Walk

_ROLE_OF_KEY: Final = {"get": "read", "pop": "delete", "setdefault": "write"}
"""The role of a key, by the method of a TypedDict that takes it first."""
_COPIERS: Final = frozenset({"dataclasses.replace", "copy.replace", "attr.evolve", "attr.assoc"})
"""The functions that take an object, and new values for its fields."""


def record_key(walk: Walk, key: Expression | None, mapping: Type | None, role: str) -> None:
    """Records the `"host"` of `config["host"]`, if `mapping` is a TypedDict."""
    if isinstance(key, StrExpr) and mapping is not None:
        for item in alternatives(mapping):
            if isinstance(item, TypedDictType) and (referent := _key_of(item.fallback.type, key.value)):
                walk.record(walk.place.source.inside(key), role, key.value, referent, mapping)


def _key_of(info: TypeInfo, name: str) -> Referent | None:
    if info.typeddict_type is None or is_invented(info.fullname):
        return None
    path = f"{info.fullname}.{name}"
    return Referent(None, path if name in info.typeddict_type.items else None, path, receiver_class=info.fullname)


def record_fields(walk: Walk, call: CallExpr, mention: Mention, callee_type: Type | None, passed: list[Passed]) -> None:
    """Records the fields and keys that a call's arguments name."""
    if call.args and mention.receiver is not None and mention.name in _ROLE_OF_KEY:
        record_key(walk, call.args[0], mention.receiver, _ROLE_OF_KEY[mention.name])
    if not any(call.arg_names):
        return
    for info in dict.fromkeys(_filled_classes(mention, callee_type, passed)):
        after = walk.place.source.end(call.callee)
        for keyword, argument in zip(call.arg_names, call.args, strict=True):
            if keyword and (field := _field_of(info, keyword)):
                span = walk.place.source.find(keyword, after, call) or walk.place.source.start(argument)
                walk.record(span, "keyword", keyword, field, walk.inference.instance_of(info))
            after = walk.place.source.end(argument)


def _filled_classes(mention: Mention, callee_type: Type | None, passed: list[Passed]) -> Iterator[TypeInfo]:
    """The classes whose fields the call's keywords are."""
    is_copier = any(each.target in _COPIERS for each in mention.referents)
    copied = passed[0].type if is_copier else mention.receiver if mention.name in ("_replace", "update") else None
    if copied is not None:
        classes = map(instance_class, alternatives(copied))
        yield from (info for info in classes if info and (is_copier or info.is_named_tuple or info.typeddict_type))
        return
    named = [class_of(each.node) for each in mention.referents]
    held = map(denoted_class, alternatives(callee_type)) if callee_type else ()
    yield from (info for info in (*named, *held) if info and _has_generated_constructor(info))


def _has_generated_constructor(info: TypeInfo) -> bool:
    """Whether a class's constructor is generated, so that its parameters are the fields.

    A constructor that is written out may do anything with them.
    """
    if info.typeddict_type:
        return True
    method = constructor(info)
    name = method.node.name if method and method.node else ""
    symbol = info.get(name)
    return symbol is not None and symbol.plugin_generated


def _field_of(info: TypeInfo, keyword: str) -> Referent | None:
    if info.typeddict_type:
        return _key_of(info, keyword)
    for name in (keyword, f"_{keyword}"):  # attrs drops the underscore.
        if (field := member_in(info.mro, name, None)) and isinstance(field.node, Var):
            field.receiver_class, field.path = info.fullname, f"{info.fullname}.{name}"
            return field
    return None


def record_listed(walk: Walk, variable: Expression, value: Expression) -> None:
    """Records the strings in what is assigned or added to `__all__` or `__slots__`."""
    scope = walk.place.scope
    name = variable.name if isinstance(variable, nodes.NameExpr) else None
    if name == "__all__" and scope is walk.names.top:
        for string in _strings(value):
            walk.listed.append((walk.place, walk.place.source.inside(string), string.value))
    elif name == "__slots__" and scope.info is not None:
        for string in _strings(value):
            if string.value not in ("__dict__", "__weakref__") and not is_invented(scope.info.fullname):
                member = member_in(scope.info.mro, string.value, None) or Referent()
                member.path = f"{scope.info.fullname}.{string.value}"
                walk.record(walk.place.source.inside(string), "listed", string.value, member)


def record_exports(walk: Walk) -> None:
    """Records the names in `__all__`. It comes at the end of the walk, since `__all__` mostly stands above them."""
    for place, span, name in walk.listed:
        with walk.at(place):
            _record_export(walk, span, name)


def _record_export(walk: Walk, span: Span, name: str) -> None:
    referent = walk.lookup(name)
    if referent.node is None and referent.path is None and not referent.is_local:
        referent = walk.names.module(f"{walk.names.tree.fullname}.{name}")
    for each in (referent, *referent.others):
        walk.record(span, "listed", name, each)


def _strings(value: Expression | None) -> Iterator[StrExpr]:
    pending = [value]
    while pending:
        part = pending.pop()
        if isinstance(part, StrExpr):
            yield part
        elif isinstance(part, nodes.ListExpr | nodes.TupleExpr | nodes.SetExpr):
            pending += part.items
        elif isinstance(part, nodes.DictExpr):
            pending += [key for key, _ in part.items]
        elif isinstance(part, nodes.OpExpr) and part.op == "+":
            pending += [part.left, part.right]
        elif isinstance(part, nodes.CallExpr) and getattr(part.callee, "name", "") in ("sorted", "tuple", "list"):
            pending += part.args[:1]
