"""Walks the patterns of a `match` statement."""

from collections.abc import Callable
from typing import Any

from mypy import patterns
from mypy.nodes import TypeInfo, Var
from mypy.patterns import Pattern
from mypy.typeops import try_getting_str_literals_from_type
from mypy.types import TupleType, get_proper_type

from typeindex.scan.extract.walk.expressions import OPERAND, Expressions
from typeindex.scan.extract.walk.references import resolve_member
from typeindex.scan.extract.walk.referents import class_of


class Patterns:
    """Finds the occurrences in the patterns of one module."""

    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._walk = expressions.walk
        self.handlers: dict[type, Callable[[Any], object]] = {
            patterns.AsPattern: self._as,
            patterns.OrPattern: self._each,
            patterns.SequencePattern: self._each,
            patterns.ValuePattern: lambda node: expressions.visit(node.expr, OPERAND),
            patterns.SingletonPattern: lambda node: None,
            patterns.StarredPattern: lambda node: expressions.assign(node.capture),
            patterns.MappingPattern: self._mapping,
            patterns.ClassPattern: self._class,
        }

    def visit(self, node: Pattern) -> None:
        self.handlers.get(type(node), self._walk.report_unknown)(node)

    def _as(self, node: patterns.AsPattern) -> None:
        if node.pattern:
            self.visit(node.pattern)
        self._expressions.assign(node.name)

    def _each(self, node: patterns.OrPattern | patterns.SequencePattern) -> None:
        for part in node.patterns:
            self.visit(part)

    def _mapping(self, node: patterns.MappingPattern) -> None:
        for key, value in zip(node.keys, node.values, strict=True):
            self._expressions.visit(key, OPERAND)
            self.visit(value)
        self._expressions.assign(node.rest)

    def _class(self, node: patterns.ClassPattern) -> None:
        walk, source = self._walk, self._walk.place.source
        named = self._expressions.visit(node.class_ref, OPERAND)
        info = class_of(named.node) if named else None
        receiver = walk.inference.instance_of(info) if info else None
        for name, part in zip(_match_args(info), node.positionals, strict=False):
            for member in resolve_member(walk, named, receiver, name) if name else ():
                walk.record(source.first_line_of(part), "read", name or "", member, receiver, is_implicit=True)
        after = source.end(node.positionals[-1] if node.positionals else node.class_ref)
        for name, part in zip(node.keyword_keys, node.keyword_values, strict=True):
            span = source.find(name, after, node) or source.first_line_of(part)
            for member in resolve_member(walk, named, receiver, name):
                walk.record(span, "read", name, member, receiver)
            after = source.end(part)
        for part in (*node.positionals, *node.keyword_values):
            self.visit(part)


def _match_args(info: TypeInfo | None) -> list[str | None]:
    symbol = info.get("__match_args__") if info else None
    declared = get_proper_type(symbol.node.type) if symbol and isinstance(symbol.node, Var) else None
    if not isinstance(declared, TupleType):
        return []
    return [names[0] if (names := try_getting_str_literals_from_type(item)) else None for item in declared.items]
