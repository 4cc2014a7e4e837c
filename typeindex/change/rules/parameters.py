"""Rules for one signature beside another."""

from typeindex.analysis.assignability import is_solvable, rigid
from typeindex.change.pairs import CallPair
from typeindex.change.rules.registry import RuleSet, Verdicts
from typeindex.change.translation import severity_of
from typeindex.model import types
from typeindex.model.signatures import (
    KEYWORD_ONLY,
    POSITIONAL_ONLY,
    POSITIONAL_OR_KEYWORD,
    VAR_KEYWORD,
    VAR_POSITIONAL,
    VARIADIC,
)
from typeindex.model.types import Type

CALL: RuleSet[CallPair] = RuleSet()


@CALL.add
def parameter_removed(call: CallPair) -> Verdicts:
    """Breaking; unknown if `*args` or `**kwargs` may take it."""
    for old, new in call.partners:
        if new is None:
            star = VAR_POSITIONAL if old.declared.kind == POSITIONAL_ONLY else VAR_KEYWORD
            is_caught = old.declared.kind not in VARIADIC and call.new.of_kind(star)
            yield "unknown" if is_caught else "breaking", old.text, None


@CALL.add
def parameter_added(call: CallPair) -> Verdicts:
    """Breaking if it is required. Unknown if it takes what used to go to `*args`."""
    was_open = call.old.of_kind(VAR_POSITIONAL) or call.old.of_kind(VAR_KEYWORD)
    for new in call.added:
        if new.declared.is_required:
            # Callers may have passed it through the stars all along.
            yield "unknown" if was_open else "breaking", None, new.text
        else:
            is_in_the_way = new.place is not None and call.old.of_kind(VAR_POSITIONAL)
            yield "unknown" if is_in_the_way else "compatible", None, new.text


@CALL.add
def parameter_renamed(call: CallPair) -> Verdicts:
    """Or replaced by another in its place. Breaking, if it could be passed by name."""
    for old, new in call.kept:
        if old.declared.kind == new.declared.kind == POSITIONAL_OR_KEYWORD and old.declared.name != new.declared.name:
            yield "compatible" if (old.declared.name or "").startswith("_") else "breaking", old.text, new.text


@CALL.add
def parameter_moved(call: CallPair) -> Verdicts:
    """Breaking: positional arguments would land elsewhere."""
    if any(None not in (old.place, new.place) and old.place != new.place for old, new in call.kept):
        before, after = (
            ", ".join(s.declared.name or "_" for s in form.slots if s.place is not None)
            for form in (call.old, call.new)
        )
        yield "breaking", before, after


@CALL.add
def parameter_kind_changed(call: CallPair) -> Verdicts:
    """Breaking if it became positional-only or keyword-only."""
    for old, new in call.kept:
        if old.declared.kind != new.declared.kind:
            is_narrower = new.declared.kind in (POSITIONAL_ONLY, KEYWORD_ONLY)
            yield (
                "breaking" if is_narrower else "compatible",
                f"{old.text} ({old.declared.kind})",
                f"{new.text} ({new.declared.kind})",
            )


@CALL.add
def parameter_required(call: CallPair) -> Verdicts:
    """Breaking: it lost its default."""
    yield from (
        ("breaking", old.text, new.text)
        for old, new in call.kept
        if old.declared.has_default and new.declared.is_required
    )


@CALL.add
def default_changed(call: CallPair) -> Verdicts:
    """Compatible if it gained one. Unknown for another value, which shows only where sources were read."""
    for old, new in call.kept:
        if old.declared.is_required and new.declared.has_default:
            yield "compatible", old.text, new.text
        elif old.default and new.default and old.default != new.default and "..." not in (old.default, new.default):
            yield "unknown", old.text, new.text


def _is_unchanged(call: CallPair, old: Type | None, new: Type | None) -> bool:
    """Also if only the names of type variables differ."""
    if old is None or new is None:
        return old is new
    renamed = {name: value for name, (value, _) in call.judge.solved.items() if value.kind == types.VARIABLE}
    bounds = {part.name: part.args for part in new.walk() if part.kind == types.VARIABLE}
    is_alike = all(
        len(value.args) == len(bounds[name]) and all(map(call.translator.is_same, value.args, bounds[name]))
        for name, value in renamed.items()
        if name in bounds
    )
    return is_alike and call.translator.is_same(old, rigid(types.substitute(new, renamed)))


@CALL.add
def parameter_type_changed(call: CallPair) -> Verdicts:
    """Compatible if it takes all that it took, else breaking. Unknown if it was Any or not annotated."""
    for old, new in call.kept:
        severity = severity_of(call.judge, old.type, new.type)
        if old.type and new.type and is_solvable(new.type):
            # Even past its bound, or the same break would be told again of the result.
            call.judge.solved.setdefault(new.type.name, (old.type, False))
        if not _is_unchanged(call, old.type, new.type):
            yield severity, old.text, new.text


@CALL.add
def return_type_changed(call: CallPair) -> Verdicts:
    """Compatible if every new result is of the old type, else breaking. Unknown if it became Any."""
    old, new = call.old, call.new
    severity = severity_of(call.judge, new.result, old.result)
    if not _is_unchanged(call, old.result, new.result):
        before, after = (form.declared_result.text if form.declared_result else "not annotated" for form in (old, new))
        # No caller uses the result of a function that has none.
        yield "compatible" if old.result == types.NONE else severity, before, after


@CALL.add
def async_changed(call: CallPair) -> Verdicts:
    """Breaking, either way."""
    if call.old.is_async != call.new.is_async:
        yield ("breaking", "async def", "def") if call.old.is_async else ("breaking", "def", "async def")
