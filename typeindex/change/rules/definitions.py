"""Rules for a definition that both snapshots have."""

from typeindex.analysis.assignability import Judge
from typeindex.change.pairs import CONSTRUCTORS, SymbolPair, SymbolVersion
from typeindex.change.records import Severity
from typeindex.change.rules.registry import RuleSet, Verdicts
from typeindex.change.translation import severity_of
from typeindex.model import types
from typeindex.model.nodes import VARIABLE_KINDS

DEFINITION: RuleSet[SymbolPair] = RuleSet()


def _is_opaque(version: SymbolVersion) -> bool:
    """A variable that may hold a class, a function or a type, for all that its own type tells."""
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


def _shape(version: SymbolVersion) -> str:
    return "function" if version.is_function else "value" if version.is_value else version.symbol.kind


@DEFINITION.add
def kind_changed(pair: SymbolPair) -> Verdicts:
    """Breaking, as from a method to a property. Unknown where a variable may hold either kind."""
    old, new = pair.old, pair.new
    kinds = (old.symbol.kind, new.symbol.kind)
    if kinds[0] == kinds[1] or old.symbol.name in CONSTRUCTORS:
        return
    severity: Severity = "breaking"
    if _shape(old) == _shape(new):
        if kinds[0] != "enum_member" and not (kinds[1] == "method" and kinds[0] != "function"):
            severity = "compatible"
    elif old.forms and new.forms:
        severity = "compatible"
    elif _is_opaque(old) or _is_opaque(new) or kinds in (("function", "class"), ("class", "alias"), ("alias", "class")):
        severity = "unknown"
    yield "compatible" if kinds[0] == "type_variable" else severity, old.text, new.text


@DEFINITION.add
def decorators_changed(pair: SymbolPair) -> Verdicts:
    """Unknown: decorators now make something else of it, whose signature the cache does not tell."""
    if pair.old.symbol.defs and pair.new.symbol.defs:
        made = [version.side.type(version.symbol.defs[0].decorated_type_id) for version in (pair.old, pair.new)]
        old, new = (None if type_ and type_.kind == types.CALLABLE else type_ for type_ in made)
        if (old and pair.translator.carried(old).name) != (new and new.name):
            yield "unknown", old.text if old else None, new.text if new else None


@DEFINITION.add
def type_changed(pair: SymbolPair) -> Verdicts:
    """Of a value. Breaking unless it narrows; unknown if it narrows and can be assigned to."""
    old, new = pair.old, pair.new
    if not (old.is_value and new.is_value) or (old.forms and new.forms) or old.symbol.kind == "enum_member":
        return
    before, after = old.comparable(old.value_type), new.comparable(new.value_type)
    if pair.translator.is_same(before, after):
        return
    severity = severity_of(Judge(pair.translator), after, before)
    is_written = (
        old.class_ and old.symbol.kind == "attribute" and not old.symbol.is_read_only and not old.symbol.is_final
    )
    if severity == "compatible" and is_written and severity_of(Judge(pair.translator), before, after) == "breaking":
        severity = "unknown"
    yield severity, old.symbol.type or "not annotated", new.symbol.type or "not annotated"


@DEFINITION.add
def setter_changed(pair: SymbolPair) -> Verdicts:
    """Breaking if an attribute became read-only, or a setter takes less."""
    old, new = pair.old, pair.new
    if not (old.is_value and new.is_value and old.class_) or old.symbol.kind == "enum_member":
        return
    if old.symbol.is_read_only != new.symbol.is_read_only:
        yield (
            ("compatible", "read-only", "writable")
            if old.symbol.is_read_only
            else ("breaking", "writable", "read-only")
        )
    elif old.symbol.setter_type_id or new.symbol.setter_type_id:
        before, after = (
            version.side.type(version.symbol.setter_type_id) or version.value_type for version in (old, new)
        )
        taken, takes = old.comparable(before), new.comparable(after)
        if before and after and not pair.translator.is_same(taken, takes):
            yield severity_of(Judge(pair.translator), taken, takes), before.text, after.text


@DEFINITION.add
def value_changed(pair: SymbolPair) -> Verdicts:
    """Breaking for an enum member, which can be looked up by value. Compatible for a constant."""
    old, new = pair.old.symbol, pair.new.symbol
    if old.value and new.value and old.value != new.value:
        yield "breaking" if old.kind == "enum_member" else "compatible", old.value, new.value


@DEFINITION.add
def alias_changed(pair: SymbolPair) -> Verdicts:
    """Unknown if its target widened or narrowed, since users both pass and receive it; else breaking."""
    old, new = pair.old, pair.new
    if old.symbol.kind == new.symbol.kind == "alias":
        before, after = (version.comparable(types.named(version.symbol.fullname)) for version in (old, new))
        if not (pair.translator.is_same(before, after) and pair.translator.is_same(after, before)):
            fits = {severity_of(Judge(pair.translator), *ends) for ends in ((before, after), (after, before))}
            yield "breaking" if fits == {"breaking"} else "unknown", old.symbol.type, new.symbol.type


@DEFINITION.add
def made_final(pair: SymbolPair) -> Verdicts:
    """Breaking for a class or a member, which subclasses may have built on."""
    old, new = pair.old, pair.new
    was_open = not old.symbol.is_final and (new.symbol.kind == "class" or (old.class_ and not old.class_.is_final))
    if was_open and new.symbol.is_final and new.symbol.kind != "enum_member":
        yield "breaking", old.text, f"final {new.text}"


@DEFINITION.add
def made_abstract(pair: SymbolPair) -> Verdicts:
    """Breaking: subclasses must now define the member."""
    if (
        pair.new.class_
        and pair.new.symbol.is_abstract
        and not pair.old.symbol.is_abstract
        and pair.new.symbol.kind != "class"
    ):
        yield "breaking", pair.old.text, f"abstract {pair.new.text}"


@DEFINITION.add
def deprecated(pair: SymbolPair) -> Verdicts:
    """Compatible: it, or an overload of it, gained `@deprecated`."""
    before, after = (
        {
            message
            for message in (version.symbol.deprecation, *(d.deprecation for d in version.symbol.defs))
            if message is not None
        }
        for version in (pair.old, pair.new)
    )
    if not before:
        yield from (("compatible", None, message) for message in sorted(after))
