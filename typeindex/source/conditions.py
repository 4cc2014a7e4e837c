"""Which branch of an `if` mypy read."""

import ast
import operator
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Final


class Verdict(Enum):
    """What mypy made of the condition of an `if`."""

    TRUE = auto()
    FALSE = auto()
    BOTH = auto()
    """mypy cannot decide it, so it read both branches."""
    UNSURE = auto()
    """mypy may have decided it, from a setting that is not at hand: the platform, or `--always-true`."""


_NAMES: Final = {"TYPE_CHECKING": Verdict.TRUE, "MYPY": Verdict.TRUE, "PY3": Verdict.TRUE, "PY2": Verdict.FALSE}
_OPPOSITES: Final = {Verdict.TRUE: Verdict.FALSE, Verdict.FALSE: Verdict.TRUE}
_COMPARISONS: Final[dict[type[ast.cmpop], Callable[[Any, Any], bool]]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def judge(test: ast.expr, python: tuple[int, ...]) -> Verdict:
    """`python` is the version that mypy checked for, or empty if that is unknown."""
    match test:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return _NAMES.get(name, Verdict.UNSURE)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            verdict = judge(operand, python)
            return _OPPOSITES.get(verdict, verdict)
        case ast.BoolOp(op=op, values=values):
            neutral = Verdict.TRUE if isinstance(op, ast.And) else Verdict.FALSE
            verdicts = [verdict for value in values if (verdict := judge(value, python)) is not neutral]
            if not verdicts:
                return neutral
            # Releases of mypy differ on an operand that decides after one that does not.
            return verdicts[0] if verdicts[0] in _OPPOSITES or len(set(verdicts)) == 1 else Verdict.UNSURE
        case ast.Compare(left=left, ops=[op], comparators=[right]) if python and type(op) in _COMPARISONS:
            if (result := _compare_version(left, op, right, python)) is not None:
                return Verdict.TRUE if result else Verdict.FALSE
    names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in ast.walk(test)}
    return Verdict.UNSURE if names & {"version_info", "platform"} or isinstance(test, ast.Constant) else Verdict.BOTH


def _compare_version(left: ast.expr, op: ast.cmpop, right: ast.expr, python: tuple[int, ...]) -> bool | None:
    compare = _COMPARISONS[type(op)]
    match ast.unparse(left), right:
        case "sys.version_info[0]", ast.Constant(value=int(major)):
            return compare(python[0], major)
        case "sys.version_info[1]", ast.Constant(value=int(minor)):
            return compare(python[1], minor)
        case "sys.version_info" | "sys.version_info[:2]", ast.Tuple(elts=items):
            numbers = tuple(item.value for item in items if isinstance(item, ast.Constant) and type(item.value) is int)
            is_ordering = not isinstance(op, ast.Eq | ast.NotEq)
            if len(numbers) == len(items) and (len(items) == 2 or (len(items) == 1 and is_ordering)):
                return compare(python, numbers)
    return None
