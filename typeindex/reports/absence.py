"""What there is to say of a name that has no definition."""

from collections.abc import Sequence

from typeindex.api.index import Index
from typeindex.api.questions import EVERYTHING
from typeindex.errors import AmbiguousNameError, UnknownNameError
from typeindex.model.choices import MODULE
from typeindex.query.navigate import absence
from typeindex.query.navigate.absence import Loss
from typeindex.query.navigate.holders import Holder
from typeindex.query.records import Answer, Scope
from typeindex.reports.definition import holders_of


def losses_of(index: Index, name: str, scope: Scope) -> Sequence[Loss]:
    return index._ask(scope, lambda selection: Answer(absence.losses(selection, name)))


def is_referred_to(index: Index, name: str, scope: Scope) -> bool:
    return index._ask(scope, lambda selection: Answer([absence.is_referred_to(selection, name)]))[0]


def having(index: Index, name: str, is_module: bool = False, scope: Scope = EVERYTHING) -> list[Holder]:
    """The snapshots in which the name has a page, if any."""
    try:
        found = holders_of(index, name, scope, is_module)
    except (UnknownNameError, AmbiguousNameError):
        return []
    return [holder for holder in found if not is_module or holder.target.kind == MODULE]
