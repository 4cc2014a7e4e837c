"""Records what the statements of a module assign, return and yield."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Final

from mypy import nodes, patterns
from mypy.nodes import Expression, FuncItem, Statement
from mypy.operators import op_methods
from mypy.types import CallableType

from typeindex.model import signatures
from typeindex.model.flow import (
    UNKNOWN_BASES,
    Awaited,
    Call,
    Declared,
    FlowParameter,
    FunctionFlow,
    Global,
    LocalFunction,
    ModuleFlow,
    Passed,
    Ref,
)
from typeindex.scan.extract.flow.builder import FlowBuilder
from typeindex.scan.extract.flow.expressions import GENERATOR, ExpressionFlows
from typeindex.scan.extract.flow.shapes import Knowledge
from typeindex.scan.extract.flow.variables import LocalVariables
from typeindex.scan.extract.walk.state import Walk

_PARAMETER_KINDS: Final = {
    nodes.ARG_POS: signatures.POSITIONAL_OR_KEYWORD,
    nodes.ARG_OPT: signatures.POSITIONAL_OR_KEYWORD,
    nodes.ARG_STAR: signatures.VAR_POSITIONAL,
    nodes.ARG_NAMED: signatures.KEYWORD_ONLY,
    nodes.ARG_NAMED_OPT: signatures.KEYWORD_ONLY,
    nodes.ARG_STAR2: signatures.VAR_KEYWORD,
}


@dataclass
class _Body:
    """What the function that is being recorded hands out."""

    returned: list[tuple[Expression | None, Ref]] = field(default_factory=list)
    yielded: list[Ref] = field(default_factory=list)


def record_flow(walk: Walk, statements: Sequence[Statement]) -> ModuleFlow:
    """The flow of a module whose statements have been walked."""
    builder = FlowBuilder(walk)
    _StatementFlows(builder).visit_all(statements)
    return builder.flow


class _StatementFlows:
    def __init__(self, builder: FlowBuilder) -> None:
        self._builder = builder
        self._variables = LocalVariables(builder)
        self._expressions = expressions = ExpressionFlows(builder, self._variables)
        self._body = _Body()
        self._is_in_function = False
        self._class_decorators: Sequence[tuple[str, Ref]] = ()
        expressions.handlers[nodes.LambdaExpr] = lambda node, _: self._local_function(node)
        expressions.handlers[nodes.YieldExpr] = lambda node, _: self._body.yielded.append(expressions.value(node.expr))
        expressions.handlers[nodes.YieldFromExpr] = lambda node, _: self._body.yielded.append(
            expressions.item_of(node.expr)
        )
        self._handlers: dict[type, Callable[[Any], object]] = {
            nodes.ExpressionStmt: lambda node: self._visit([node.expr]),
            nodes.DelStmt: lambda node: self._visit([node.expr]),
            nodes.AssertStmt: lambda node: self._visit([node.expr, node.msg]),
            nodes.RaiseStmt: lambda node: self._visit([node.expr, node.from_expr]),
            nodes.IfStmt: lambda node: self._visit(node.expr, [*node.body, node.else_body]),
            nodes.WhileStmt: lambda node: self._visit([node.expr], [node.body, node.else_body]),
            nodes.TryStmt: self._try,
            nodes.MatchStmt: self._match,
            nodes.Block: lambda node: self.visit_all(node.body),
            nodes.ReturnStmt: lambda node: self._body.returned.append((node.expr, expressions.value(node.expr))),
            nodes.AssignmentStmt: self._assignment,
            nodes.OperatorAssignmentStmt: self._augmented_assignment,
            nodes.ForStmt: self._for,
            nodes.WithStmt: self._with,
            nodes.ClassDef: self._class,
            nodes.FuncDef: self._definition,
            nodes.Decorator: lambda node: self._definition(node.func, node),
            nodes.OverloadedFuncDef: self._overloaded,
        }

    def visit_all(self, statements: Sequence[Statement]) -> None:
        for node in statements:
            if handler := self._handlers.get(type(node)):
                place = self._body, self._is_in_function, self._class_decorators
                # As in the walk, a surprise in mypy's tree costs one statement. Its members then stay unresolved.
                with suppress(Exception):
                    handler(node)
                self._body, self._is_in_function, self._class_decorators = place

    def _visit(self, expressions: Iterable[Expression | None], blocks: Iterable[nodes.Block | None] = ()) -> None:
        for expression in expressions:
            self._expressions.value(expression)
        for block in filter(None, blocks):
            with self._variables.block():
                self.visit_all(block.body)

    def _assignment(self, node: nodes.AssignmentStmt) -> None:
        value = self._expressions.value(node.rvalue)
        for target in node.lvalues:
            self._expressions.assign(target, value)

    def _augmented_assignment(self, node: nodes.OperatorAssignmentStmt) -> None:
        expressions = self._expressions
        target, operand = expressions.value(node.lvalue), Passed(expressions.value(node.rvalue))
        if not expressions.is_known(node.lvalue):
            self._builder.method_call(target, f"__i{op_methods[node.op][2:]}", operand)

    def _for(self, node: nodes.ForStmt) -> None:
        item = self._expressions.item_of(node.expr)
        with self._variables.block():
            self._expressions.assign(node.index, item)
            self.visit_all(node.body.body)
        self._visit((), [node.else_body])

    def _try(self, node: nodes.TryStmt) -> None:
        self._visit(node.types, [node.body])
        for caught, handler in zip(node.vars, node.handlers, strict=True):
            with self._variables.block():
                self._expressions.assign(caught, self._builder.unknown)
                self.visit_all(handler.body)
        self._visit((), [node.else_body, node.finally_body])

    def _match(self, node: nodes.MatchStmt) -> None:
        subject = self._expressions.value(node.subject)
        for pattern, guard, body in zip(node.patterns, node.guards, node.bodies, strict=True):
            with self._variables.block():
                for name, value in self._captures(pattern, subject):
                    self._expressions.assign(name, value)
                self._visit([guard], [body])

    def _captures(self, pattern: patterns.Pattern, value: Ref) -> Iterator[tuple[Expression | None, Ref]]:
        """The names that a pattern assigns when it matches a value. What is inside the value is not followed."""
        unknown = self._builder.unknown
        inner: Sequence[patterns.Pattern] = ()
        match pattern:
            case patterns.AsPattern():
                yield pattern.name, unknown if pattern.pattern else value
                inner = [pattern.pattern] if pattern.pattern else []
            case patterns.StarredPattern():
                yield pattern.capture, unknown
            case patterns.MappingPattern():
                yield pattern.rest, unknown
                inner = pattern.values
            case patterns.ClassPattern():
                inner = [*pattern.positionals, *pattern.keyword_values]
            case patterns.SequencePattern() | patterns.OrPattern():
                inner = pattern.patterns
        for part in inner:
            yield from self._captures(part, unknown)

    def _with(self, node: nodes.WithStmt) -> None:
        builder = self._builder
        for manager, target in zip(node.expr, node.target, strict=True):
            value = self._expressions.value(manager)
            if target is not None and not self._expressions.is_known(target):
                entered = builder.method_call(value, "__aenter__" if node.is_async else "__enter__")
                self._expressions.assign(target, builder.new(Awaited(entered)) if node.is_async else entered)
        self.visit_all(node.body.body)

    def _class(self, node: nodes.ClassDef) -> None:
        builder = self._builder
        self._visit(node.keywords.values())
        for base in map(self._expressions.value, node.base_type_exprs):
            if node.info and node.info.fallback_to_any:
                builder.assign(builder.shared(Global(f"{node.info.fullname}.{UNKNOWN_BASES}")), base)
        self._class_decorators = self._decorators(node.decorators)
        self._is_in_function = False
        generated: set[object] = {
            symbol.node for symbol in (node.info.names.values() if node.info else ()) if symbol.plugin_generated
        }
        self.visit_all([part for part in node.defs.body if part not in generated])

    def _overloaded(self, node: nodes.OverloadedFuncDef) -> None:
        self.visit_all(list(dict.fromkeys([*node.unanalyzed_items, *node.items, *([node.impl] if node.impl else [])])))

    def _definition(self, node: nodes.FuncDef, decorated: nodes.Decorator | None = None) -> None:
        builder = self._builder
        decorators = self._decorators(decorated.original_decorators if decorated else [])
        if self._is_in_function:
            self._variables.assign(decorated or node, function := self._local_function(node, decorators))
        elif node.fullname and not node.is_overload:
            builder.flow.functions.append(self._function(node, node.fullname, decorators))
            function = builder.shared(Global(node.fullname))
        else:
            self._function(node, None, decorators)
            return
        for _, decorator in decorators:  # It may keep the function, and call it later.
            builder.new(Call(decorator, [Passed(function)]))

    def _decorators(self, written: Sequence[Expression]) -> list[tuple[str, Ref]]:
        return [(_last_name(each), self._expressions.decorator(each)) for each in written]

    def _local_function(self, node: FuncItem, decorators: Sequence[tuple[str, Ref]] = ()) -> Ref:
        self._builder.flow.functions.append(self._function(node, None, decorators))
        return self._builder.new(LocalFunction(len(self._builder.flow.functions) - 1))

    def _function(self, node: FuncItem, fullname: str | None, decorators: Sequence[tuple[str, Ref]]) -> FunctionFlow:
        has_self = bool(fullname and node.info) and (not node.is_static or node.name == "__new__")
        defaults = [self._expressions.value(argument.initializer) for argument in node.arguments]
        outer = self._body, self._is_in_function
        self._body, self._is_in_function = _Body(), True
        self._expressions.looked_into.clear()
        with self._variables.block(is_function=True):
            parameters = [
                self._parameter(argument, defaults[position], is_self=has_self and position == 0)
                for position, argument in enumerate(node.arguments)
            ]
            self.visit_all(node.body.body)
        delegates = [*self._expressions.looked_into] if node.name == "__getattr__" else []
        body, (self._body, self._is_in_function) = self._body, outer

        unchanged: dict[object, int] = {
            argument.variable: position
            for position, (argument, parameter) in enumerate(zip(node.arguments, parameters, strict=True))
            if parameter.variable is not None or (has_self and position == 0)
            if not self._variables.is_reassigned(argument.variable) and not argument.kind.is_star()
        }
        result, passed_on = self._result(node, body, unchanged)
        return FunctionFlow(
            fullname, parameters, result, passed_on, node.is_generator, decorators, self._class_decorators, delegates
        )

    def _result(self, node: FuncItem, body: _Body, unchanged: Mapping[object, int]) -> tuple[Ref, list[int]]:
        """What a function gives, and the positions of those of its `unchanged` parameters that it returns."""
        builder = self._builder
        knowledge, shape = builder.shapes.of(node.type.ret_type if isinstance(node.type, CallableType) else None)
        values = [] if knowledge is Knowledge.NOTHING else [builder.shared(Declared(shape))]
        returned = [
            (expression.node if isinstance(expression, nodes.NameExpr) else None, value)
            for expression, value in body.returned
        ]
        passed_on: list[int] = []
        if node.is_generator:
            found = [builder.container(GENERATOR, body.yielded)]
        elif node.is_coroutine:
            found = [builder.container(signatures.COROUTINE_CLASS, [], [], [it for _, it in returned])]
        else:
            found = [value for variable, value in returned if variable not in unchanged]
            passed_on = sorted({unchanged[variable] for variable, _ in returned if variable in unchanged})
        return builder.variable(*dict.fromkeys(values if knowledge is Knowledge.ALL else values + found)), passed_on

    def _parameter(self, argument: nodes.Argument, default: Ref, is_self: bool) -> FlowParameter:
        builder, variable, incoming = self._builder, argument.variable, None
        if argument.kind.is_star() and not builder.shapes.says_all(variable.type):
            incoming = builder.variable()
            if argument.kind is nodes.ARG_STAR:
                self._variables.assign(variable, builder.container("builtins.tuple", [incoming]))
            else:
                self._variables.assign(variable, builder.container("builtins.dict", [], [incoming]))
        elif not is_self and not builder.shapes.says_all(variable.type):
            incoming = self._variables.assign(variable, default)
        return FlowParameter(variable.name, _PARAMETER_KINDS[argument.kind], argument.kind.is_optional(), incoming)


def _last_name(decorator: Expression) -> str:
    named = decorator.callee if isinstance(decorator, nodes.CallExpr) else decorator
    return named.name if isinstance(named, nodes.NameExpr | nodes.MemberExpr) else ""
