"""Rules for a name that only one snapshot has."""

from typeindex.change.pairs import Absence, ExportPair
from typeindex.change.rules.classes import info_of
from typeindex.change.rules.registry import Example, RuleSet, Verdicts, describe
from typeindex.model.nodes import SymbolKind
from typeindex.model.secrets import may_be_same

REMOVED: RuleSet[Absence] = RuleSet()
ADDED: RuleSet[Absence] = RuleSet()
UNSEEN: RuleSet[ExportPair] = RuleSet()

describe(
    "module_removed",
    """A public module is gone. This is breaking, since importing it fails. It is unknown if the new snapshot may have
    lost the module at ingest, if mypy may never have reached it, or if it is a cache that was ingested away from its
    sources.""",
    Example("def load() -> None: ...", None, "lib.load()"),
)
describe(
    "module_added",
    """There is a new public module. This is compatible, and its names are not listed one by one. If the old snapshot
    may just have missed the module, only a note names it.""",
    Example(None, "def load() -> None: ...", "", "compatible"),
)


def _role(absence: Absence) -> str:
    if absence.version.symbol.kind == SymbolKind.ENUM_MEMBER:
        return "enum_member"
    if absence.class_ and info_of(absence.class_.old).is_typed_dict and info_of(absence.class_.new).is_typed_dict:
        return "key"
    return "name"


def _removal(absence: Absence, role: str) -> Verdicts:
    if _role(absence) == role:
        if not absence.is_promised or absence.version.symbol.kind == SymbolKind.TYPE_VARIABLE:
            yield "compatible", absence.version.text, None
        else:
            yield "unknown" if absence.doubt else "breaking", absence.version.text, absence.doubt


@REMOVED.rule(
    old="def load() -> None: ...\ndef save() -> None: ...",
    new="def save() -> None: ...",
    use="lib.load()",
)
def name_removed(absence: Absence) -> Verdicts:
    """A public name is gone from a module or a class. This is breaking, since importing or reading it fails. It is
    unknown if a `__getattr__` or a missing import may still supply it. It is compatible for a type variable, and for a
    name that an `__all__` left out, provided that the source shows the whole of that list."""
    return _removal(absence, "name")


@REMOVED.rule(
    old="from enum import Enum\nclass Color(Enum):\n    RED = 1\n    BLUE = 2",
    new="from enum import Enum\nclass Color(Enum):\n    RED = 1",
    use="print(lib.Color.BLUE)",
)
def enum_member_removed(absence: Absence) -> Verdicts:
    """An enum lost a member. This is breaking for code that names it or looks it up by value."""
    return _removal(absence, "enum_member")


@REMOVED.rule(
    old="from typing import TypedDict\nclass Options(TypedDict):\n    depth: int\n    width: int",
    new="from typing import TypedDict\nclass Options(TypedDict):\n    depth: int",
    use='options: lib.Options = {"depth": 1, "width": 2}',
)
def key_removed(absence: Absence) -> Verdicts:
    """A TypedDict lost a key. This is breaking for code that gives it or reads it."""
    return _removal(absence, "key")


def _duty(absence: Absence) -> str | None:
    """What a new member asks of other people's classes."""
    if absence.class_ is None or absence.version.symbol.kind == SymbolKind.CLASS:
        return None
    if info_of(absence.class_.old).is_protocol and info_of(absence.class_.new).is_protocol:
        return "protocol"
    return "abstract" if absence.version.symbol.is_abstract else None


@ADDED.rule(
    old="def load() -> None: ...",
    new="def load() -> None: ...\ndef save() -> None: ...",
    use="lib.load()",
    severity="compatible",
)
def name_added(absence: Absence) -> Verdicts:
    """A module or a class has a new public name. This is compatible."""
    if _role(absence) == "name" and not _duty(absence):
        yield "compatible", None, absence.version.text


@ADDED.rule(
    old="from abc import ABC\nclass Job(ABC): ...",
    new="from abc import ABC, abstractmethod\nclass Job(ABC):\n    @abstractmethod\n    def run(self) -> None: ...",
    use="class Idle(lib.Job): ...\nIdle()",
)
def abstract_member_added(absence: Absence) -> Verdicts:
    """A class has a new abstract member. This is breaking, since existing subclasses do not define it and so cannot be
    instantiated. It is unknown if a base that the old snapshot lacks may have had it."""
    if _duty(absence) == "abstract":
        yield "unknown" if absence.doubt else "breaking", absence.doubt, absence.version.text


@ADDED.rule(
    old="from typing import Protocol\nclass Named(Protocol):\n    name: str",
    new="from typing import Protocol\nclass Named(Protocol):\n    name: str\n    title: str",
    use='class User:\n    name = "a"\nnamed: lib.Named = User()',
)
def protocol_member_added(absence: Absence) -> Verdicts:
    """A protocol has a new member. This is breaking for the classes that fitted it and lack that member."""
    if _duty(absence) == "protocol":
        yield "unknown" if absence.doubt else "breaking", absence.doubt, absence.version.text


@ADDED.rule(
    old="from enum import Enum\nclass Color(Enum):\n    RED = 1",
    new="from enum import Enum\nclass Color(Enum):\n    RED = 1\n    BLUE = 2",
    use="print(lib.Color.RED)",
    severity="compatible",
)
def enum_member_added(absence: Absence) -> Verdicts:
    """An enum has a new member. This is compatible, though a `match` that covered every member does not cover this
    one."""
    if _role(absence) == "enum_member":
        yield "compatible", None, absence.version.text


@ADDED.rule(
    old="from typing import TypedDict\nclass Options(TypedDict):\n    depth: int",
    new="from typing import TypedDict\nclass Options(TypedDict):\n    depth: int\n    width: int",
    use='options: lib.Options = {"depth": 1}',
)
def key_added(absence: Absence) -> Verdicts:
    """A TypedDict has a new key. This is breaking if the key is required, since existing code builds the dictionary
    without it. Otherwise it is compatible."""
    if _role(absence) == "key" and absence.class_:
        version = absence.version
        yield (
            "breaking"
            if version.symbol.name in version.side.required_keys(absence.class_.new.symbol)
            else "compatible",
            None,
            version.text,
        )


@UNSEEN.rule(
    old='__all__ = ["fast"]\ndef __getattr__(name: str) -> bool:\n    return name == "fast"',
    new="__all__: list[str] = []",
    use="print(lib.fast)",
)
def export_removed(pair: ExportPair) -> Verdicts:
    """A module does not offer a name any more whose definition the old snapshot lacks: it came from an import that mypy
    could not find, or from the module's `__getattr__`, or it stood for a module. This is breaking, since importing it
    fails. It is unknown if a `__getattr__` may still serve it."""
    if pair.new is None:
        yield "unknown" if pair.doubt else "breaking", pair.old.text, pair.doubt


@UNSEEN.rule(
    old="try:\n    from _speedups import pack\nexcept ImportError:\n    def pack(data, level): ...\n__all__ = ['pack']",
    new="try:\n    from _speedups import pack\nexcept ImportError:\n    def pack(data): ...\n__all__ = ['pack']",
    use='lib.pack(b"", 9)',
    severity="unknown",
)
def fallback_changed(pair: ExportPair) -> Verdicts:
    """A function that stands in for a failed import has other parameters. This is unknown: mypy passes over such a
    definition, so only the text of the two can be compared, and only where the source was read."""
    if pair.old.written and pair.new and pair.new.written and not may_be_same(pair.old.written, pair.new.written):
        yield "unknown", pair.old.text, pair.new.text
