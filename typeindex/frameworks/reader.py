"""Follows expressions through a project's variables and functions. It parses only the modules that it needs."""

import ast
from collections.abc import Collection, Iterable, Iterator
from typing import Final

from typeindex.frameworks.project import Project, Site, meaning
from typeindex.frameworks.syntax import LOCALS, Binding, Definition, Expr, Source, outermost
from typeindex.model.entry_points import EntryPoint, Finding, Span, SpanKind
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import nearest_module
from typeindex.model.secrets import HIDDEN

_DEEPEST: Final = 12
"""The most variables and calls through which a value is followed."""
_VARIABLES: Final = (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE, SymbolKind.ALIAS)


class Reader:
    """The syntax of a project's modules."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.sources: dict[str, Source] = {}

    def source(self, module: str) -> Source:
        if module not in self.sources:
            self.sources[module] = Source(self.project.modules[module])
        return self.sources[module]

    def sources_of(self, sites: Iterable[Site]) -> list[Source]:
        return list(map(self.source, sorted({site.module.name for site in sites})))

    def _source_of(self, fullname: str) -> Source | None:
        module = nearest_module(fullname.rpartition(".")[0], self.project.modules)
        return self.source(module) if module else None

    def calls(self, *words: str) -> Iterator[Expr]:
        """The calls of whatever has one of these last names."""
        for source in self.sources_of(self.project.sites(*words, role="call")):
            yield from (call for call in source.calls if call.word in words)

    def decorated(self, *words: str) -> Iterator[tuple[Definition, Expr]]:
        """The definitions under a decorator with one of these last names, each with that decorator."""
        sites = self.project.sites(*words, role="decorator")
        # `patch` is also an HTTP method, and nearly every module of tests has it.
        for source in self.sources_of(site for site in sites if "mock." not in meaning(site.occurrence)):
            for definition in source.all_definitions():
                yield from ((definition, each) for each in definition.decorators if each.word in words)

    def bindings(self, name: str) -> list[Binding]:
        is_variable = self.project.kinds.get(name) in _VARIABLES or LOCALS in name
        source = self._source_of(name) if is_variable else None
        return source.bindings.get(name, []) if source else []

    def definitions(self, name: str) -> list[Definition]:
        source = self._source_of(name) if name else None
        return source.definitions.get(name, []) if source else []

    def results(self, call: Expr) -> list[Expr]:
        """What a call of one of the project's functions returns."""
        name = call.callee.name if call.is_call else ""
        source = self._source_of(name) if self.project.is_function(name) or LOCALS in name else None
        return source.results.get(name, []) if source else []

    def values(self, expr: Expr | None, *, through_calls: bool = True) -> list[Expr]:
        """The expressions that one may stand for, through variables, conditions and the project's functions."""
        return list(self._values(expr, through_calls, set(), 0)) if expr else []

    def _values(self, expr: Expr, through_calls: bool, seen: set[Expr], depth: int) -> Iterator[Expr]:
        if expr in seen or depth > _DEEPEST:
            return
        seen.add(expr)
        if isinstance(expr.node, ast.IfExp):
            further = [expr.part(expr.node.body), expr.part(expr.node.orelse)]
        elif bindings := self.bindings(expr.name):
            further = [each.value for each in bindings if not each.is_item]
            loops = (each.value for each in bindings if each.is_item)
            lists = (it for loop in loops for it in self._values(loop, through_calls, seen, depth + 1))
            further += [item for each in lists for item in _items(each)]
        else:
            further = self.results(expr) if through_calls else []
        if not further:
            yield expr
        for each in further:
            yield from self._values(each, through_calls, seen, depth + 1)

    def strings(self, expr: Expr | None) -> list[str]:
        """The strings in a list."""
        return [self.text(item) for value in self.values(expr) for item in _items(value)]

    def text(self, expr: Expr | None, variable: str = "", depth: int = 0) -> str:
        """The string that an expression gives. A part that is unknown, or a secret's variable, stands as `{NAME}`."""
        if expr is None:
            return ""
        match expr.node:
            case ast.Constant(str() as value):
                return HIDDEN if self.project.is_secret(expr.module, variable, value) else value
            case ast.Constant(None):
                return ""
            case ast.JoinedStr(parts) if depth < _DEEPEST:
                return "".join(self.text(expr.part(part), variable, depth + 1) for part in parts)
            case ast.BinOp(left, ast.Add(), right) if depth < _DEEPEST:
                return "".join(self.text(expr.part(part), variable, depth + 1) for part in (left, right))
            case ast.FormattedValue(value):
                return self.text(expr.part(value), variable, depth)
            case ast.Call(args=[first]) if expr.word in ("gettext", "gettext_lazy", "str"):
                return self.text(expr.part(first), variable, depth + 1)
            case ast.Name(word) | ast.Attribute(attr=word):
                bindings = self.bindings(expr.name) if depth < _DEEPEST else []
                is_constant = len(bindings) == 1 and not bindings[0].is_item
                text = self.text(bindings[0].value, expr.name, depth + 1) if is_constant else "{...}"
                return f"{{{word}}}" if text in ("{...}", HIDDEN) else text
        return "{...}"

    def is_instance(self, expr: Expr, packages: Collection[str], *classes: str) -> bool:
        """Whether an expression is a call of one of the packages' classes, or of a subclass."""
        name = expr.callee.name
        return expr.is_call and bool(name) and self.project.descends_from(name, packages, *classes)

    def is_method_of(self, member: Expr, packages: Collection[str], *classes: str) -> bool:
        """Whether a member, or a call of one, belongs to an instance of one of the packages' classes."""
        if member.receiver is None:
            return False
        made = self.values(member.receiver)
        return member.package in packages or any(self.is_instance(each, packages, *classes) for each in made)

    def is_on_unknown(self, member: Expr) -> bool:
        """Whether nothing tells whose member it is, as for an application that a parameter without a type holds."""
        makers = (each.callee.name for each in self.values(member.receiver) if each.is_call)
        return member.receiver is not None and not member.callee.name and not any(makers)


def _items(expr: Expr) -> list[Expr]:
    return list(map(expr.part, expr.node.elts)) if isinstance(expr.node, ast.List | ast.Tuple | ast.Set) else []


def entry_point(fullname: str, kind: str, detail: str, place: Expr, code: Expr | Definition | None) -> list[Finding]:
    """An entry point that is declared at `place`. If its `code` is a lambda or is inside a function, its lines too."""
    found: list[Finding] = [EntryPoint(place.module, fullname, kind, detail, place.line)]
    if code and LOCALS in fullname:
        first = min(each.lineno for each in (code.node, *getattr(code.node, "decorator_list", ())))
        lines = (first, code.node.end_lineno or first)
        found.append(Span(code.source.module.name, fullname, SpanKind.LOCAL, outermost(fullname), *lines))
    return found
