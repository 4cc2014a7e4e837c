"""The statements that bind each name of a module or a class, in the code that mypy may have read."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from typeindex.source.conditions import Verdict, judge
from typeindex.source.names import inner_statements

Def = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, slots=True)
class BindingStatement:
    """One place in the source that gives a name its value."""

    node: ast.AST
    """A `def`, a `class`, or the statement that assigns."""
    line: int
    is_sure: bool
    """mypy read it for certain."""


@dataclass
class Bindings:
    """The statements that bind each name of one module or class."""

    names: dict[str, list[BindingStatement]] = field(default_factory=lambda: defaultdict(list))
    on_self: dict[str, list[BindingStatement]] = field(default_factory=lambda: defaultdict(list))
    """What a class's methods assign to `self`."""


def parse(source: bytes | str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Invalid escapes and the like are not ours to report.
        return ast.parse(source)


def bindings_in(scope: ast.Module | ast.ClassDef, python: tuple[int, ...]) -> Bindings:
    result = Bindings()
    for statement, is_sure in _statements(scope.body, python, is_sure=True):
        if isinstance(statement, Def | ast.ClassDef):
            result.names[statement.name].append(BindingStatement(statement, statement.lineno, is_sure))
        for target in _targets(statement):
            if name := getattr(target, "id", None) or getattr(target, "name", None):
                result.names[name].append(BindingStatement(statement, target.lineno, is_sure))
        if (
            isinstance(scope, ast.ClassDef)
            and isinstance(statement, Def)
            and "staticmethod" not in decorators(statement)
        ):
            for receiver in [*statement.args.posonlyargs, *statement.args.args][:1]:
                _add_attributes(result, statement, receiver.arg, python, is_sure)
    return result


def parameter_defaults(args: ast.arguments) -> list[tuple[str, ast.expr]]:
    """The name and the default of each parameter that has one."""
    positional = zip(reversed([*args.posonlyargs, *args.args]), reversed(args.defaults), strict=False)
    pairs = (*positional, *zip(args.kwonlyargs, args.kw_defaults, strict=True))
    return [(parameter.arg, default) for parameter, default in pairs if default]


def decorators(node: Def) -> list[str]:
    """The last part of each one's name."""
    return [getattr(item, "attr", None) or getattr(item, "id", "") for item in node.decorator_list]


def _add_attributes(result: Bindings, method: Def, receiver: str, python: tuple[int, ...], is_read: bool) -> None:
    for statement, is_sure in _statements(method.body, python, is_read):
        for target in _targets(statement):
            if isinstance(target, ast.Attribute) and getattr(target.value, "id", None) == receiver:
                result.on_self[target.attr].append(BindingStatement(statement, target.lineno, is_sure))
        if isinstance(statement, Def):
            own = {node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg)}
            if receiver not in own:
                _add_attributes(result, statement, receiver, python, is_sure)


def _statements(body: Sequence[ast.AST], python: tuple[int, ...], is_sure: bool) -> Iterator[tuple[ast.AST, bool]]:
    """In source order, through blocks but not into functions or classes."""
    for statement in body:
        yield statement, is_sure
        if isinstance(statement, ast.If):
            verdict = judge(statement.test, python)
            for branch, skipped_if in ((statement.body, Verdict.FALSE), (statement.orelse, Verdict.TRUE)):
                if verdict is not skipped_if:
                    yield from _statements(branch, python, is_sure and verdict is not Verdict.UNSURE)
        elif not isinstance(statement, Def | ast.ClassDef):
            # mypy can rule out a `case` by its guard.
            is_read = is_sure and not isinstance(statement, ast.Match)
            yield from _statements(inner_statements(statement), python, is_read)


def _is_block(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case)


def _targets(statement: ast.AST) -> Iterator[ast.expr | ast.pattern | ast.ExceptHandler]:
    """What the statement itself assigns to, without the statements inside it."""
    if isinstance(statement, Def | ast.ClassDef | ast.AugAssign):
        return
    if isinstance(statement, ast.ExceptHandler):
        yield statement
    pending = [node for node in ast.iter_child_nodes(statement) if not _is_block(node)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.MatchAs | ast.MatchStar) or (
            isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
        ):
            yield node
        if isinstance(node, ast.comprehension):
            pending += node.ifs
        elif not isinstance(node, ast.Lambda):
            pending += ast.iter_child_nodes(node)
