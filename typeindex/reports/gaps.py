"""What the index lacks, for pages whose figures come from SQL and so bring no notes of their own."""

from collections.abc import Sequence

from typeindex.api.index import Index
from typeindex.api.questions import EVERYTHING
from typeindex.query.records import Scope


def gaps(index: Index, scope: Scope = EVERYTHING) -> Sequence[str]:
    """The notes that every answer in the scope has."""
    return index._ask(scope, lambda selection: selection.answer(())).notes
