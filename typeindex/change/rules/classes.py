"""Rules for a class as a whole."""

from typeindex.analysis.assignability import Judge, rigid
from typeindex.analysis.environment import ClassInfo, as_ancestor
from typeindex.analysis.visibility import family
from typeindex.change.pairs import SymbolPair, SymbolVersion
from typeindex.change.rules.registry import RuleSet, Verdicts
from typeindex.change.translation import severity_of
from typeindex.model import types
from typeindex.model.types import Type

CLASS: RuleSet[SymbolPair] = RuleSet()


def info_of(version: SymbolVersion) -> ClassInfo:
    info = version.side.class_(version.symbol.fullname)
    assert info
    return info


def _declared_bases(version: SymbolVersion) -> list[str]:
    """The bases that the class's own package chose. What those inherit is another package's business."""
    own = family(version.symbol.fullname)
    infos = [version.side.class_(name) for name in info_of(version).ancestors if family(name) == own]
    return list(
        dict.fromkeys(base.name for info in infos if info for base in info.bases if base.name != types.OBJECT_CLASS)
    )


def _is_public(version: SymbolVersion, fullname: str) -> bool:
    found = version.side.definition(fullname)
    return found is None or version.side.public_name(found) is not None


@CLASS.rule(
    old="class Refused(ValueError): ...",
    new="class Refused(Exception): ...",
    use="error: ValueError = lib.Refused()",
)
def base_removed(pair: SymbolPair) -> Verdicts:
    """A class does not inherit from a public ancestor any more. This is breaking for `isinstance`, for `except`, and
    wherever it was passed as that ancestor. It is unknown if mypy could not find a new base, if the ancestor is a
    protocol, or if the ancestor is gone itself."""
    new = info_of(pair.new)
    for name in _declared_bases(pair.old):
        if (
            name not in new.ancestors
            and (home := pair.translator.home(name)) not in new.ancestors
            and _is_public(pair.old, name)
        ):
            base = pair.new.side.class_(home)
            yield "unknown" if new.has_unknown_base or base is None or base.is_protocol else "breaking", name, None


@CLASS.rule(
    old="class Refused(Exception): ...",
    new="class Refused(ValueError): ...",
    use="error: Exception = lib.Refused()",
    severity="compatible",
)
def base_added(pair: SymbolPair) -> Verdicts:
    """A class has a further public base. This is compatible."""
    old = info_of(pair.old).ancestors
    if added := [base for base in info_of(pair.new).bases if base.name not in old]:
        known = set(map(pair.translator.home, old))
        yield from (
            ("compatible", None, base.text)
            for base in added
            if base.name not in known and _is_public(pair.new, base.name)
        )


def _seen_as(version: SymbolVersion, ancestor: str) -> Type | None:
    variables = (rigid(Type(types.VARIABLE, f"${n}")) for n in range(len(info_of(version).parameters)))
    return as_ancestor(version.side.definitions, types.named(version.symbol.fullname, *variables), ancestor)


@CLASS.rule(
    old="class Ids(list[int]): ...",
    new="class Ids(list[str]): ...",
    use="ids: list[int] = lib.Ids()",
)
def base_type_changed(pair: SymbolPair) -> Verdicts:
    """A base of a class has other type arguments. This is breaking unless the class can still be passed as the old
    base."""
    old, new = info_of(pair.old), info_of(pair.new)
    for base in old.bases if len(old.parameters) == len(new.parameters) and not old.is_tuple else ():
        if base.args and (base not in new.bases or not pair.translator.means_the_same(base.text)):
            before, after = _seen_as(pair.old, base.name), _seen_as(pair.new, pair.translator.home(base.name))
            if before and after and not pair.translator.is_same(carried := pair.translator.carried(before), after):
                yield severity_of(Judge(pair.translator), after, carried), base.text, after.text


@CLASS.rule(
    old='from typing import Generic, TypeVar\n_T = TypeVar("_T")\nclass Box(Generic[_T]): ...',
    new="class Box: ...",
    use="box = lib.Box[int]()",
)
def type_parameters_changed(pair: SymbolPair) -> Verdicts:
    """A class has another number of type parameters. Fewer are breaking, since annotations give too many arguments.
    More are unknown, as the new ones may have defaults. It is compatible for a class that had none."""
    old, new = (info_of(version).parameters for version in (pair.old, pair.new))
    if len(old) != len(new):
        before, after = (", ".join(parameter.name for parameter in side) or None for side in (old, new))
        is_lost = len(new) < len(old) and not info_of(pair.new).has_unknown_base
        yield "breaking" if is_lost else "unknown" if old else "compatible", before, after


@CLASS.rule(
    old="from typing import Protocol\nclass Closer(Protocol):\n    def close(self) -> None: ...",
    new="class Closer:\n    def close(self) -> None: ...",
    use="class File:\n    def close(self) -> None: ...\ncloser: lib.Closer = File()",
)
def protocol_changed(pair: SymbolPair) -> Verdicts:
    """A protocol became an ordinary class, which is breaking for the classes that fitted it without inheriting from it.
    The other way round is unknown, since a protocol cannot be instantiated."""
    if info_of(pair.old).is_protocol != info_of(pair.new).is_protocol:
        yield ("breaking", "protocol", "class") if info_of(pair.old).is_protocol else ("unknown", "class", "protocol")


def _tuple_fields(version: SymbolVersion) -> tuple[str, list[str]] | None:
    """The named tuple that the class is or inherits from, and its fields."""
    for name in info_of(version).ancestors:
        if (info := version.side.class_(name)) and info.is_named_tuple and info.fields:
            return name, [field.name for field in info.fields]
    return None


@CLASS.rule(
    old="from typing import NamedTuple\nclass Point(NamedTuple):\n    x: int\n    y: int",
    new="from typing import NamedTuple\nclass Point(NamedTuple):\n    x: int\n    y: int\n    z: int = 0",
    use="x, y = lib.Point(1, 2)",
)
def tuple_grew(pair: SymbolPair) -> Verdicts:
    """A named tuple has more fields. This is breaking even if they have defaults, since code that unpacks it gets too
    many values."""
    old, new = _tuple_fields(pair.old), _tuple_fields(pair.new)
    if old and new and len(new[1]) > len(old[1]):
        is_told_of_base = old[0] == new[0] != pair.old.symbol.fullname and _is_public(pair.old, old[0])
        if not is_told_of_base:
            yield "breaking", ", ".join(old[1]), ", ".join(new[1])


@CLASS.rule(
    old="from typing import TypedDict\nclass Options(TypedDict, total=False):\n    depth: int",
    new="from typing import TypedDict\nclass Options(TypedDict):\n    depth: int",
    use="options: lib.Options = {}",
)
def key_required_changed(pair: SymbolPair) -> Verdicts:
    """A key of a TypedDict became required, or stopped being so. This is breaking either way: for those who build one
    without it, or for those who read it."""
    if info_of(pair.old).is_typed_dict and info_of(pair.new).is_typed_dict:
        before, after = (version.side.required_keys(version.symbol) for version in (pair.old, pair.new))
        for key in sorted((before ^ after) & pair.old.symbol.members.keys() & pair.new.symbol.members.keys()):
            states = (f"{key} (required)", f"{key} (not required)")
            yield "breaking", states[key not in before], states[key not in after]
