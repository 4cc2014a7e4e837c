"""Holds the columns that count what is written against Python's own `ast` and `tokenize`.

Each question gives a list of items from the index and one from the files. An item may be in only one of them by a rule
that `docs/schema.md` states. The rest are faults.
"""

import ast
import io
import re
import tokenize
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from typing import Final, NamedTuple

from benchmark.completeness import members_of_local_classes, names_bound_in
from typeindex import Index
from typeindex.model.secrets import HIDDEN

NESTED: Final = "inside a function"
IMPLEMENTATION: Final = "the implementation of overloads, or a setter"
REPEATED: Final = "one of several definitions of a name, or in a branch"
OWN_PROPERTY: Final = "a getter with a setter, under another decorator than `property`"
KEY: Final = "a key of a TypedDict"
INIT_ONLY: Final = "an `InitVar`"
LOCAL: Final = "of a local, a parameter or a value without a name"
THROUGH_ALIAS: Final = "through an alias"
SECRET: Final = "an annotation with a hidden string"

_DEFS: Final = (ast.FunctionDef, ast.AsyncFunctionDef)
_IGNORE: Final = re.compile(r"#\s*type:\s*ignore\b\s*(?:\[([^\]]*)\])?")
_DEFINED: Final = "JOIN modules m USING (project, snapshot_id, module) WHERE NOT is_generated AND line IS NOT NULL"
_QUERIES: Final = {
    "functions, with their return annotations": f"""
        SELECT m.path, line, name, return_annotation FROM functions x {_DEFINED}""",
    "parameters, with their annotations": """
        SELECT m.path, line, x.name, x.annotation FROM arguments x
        JOIN functions f USING (project, snapshot_id, module, signature_id)
        JOIN modules m USING (project, snapshot_id, module) WHERE NOT x.is_generated AND line IS NOT NULL""",
    "annotated variables": f"""
        SELECT m.path, line, name, annotation FROM symbols x {_DEFINED}
        AND annotation IS NOT NULL AND kind <> 'property'""",
    "lines": "SELECT rtrim(path, 'i'), lines FROM modules x WHERE lines > 0",
    "`type: ignore` by code": "SELECT path, line, code FROM suppressions x WHERE tool = 'type'",
    "calls": """
        SELECT path, line FROM (SELECT DISTINCT project, origin, path, line, col, is_implicit FROM calls) x
        WHERE NOT is_implicit""",
    "calls of `ValueError` and `open`": """
        SELECT path, line, substr(called, 10) FROM calls x
        WHERE called IN ('builtins.ValueError', 'builtins.open') AND NOT is_implicit""",
    "what is raised and caught": """
        SELECT path, line, name, context
        FROM (SELECT DISTINCT project, origin, path, line, col, name, context FROM occurrences) x
        WHERE context IN ('raise', 'except')""",
}
(_FUNCTIONS, _PARAMETERS, _VARIABLES, _LINES, _IGNORES, _CALLS, _BUILTINS, _EXCEPTIONS) = _QUERIES

Item = tuple[object, ...]


@dataclass
class Outcome:
    """What became of one question's items."""

    equal: int = 0
    by_rule: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


class _Written(NamedTuple):
    """An item in a file. With a `rule`, the index may lack it. If it `is_extra`, no count by `ast` would have it."""

    question: str
    item: Item
    rule: str | None = None
    is_extra: bool = False


def check_project(index: Index, project: str, top: Path, outcomes: dict[str, Outcome]) -> None:
    """Checks the project's current snapshot. Its relative paths start at `top`."""

    def rows(query: str) -> Counter[Item]:
        with index.sql(f"{query} AND x.project = :project AND x.origin = 'first_party'", {"project": project}) as found:
            return Counter(map(tuple, found))

    written: dict[str, list[_Written]] = defaultdict(list)
    unparsed = set()
    for (path,) in rows("SELECT path FROM modules x WHERE (path LIKE '%.py' OR path LIKE '%.pyi')"):
        try:
            for each in _of_module(top, str(path)):
                written[each.question].append(each)
        except SyntaxError:
            unparsed |= {path, str(path).removesuffix("i")}
    for question, query in _QUERIES.items():
        stored, outcome = rows(query), outcomes.setdefault(question, Outcome())
        hidden = {item[:3]: item for item in stored if HIDDEN in str(item[-1])}
        for _, item, rule, is_extra in sorted(written[question], key=lambda each: each.rule is not None):
            if item[:3] in hidden:
                del stored[hidden[item[:3]]]
                rule = SECRET
            is_stored = stored[item] > 0
            stored[item] -= is_stored
            if rule and is_stored == is_extra:
                outcome.by_rule[rule] += 1
            elif not (is_stored or is_extra or item[0] in unparsed):
                outcome.faults.append(f"{project}: the index lacks {item}")
            outcome.equal += is_stored and not is_extra
        outcome.faults += (f"{project}: no file has {item}" for item in stored.elements() if item[0] not in unparsed)


def _of_module(top: Path, path: str) -> Iterator[_Written]:
    """A stub has the definitions, and the source beside it the code."""
    source = path.removesuffix("i")
    files = [file for file in dict.fromkeys((path, source)) if (top / file).is_file()]
    for file in files:
        text = decode_source((top / file).read_bytes())
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        yield from _definitions(file, tree, None) if file == path else ()
        yield from _code(file, tree) if file == source else ()
        if file == files[-1] and text:
            yield _Written(_LINES, (source, len(text.removesuffix("\n").split("\n"))))
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            for match in _IGNORE.finditer(token.string) if token.type == tokenize.COMMENT else ():
                for code in dict.fromkeys((match[1] or "").split(",")):
                    yield _Written(_IGNORES, (file, token.start[0], code.strip() or None))


def _in_scope(scope: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """The statements of a scope, each with whether it stands in a branch."""
    pending = [(child, False) for child in ast.iter_child_nodes(scope)]
    for node, is_in_branch in pending:
        yield node, is_in_branch
        if not isinstance(node, (*_DEFS, ast.ClassDef, ast.Lambda, ast.comprehension)):
            is_branch = is_in_branch or isinstance(node, ast.If | ast.Try | ast.Match)
            pending += [(child, is_branch) for child in ast.iter_child_nodes(node)]


def _bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, (*_DEFS, ast.ClassDef)):
        return [] if _is_decorated(node, "overload", "setter", "deleter") else [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name]
    return [node.id] if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else []


def _is_decorated(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, *names: str) -> bool:
    return any(ast.unparse(decorator).endswith(names) for decorator in node.decorator_list)


def _is_property(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return "property" in map(ast.unparse, node.decorator_list)


def _definitions(path: str, scope: ast.AST, outer_rule: str | None) -> Iterator[_Written]:
    statements = list(_in_scope(scope))
    times_bound = Counter(name for node, _ in statements for name in _bound_by(node))
    overloaded = {node.name for node, _ in statements if isinstance(node, _DEFS) and _is_decorated(node, "overload")}
    with_setter = {node.name for node, _ in statements if isinstance(node, _DEFS) and _is_decorated(node, "setter")}
    bases = " ".join(map(ast.unparse, scope.bases)) if isinstance(scope, ast.ClassDef) else ""
    for node, is_in_branch in statements:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name | ast.Attribute):
            name = node.target.id if isinstance(node.target, ast.Name) else node.target.attr
            is_repeated = is_in_branch or times_bound[name] > 1 or isinstance(node.target, ast.Attribute)
            rule = REPEATED if is_repeated else KEY if bases and node.value is None else None
            rule = INIT_ONLY if "InitVar[" in ast.unparse(node.annotation) else rule
            rule = rule if isinstance(node.target, ast.Attribute) else outer_rule or rule
            yield _Written(_VARIABLES, (path, node.lineno, name, ast.unparse(node.annotation)), rule)
        elif isinstance(node, (*_DEFS, ast.ClassDef)):
            rule = outer_rule or (REPEATED if is_in_branch or times_bound[node.name] > 1 else None)
            if isinstance(node, _DEFS):
                is_implementation = node.name in overloaded and not _is_decorated(node, "overload")
                is_left_out = is_implementation or _is_decorated(node, "setter", "deleter")
                if node.name in with_setter and not is_left_out and not _is_property(node):
                    rule = rule or OWN_PROPERTY
                yield from _signature(path, node, rule or (IMPLEMENTATION if is_left_out else None))
            yield from _definitions(path, node, NESTED if isinstance(node, _DEFS) else rule)


def _signature(path: str, node: ast.FunctionDef | ast.AsyncFunctionDef, rule: str | None) -> Iterator[_Written]:
    yield _Written(_FUNCTIONS, (path, node.lineno, node.name, node.returns and ast.unparse(node.returns)), rule)
    for each in (each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)):
        yield _Written(
            _PARAMETERS, (path, node.lineno, each.arg, each.annotation and ast.unparse(each.annotation)), rule
        )


def _code(path: str, tree: ast.Module) -> Iterator[_Written]:
    local_members = set(members_of_local_classes(tree))
    global_names = {name for node, _ in _in_scope(tree) for name in _bound_by(node)}
    pending: list[tuple[ast.AST, frozenset[str]]] = [(tree, frozenset())]
    for node, local in pending:

        def named(part: ast.expr, local: frozenset[str] = local) -> tuple[int, str, str | None]:
            if isinstance(part, ast.Subscript):  # It is a generic function or class, or else an item.
                return named(part.value)[0], "", LOCAL
            name = part.id if isinstance(part, ast.Name) else part.attr if isinstance(part, ast.Attribute) else ""
            is_local = name in (local if isinstance(part, ast.Name) else local_members)
            return part.end_lineno or part.lineno, name, LOCAL if is_local or not name else None

        if isinstance(node, ast.Call):
            line, name, rule = named(node.func)
            yield _Written(_CALLS, (path, line), rule)
            for builtin in ("ValueError", "open"):
                if isinstance(node.func, ast.Name) and name == builtin:
                    yield _Written(_BUILTINS, (path, line, name), REPEATED if name in global_names else rule)
                else:
                    yield _Written(_BUILTINS, (path, line, builtin), THROUGH_ALIAS, is_extra=True)
        elif isinstance(node, ast.Raise | ast.ExceptHandler):
            context, value = ("raise", node.exc) if isinstance(node, ast.Raise) else ("except", node.type)
            for line, name, rule in map(named, _heads(value)):
                yield _Written(_EXCEPTIONS, (path, line, name, context), rule)
        if isinstance(node, (*_DEFS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
            bound, shared = names_bound_in(node)
            local = (local | bound) - shared
        pending += [(child, local) for child in ast.iter_child_nodes(node)]


def _heads(value: ast.expr | None) -> list[ast.expr]:
    match value:
        case ast.Call(func=ast.Attribute(attr="with_traceback", value=inner)) | ast.Call(func=inner):
            return _heads(inner)
        case ast.Starred(value=inner):
            return _heads(inner)
        case ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
            return [head for part in parts for head in _heads(part)]
        case ast.IfExp(body=one, orelse=other) | ast.BinOp(left=one, right=other):
            return _heads(one) + _heads(other)
    return [value] if value else []
