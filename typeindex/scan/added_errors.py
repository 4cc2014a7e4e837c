"""Tells the errors that an upgrade adds from those that it only rewords."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from typeindex.scan.messages import CheckError, Extent, refuses_whole_call


def added_errors(old: Sequence[CheckError], new: Sequence[CheckError]) -> list[CheckError]:
    """The errors that an expression of one file has more of than before, for each code.

    Messages are not compared, since an upgrade may reword one by renaming a type or a callee.
    """
    gone, came = set(old).difference(new), set(new).difference(old)
    gone_by_call: dict[Extent | None, list[CheckError]] = defaultdict(list)
    for error in _surplus(gone, came):
        gone_by_call[error.call].append(error)
    added = []
    for error in _surplus(came, gone):
        earlier = next((it for it in gone_by_call[error.call] if _may_be_one_fault(error, it)), None)
        if earlier is None:
            added.append(error)
        elif error.code == "operator":  # It has one argument, so a further error is a further fault.
            gone_by_call[error.call].remove(earlier)
    return added


def _surplus(errors: Iterable[CheckError], others: Iterable[CheckError]) -> list[CheckError]:
    """The errors that are left when each of the `others` takes away one that differs only in its message."""
    left = Counter(other._replace(message="") for other in others)
    surplus = []
    for error in sorted(errors, key=CheckError.order):
        unworded = error._replace(message="")
        left[unworded] -= 1
        if left[unworded] < 0:
            surplus.append(error)
    return surplus


def _may_be_one_fault(*errors: CheckError) -> bool:
    """When a callee gains overloads, mypy refuses the whole call where it used to blame an argument."""
    return any(error.call and refuses_whole_call(error.code, error.message) for error in errors)
