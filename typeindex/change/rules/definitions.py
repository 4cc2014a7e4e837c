"""Rules for a definition that both snapshots have."""

from typeindex.analysis.assignability import Judge
from typeindex.change.pairs import SymbolPair, SymbolVersion
from typeindex.change.records import Severity
from typeindex.change.rules.registry import RuleSet, Verdicts
from typeindex.change.translation import severity_of
from typeindex.change.values import Value
from typeindex.model import types
from typeindex.model.nodes import VARIABLE_KINDS, SymbolKind
from typeindex.model.secrets import may_be_same
from typeindex.model.signatures import CONSTRUCTORS

DEFINITION: RuleSet[SymbolPair] = RuleSet()


def _is_opaque(version: SymbolVersion) -> bool:
    """Whether it is a variable that may hold a class, a function or a type, for all that its type tells."""
    if version.symbol.kind not in VARIABLE_KINDS:
        return False
    type_ = version.value_type
    if type_ is None or type_.kind != types.NAMED:
        return True
    return type_.name.startswith(("typing.", "types.")) or any(
        step is None or "__call__" in step.members or "__get__" in step.members
        for class_ in [version.side.definition(type_.name)]
        for step in (version.side.lineage(class_) if class_ else [None])
    )


def _are_values(pair: SymbolPair) -> bool:
    """Whether both versions are read as values.

    Two decorated methods are compared as methods, whatever their decorators make of them.
    """
    return bool(pair.old.value and pair.new.value) and (pair.old.is_value or pair.new.is_value)


def _values(pair: SymbolPair) -> tuple[Value, Value] | None:
    old, new = pair.old.value, pair.new.value
    if not (old and new and _are_values(pair)) or pair.old.symbol.kind == SymbolKind.ENUM_MEMBER:
        return None
    if old.descriptor and new.descriptor and old.descriptor.name == new.descriptor.name:
        # Its type arguments also say what it is on the class.
        return Value(old.descriptor, False), Value(new.descriptor, False)
    return old, new


def _shape(version: SymbolVersion) -> str:
    return "function" if version.is_function else "value" if version.is_value else version.symbol.kind


@DEFINITION.rule(
    old="class Box:\n    def size(self) -> int: return 1",
    new="class Box:\n    @property\n    def size(self) -> int: return 1",
    use="lib.Box().size()",
)
def kind_changed(pair: SymbolPair) -> Verdicts:
    """A name stands for another kind of thing, as when a method becomes a property. This is breaking, since it is used
    in another way. It is compatible where the use stays the same, as from an attribute to a property or a descriptor,
    and unknown where a variable may hold either kind."""
    old, new = pair.old, pair.new
    kinds = (old.symbol.kind, new.symbol.kind)
    if kinds[0] == kinds[1] or old.symbol.name in CONSTRUCTORS:
        return
    severity: Severity = "breaking"
    if _shape(old) == _shape(new):
        if kinds[0] != SymbolKind.ENUM_MEMBER and not (
            kinds[1] == SymbolKind.METHOD and kinds[0] != SymbolKind.FUNCTION
        ):
            severity = "compatible"
    elif (old.forms and new.forms) or _are_values(pair):
        severity = "compatible"
    elif (
        _is_opaque(old)
        or _is_opaque(new)
        or kinds
        in (
            (SymbolKind.FUNCTION, SymbolKind.CLASS),
            (SymbolKind.CLASS, SymbolKind.ALIAS),
            (SymbolKind.ALIAS, SymbolKind.CLASS),
        )
    ):
        severity = "unknown"
    yield "compatible" if kinds[0] == SymbolKind.TYPE_VARIABLE else severity, old.text, new.text


@DEFINITION.rule(
    old="def total(items: list[int]) -> int: return sum(items)",
    new="import functools\n@functools.cache\ndef total(items: list[int]) -> int: return sum(items)",
    use="lib.total([1, 2])",
    severity="unknown",
)
def decorators_changed(pair: SymbolPair) -> Verdicts:
    """Decorators make another kind of object of a function. This is unknown, since the cache does not tell how that
    object is called."""
    if pair.old.symbol.signatures and pair.new.symbol.signatures and not _are_values(pair):
        made = [version.side.type(version.symbol.signatures[0].decorated_type_id) for version in (pair.old, pair.new)]
        old, new = (None if type_ and type_.kind == types.CALLABLE else type_ for type_ in made)
        if (old and pair.translator.carried(old).name) != (new and new.name):
            yield "unknown", old.text if old else None, new.text if new else None


@DEFINITION.rule(
    old="timeout: int = 5",
    new="timeout: int | None = None",
    use="print(lib.timeout + 1)",
)
def type_changed(pair: SymbolPair) -> Verdicts:
    """Reading a variable, an attribute, a property or a descriptor gives another type. This is breaking unless the type
    narrows. It is unknown if it narrows and can be assigned to, and if a descriptor became a plain value, which is
    another thing on the class."""
    old, new = pair.old, pair.new
    if (values := _values(pair)) is None or (old.forms and new.forms):
        return
    was, is_now = values
    before, after = old.comparable(was.type), new.comparable(is_now.type)
    if pair.translator.is_same(before, after):
        if was.descriptor and not is_now.descriptor and old.is_value:
            yield "unknown", was.descriptor.text, is_now.text
        return
    severity = severity_of(Judge(pair.translator), after, before)
    is_written = (
        old.class_ and old.symbol.kind == SymbolKind.ATTRIBUTE and was.is_read_only is False and not old.symbol.is_final
    )
    if severity == "compatible" and is_written and severity_of(Judge(pair.translator), before, after) == "breaking":
        severity = "unknown"
    yield severity, was.text, is_now.text


@DEFINITION.rule(
    old="class Box:\n    size: int = 1",
    new="class Box:\n    @property\n    def size(self) -> int: return 1",
    use="lib.Box().size = 2",
)
def setter_changed(pair: SymbolPair) -> Verdicts:
    """An attribute became read-only, or its setter takes less. This is breaking for code that assigns to it. The other
    way round is compatible."""
    if (values := _values(pair)) is None or not pair.old.class_:
        return
    old, new = values
    if old.is_read_only is None or new.is_read_only is None:
        if old.is_read_only is None and new.is_read_only:
            yield "unknown", "perhaps writable", "read-only"
    elif old.is_read_only != new.is_read_only:
        yield ("compatible", "read-only", "writable") if old.is_read_only else ("breaking", "writable", "read-only")
    elif old.setter_type or new.setter_type:
        before, after = old.setter_type or old.type, new.setter_type or new.type
        taken, takes = pair.old.comparable(before), pair.new.comparable(after)
        if before and after and not pair.translator.is_same(taken, takes):
            yield severity_of(Judge(pair.translator), taken, takes), before.text, after.text


@DEFINITION.rule(
    old="from enum import Enum\nclass Color(Enum):\n    RED = 1",
    new="from enum import Enum\nclass Color(Enum):\n    RED = 2",
    use="lib.Color(1)",
)
def value_changed(pair: SymbolPair) -> Verdicts:
    """An enum member or a constant has another value. This is breaking for an enum member, which can be looked up by
    value, and compatible for a constant."""
    old, new = pair.old.symbol, pair.new.symbol
    if old.value and new.value and not may_be_same(old.value, new.value):
        yield "breaking" if old.kind == SymbolKind.ENUM_MEMBER else "compatible", old.value, new.value


@DEFINITION.rule(
    old="Ids = list[int]",
    new="Ids = list[str]",
    use="ids: lib.Ids = [1]",
)
def alias_changed(pair: SymbolPair) -> Verdicts:
    """A type alias stands for another type. This is breaking if neither type fits the other. If it widened or narrowed
    it is unknown, since users both pass and receive it."""
    old, new = pair.old, pair.new
    if old.symbol.kind == new.symbol.kind == SymbolKind.ALIAS:
        before, after = (version.comparable(types.named(version.symbol.fullname)) for version in (old, new))
        if not (pair.translator.is_same(before, after) and pair.translator.is_same(after, before)):
            fits = {severity_of(Judge(pair.translator), *ends) for ends in ((before, after), (after, before))}
            yield "breaking" if fits == {"breaking"} else "unknown", old.symbol.type_text, new.symbol.type_text


@DEFINITION.rule(
    old="class Box: ...",
    new="from typing import final\n@final\nclass Box: ...",
    use="class Crate(lib.Box): ...",
)
def made_final(pair: SymbolPair) -> Verdicts:
    """A class or a member became final. This is breaking for subclasses that build on it."""
    old, new = pair.old, pair.new
    was_open = not old.symbol.is_final and (
        new.symbol.kind == SymbolKind.CLASS or (old.class_ and not old.class_.is_final)
    )
    if was_open and new.symbol.is_final and new.symbol.kind != SymbolKind.ENUM_MEMBER:
        yield "breaking", old.text, f"final {new.text}"


@DEFINITION.rule(
    old="from abc import ABC\nclass Job(ABC):\n    def run(self) -> None: ...",
    new="from abc import ABC, abstractmethod\nclass Job(ABC):\n    @abstractmethod\n    def run(self) -> None: ...",
    use="class Idle(lib.Job): ...\nIdle()",
)
def made_abstract(pair: SymbolPair) -> Verdicts:
    """A member became abstract. This is breaking, since a subclass that does not define it cannot be instantiated."""
    if (
        pair.new.class_
        and pair.new.symbol.is_abstract
        and not pair.old.symbol.is_abstract
        and pair.new.symbol.kind != SymbolKind.CLASS
    ):
        yield "breaking", pair.old.text, f"abstract {pair.new.text}"


@DEFINITION.rule(
    old="def load() -> None: ...",
    new='from typing_extensions import deprecated\n@deprecated("use read")\ndef load() -> None: ...',
    use="lib.load()",
    severity="compatible",
)
def deprecated(pair: SymbolPair) -> Verdicts:
    """A definition, or an overload of it, gained `@deprecated`. This is compatible: it works as before, and warns."""
    before, after = (
        {
            message
            for message in (version.symbol.deprecation, *(d.deprecation for d in version.symbol.signatures))
            if message is not None
        }
        for version in (pair.old, pair.new)
    )
    if not before:
        yield from (("compatible", None, message) for message in sorted(after))
