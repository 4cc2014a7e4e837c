"""Rules for one signature beside another."""

from typing import Final

from typeindex.analysis.assignability import is_solvable, rigid
from typeindex.change.pairs import CallPair, ComparedParameter
from typeindex.change.rules.registry import RuleSet, Verdicts
from typeindex.change.translation import severity_of
from typeindex.model import types
from typeindex.model.signatures import (
    KEYWORD_ONLY,
    POSITIONAL_ONLY,
    POSITIONAL_OR_KEYWORD,
    VAR_KEYWORD,
    VAR_POSITIONAL,
)
from typeindex.model.types import Type

CALL: RuleSet[CallPair] = RuleSet()

_STARS: Final = {
    POSITIONAL_ONLY: (VAR_POSITIONAL,),
    POSITIONAL_OR_KEYWORD: (VAR_POSITIONAL, VAR_KEYWORD),
    KEYWORD_ONLY: (VAR_KEYWORD,),
}
"""For each kind of parameter, the stars that would take its arguments in its place."""


def _is_private_option(parameter: ComparedParameter) -> bool:
    return parameter.declared.has_default and (parameter.declared.name or "").startswith("_")


@CALL.rule(
    old="def get(url: str, retries: int = 0, **extra: int) -> None: ...",
    new="def get(url: str, **extra: int) -> None: ...",
    use='lib.get("a", 3)',
)
def parameter_removed(call: CallPair) -> Verdicts:
    """A function lost a parameter. This is breaking for the calls that pass it. It is unknown if `*args` and `**kwargs`
    would take it in each way that it could be passed, and if it is optional and its name
    starts with an underscore."""
    for old, new in call.partners:
        if new is None:
            stars = _STARS.get(old.declared.kind)
            is_caught = stars and all(map(call.new.of_kind, stars))
            is_private = old.declared.kind in (POSITIONAL_OR_KEYWORD, KEYWORD_ONLY) and _is_private_option(old)
            yield "unknown" if is_caught or is_private else "breaking", old.text, None


@CALL.rule(
    old="def first(*items: int) -> None: ...",
    new="def first(*items: int, key: str) -> None: ...",
    use="lib.first(1, 2)",
)
def parameter_added(call: CallPair) -> Verdicts:
    """A function has a new parameter. This is breaking if it is required, since existing calls lack it, and otherwise
    compatible. It is unknown if callers may have passed it through `*args` or `**kwargs` all along, or if it takes what
    went to `*args`."""
    for new in call.added:
        if new.declared.is_required:
            # Callers may have passed it through the stars all along.
            was_open = any(map(call.old.of_kind, _STARS[new.declared.kind]))
            yield "unknown" if was_open else "breaking", None, new.text
        else:
            is_in_the_way = new.place is not None and call.old.of_kind(VAR_POSITIONAL)
            yield "unknown" if is_in_the_way else "compatible", None, new.text


@CALL.rule(
    old="def get(url: str) -> None: ...",
    new="def get(address: str) -> None: ...",
    use='lib.get(url="a")',
)
def parameter_renamed(call: CallPair) -> Verdicts:
    """A parameter has another name, or another parameter took its place. This is breaking for the calls that pass it by
    name. It is compatible if the old name starts with an underscore."""
    for old, new in call.kept:
        if old.declared.kind == new.declared.kind == POSITIONAL_OR_KEYWORD and old.declared.name != new.declared.name:
            yield "compatible" if (old.declared.name or "").startswith("_") else "breaking", old.text, new.text


@CALL.rule(
    old="def get(url: str, retries: int) -> None: ...",
    new="def get(retries: int, url: str) -> None: ...",
    use='lib.get("a", 3)',
)
def parameter_moved(call: CallPair) -> Verdicts:
    """A positional parameter is in another place. This is breaking, since positional arguments land in other
    parameters."""
    if any(None not in (old.place, new.place) and old.place != new.place for old, new in call.kept):
        before, after = (
            ", ".join(s.declared.name or "_" for s in form.slots if s.place is not None)
            for form in (call.old, call.new)
        )
        yield "breaking", before, after


@CALL.rule(
    old="def get(url: str, retries: int = 0) -> None: ...",
    new="def get(url: str, *, retries: int = 0) -> None: ...",
    use='lib.get("a", 3)',
)
def parameter_kind_changed(call: CallPair) -> Verdicts:
    """A parameter became positional-only or keyword-only. This is breaking for the calls that pass it the other way. It
    is compatible if it can be passed both ways."""
    for old, new in call.kept:
        if old.declared.kind != new.declared.kind:
            is_narrower = new.declared.kind in (POSITIONAL_ONLY, KEYWORD_ONLY)
            yield (
                "breaking" if is_narrower else "compatible",
                f"{old.text} ({old.declared.kind})",
                f"{new.text} ({new.declared.kind})",
            )


@CALL.rule(
    old="def get(url: str, retries: int = 0) -> None: ...",
    new="def get(url: str, retries: int) -> None: ...",
    use='lib.get("a")',
)
def parameter_required(call: CallPair) -> Verdicts:
    """A parameter lost its default. This is breaking for the calls that leave it out."""
    yield from (
        ("breaking", old.text, new.text)
        for old, new in call.kept
        if old.declared.has_default and new.declared.is_required
    )


@CALL.rule(
    old="def pad(width: int = 2) -> str: return ' ' * width",
    new="def pad(width: int = 4) -> str: return ' ' * width",
    use="assert len(lib.pad()) == 2",
    severity="unknown",
)
def default_changed(call: CallPair) -> Verdicts:
    """A parameter or a field has another default, or a constant that the default names has another value. This is
    unknown: the calls that leave it out still run, and may do something else. It shows only where the source was read.
    Gaining a default is compatible."""
    for old, new in call.kept:
        if old.declared.is_required and new.declared.has_default:
            yield "compatible", old.text, new.text
        elif old.default and new.default and old.default.differs_from(new.default):
            yield "unknown", old.text + old.default.explanation, new.text + new.default.explanation


def _is_unchanged(call: CallPair, old: Type | None, new: Type | None) -> bool:
    """Whether a parameter's type is the same, or differs only in the names of type variables."""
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


@CALL.rule(
    old="def get(url: str | bytes) -> None: ...",
    new="def get(url: str) -> None: ...",
    use='lib.get(b"a")',
)
def parameter_type_changed(call: CallPair) -> Verdicts:
    """A parameter has another type. This is compatible if it takes all that it took, and otherwise breaking for the
    calls that pass the rest. It is unknown if it was Any or not annotated."""
    for old, new in call.kept:
        severity = severity_of(call.judge, old.type, new.type)
        if old.type and new.type and is_solvable(new.type):
            # Even past its bound, or the same break would be told again of the result.
            call.judge.solved.setdefault(new.type.name, (old.type, False))
        if not _is_unchanged(call, old.type, new.type):
            yield severity, old.text, new.text


@CALL.rule(
    old="def find() -> int: return 1",
    new="def find() -> int | None: return None",
    use="print(lib.find() + 1)",
)
def return_type_changed(call: CallPair) -> Verdicts:
    """A function returns another type. This is compatible if every new result is of the old type, and otherwise
    breaking for code that uses the result. It is unknown if it became Any."""
    old, new = call.old, call.new
    severity = severity_of(call.judge, new.result, old.result)
    if not _is_unchanged(call, old.result, new.result):
        before, after = (form.declared_result.text if form.declared_result else "not annotated" for form in (old, new))
        # No caller uses the result of a function that has none.
        yield "compatible" if old.result == types.NONE else severity, before, after


@CALL.rule(
    old="def count() -> int: return 1",
    new="async def count() -> int: return 1",
    use="print(lib.count() + 1)",
)
def async_changed(call: CallPair) -> Verdicts:
    """A function became `async`, or stopped being so. This is breaking either way, since callers get a coroutine in
    place of the result, or await what is none."""
    if call.old.is_async != call.new.is_async:
        yield ("breaking", "async def", "def") if call.old.is_async else ("breaking", "def", "async def")
