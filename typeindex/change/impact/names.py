"""Follows the path that the code wrote, before the upgrade and after it."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from typeindex.analysis.assignability import Fit
from typeindex.analysis.inheritance import is_fully_known
from typeindex.change.impact.findings import Cause, shown
from typeindex.change.impact.upgrade import Upgrade
from typeindex.definitions.calls import erased, fit
from typeindex.definitions.lookup import ABSENT, Target
from typeindex.definitions.symbols import StoredSymbol
from typeindex.model import types
from typeindex.model.choices import MODULE
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import with_parents
from typeindex.model.types import Type

_WITH_FALLBACK: Final = frozenset(
    {"__bool__", "__contains__", "__iter__", "__iadd__", "__isub__", "__imul__", "__ior__", "__iand__", "__ne__"}
)
"""Python has another way to do what these do."""


class Followed(NamedTuple):
    """Where a path leads on each side. `loss` says why it leads nowhere after, unless an earlier step is to blame."""

    old: Target | None
    new: Target | None = None
    loss: Cause | None = None
    stand_in: Type | None = None
    """What a type checker takes the lost name for, if its module's `__getattr__` returns `object`."""


def follow(upgrade: Upgrade, path: str) -> Followed:
    before, after = upgrade.before, upgrade.after
    owner, _, name = path.rpartition(".")
    old_owner = before.follow(owner) if owner else None
    if class_ := before.class_of(old_owner):
        new_class = after.class_of(after.follow(owner)) or after.class_of(upgrade.home(class_))
        if new_class is None and (lost := follow(upgrade, upgrade.public(class_))).stand_in:
            return lost
        return follow_member(upgrade, class_, new_class, name)
    old = before.follow(path)
    if old is None:
        return Followed(None)
    if not upgrade.library.has(path):
        # Another package passes it on, and its stored reference still names the old home.
        return Followed(old, upgrade.home(old.fullname) if upgrade.library.has(old.fullname) else old)
    if new := after.follow(path):
        return Followed(old, new)
    fallback = after.symbol(after.follow(f"{owner}.__getattr__"))
    served = fallback.overloads[0].returns if fallback and fallback.overloads else None
    is_opaque = served is not None and served.name == types.OBJECT_CLASS
    return Followed(old, None, _lost_name(upgrade, path, old), served if is_opaque else None)


def as_stand_in(loss: Cause, stand_in: Type, role: str) -> Cause:
    reason = (
        f"`{loss.path}` no longer exists, and its module's `__getattr__` gives a type checker only {shown(stand_in)}"
    )
    return loss._replace(verdict="may_break" if role == "read" else "breaks", reason=reason)


def _lost_name(upgrade: Upgrade, path: str, old: Target) -> Cause | None:
    after = upgrade.after
    # The first step that fails is the cause.
    lost = next(step for step in with_parents(path) if upgrade.library.has(step) and not after.follow(step))
    owner, _, name = lost.rpartition(".")
    new_owner = after.follow(owner) if owner else None
    if new_owner and new_owner.kind == ABSENT:
        return None
    if new_owner and upgrade.library.new.is_listed_import(f"{new_owner.fullname}.{name}") is not None:
        return None  # It is imported there from a module that mypy did not find.
    was = upgrade.before.follow(lost) or old
    if was.kind == MODULE and was.fullname == lost:
        cause = Cause("breaks", "module_removed", lost, f"the module `{lost}` no longer exists", MODULE)
        doubt = upgrade.library.doubt_of_absence(lost, lost)
        return cause.doubted(doubt) if doubt else cause
    stored = upgrade.before.symbol(was)
    reason = f"`{lost}` no longer exists"
    if upgrade.library.has(was.fullname) and (home := upgrade.home(was.fullname)):
        reason += f" (it is at `{upgrade.after.paths_to(home.fullname)[0]}`)"
    cause = Cause("breaks", "name_removed", lost, reason, stored.text if stored else was.kind)
    if after.follow(f"{owner}.__getattr__"):
        return cause.doubted("the module's `__getattr__` may still serve it")
    source = was.fullname.rpartition(".")[0]
    # `from lost import *` leaves no trace of the names that it would have brought.
    is_lost = upgrade.library.has(source) and not after.follow(source)
    doubt = upgrade.library.doubt_of_absence(source, lost) if is_lost else None
    return cause.doubted(f"`{source}` is {doubt}") if doubt else cause


def follow_member(upgrade: Upgrade, old_class: str, new_class: str | None, name: str) -> Followed:
    before, after = upgrade.before, upgrade.after
    old = before.find_member(old_class, name) or before.find_metaclass_member(old_class, name)
    if old is None and new_class and before.may_have_anything(old_class) and not after.may_have_anything(new_class):
        old = Target(f"{old_class}.{name}", ABSENT)
    if old is None or new_class is None:
        return Followed(old)
    if new := after.find_member(new_class, name) or after.find_metaclass_member(new_class, name):
        return Followed(old, new)
    is_blind = not is_fully_known(after, new_class)
    if is_blind and not upgrade.library.has(new_class):
        return Followed(old)  # Its base is gone, which is told where the base is named.
    owner = upgrade.public(next(filter(upgrade.library.has, before.ancestors(old_class)), old_class))
    stored = before.symbol(old)
    reason = f"`{owner}` no longer has `{name}`"
    cause = Cause("breaks", "name_removed", f"{owner}.{name}", reason, stored.text if stored else None)
    if stored is None:
        cause = cause._replace(reason=f"`{owner}` has no `{name}`, which its old version left open").doubted()
    elif is_blind:
        cause = cause.doubted("a base that the snapshot lacks may have it")
    elif name in _WITH_FALLBACK:
        cause = cause.doubted("Python may do without it")
    elif after.find_member(new_class, "__getattr__") and not name.endswith("__"):
        cause = cause.doubted("its `__getattr__` may still serve it")
    return Followed(old, None, cause)


def judge_write(upgrade: Upgrade, old: StoredSymbol, new: StoredSymbol) -> Iterator[Cause]:
    if (new.is_read_only or new.is_final) and not (old.is_read_only or old.is_final):
        path = upgrade.public(old.fullname)
        rule, word = ("setter_changed", "read-only") if new.is_read_only else ("made_final", "final")
        yield Cause("breaks", rule, path, f"assigns to `{path}`, which has become {word}", old.text, new.text)
        return
    took, takes = (each.setter_type or each.value_type for each in (old, new))
    if took and takes and took != takes and fit(upgrade.after, erased(took), erased(takes)) == Fit.NO:
        path = upgrade.public(old.fullname)
        reason = f"assigns to `{path}`, which takes {shown(takes)} and no longer {shown(took)}"
        yield Cause("may_break", "type_changed", path, reason, old.text, new.text)


def judge_read(upgrade: Upgrade, old: StoredSymbol, new: StoredSymbol, role: str) -> Iterator[Cause]:
    """Judges a use of a name that is neither called nor assigned to."""
    was_value = old.value_type is not None and old.value_type.kind not in (types.ANY, types.CALLABLE)
    if role == "read" and new.is_function and (was_value or old.kind == SymbolKind.PROPERTY):
        verdict, what = "may_break", f"a {new.kind}"
    elif role in ("annotation", "base") and old.kind in (SymbolKind.CLASS, SymbolKind.ALIAS) and new.is_function:
        verdict, what = "breaks", "a function"
    else:
        return
    path = upgrade.public(old.fullname)
    cause = Cause("breaks", "kind_changed", path, f"`{path}` has become {what}", old.text, new.text)
    yield cause if verdict == "breaks" else cause.doubted()
