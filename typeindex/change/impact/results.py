"""Judges what the code does with a result, or with a value that it reads, whose type has changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from typeindex.analysis.environment import alternatives, expand
from typeindex.change.impact.findings import Affected, Cause, at_site, shown
from typeindex.change.impact.names import follow_member
from typeindex.change.impact.sides import Fleet, Upgrade
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import types
from typeindex.model.types import Type
from typeindex.query.references.occurrences import Site, occurrences_where
from typeindex.query.scope.selection import Selection

_occurrence = t.occurrence.c


class ChangedResult(NamedTuple):
    """A definition that gives another type than it did. `old` is Any if it was not annotated."""

    fullname: str
    rule: str
    old: Type
    new: Type


def judge_results(
    selection: Selection, fleet: Fleet, sources: Sequence[tuple[Site, ChangedResult]]
) -> Iterator[Affected]:
    """The flow of values is not recorded. A member counts if it is read later in the same function, on that type."""
    if not sources:
        return
    by_user = defaultdict(list)
    for site, result in sources:
        by_user[site.module_id, site.occurrence.user_fullname].append((site, result))
    sets = select(_occurrence.set_id).where(among(_occurrence.id, (site.occurrence_id for site, _ in sources)))
    is_near = among(_occurrence.set_id, (set_id for (set_id,) in selection.rows(sets)))
    is_near &= among(_occurrence.user_fullname, (user for _, user in by_user))
    is_typed = among(_occurrence.receiver_type, (r.old.text for _, r in sources if r.old.kind != types.ANY))
    is_hidden = among(_occurrence.hidden_by, (result.fullname for _, result in sources))
    for use in occurrences_where(selection, is_near & (is_typed | is_hidden)):
        occurrence = use.occurrence
        earlier = [
            (site, result)
            for site, result in by_user[use.module_id, occurrence.user_fullname]
            if site.mask & use.mask
            and site.position < use.position
            and (
                occurrence.hidden_by == result.fullname
                if result.old.kind == types.ANY
                else occurrence.receiver_type == result.old.text
            )
        ]
        if earlier:
            site, result = max(earlier, key=lambda pair: pair[0].position)
            is_chained = site.occurrence.line == occurrence.line
            for cause, mask in fleet.judge(site.mask & use.mask, _judge_use, result, occurrence.name, is_chained):
                if cause:
                    yield at_site(use, cause, mask)


def _judge_use(upgrade: Upgrade, result: ChangedResult, name: str, is_chained: bool) -> Cause | None:
    before, after = upgrade.before, upgrade.after
    options = alternatives(after, result.new)
    if result.old.kind == types.ANY:
        # Nothing was known of the value, but its class may have had the member.
        classes = [option.name for option in options if option.kind == types.NAMED and before.class_(option.name)]
        losses = [follow_member(upgrade, class_, class_, name).loss for class_ in classes]
        return losses[0] if losses and all(losses) else None
    kept = {option.name for option in alternatives(after, result.old)}
    lacking = [option for option in options if option.name not in kept and _lacks(upgrade, option, name)]
    if not lacking:
        return None
    path = upgrade.public(result.fullname)
    reason = f"uses `{name}` on what `{path}` gives, which is now {shown(result.new)}"
    cause = Cause("breaks", result.rule, path, reason, result.old.text, result.new.text)
    # A value of a common type may come from elsewhere, and a union may be narrowed on the way.
    is_distinct = len(lacking) == len(options) and upgrade.library.has(expand(before, result.old).name)
    return cause if is_chained or is_distinct else cause.doubted()


def _lacks(upgrade: Upgrade, type_: Type, name: str) -> bool:
    class_ = types.OBJECT_CLASS if type_ == types.NONE else type_.name if type_.kind == types.NAMED else None
    info = upgrade.after.class_(class_) if class_ else None
    return bool(class_ and info and not info.has_unknown_base and not upgrade.after.member(class_, name, "__getattr__"))
