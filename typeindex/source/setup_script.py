"""Reads the literal arguments in a `setup.py`. It is parsed, and never run."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from typeindex.source.bindings import parse


class SetupScript:
    """The calls in a script, and the variables that their arguments may name. What is computed is left out."""

    def __init__(self, content: bytes | str) -> None:
        """Parses a script, and raises what `ast.parse` does."""
        self._assigned: dict[str, list[ast.expr]] = {}
        self._calls: list[ast.Call] = []
        self._added: dict[str, list[ast.expr | ast.stmt]] = defaultdict(list)
        """What is appended to each variable. Under a condition it is the whole statement, which counts as computed."""
        tree = parse(content)
        unconditional = {getattr(statement, "value", None) for statement in tree.body} | set(tree.body)
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), [value]) | ast.AugAssign(
                    ast.Name(name), ast.Add(), value
                ):
                    self._added[name].append(value if node in unconditional else node)
            if isinstance(node, ast.Call):
                self._calls.append(node)
            elif isinstance(node, ast.Assign):
                for name in (target.id for target in node.targets if isinstance(target, ast.Name)):
                    self._assigned.setdefault(name, []).append(node.value)

    def strings(self, argument: str) -> list[str]:
        """The strings in the lists, sums, variables and dictionary values of an argument of `setup()`."""
        return _strings(self._parts(self._argument(argument)))

    def strings_by_key(self, argument: str) -> dict[str, list[str]]:
        """The strings under each key of an argument of `setup()` that is a dictionary."""
        node = self._argument(argument)
        if isinstance(node, ast.Name) and node.id in self._assigned:
            node = self._assigned[node.id][0]
        pairs: list[tuple[object, ast.expr]] = []
        if isinstance(node, ast.Dict):
            pairs = [(getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True)]
        elif isinstance(node, ast.Call) and _called(node) == "dict":
            pairs = [(keyword.arg, keyword.value) for keyword in node.keywords]
        return {key: _strings(self._parts(value)) for key, value in pairs if isinstance(key, str)}

    def computed_line(self, argument: str) -> int | None:
        """The line of a part of an argument of `setup()` that only running the script would give."""
        parts = self._parts(self._argument(argument))
        return next((part.lineno for part in parts if not isinstance(part, ast.Constant)), None)

    def all_strings(self) -> list[str]:
        """Every string in the arguments of any call, and in any variable."""
        values = [value for assigned in self._assigned.values() for value in assigned]
        values += [value for call in self._calls for value in (*call.args, call.func)]
        return list(dict.fromkeys(_strings(node for value in values for node in ast.walk(value))))

    def _argument(self, name: str) -> ast.expr | None:
        """An argument of `setup()`, by its keyword.

        If `setup()` is passed `**arguments` and lacks the keyword, a call of `dict()` may supply it.
        """
        calls = [call for call in self._calls if _called(call) == "setup"]
        if any(keyword.arg is None for call in calls for keyword in call.keywords):
            calls[:0] = [call for call in self._calls if _called(call) == "dict"]
        return next((value for call in reversed(calls) if (value := _keyword(call, name))), None)

    def _parts(self, value: ast.expr | None) -> list[ast.expr | ast.stmt]:
        """What is left when lists, sums and dictionaries are taken apart, and variables are followed."""
        found, followed = [], set()
        pending: list[ast.expr | ast.stmt] = [value] if value else []
        while pending:
            match node := pending.pop():
                case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                    pending += reversed(items)
                case ast.Starred(inner):
                    pending.append(inner)
                case ast.BinOp(ast.List() | ast.Name() | ast.BinOp() as left, ast.Add(), right):
                    pending += [right, left]
                case ast.Name(name) if name in self._assigned:
                    if name not in followed:
                        followed.add(name)
                        # Later assignments are mostly for some platform alone.
                        pending += reversed([self._assigned[name][0], *self._added[name]])
                case _:
                    found.append(node)
        return found

    def values(self, keyword: str) -> list[object]:
        """The literal values of a keyword in any call.

        Scripts often gather the arguments of `setup()` in a `dict()`.
        """
        return [value for call in self._calls if (value := self._literal(_keyword(call, keyword)))]

    def searched_folders(self) -> list[object]:
        """The folder that each call of `find_packages` is given."""
        searches = (call for call in self._calls if _called(call) in ("find_packages", "find_namespace_packages"))
        return [self._literal(call.args[0] if call.args else _keyword(call, "where")) for call in searches]

    def _literal(self, node: ast.expr | None, is_nested: bool = False) -> object:
        """The value of a constant, a list of them, or a dictionary of those. None for anything else."""
        if isinstance(node, ast.Name) and node.id in self._assigned:
            node = self._assigned[node.id][-1]
        match node:
            case ast.Dict(keys, values) if not is_nested:
                return {
                    key.value: self._literal(value, is_nested=True)
                    for key, value in zip(keys, values, strict=True)
                    if isinstance(key, ast.Constant)
                }
            case ast.List(items) | ast.Tuple(items):
                return [item.value for item in items if isinstance(item, ast.Constant)]
            case ast.Constant(constant):
                return constant
        return None


def _strings(nodes: Iterable[ast.AST]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _called(call: ast.Call) -> str | None:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", None)


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
