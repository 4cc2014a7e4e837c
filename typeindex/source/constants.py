"""The values that a default can stand for: constants, and the defaults of a class's fields."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Final

from typeindex.model import runtime
from typeindex.model.runtime import RuntimeFact
from typeindex.source.bindings import Def, parameter_defaults
from typeindex.source.names import inner_statements, last_name

_FIELD_MAKERS: Final = frozenset({"field", "Field", "ib", "attrib"})
_MOST_PARTS: Final = 40
_LONGEST: Final = 200


def value_facts(tree: ast.Module) -> Iterator[RuntimeFact]:
    """The values of the names that are assigned once: fields, those in capitals, and those that a default mentions.

    These may be secrets. `ingest/enrich/constants.py` chooses which are stored.
    """
    assigned: dict[str, list[ast.expr | None]] = defaultdict(list)
    fields: set[str] = set()
    defaults: list[ast.expr] = []
    for prefix, statement in _statements(tree.body, ""):
        if isinstance(statement, Def):
            defaults += [default for _, default in parameter_defaults(statement.args)]
        elif isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
            assigned[prefix + statement.target.id].append(None)
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            is_declared = isinstance(statement, ast.AnnAssign) or _callee(statement.value) in _FIELD_MAKERS
            is_field = bool(prefix) and is_declared
            value = _field_default(statement.value) if is_field else statement.value
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                if isinstance(target, ast.Name):
                    assigned[prefix + target.id].append(value)
                    if is_field and value:
                        fields.add(prefix + target.id)
                        defaults.append(value)
    mentioned = _names_in(defaults)
    for path, (value, *others) in assigned.items():
        name = path.rpartition(".")[2]
        if value is None or others:
            continue
        if (path in fields or name in mentioned or _may_be_default_elsewhere(name, value)) and (
            text := _storable_source(value)
        ):
            yield RuntimeFact(runtime.VALUE, path, text)


def _names_in(values: Iterable[ast.expr]) -> set[str]:
    return {
        last_name(node)
        for value in values
        if not isinstance(value, ast.Constant)
        for node in ast.walk(value)
        if isinstance(node, ast.expr)
    }


def _statements(body: Sequence[ast.AST], prefix: str) -> Iterator[tuple[str, ast.AST]]:
    """The statements outside functions, each with the path of its class."""
    for statement in body:
        yield prefix, statement
        if isinstance(statement, ast.ClassDef):
            yield from _statements(statement.body, f"{prefix}{statement.name}.")
        elif not isinstance(statement, Def):
            yield from _statements(inner_statements(statement), prefix)


def _may_be_default_elsewhere(name: str, value: ast.expr) -> bool:
    """Whether another module may use this constant as a default.

    Its name must be in capitals, and it must be a plain constant or hold no string.
    """
    return name.isupper() and (isinstance(value, ast.Constant) or not any(map(_is_string, _parts(value))))


def _parts(value: ast.expr) -> list[ast.AST]:
    """The nodes of an expression, up to one more than `_MOST_PARTS`."""
    parts: list[ast.AST] = [value]
    for part in parts:
        parts += islice(ast.iter_child_nodes(part), _MOST_PARTS + 1 - len(parts))
    return parts


def _is_string(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def _callee(value: ast.expr | None) -> str:
    """The last name of the function that an expression calls. Empty if it is no call."""
    return last_name(value.func) if isinstance(value, ast.Call) else ""


def _field_default(value: ast.expr) -> ast.expr | None:
    """A field's default, in one form for every way to declare it, so that a new spelling is no new default."""
    default: ast.expr | None = value
    if isinstance(value, ast.Call) and _callee(value) in _FIELD_MAKERS:
        given = {keyword.arg: keyword.value for keyword in value.keywords}
        if factory := given.get("default_factory") or given.get("factory"):
            return _made_by(factory)
        default = given.get("default") or next(iter(value.args), None)
    if isinstance(default, ast.Call) and _callee(default) == "Factory" and default.args:
        return _made_by(default.args[0])
    return default


def _made_by(factory: ast.expr) -> ast.expr:
    if isinstance(factory, ast.Lambda):
        return factory.body
    if isinstance(factory, ast.Name) and factory.id in ("list", "dict"):
        return ast.List([], ast.Load()) if factory.id == "list" else ast.Dict([], [])
    return ast.Call(factory, [], [])


def _storable_source(value: ast.expr) -> str | None:
    """The source of a value, or None if it is long or passes a string to a call.

    Only the callee's parameters would tell whether such a string is a secret.
    """
    parts = _parts(value)
    if len(parts) > _MOST_PARTS:
        return None
    if any(_is_string(inner) for part in parts if isinstance(part, ast.Call) for inner in _parts(part)):
        return None
    try:
        text = ast.unparse(value)
    except ValueError:  # an integer too large to print
        return None
    return text if len(text) <= _LONGEST else None
