"""Rules for a name that only one snapshot has."""

from typeindex.change.pairs import Absence
from typeindex.change.rules.classes import info_of
from typeindex.change.rules.registry import DESCRIPTIONS, RuleSet, Verdicts

REMOVED: RuleSet[Absence] = RuleSet()
ADDED: RuleSet[Absence] = RuleSet()

DESCRIPTIONS["module_removed"] = "Breaking; unknown if the new snapshot may have lost it, or never reached it."
DESCRIPTIONS["module_added"] = "Compatible."


def _role(absence: Absence) -> str:
    if absence.version.symbol.kind == "enum_member":
        return "enum_member"
    if absence.class_ and info_of(absence.class_.old).is_typed_dict and info_of(absence.class_.new).is_typed_dict:
        return "key"
    return "name"


def _removal(absence: Absence, role: str) -> Verdicts:
    if _role(absence) == role:
        if not absence.is_promised or absence.version.symbol.kind == "type_variable":
            yield "compatible", absence.version.text, None
        else:
            yield "unknown" if absence.doubt else "breaking", absence.version.text, absence.doubt


@REMOVED.add
def name_removed(absence: Absence) -> Verdicts:
    """Breaking. Unknown behind a `__getattr__` or a missing import. Compatible for a type variable, or for a name
    outside an existing `__all__`."""
    return _removal(absence, "name")


@REMOVED.add
def enum_member_removed(absence: Absence) -> Verdicts:
    """Breaking."""
    return _removal(absence, "enum_member")


@REMOVED.add
def key_removed(absence: Absence) -> Verdicts:
    """Of a TypedDict. Breaking."""
    return _removal(absence, "key")


def _duty(absence: Absence) -> str | None:
    """What a new member asks of other people's classes."""
    if absence.class_ is None or absence.version.symbol.kind == "class":
        return None
    if info_of(absence.class_.old).is_protocol and info_of(absence.class_.new).is_protocol:
        return "protocol"
    return "abstract" if absence.version.symbol.is_abstract else None


@ADDED.add
def name_added(absence: Absence) -> Verdicts:
    """Compatible."""
    if _role(absence) == "name" and not _duty(absence):
        yield "compatible", None, absence.version.text


@ADDED.add
def abstract_member_added(absence: Absence) -> Verdicts:
    """Breaking: subclasses must now define it."""
    if _duty(absence) == "abstract":
        yield "unknown" if absence.doubt else "breaking", absence.doubt, absence.version.text


@ADDED.add
def protocol_member_added(absence: Absence) -> Verdicts:
    """Breaking: classes that satisfied the protocol may no longer."""
    if _duty(absence) == "protocol":
        yield "unknown" if absence.doubt else "breaking", absence.doubt, absence.version.text


@ADDED.add
def enum_member_added(absence: Absence) -> Verdicts:
    """Compatible."""
    if _role(absence) == "enum_member":
        yield "compatible", None, absence.version.text


@ADDED.add
def key_added(absence: Absence) -> Verdicts:
    """Of a TypedDict. Breaking if it is required."""
    if _role(absence) == "key" and absence.class_:
        version = absence.version
        yield (
            "breaking"
            if version.symbol.name in version.side.required_keys(absence.class_.new.symbol)
            else "compatible",
            None,
            version.text,
        )
