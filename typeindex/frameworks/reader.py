"""Follows expressions through a project's variables, loops and functions. It parses only the modules that it needs."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Final

from typeindex.frameworks.project import Project, Site, meaning, owner_of
from typeindex.frameworks.syntax import (
    LOCALS,
    Binding,
    Block,
    Definition,
    Expr,
    Function,
    Source,
    outermost,
    parameters,
)
from typeindex.model.entry_points import EntryPoint, Finding, Span, SpanKind
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import nearest_module

UNKNOWN: Final = "{...}"
"""Stands for a part of a string that is not known."""
_MOST_RUNS: Final = 200
"""A loop or a function whose runs multiply to more than this is read once, with its variables unknown."""
_MOST_CALLERS_DEEP: Final = 3
"""Through how many callers in a row an argument is followed."""
_LONGEST_TEXT: Final = 1000
_VARIABLES: Final = (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE, SymbolKind.ALIAS)
_PLACEHOLDER: Final = re.compile(r"\{(\w*)\}")


class Reader:
    """The syntax of a project's modules."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.sources: dict[str, Source] = {}
        self._callers: dict[Function, list[Expr]] = {}
        self._callers_deep = 0
        self._values: dict[tuple[Expr, bool], list[Expr]] = {}
        self._returned: dict[str, dict[Expr | None, list[Expr]]] = {}
        self._items: dict[Expr, list[Expr]] = {}
        self._texts: dict[Expr, str] = {}

    def source(self, module: str) -> Source:
        if module not in self.sources:
            self.sources[module] = Source(self.project.modules[module])
        return self.sources[module]

    def sources_of(self, sites: Iterable[Site]) -> list[Source]:
        return list(map(self.source, sorted({site.module.name for site in sites})))

    def _source_of(self, fullname: str) -> Source | None:
        module = nearest_module(owner_of(fullname), self.project.modules)
        return self.source(module) if module else None

    def calls(self, *words: str, package: str | None = None) -> list[Expr]:
        """Each run of the calls of whatever has one of these last names, in any package or in the given one."""
        start = f"{package}." if package else ""
        sites = (site for site in self.project.sites(*words, role="call") if meaning(site.occurrence).startswith(start))
        calls = (call for source in self.sources_of(sites) for call in source.calls_of(*words))
        return [run for call in calls if package in (None, call.package) for run in self.runs(call)]

    def decorated(self, *words: str) -> Iterator[tuple[Definition, Expr]]:
        """The definitions under a decorator with one of these last names, each with each run of that decorator.

        A decorator that is applied by hand counts too, as in `app.get("/")(function)`.
        """
        # `patch` is also an HTTP method, and nearly every module of tests has it.
        sites = [site for site in self.project.sites(*words) if "mock." not in meaning(site.occurrence)]
        for source in self.sources_of(site for site in sites if site.occurrence.role == "decorator"):
            for definition in source.all_definitions():
                decorators = (each for each in definition.decorators if each.word in words)
                yield from ((definition, run) for each in decorators for run in self.runs(each))
        for source in self.sources_of(site for site in sites if site.module.calls_a_result):
            applied = (call for call in source.calls if call.callee.is_call and call.callee.word in words)
            for run in (run for call in applied for run in self.runs(call)):
                yield from ((definition, run.callee) for definition in self.definitions_of(run.argument(0)))

    def definitions(self, name: str) -> list[Definition]:
        source = self._source_of(name) if name else None
        return source.definitions.get(name, []) if source else []

    def definitions_of(self, expr: Expr | None) -> list[Definition]:
        """The project's functions and classes that an expression may stand for."""
        return [definition for value in self.values(expr) for definition in self.definitions(value.name)]

    def runs(self, expr: Expr) -> list[Expr]:
        """An expression, once for each item of the loops around it, and for each call of the functions around it."""
        known, found = dict(expr.runs), [expr._replace(runs=())]
        for block in expr.source.blocks[expr.node]:
            further = [
                each._replace(runs=(*each.runs, (block, run)))
                for each in found
                for run in ([known[block]] if block in known else self._runs_of(block, each))
            ]
            # Runs that each have an item or a call of their own in the source cannot outgrow it.
            written_out = len({each.runs[-1][1].node for each in further})
            found = further if 0 < len(further) <= max(_MOST_RUNS, len(found), written_out) else found
        return found

    def _runs_of(self, block: Block, inside: Expr) -> list[Expr]:
        """The items of a loop, or the calls of a function."""
        if isinstance(block, Function):
            return self._calls_of(block, inside.source)
        return self.items(inside.part(block.iter))

    def _calls_of(self, function: Function, source: Source) -> list[Expr]:
        """The calls that give a function its arguments. Those in tests count only for a function of the tests."""
        if function not in self._callers:
            self._callers[function] = []  # A function may call itself.
            takes_arguments = any(each.arg not in ("self", "cls") for each, _ in parameters(function))
            if takes_arguments and self._callers_deep < _MOST_CALLERS_DEEP:
                name = source.function_at(function.lineno)
                sites = (site for site in self.project.sites(function.name) if site.occurrence.target == name)
                others = self.sources_of(site for site in sites if source.module.is_test or not site.module.is_test)
                calls = (call for each in dict.fromkeys([source, *others]) for call in each.calls_of(function.name))
                self._callers_deep += 1
                self._callers[function] = [run for it in calls if it.callee.name == name for run in self.runs(it)]
                self._callers_deep -= 1
        return self._callers[function]

    def bindings(self, name: str, use: Expr | None = None) -> list[Binding]:
        """The statements whose values a variable may hold at a use of it, or else when all of them have run."""
        is_variable = self.project.kinds.get(name) in _VARIABLES or LOCALS in name
        source = self._source_of(name) if is_variable else None
        found = source.bindings.get(name, []) if source else []
        # Only the statements of the variable's own scope run in the order in which they are written.
        scope = name.rpartition(LOCALS)[0]
        ordered = [each for each in found if each.value.source.function_at(each.value.line) == scope]
        others = [each for each in found if each.value.source.function_at(each.value.line) != scope]
        if use and use.source is source and use.source.function_at(use.line) == scope:
            ordered = [each for each in ordered if each.end <= (use.node.lineno, use.node.col_offset)]
        last_replacing = max((at for at, each in enumerate(ordered) if each.replaces), default=0)
        found = [*ordered[last_replacing:], *others]
        runs = use.runs if use else ()
        return [each._replace(value=run) for each in found for run in self.runs(each.value._replace(runs=runs))]

    def class_attribute(self, class_name: str, name: str) -> Expr | None:
        """The value that a class gives an attribute, or that it inherits from one of the project's classes."""
        bindings = (each for owner in self.project.lineage(class_name) for each in self.bindings(f"{owner}.{name}"))
        return next((each.value for each in bindings), None)

    def variable(self, expr: Expr) -> str:
        """The full name of what an expression names, also for a member of a module that a variable holds."""
        if isinstance(expr.node, ast.Attribute) and expr.name not in self.project.kinds:
            for holder in self.values(expr.receiver):
                if holder.name in self.project.modules:
                    return self.project.resolved(f"{holder.name}.{expr.node.attr}")
        return expr.name

    def held(self, expr: Expr) -> list[Expr]:
        """The expressions that a variable, a parameter or a loop's variable was given. Empty for anything else."""
        if not isinstance(expr.node, ast.Name | ast.Attribute) or expr.is_unpacked:
            return []
        name, runs = self.variable(expr), dict(expr.runs)
        bindings = self.bindings(name, expr)
        assigned = [each.value for each in bindings]
        for block in reversed(expr.source.blocks[expr.node]) if isinstance(expr.node, ast.Name) else ():
            word = ast.unparse(expr.node)
            if not isinstance(block, Function):
                if any(isinstance(each, ast.Name) and each.id == word for each in ast.walk(block.target)):
                    return self._unpacked(block.target, word, runs[block]) if block in runs else []
            elif name == f"{expr.source.function_at(block.lineno)}{LOCALS}.{word}":
                is_passed = block in runs and not any(each.replaces for each in bindings)
                return [*(_passed(expr.source, block, word, runs[block]) if is_passed else ()), *assigned]
        return assigned

    def _unpacked(self, target: ast.expr, word: str, item: Expr) -> list[Expr]:
        """The part of a loop's item that one of its variables gets."""
        if not isinstance(target, ast.Tuple | ast.List):
            return [item] if isinstance(target, ast.Name) and target.id == word else []
        return [
            found
            for value in self.values(item)
            if isinstance(value.node, ast.Tuple | ast.List) and len(value.node.elts) == len(target.elts)
            for inner, part in zip(target.elts, value.node.elts, strict=True)
            for found in self._unpacked(inner, word, value.part(part))
        ]

    def results(self, expr: Expr) -> list[Expr]:
        """What a call of one of the project's functions returns, or the use of one of its properties."""
        name = expr.callee.name
        if (self.project.kinds.get(name) == SymbolKind.PROPERTY) == expr.is_call:
            return []
        if name not in self._returned:
            self._returned[name] = self._results_by_call(name)
        return self._returned[name].get(expr) or self._returned[name][None]

    def _results_by_call(self, name: str) -> dict[Expr | None, list[Expr]]:
        """What a function returns to each of its known calls, and under None to any."""
        source = self._source_of(name) if self.project.is_function(name) or LOCALS in name else None
        returned = source.results.get(name, []) if source else []
        runs = [run for each in returned for run in self.runs(each)]
        found: dict[Expr | None, list[Expr]] = {None: runs}
        for run in runs:
            for call in {call for _, call in run.runs}:
                found.setdefault(call, []).append(run)
        return found

    def values(self, expr: Expr | None, *, through_calls: bool = True) -> list[Expr]:
        """The expressions that one may stand for, through variables, conditions and the project's functions."""
        if expr is None:
            return []
        if (key := (expr, through_calls)) not in self._values:
            self._values[key] = []  # A variable may be defined through itself.
            match expr.node:
                case ast.IfExp(_, first, second):
                    further = [expr.part(first), expr.part(second)]
                case ast.BoolOp(ast.Or(), choices):
                    further = list(map(expr.part, choices))
                case _:
                    further = self.held(expr) or (self.results(expr) if through_calls else [])
            found = (value for each in further for value in self.values(each, through_calls=through_calls))
            self._values[key] = [each for each in dict.fromkeys(found) if not each.is_none] or [expr]
        return self._values[key]

    def items(self, expr: Expr | None) -> list[Expr]:
        """The items of a list. A value that is no list stands for itself, as one that was appended does."""
        if expr is None:
            return []
        if expr not in self._items:
            self._items[expr] = []  # A list may be defined through itself.
            found = (item for value in self.values(expr) for item in self._items_of(value))
            self._items[expr] = list(dict.fromkeys(found))
        return self._items[expr]

    def _items_of(self, value: Expr) -> Iterator[Expr]:
        match value.node:
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                for part in map(value.part, parts):
                    yield from self.items(part.starred) if part.starred else [part]
            case ast.BinOp(left, ast.Add(), right):
                yield from (*self.items(value.part(left)), *self.items(value.part(right)))
            case ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item):
                yield from self.runs(value.part(item))
            case _ if not value.is_none:
                yield value

    def entries(self, expr: Expr | None) -> list[tuple[str, Expr]]:
        """The items of a dictionary that is written out, each as the text of its key and its value."""
        return [
            (self.text(value.part(key)), value.part(each))
            for value in self.values(expr)
            if isinstance(value.node, ast.Dict)
            for key, each in zip(value.node.keys, value.node.values, strict=True)
            if key
        ]

    def option(self, call: Expr, keyword: str) -> Expr | None:
        """What a call passes under a keyword: itself, by `**`, or through the constructor of a project's subclass."""
        constructors = (self.definitions(f"{each}.__init__") for each in self.project.lineage(call.callee.name))
        for source, fullname, node in (each for found in constructors for each in found):
            passing = (each for each in source.calls_of("__init__") if source.function_at(each.line) == fullname)
            given = next(filter(None, (each.argument(None, keyword) for each in passing)), None)
            if given and isinstance(node, Function):
                return given._replace(runs=((node, call),))
        spread = (each.value for each in getattr(call.node, "keywords", ()) if each.arg is None)
        entries = (dict(self.entries(call.part(each))).get(keyword) for each in spread)
        return call.argument(None, keyword) or next(filter(None, entries), None)

    def strings(self, expr: Expr | None) -> list[str]:
        """The strings in a list."""
        return list(map(self.text, self.items(expr)))

    def text(self, expr: Expr | None) -> str:
        """The string that an expression gives. A variable that is unknown or holds a secret stands as `{NAME}`."""
        if expr is None:
            return ""
        if expr not in self._texts:
            self._texts[expr] = UNKNOWN  # A variable may be defined through itself.
            text = self._text(expr)
            self._texts[expr] = text if len(text) <= _LONGEST_TEXT else UNKNOWN
        return self._texts[expr]

    def _text(self, expr: Expr) -> str:
        match expr.node:
            case ast.Constant(str() as value):
                return UNKNOWN if self.project.is_secret_string(expr.module, value) else value
            case ast.Constant(None):
                return ""
            case ast.JoinedStr(parts):
                return "".join(self.text(expr.part(part)) for part in parts)
            case ast.BinOp(left, ast.Add(), right):
                return self.text(expr.part(left)) + self.text(expr.part(right))
            case ast.BinOp(left, ast.Mod(), right):
                given = (self.text(expr.part(it)) for it in (right.elts if type(right) is ast.Tuple else [right]))
                return re.sub("%[sd]", lambda _: next(given, UNKNOWN), self.text(expr.part(left)))
            case ast.FormattedValue(inner):
                return self.text(expr.part(inner))
            case ast.Call(ast.Attribute(ast.Constant(str()), "format")):
                return self._formatted(expr)
            case ast.Call(args=[first]) if expr.word in ("gettext", "gettext_lazy", "str"):
                return self.text(expr.part(first))
            case ast.Name(word) | ast.Attribute(attr=word):
                is_secret = self.project.is_secret_variable(self.variable(expr) or word)
                texts = {UNKNOWN} if is_secret else set(map(self.text, self.held(expr)))
                return texts.pop() if len(texts) == 1 and UNKNOWN not in texts else f"{{{word}}}"
        return UNKNOWN

    def _formatted(self, call: Expr) -> str:
        """The result of `"...".format(...)`."""
        positional = iter(call.arguments)

        def filled(field: re.Match[str]) -> str:
            name = field[1]
            given = call.argument(int(name) if name.isdecimal() else None, name) if name else next(positional, None)
            return self.text(given) if given and not self.project.is_secret_variable(name) else field[0]

        return _PLACEHOLDER.sub(filled, self.text(call.receiver)).replace("{{", "{").replace("}}", "}")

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


def _passed(source: Source, function: Function, name: str, call: Expr) -> list[Expr]:
    """What a call gives to a parameter: an argument, or else the default."""
    listed = [(each.arg, default) for each, default in parameters(function)]
    positional = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    positional = positional[1:] if positional[:1] in (["self"], ["cls"]) else positional
    if given := call.argument(positional.index(name) if name in positional else None, name):
        return [given]
    has_star = any(each.starred for each in call.arguments)
    has_star |= any(each.arg is None for each in getattr(call.node, "keywords", ()))
    return [Expr(source, default) for each, default in listed if each == name and default and not has_star]


def entry_point(fullname: str, kind: str, detail: str, place: Expr, code: Expr | Definition | None) -> list[Finding]:
    """An entry point that is declared at `place`. If its `code` is a lambda or is inside a function, its lines too."""
    found: list[Finding] = [EntryPoint(place.module, fullname, kind, detail, place.line)]
    if code and LOCALS in fullname:
        first = min(each.lineno for each in (code.node, *getattr(code.node, "decorator_list", ())))
        lines = (first, code.node.end_lineno or first)
        found.append(Span(code.source.module.name, fullname, SpanKind.LOCAL, outermost(fullname), *lines))
    return found
