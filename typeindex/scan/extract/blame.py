"""Finds the call that an error is about, from the place at which mypy reports it."""

import re
from itertools import pairwise
from typing import Final

from mypy import nodes
from mypy.errors import ErrorInfo
from mypy.server.subexpr import get_subexpressions

from typeindex.scan.extract.blocks import statements_in
from typeindex.scan.messages import Extent, refuses_whole_call

_WHOLE, _ARGUMENT, _ITEM = "whole", "argument", "item"
"""What an error blames: a whole call, an argument or an index, or the value that is assigned to an item."""
_OPERANDS: Final = re.compile(r'Unsupported operand types for (?P<operator>\S+) (?P<is_left_none>\("None" and)?')


def extent_of(at: nodes.Context | ErrorInfo) -> Extent:
    return Extent(at.line, at.column, at.end_line or at.line, at.end_column or at.column + 1)


def blamed_part(code: str, message: str) -> str | None:
    """The part of a call that an error blames, if it says that the arguments do not fit the callee.

    For an operand, that is the operator's symbol.
    """
    if refuses_whole_call(code, message) or code == "call-arg":
        return _WHOLE
    if code == "arg-type" or message.startswith("Invalid index type"):
        return _ARGUMENT
    if code == "assignment" and "target has type" in message:
        return _ITEM
    if match := _OPERANDS.match(message):
        # A left operand that may be None is a fault of its own, unless it is the argument, as it is for `in`.
        lacks_method = match["is_left_none"] and match["operator"] != "in"
        return None if lacks_method else match["operator"]
    return None


def calls_by_part(tree: nodes.MypyFile) -> dict[tuple[str, Extent], Extent]:
    """A module's calls, by each part and place that mypy may blame. Operations and decorators are calls too."""
    finder = _CallFinder()
    for node in (*reversed(get_subexpressions(tree)), *statements_in(tree.defs)):  # Inner expressions come first.
        finder.add(node)
    return finder.calls


def _start_of(node: nodes.Context) -> Extent:
    """Where mypy reports an error about a value that it made up, such as one type of a union."""
    return Extent(node.line, node.column, node.line, node.column + 1)


class _CallFinder:
    def __init__(self) -> None:
        self.calls: dict[tuple[str, Extent], Extent] = {}

    def add(self, node: nodes.Node) -> None:
        match node:
            case nodes.CallExpr():
                self._add(node, _ARGUMENT, *map(extent_of, node.args))
            case nodes.IndexExpr():
                self._add(node, _ARGUMENT, extent_of(node.index))
            case nodes.OpExpr():
                self._add_operation(node, node.op, node.right)
            case nodes.ComparisonExpr():
                for operator, (left, right) in zip(node.operators, pairwise(node.operands), strict=True):
                    if operator in ("in", "not in"):
                        self._add_operation(node, "in", left)
                    else:
                        self._add_operation(node, operator, right)
            case nodes.OperatorAssignmentStmt():
                self._add_operation(node, node.op, node.rvalue)
            case nodes.AssignmentStmt():
                self._add_items(node.lvalues[-1], node.rvalue)
            case nodes.DelStmt(expr=nodes.IndexExpr() as item):
                self.calls[_WHOLE, _start_of(node)] = extent_of(item)
            case nodes.Decorator() | nodes.ClassDef():
                for decorator in node.decorators:
                    self._add(decorator, _ARGUMENT, _start_of(decorator))

    def _add(self, call: nodes.Context, part: str, *places: Extent) -> None:
        """Adds a call as a whole, and the places of one of its parts."""
        self.calls[_WHOLE, extent_of(call)] = extent_of(call)
        self.calls.update({(part, place): extent_of(call) for place in places})

    def _add_operation(self, operation: nodes.Context, operator: str, blamed: nodes.Expression) -> None:
        """Operations in a row share their start, which stays with the innermost, since that is added first."""
        self._add(operation, operator, extent_of(blamed))
        # mypy calls it an argument for `__iadd__`, and for a method without a name, as after `__sub__ = __add__`.
        self.calls[_ARGUMENT, extent_of(blamed)] = extent_of(operation)
        for place in (_start_of(operation), extent_of(operation)):
            self.calls.setdefault((operator, place), extent_of(operation))

    def _add_items(self, target: nodes.Expression, value: nodes.Expression) -> None:
        if isinstance(target, nodes.IndexExpr):
            self._add(target, _ITEM, extent_of(value))
        elif isinstance(target, nodes.TupleExpr) and isinstance(value, nodes.TupleExpr):
            for item, its_value in zip(target.items, value.items, strict=False):
                self._add_items(item, its_value)
