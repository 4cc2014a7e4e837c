"""Reads from a module's source what will happen at run time, where mypy does not follow it."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from typeindex.analysis.visibility import is_dunder
from typeindex.model import runtime
from typeindex.model.runtime import RuntimeFact
from typeindex.model.text import storable
from typeindex.source.bindings import PARSE_ERRORS, Def
from typeindex.source.constants import value_facts
from typeindex.source.deprecations import SIGNS, deprecation_facts
from typeindex.source.dunder_all import all_facts
from typeindex.source.excerpts import parse_without_bodies
from typeindex.source.names import full_name, imported_from, imported_names, inner_statements
from typeindex.source.sources_on_disk import type_only_names

_RECORD_MAKERS: Final = frozenset(
    {"dataclasses.dataclass", "pydantic.dataclasses.dataclass", "attr.s", "attr.attrs", "attr.dataclass"}
    | {f"{module}.{name}" for module in ("attr", "attrs") for name in ("define", "mutable", "frozen")}
)


def runtime_facts(source: bytes, module: str, is_package: bool) -> list[RuntimeFact]:
    """The run-time facts of a module.

    Empty for a file that this Python cannot parse: the cache alone then speaks for it.
    """
    try:
        # A function's body matters only if it imports a name, warns, or may take part in making `__all__`.
        has_all = b"__all__" in source
        tree = parse_without_bodies(
            source, lambda text, _first, _last: has_all or b"import " in text or b"warn" in text
        )
        facts = {*_facts(tree, module, is_package), *deprecation_facts(tree.body if SIGNS.search(source) else ())}
    except PARSE_ERRORS:
        return []
    return sorted({RuntimeFact(kind, storable(name), storable(value)) for kind, name, value in facts})


def _facts(tree: ast.Module, module: str, is_package: bool) -> Iterator[RuntimeFact]:
    imports = imported_names(tree, module, is_package)
    statements = list(_block_statements(tree.body))
    yield from value_facts(tree)
    yield from (RuntimeFact(runtime.TYPE_ONLY, name) for name in type_only_names(tree))
    if any("__all__" in _bound_names(statement) for statement, _ in statements):
        yield from all_facts(tree, statements, module, imports)
    if not is_package:
        yield from _used_names(tree, [statement for statement, _ in statements])
    for statement, _ in statements:
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
            yield RuntimeFact(runtime.STAR_IMPORT, imported_from(statement, module, is_package))
        elif isinstance(statement, ast.Try):
            yield from _fallbacks(statement, module, is_package, imports)
        elif isinstance(statement, ast.ClassDef):
            yield from _class_facts(statement, statement.name, module, imports)


def _used_names(tree: ast.Module, statements: Sequence[ast.AST]) -> Iterator[RuntimeFact]:
    """The names that a module reads, if it has a `from` import and no function or class but dunders.

    They tell a script from a module that only passes names on.
    """
    defined = (statement.name for statement in statements if isinstance(statement, Def | ast.ClassDef))
    if any(isinstance(each, ast.ImportFrom) for each in statements) and all(map(is_dunder, defined)):
        read = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
        yield from (RuntimeFact(runtime.USED, name) for name in read)


def _block_statements(body: Sequence[ast.AST], is_certain: bool = True) -> Iterator[tuple[ast.AST, bool]]:
    """The statements of a block and of the blocks in it, each with whether it always runs.

    Those in functions and classes are left out.
    """
    for statement in body:
        yield statement, is_certain
        if not isinstance(statement, Def | ast.ClassDef):
            yield from _block_statements(inner_statements(statement), is_certain=False)


def _bound_names(statement: ast.AST) -> list[str]:
    """The names that an assignment or a `from` import binds."""
    if isinstance(statement, ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    targets = [statement.target] if isinstance(statement, ast.AnnAssign) else targets
    return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]


def _fallbacks(block: ast.Try, module: str, is_package: bool, imports: Mapping[str, str]) -> Iterator[RuntimeFact]:
    """The imports that a `try` guards, and what its handlers bind instead.

    mypy keeps the first import of a name, even if it cannot find that module.
    """

    def imported(body: Sequence[ast.AST]) -> dict[str, str]:
        return {
            alias.asname or alias.name: f"{imported_from(statement, module, is_package)}.{alias.name}"
            for statement, _ in _block_statements(body)
            if isinstance(statement, ast.ImportFrom)
            for alias in statement.names
        }

    tried, instead = imported(block.body), imported(block.handlers)
    tried.pop("*", None)
    for name, target in tried.items():
        yield RuntimeFact(runtime.GUARDED, name, target)
        if name in instead or "*" in instead:
            yield RuntimeFact(runtime.FALLBACK, name, instead.get(name) or instead["*"].removesuffix("*") + name)
    for statement, _ in _block_statements(block.handlers):
        if isinstance(statement, Def) and statement.name in tried:
            yield RuntimeFact(runtime.FALLBACK_DEF, statement.name, f"({ast.unparse(statement.args)})")
        elif isinstance(statement, ast.Assign) and (other := full_name(statement.value, module, imports)):
            yield from (RuntimeFact(runtime.FALLBACK, name, other) for name in _bound_names(statement) if name in tried)


def _class_facts(node: ast.ClassDef, path: str, module: str, imports: Mapping[str, str]) -> Iterator[RuntimeFact]:
    for decorator in node.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        if (maker := full_name(call.func, module, imports)) in _RECORD_MAKERS:
            yield from _generated_methods(path, call, is_frozen=maker.endswith("frozen"))
    for statement, _ in _block_statements(node.body):
        if isinstance(statement, ast.ClassDef):
            yield from _class_facts(statement, f"{path}.{statement.name}", module, imports)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for name in _bound_names(statement):
                yield from _assignment_facts(path, name, statement.value)


def _generated_methods(path: str, call: ast.Call, is_frozen: bool) -> Iterator[RuntimeFact]:
    """The `__eq__` and `__hash__` that a decorator gives a class. Nothing, if an option that matters is computed."""
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    given = {name: options[name] for name in ("eq", "cmp", "frozen", "unsafe_hash", "hash") if name in options}
    values = {name: value.value for name, value in given.items() if isinstance(value, ast.Constant)}
    if None in options or len(values) < len(given):
        return
    has_eq = values.get("eq") is not False and values.get("cmp") is not False
    yield RuntimeFact(runtime.EQUALITY, path, runtime.GENERATED if has_eq else runtime.INHERITED)
    if values.get("unsafe_hash") or values.get("hash") or (has_eq and values.get("frozen", is_frozen)):
        yield RuntimeFact(runtime.HASH, path, runtime.GENERATED)
    else:
        is_removed = has_eq and values.get("hash") is not False
        yield RuntimeFact(runtime.HASH, path, runtime.REMOVED if is_removed else runtime.INHERITED)


def _assignment_facts(class_path: str, name: str, value: ast.expr | None) -> Iterator[RuntimeFact]:
    match value:
        case ast.Tuple(elts=items) if name == "__match_args__":
            names = [str(item.value) for item in items if isinstance(item, ast.Constant)]
            if len(names) == len(items):
                yield RuntimeFact(runtime.MATCH_ARGS, class_path, ",".join(names))
        case ast.Call(func=ast.Name(id="property"), args=args, keywords=keywords):
            given = dict(zip(("fget", "fset"), args, strict=False)) | {k.arg or "": k.value for k in keywords}
            if "" in given or any(isinstance(argument, ast.Starred) for argument in args):
                return
            for kind, parameter in ((runtime.GETTER, "fget"), (runtime.SETTER, "fset")):
                if parameter in given and not isinstance(given[parameter], ast.Constant):
                    yield RuntimeFact(kind, f"{class_path}.{name}", getattr(given[parameter], "id", ""))
