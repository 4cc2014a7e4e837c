"""What a `setup.py` says in so many words. It is parsed, and never run."""

import ast
from pathlib import Path
from typing import Self

from typeindex.source.bindings import parse
from typeindex.source.files import read_regular


class SetupScript:
    """The calls in a script, and the variables that their arguments may name. What is computed is left out."""

    def __init__(self, content: bytes) -> None:
        """Raises what `ast.parse` does."""
        self._assigned: dict[str, list[ast.expr]] = {}
        self._calls: list[ast.Call] = []
        for node in ast.walk(parse(content)):
            if isinstance(node, ast.Call):
                self._calls.append(node)
            elif isinstance(node, ast.Assign):
                for name in (target.id for target in node.targets if isinstance(target, ast.Name)):
                    self._assigned.setdefault(name, []).append(node.value)

    @classmethod
    def of_file(cls, file: Path) -> Self:
        """A missing or damaged script says nothing."""
        try:
            return cls(read_regular(file) or b"")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return cls(b"")

    def strings(self, argument: str) -> list[str]:
        """Those in the lists, sums, variables and dictionary values of an argument of `setup()`."""
        given = [value for call in self._calls if _called(call) == "setup" and (value := _keyword(call, argument))]
        found, followed = [], set()
        pending = given[-1:]
        while pending:
            match pending.pop():
                case ast.Constant(str(text)):
                    found.append(text)
                case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                    pending += reversed(items)
                case ast.BinOp(ast.List() | ast.Name() | ast.BinOp() as left, ast.Add(), right):
                    pending += [right, left]
                case ast.Name(name) if name not in followed:
                    followed.add(name)
                    pending += self._assigned.get(name, [])[:1]  # Later ones are mostly for some platform alone.
        return found

    def values(self, keyword: str) -> list[object]:
        """Of this keyword in any call, since scripts often gather the arguments of `setup()` in a `dict()`."""
        return [value for call in self._calls if (value := self._literal(_keyword(call, keyword)))]

    def searched_folders(self) -> list[object]:
        """What `find_packages` is given."""
        searches = (call for call in self._calls if _called(call) in ("find_packages", "find_namespace_packages"))
        return [self._literal(call.args[0] if call.args else _keyword(call, "where")) for call in searches]

    def _literal(self, node: ast.expr | None, is_nested: bool = False) -> object:
        """A constant, a list of them, or a dictionary of those."""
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


def _called(call: ast.Call) -> str | None:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", None)


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
