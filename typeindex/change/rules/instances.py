"""Rules for what Python does with a class's instances unasked: comparing, hashing and matching them."""

from collections.abc import Callable
from typing import NamedTuple

from typeindex.analysis.visibility import family
from typeindex.change.pairs import SymbolPair, SymbolVersion
from typeindex.change.rules.classes import info_of
from typeindex.change.rules.registry import RuleSet, Verdicts
from typeindex.change.surface import ComparedSnapshot
from typeindex.definitions.symbols import StoredSymbol
from typeindex.model import runtime, types
from typeindex.model.nodes import SymbolKind

INSTANCES: RuleSet[SymbolPair] = RuleSet()


class _Trait(NamedTuple):
    """Whether instances can do something, as one class of the MRO decides it."""

    is_present: bool
    class_: StoredSymbol
    is_sure: bool = True


_Decider = Callable[[ComparedSnapshot, StoredSymbol], _Trait | None]


def _equality(side: ComparedSnapshot, class_: StoredSymbol) -> _Trait | None:
    """Whether instances are equal by value. None if the class leaves it to its bases."""
    if "__eq__" in class_.members:
        return _Trait(class_.fullname != types.OBJECT_CLASS, class_)
    if written := side.runtime_fact(class_, runtime.EQUALITY):
        return _Trait(True, class_) if written == runtime.GENERATED else None
    # A cache does not keep `eq=False`.
    return _Trait(True, class_, is_sure=False) if side.is_dataclass(class_) else None


def _hashing(side: ComparedSnapshot, class_: StoredSymbol) -> _Trait | None:
    own = class_.members.get("__hash__")
    written = side.runtime_fact(class_, runtime.HASH)
    if own and not (own.is_generated and written):
        return _Trait(own.type_text != types.NONE.text, class_)
    if written in (runtime.GENERATED, runtime.REMOVED):
        return _Trait(written == runtime.GENERATED, class_)
    if not written and side.is_dataclass(class_):
        is_frozen = any(
            member.kind == SymbolKind.ATTRIBUTE and member.is_read_only for member in class_.members.values()
        )
        return _Trait(is_frozen, class_, is_sure=False)
    # Python takes the hash from a class that defines only `__eq__`. A stub may just have left it out.
    return _Trait(False, class_) if "__eq__" in class_.members and not side.by_id[class_.module_id].is_stub else None


def _trait(version: SymbolVersion, decide: _Decider) -> _Trait | None:
    if info_of(version).has_unknown_base or info_of(version).is_protocol or info_of(version).is_typed_dict:
        return None
    for step in version.side.lineage(version.symbol):
        if step is None:
            break
        if trait := decide(version.side, step):
            return trait
    return None


def _loss(pair: SymbolPair, decide: _Decider, before: str, after: str) -> Verdicts:
    old, new = _trait(pair.old, decide), _trait(pair.new, decide)
    if not (old and new and old.is_present and not new.is_present):
        return
    if all(family(trait.class_.fullname) != family(pair.old.symbol.fullname) for trait in (old, new)):
        return  # It comes of a base in another package, and the rules for bases tell of that.
    if not (_is_told_of_a_base(pair, pair.old, old, decide) or _is_told_of_a_base(pair, pair.new, new, decide)):
        is_stub = pair.new.side.by_id[pair.new.symbol.module_id].is_stub
        yield "breaking" if old.is_sure and new.is_sure and not is_stub else "unknown", before, after


def _is_told_of_a_base(pair: SymbolPair, version: SymbolVersion, trait: _Trait, decide: _Decider) -> bool:
    """Whether a public base, which the class has in both snapshots, changed in this."""
    name = trait.class_.fullname
    if trait.class_ is version.symbol or not all(name in info_of(each).ancestors for each in (pair.old, pair.new)):
        return False
    if any(decide(each.side, each.symbol) for each in (pair.old, pair.new)):
        return False
    return family(name) == family(version.symbol.fullname) and version.side.public_name(trait.class_) is not None


@INSTANCES.rule(
    old="from dataclasses import dataclass\n@dataclass\nclass Point:\n    x: int",
    new="from dataclasses import dataclass\n@dataclass(eq=False)\nclass Point:\n    x: int",
    use="assert lib.Point(1) == lib.Point(1)",
)
def equality_removed(pair: SymbolPair) -> Verdicts:
    """Instances were compared by value, and are compared by identity: the class lost its `__eq__`, written or
    generated. This is breaking, since equal objects become unequal. It is unknown for a stub, and for a dataclass whose
    source was not read."""
    return _loss(pair, _equality, "equal by value", "equal by identity")


@INSTANCES.rule(
    old="from dataclasses import dataclass\n@dataclass(eq=False)\nclass Point:\n    x: int",
    new="from dataclasses import dataclass\n@dataclass\nclass Point:\n    x: int",
    use="seen = {lib.Point(1)}",
)
def hash_removed(pair: SymbolPair) -> Verdicts:
    """Instances could be hashed, and cannot: the class gained an `__eq__` without a `__hash__`, or a dataclass is not
    frozen any more. This is breaking for code that keeps them in a set or as keys. It is unknown for a stub, and for a
    dataclass whose source was not read."""
    return _loss(pair, _hashing, "hashable", "not hashable")


def _match_args(version: SymbolVersion) -> list[str] | None:
    """The class's `__match_args__`, with `_` for a name that only the source has.

    None if not even their number is known.
    """
    side = version.side
    member = side.find_member(version.symbol, "__match_args__")
    if member is None or member.class_id is None:
        return None if info_of(version).has_unknown_base else []
    if (written := side.runtime_fact(side.symbol(member.class_id), runtime.MATCH_ARGS)) is not None:
        return written.split(",") if written else []
    type_ = member.type
    if type_ is None or type_.kind != types.TUPLE:
        return None
    return [item.name.strip("'") if item.kind == types.LITERAL else "_" for item in type_.args]


@INSTANCES.rule(
    old="from dataclasses import dataclass\n@dataclass\nclass Point:\n    x: int",
    new="from dataclasses import dataclass\n@dataclass(match_args=False)\nclass Point:\n    x: int",
    use="match lib.Point(1):\n    case lib.Point(x):\n        print(x)",
)
def match_args_changed(pair: SymbolPair) -> Verdicts:
    """The class's `__match_args__` lost a name or changed its order. This is breaking, since a pattern with positional
    parts fails or binds other attributes. Where both lists are generated, the constructor's change tells of it. It is
    unknown if the snapshots are from different releases of mypy or of Python, which may not generate the list."""
    members = [version.side.find_member(version.symbol, "__match_args__") for version in (pair.old, pair.new)]
    if members[0] is None or all(member and member.is_generated for member in members):
        return
    old, new = _match_args(pair.old), _match_args(pair.new)
    if old is None or new is None:
        return
    if len(new) < len(old) or any("_" not in (a, b) and a != b for a, b in zip(old, new, strict=False)):
        pythons = {version.side.snapshot.python_version for version in (pair.old, pair.new)}
        is_sure = members[1] or not (pair.is_checked_differently or len(pythons) > 1)
        yield "breaking" if is_sure else "unknown", ", ".join(old), ", ".join(new) or None
