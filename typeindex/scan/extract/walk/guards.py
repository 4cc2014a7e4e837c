"""Tells code that expects a name to be missing, and code that only type checkers read."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final

from mypy import nodes
from mypy.nodes import Expression

_EXPECTED: Final = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError"})
_BROAD: Final = frozenset({"Exception", "BaseException"})
_VERSION: Final = re.compile(
    r"\w*version_info\w*|__version\w*|\w*VERSION\w*|\w*PY_?\d\w*|[A-Z_]+_(V\d|(GE|GT|LE|LT)_\d)\w*|hexversion"
)
_NAMED: Final = (nodes.NameExpr, nodes.MemberExpr)
_WITH_ONE_PART: Final = (nodes.MemberExpr, nodes.UnaryExpr)
_VERSION_FUNCTIONS: Final = frozenset({"hasattr", "version", "Version", "parse_version", "LooseVersion", "find_spec"})


def catches_missing_name(caught: Expression | None) -> bool:
    return not _EXPECTED.isdisjoint(_class_names(caught))


def catches_everything(caught: Expression | None) -> bool:
    """Whether an `except` is bare or broad.

    Such a handler guards imports only: around other code, it is there for other errors.
    """
    return caught is None or not _BROAD.isdisjoint(_class_names(caught))


def suppresses_missing_name(manager: Expression) -> bool:
    if not isinstance(manager, nodes.CallExpr) or _last_name(manager.callee) != "suppress":
        return False
    return any(map(catches_missing_name, manager.args))


def is_guard(condition: Expression) -> bool:
    """Whether a condition has a `hasattr`, or a test of a version."""
    pending = [condition]
    while pending:
        part = pending.pop()
        if isinstance(part, _NAMED) and _is_version(part.name):
            return True
        if isinstance(part, nodes.CallExpr):
            if _last_name(part.callee) in _VERSION_FUNCTIONS:
                return True
            pending += [part.callee, *part.args]
        elif isinstance(part, _WITH_ONE_PART):
            pending.append(part.expr)
        elif isinstance(part, nodes.IndexExpr):
            pending.append(part.base)
        elif isinstance(part, nodes.ComparisonExpr):
            pending += part.operands
        elif isinstance(part, nodes.OpExpr):
            pending += [part.left, part.right]
    return False


def value_at_run_time(condition: Expression) -> bool | None:
    """What a condition is when the code runs, if `TYPE_CHECKING` alone decides that."""
    if isinstance(condition, _NAMED):
        return False if condition.name in ("TYPE_CHECKING", "MYPY") else None
    if isinstance(condition, nodes.UnaryExpr) and condition.op == "not":
        value = value_at_run_time(condition.expr)
        return None if value is None else not value
    if isinstance(condition, nodes.OpExpr) and condition.op in ("and", "or"):
        deciding = condition.op == "or"
        values = {value_at_run_time(condition.left), value_at_run_time(condition.right)}
        return deciding if deciding in values else None if None in values else not deciding
    return None


@lru_cache(maxsize=4096)
def _is_version(name: str) -> bool:
    return _VERSION.fullmatch(name) is not None


def _class_names(caught: Expression | None) -> Iterator[str]:
    return map(_last_name, caught.items if isinstance(caught, nodes.TupleExpr) else [caught])


def _last_name(expression: Expression | None) -> str:
    return expression.name if isinstance(expression, _NAMED) else ""
