"""Walks functions and classes: their decorators, signatures and bases, and the scopes that they open."""

from collections import deque
from collections.abc import Callable, Sequence
from math import prod
from typing import Final

from mypy import nodes
from mypy.nodes import ClassDef, Decorator, Expression, FuncDef, FuncItem, OverloadedFuncDef, Statement, TypeParam
from mypy.types import CallableType, TypeVarType

from typeindex.model.code import Decoration
from typeindex.scan.extract.walk.annotations import Annotations
from typeindex.scan.extract.walk.bindings import Branch
from typeindex.scan.extract.walk.expressions import Expressions
from typeindex.scan.extract.walk.findings import FoundOccurrence
from typeindex.scan.extract.walk.members import member_in
from typeindex.scan.extract.walk.referents import Referent, class_of
from typeindex.scan.extract.walk.scopes import LexicalScope
from typeindex.scan.extract.walk.state import Place
from typeindex.scan.extract.walk.texts import bounded

_ACCESSORS: Final = ("setter", "getter", "deleter")


class DefinitionVisitor:
    """Finds the occurrences in the definitions of one module."""

    def __init__(
        self, expressions: Expressions, annotations: Annotations, visit_body: Callable[[Sequence[Statement]], None]
    ) -> None:
        self._expressions = expressions
        self._annotations = annotations
        self._walk = expressions.walk
        self._visit_body = visit_body
        self.pending: deque[tuple[Place, list[Statement]]] = deque()
        """Bodies of functions. They wait until the scope around them has bound all its names."""

    def overloaded(self, node: OverloadedFuncDef) -> None:
        parts = dict.fromkeys([*node.unanalyzed_items, *node.items, *([node.impl] if node.impl else [])])
        self._visit_body(list(parts))

    def decorated(self, node: Decorator) -> None:
        self._decorators(node.original_decorators, node.func)
        self.function(node.func)

    def function(self, node: FuncDef) -> None:
        walk, aliases = self._walk, self._expressions.aliases
        outer = walk.place
        fullname = f"{outer.scope.prefix}.{node.name}"
        user = outer.user if outer.in_function else fullname
        walk.seen.lines.add(node.line)
        if node.unanalyzed_type is None:
            walk.seen.unannotated.add(node.line)
        with walk.at(outer._replace(user=user, in_function=True)):
            for argument in node.arguments:
                self._expressions.visit(argument.initializer)
            self.type_parameters(node.type_args)
            if isinstance(declared := node.unanalyzed_type, CallableType):
                lines = range(node.line, max(node.body.line, node.line) + 1) if node.has_type_comments else None
                for type_ in (*declared.arg_types, declared.ret_type):
                    self._annotations.visit(type_, lines)
            info = None if node.is_static or node.is_class else outer.scope.info
            receiver = walk.inference.instance_of(info) if info else None
            defaults = [aliases.given_by(argument.initializer, is_static=True) for argument in node.arguments]
            copies = _checked_copies(node)
            # A copy has lost some annotations, and the original has no types.
            for copy in dict.fromkeys([*copies, node]):
                scope = LexicalScope(
                    f"{fullname}.<locals>", walk.place.scope, is_local=True, defined_at=walk.bindings_met
                )
                for position, argument in enumerate(copy.arguments):
                    inferred = receiver if position == 0 else None
                    if not node.fullname and not argument.kind.is_star():  # mypy has not analysed the function.
                        inferred = self._annotations.instance_of(argument.type_annotation) or inferred
                    parameter = Referent(argument.variable, is_local=True, blame=user, inferred=inferred)
                    scope.names[argument.variable.name] = parameter
                is_walked_again = outer.is_walked_again or copy not in copies
                inner = walk.place._replace(
                    scope=scope,
                    branch=Branch(outer.branch),
                    loop=None,
                    guards_imports=False,
                    is_walked_again=is_walked_again,
                )
                with walk.at(inner):
                    for argument, held in zip(node.arguments, defaults, strict=True):
                        aliases.bind_name(argument.variable.name, held)
                self.pending.append((inner, copy.body.body))
        self._define(node.name, node)

    def class_(self, node: ClassDef) -> None:
        walk = self._walk
        outer = walk.place
        fullname = f"{outer.scope.prefix}.{node.name}"
        info = node.info or None  # mypy makes none for a class that it passes over.
        if info is None and (namesake := walk.names.definition(node.name, outer.scope)):
            info = class_of(namesake.node)
        self._decorators(node.decorators, node)
        with walk.at(outer._replace(user=outer.user if outer.in_function else fullname)):
            self.type_parameters(node.type_args)
            for base in (*node.base_type_exprs, *node.removed_base_type_exprs):
                self._expressions.visit(base, "base")
            for value in node.keywords.values():
                self._expressions.visit(value)
            scope = LexicalScope(fullname, walk.place.scope, info, is_class=True)
        self._define(node.name, info)
        generated: set[object] = {
            symbol.node for symbol in (info.names.values() if info else ()) if symbol.plugin_generated
        }
        body = [part for part in (*node.defs.body, *node.removed_statements) if part not in generated]
        if info and info.typeddict_type:
            met = {line for part in body for line in range(part.line, (part.end_line or part.line) + 1)}
            walk.seen.between_keys |= set(range(node.line + 1, (node.end_line or node.line) + 1)) - met
        with walk.at(outer._replace(scope=scope)):
            self._visit_body(sorted(body, key=lambda part: part.line))

    def type_parameters(self, parameters: list[TypeParam] | None) -> None:
        """Opens a scope for type parameters, moves the walk into it, and walks their bounds and defaults."""
        if not parameters:
            return
        self._walk.place = self._walk.in_local_scope()
        for parameter in parameters:
            self._walk.place.scope.names[parameter.name] = Referent(is_local=True)
        for parameter in parameters:
            for type_ in (parameter.upper_bound, *parameter.values, parameter.default):
                self._annotations.visit(type_)

    def _define(self, name: str, node: nodes.SymbolNode | None) -> None:
        place = self._walk.place
        if name in place.scope.imports:
            self._walk.bind_imported_name(name, place.scope, None)
        if name not in place.scope.names or (name in place.scope.unreached and not place.is_unreachable):
            place.scope.names[name] = Referent(node, is_local=True) if place.scope.is_local else None
            place.scope.unreached.discard(name)
        self._expressions.aliases.bind_name(name, ())

    def _decorators(self, decorators: list[Expression], node: FuncDef | ClassDef) -> None:
        walk, source = self._walk, self._walk.place.source
        fullname = bounded(f"{walk.place.scope.prefix}.{node.name}")
        for position, decorator in enumerate(decorators):
            finding = self._accessor(decorator, node.name)
            if finding is None:
                self._expressions.visit(decorator, "decorator")
                is_named = isinstance(decorator, nodes.RefExpr | nodes.CallExpr)
                finding = self._expressions.last_callee if is_named else None
            start = source.start(decorator)
            text = bounded(source.between(start, decorator))
            name = (finding.referent.target or finding.referent.path) if finding else None
            row = Decoration(fullname, node.line, position, name and bounded(name), text, start.line, None)
            walk.findings.decorations.append((row, finding))

    def _accessor(self, decorator: Expression, name: str) -> FoundOccurrence | None:
        """Records a decorator such as `@size.setter`, which continues the definition of `size`, and is no use of it."""
        if not isinstance(decorator, nodes.MemberExpr) or decorator.name not in _ACCESSORS:
            return None
        if not isinstance(decorator.expr, nodes.NameExpr) or decorator.expr.name != name:
            return None
        walk = self._walk
        getter = walk.names.lookup(name, walk.place.scope).node
        if not isinstance(getter, OverloadedFuncDef) or not getter.is_property:
            return None
        receiver = walk.inference.builtin("property")
        member = member_in([receiver.type], decorator.name, receiver) or Referent()
        member.path = member.target
        span = walk.place.source.last_name(decorator, decorator.name)
        return walk.record(span, "decorator", decorator.name, member, receiver)


def _checked_copies(node: FuncDef) -> Sequence[FuncItem]:
    """The forms of a function that mypy checked.

    mypy checks a copy of a function for each combination of constraints, and has types for those alone.
    """
    if not node.expanded or node.expanded[-1] is node:
        return [node]
    variables = [*(node.type.variables if isinstance(node.type, CallableType) else ())]
    variables += node.info.defn.type_vars if node.info else []
    # An earlier pass over the function has left copies too.
    count = prod(len(each.values) or 1 for each in variables if isinstance(each, TypeVarType))
    return node.expanded[-count:]
