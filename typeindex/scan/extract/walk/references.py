"""Records names, members and calls. The walkers of expressions, annotations and patterns all end here."""

from dataclasses import replace
from typing import NamedTuple

from mypy.nodes import MypyFile, SymbolNode, TypeAlias, TypeInfo
from mypy.types import AnyType, Instance, Type, get_proper_type

from typeindex.scan.extract.walk.calls import Passed, is_function
from typeindex.scan.extract.walk.findings import FoundOccurrence
from typeindex.scan.extract.walk.members import alternatives, denoted_class
from typeindex.scan.extract.walk.referents import Referent, class_of, referent_of
from typeindex.scan.extract.walk.source import Span
from typeindex.scan.extract.walk.state import Walk


class Mention(NamedTuple):
    """A name in the source, with all that it may mean."""

    span: Span
    name: str
    referents: list[Referent]
    receiver: Type | None = None


def resolve_member(
    walk: Walk, base: Referent | None, receiver: Type | None, name: str, node: SymbolNode | None = None
) -> list[Referent]:
    """What `base.name` may mean: one referent at least. `node` is what mypy bound it to, if anything."""
    if base and isinstance(base.node, MypyFile):
        member = walk.names.in_module(base, name, node)
        walk.note_alternatives((member, *member.others))
        return [member, *member.others]
    found = walk.inference.members(receiver, name) if receiver else []
    if base and base.path and found and class_of(base.node):
        return [replace(found[0], path=f"{base.path}.{name}", receiver_class=base.receiver_class)]
    if found and type(receiver) is Instance:
        return found
    anys = [item for item in alternatives(receiver) if isinstance(item, AnyType)] if receiver else []
    if found and not anys:
        return found
    blame = next(filter(None, (_missing_package(walk, item) for item in anys)), base.blame if base else None)
    is_as_written = base is not None and base.node is None and base.receiver is None and base.path is not None
    if not anys and not is_as_written:
        blame = base.hidden_by if base else None
    path = f"{base.path}.{name}" if base and is_as_written else None
    return [*found, Referent(path=path, hidden_by=blame, blame=blame)]


def with_alternative_members(walk: Walk, members: list[Referent], name: str) -> list[Referent]:
    """Adds the members of the classes that another import may have put in the place of the receiver's."""
    found = {each.target or each.path: each for each in members}
    for member in members:
        own = member.receiver.type if type(member.receiver) is Instance else None
        for info in walk.class_alternatives.get(own, ()) if own else ():
            for other in walk.inference.members(walk.inference.instance_of(info), name):
                if other.target:
                    found.setdefault(other.target, replace(other, is_unchecked=True))
    return list(found.values())


def _missing_package(walk: Walk, type_: AnyType) -> str | None:
    """The package whose failed import gave this Any.

    mypy names such an Any after the name that the failed import binds.
    """
    owner, _, name = (type_.missing_import_name or "").rpartition(".")
    if not name or owner not in ("", walk.names.tree.fullname):
        return None
    bound = walk.names.lookup(name, walk.place.scope)
    return bound.blame if bound.node is None and not bound.is_local else None


def record_call(
    walk: Walk, mention: Mention, role: str, callee_type: Type | None, passed: list[Passed], result: Type | None
) -> FoundOccurrence | None:
    """Records a call of a name, once for each thing that it may mean, and returns the first occurrence."""
    span, name, referents, receiver = mention
    findings = []
    for referent in referents:
        type_ = (
            callee_type if len(referents) == 1 and not referent.is_unchecked else walk.inference.declared_type(referent)
        )
        info = class_of(referent.node)
        if info and isinstance(referent.node, TypeAlias):
            walk.record(span, "read", name, referent, receiver)
            referent = replace(referent_of(info, referent.path), receiver_class=referent.receiver_class)
        finding = walk.record(span, role, name, referent, receiver)
        inner = None if info or is_function(referent.node) else record_value_call(walk, span, type_, passed, result)
        if finding is None:
            continue
        findings.append(finding)
        if info:
            finding.call = walk.binder.construction(info, type_, passed, result)
        elif inner and inner.call:
            finding.call = inner.call._replace(target=referent.target, overload_index=None)
        else:
            finding.call = walk.binder.call(referent, type_, passed, result)
    return findings[0] if findings else None


def record_value_call(
    walk: Walk, span: Span, type_: Type | None, passed: list[Passed], result: Type | None
) -> FoundOccurrence | None:
    """Records a call of a value, as one of the class that it holds or of its `__call__`."""
    first = None
    for item in alternatives(type_) if type_ else ():
        finding = None
        if info := denoted_class(item):
            finding = _record_construction(walk, span, info, item, passed, result)
        elif isinstance(item, Instance):
            finding = record_special(walk, span, item, ("__call__",), passed, result)
        first = first or finding
    return first


def _record_construction(
    walk: Walk, span: Span, info: TypeInfo, type_: Type, passed: list[Passed], result: Type | None
) -> FoundOccurrence | None:
    if finding := walk.record(span, "call", info.name, referent_of(info, None), is_implicit=True):
        finding.call = walk.binder.construction(info, type_, passed, result)
    return finding


def record_special(
    walk: Walk,
    span: Span,
    receiver: Type | None,
    names: tuple[str, ...],
    passed: list[Passed],
    result: Type | None = None,
) -> FoundOccurrence | None:
    """Records an implicit call of the first of these special methods that the receiver has, as Python makes it."""
    if receiver is None or isinstance(get_proper_type(receiver), AnyType):
        return None
    first = None
    for item in alternatives(receiver):
        for name in names:
            if not (found := walk.inference.members(item, name, is_special=True)):
                continue
            if finding := walk.record(span, "call", name, found[0], receiver, is_implicit=True):
                finding.call = walk.binder.special_call(found[0], passed, result)
            first = first or finding
            break
    return first
