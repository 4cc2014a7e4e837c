"""Finds the code that mypy drops from its tree, so that it can be walked in a tree of its own.

To join overloads, the parser takes a decorated function out of an `if`, and throws away the condition and the other
arms. It also drops the annotations under `@no_type_check`. It does neither in a file that has no decorators.
And a TypedDict's key is dropped where the class has it a second time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from mypy import nativeparse, nodes
from mypy.errors import Errors
from mypy.nodes import Block, ClassDef, Expression, FuncDef, IfStmt, Statement
from mypy.options import Options
from mypy.parse import load_from_raw

from typeindex.scan.extract.blocks import blocks_of
from typeindex.scan.extract.walk.source import SourceText

_DEF_OR_IF: Final = re.compile(r"[ \t]*(?:(?:async[ \t]+)?def\b|(?:el)?if\b.*[:(][ \t]*(?:#.*)?$)")
_KEY: Final = re.compile(r"[ \t]+\w+[ \t]*:")
_DECORATOR: Final = re.compile(r"^([ \t]*)@", re.MULTILINE)


@dataclass
class SeenLines:
    """The lines of the `def`s and `if`s that a walk has met."""

    lines: set[int] = field(default_factory=set)
    unannotated: set[int] = field(default_factory=set)
    between_keys: set[int] = field(default_factory=set)
    """The lines of TypedDicts on which the walk met no statement."""


def dropped_code(path: str, source: SourceText, seen: SeenLines, options: Options) -> tuple[list[Statement], set[int]]:
    """Parses a file again if mypy's own tree may lack some of its lines, which is rare.

    It returns the whole file's statements, with no name bound, and those lines.
    """
    numbered = enumerate(source.lines if "@" in source.text else (), 1)
    unseen = [text for line, text in numbered if ("def" in text or "if" in text) and line not in seen.lines]
    has_lost_key = any(_KEY.match(source.line_text(line)) for line in seen.between_keys)
    if not (has_lost_key or "no_type_check" in source.text or any(map(_DEF_OR_IF.match, unseen))):
        return [], set()
    # `+` takes the place of `@`, which makes a statement of each decorator and moves no name.
    raw, _, _ = nativeparse.native_parse(path, options, _DECORATOR.sub(r"\1+", source.with_bom))
    if raw.raw_data is None:
        return [], set()
    module = Block(load_from_raw(path, None, raw.raw_data, Errors(options), options).defs)
    lines: set[int] = set()
    blocks = [module]
    for block in blocks:
        lines.update(line for statement in block.body for line in _dropped_lines(statement, seen))
        blocks += [inner for statement in block.body for inner in blocks_of(statement)]
        block.body = list(_with_decorators(block.body, seen, lines))
    return module.body, lines


def _dropped_lines(node: Statement, seen: SeenLines) -> range:
    if isinstance(node, FuncDef) and node.line not in seen.lines:
        return range(node.line, (node.end_line or node.line) + 1)
    if isinstance(node, FuncDef) and node.type and node.line in seen.unannotated:
        return range(node.line, max(node.body.line, node.line + 1))
    if isinstance(node, nodes.AssignmentStmt) and node.line in seen.between_keys:
        return range(node.line, (node.end_line or node.line) + 1)
    if isinstance(node, IfStmt) and node.line not in seen.lines:
        return range(node.line, (node.expr[0].end_line or node.line) + 1)
    return range(0)


def _with_decorators(statements: list[Statement], seen: SeenLines, lines: set[int]) -> Iterator[Statement]:
    """Puts the decorators back on their definitions, and adds the lines of a dropped function's."""
    decorators: list[Expression] = []
    for node in statements:
        if isinstance(node, nodes.ExpressionStmt) and isinstance(node.expr, nodes.UnaryExpr) and node.expr.op == "+":
            decorators.append(node.expr.expr)
            continue
        if isinstance(node, ClassDef):
            node.decorators = decorators
        if isinstance(node, FuncDef) and decorators:
            lines.update(range(decorators[0].line, node.line) if node.line not in seen.lines else ())
            yield nodes.Decorator(node, decorators, nodes.Var(node.name))
        else:
            yield node
        decorators = []
