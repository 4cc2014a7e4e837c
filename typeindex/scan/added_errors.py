"""Tells the errors that an upgrade adds from those that it only rewords."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from typeindex.scan.messages import CheckError, Extent, refuses_whole_call


def added_errors(old: Sequence[CheckError], new: Sequence[CheckError]) -> list[CheckError]:
    """The errors of one file that are left when each old one is paired with those that say the same.

    Messages are not compared, since an upgrade may reword one by renaming a type or a callee. Errors are paired by
    their place and their code, and then by their call: once a callee has overloads, mypy refuses the whole call where
    it used to blame an argument.
    """
    gone, came = set(old).difference(new), set(new).difference(old)
    gone_by_call: dict[Extent, list[CheckError]] = defaultdict(list)
    for error in _surplus(gone, came):
        if error.call:
            gone_by_call[error.call].append(error)
    added = []
    for error in _surplus(came, gone):
        of_its_call = gone_by_call[error.call] if error.call else []
        earlier = next((it for it in of_its_call if _refuses_whole(it) or _refuses_whole(error)), None)
        if earlier is None:
            added.append(error)
        elif error.code == "operator":  # With overloads or without, mypy gives one error for each type of a union.
            of_its_call.remove(earlier)
    return added


def _surplus(errors: Iterable[CheckError], others: Iterable[CheckError]) -> list[CheckError]:
    """The errors that are left when each of the `others` takes away one that differs only in its wording."""
    left = Counter(map(_unworded, others))
    surplus = []
    for error in sorted(errors, key=CheckError.order):
        left[_unworded(error)] -= 1
        if left[_unworded(error)] < 0:
            surplus.append(error)
    return surplus


def _unworded(error: CheckError) -> CheckError:
    """A class lacks an attribute, whether or not it is in a union. That a value may be None is another fault."""
    is_of_class = error.code == "union-attr" and not error.message.startswith('Item "None"')
    return error._replace(message="", code="attr-defined" if is_of_class else error.code)


def _refuses_whole(error: CheckError) -> bool:
    return refuses_whole_call(error.code, error.message)
