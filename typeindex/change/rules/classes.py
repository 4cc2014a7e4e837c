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
    info = version.side.world.class_(version.symbol.fullname)
    assert info
    return info


def _declared_bases(version: SymbolVersion) -> list[str]:
    """Those that the class's own package chose. What they inherit in turn is another package's business."""
    own = family(version.symbol.fullname)
    infos = [version.side.world.class_(name) for name in info_of(version).ancestors if family(name) == own]
    return list(
        dict.fromkeys(base.name for info in infos if info for base in info.bases if base.name != types.OBJECT_CLASS)
    )


def _is_public(version: SymbolVersion, fullname: str) -> bool:
    found = version.side.definition(fullname)
    return found is None or version.side.public_name(found) is not None


@CLASS.add
def base_removed(pair: SymbolPair) -> Verdicts:
    """Breaking, for a public ancestor. Unknown if mypy could not find a new base, or the ancestor is gone itself."""
    new = info_of(pair.new)
    for name in _declared_bases(pair.old):
        if (
            name not in new.ancestors
            and (home := pair.translator.home(name)) not in new.ancestors
            and _is_public(pair.old, name)
        ):
            base = pair.new.side.world.class_(home)
            yield "unknown" if new.has_unknown_base or base is None or base.is_protocol else "breaking", name, None


@CLASS.add
def base_added(pair: SymbolPair) -> Verdicts:
    """Compatible."""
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
    return as_ancestor(version.side.world, types.named(version.symbol.fullname, *variables), ancestor)


@CLASS.add
def base_type_changed(pair: SymbolPair) -> Verdicts:
    """The type arguments of a base. Breaking unless the class still is the old base."""
    old, new = info_of(pair.old), info_of(pair.new)
    for base in old.bases if len(old.parameters) == len(new.parameters) and not old.is_tuple else ():
        if base.args and (base not in new.bases or not pair.translator.means_the_same(base.text)):
            before, after = _seen_as(pair.old, base.name), _seen_as(pair.new, pair.translator.home(base.name))
            if before and after and not pair.translator.is_same(carried := pair.translator.carried(before), after):
                yield severity_of(Judge(pair.translator), after, carried), base.text, after.text


@CLASS.add
def type_parameters_changed(pair: SymbolPair) -> Verdicts:
    """Their number. Breaking if it fell; unknown if it rose, as new ones may have defaults."""
    old, new = (info_of(version).parameters for version in (pair.old, pair.new))
    if len(old) != len(new):
        before, after = (", ".join(parameter.name for parameter in side) or None for side in (old, new))
        is_lost = len(new) < len(old) and not info_of(pair.new).has_unknown_base
        yield "breaking" if is_lost else "unknown" if old else "compatible", before, after


@CLASS.add
def protocol_changed(pair: SymbolPair) -> Verdicts:
    """Breaking if it is no longer a protocol; unknown if it became one, which cannot be instantiated."""
    if info_of(pair.old).is_protocol != info_of(pair.new).is_protocol:
        yield ("breaking", "protocol", "class") if info_of(pair.old).is_protocol else ("unknown", "class", "protocol")


@CLASS.add
def key_required_changed(pair: SymbolPair) -> Verdicts:
    """Of a TypedDict. Breaking either way: for those who build one, or for those who read it."""
    if info_of(pair.old).is_typed_dict and info_of(pair.new).is_typed_dict:
        before, after = (version.side.required_keys(version.symbol) for version in (pair.old, pair.new))
        for key in sorted((before ^ after) & pair.old.symbol.members.keys() & pair.new.symbol.members.keys()):
            states = (f"{key} (required)", f"{key} (not required)")
            yield "breaking", states[key not in before], states[key not in after]
