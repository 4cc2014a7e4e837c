"""What the index lacks, for pages whose figures come from SQL and so bring no notes of their own."""

from collections.abc import Collection, Mapping, Sequence

from typeindex.api.index import Index
from typeindex.api.questions import EVERYTHING
from typeindex.db.facts import FactKind
from typeindex.query.gaps import GapFinder
from typeindex.query.records import Answer, Scope
from typeindex.query.scope.selection import Selection


def gaps(
    index: Index,
    scope: Scope = EVERYTHING,
    needs: Mapping[FactKind, str] | None = None,
    snapshot_ids: Collection[int] | None = None,
) -> Sequence[str]:
    """The notes that every answer in the scope has, and those on missing facts.

    `needs` has each kind of fact that the page reads, with what follows where it is missing. `snapshot_ids` has
    the snapshots that it reads them from, if that is not the whole scope.
    """

    def ask(selection: Selection) -> Answer[None]:
        snapshots = [each for each in selection.snapshots if snapshot_ids is None or each.snapshot_id in snapshot_ids]
        finder = GapFinder(selection.connection, snapshots, scope)
        for kind, consequence in (needs or {}).items():
            selection.add_gaps(finder.missing_facts(kind, consequence))
        return selection.answer(())

    return index._ask(scope, ask).notes
