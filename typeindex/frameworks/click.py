"""click: commands, and the groups that they are in."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.project import last_name
from typeindex.frameworks.reader import Reader, entry_point
from typeindex.frameworks.syntax import Definition, Expr, outermost
from typeindex.model.entry_points import DISPATCH, Edge, EdgeKind, EntryKind, Finding

_PACKAGES: Final = ("click", "rich_click", "asyncclick", "cloup", "flask")
_DEEPEST: Final = 6


def find(reader: Reader) -> Iterator[Finding]:
    if reader.project.packages.isdisjoint(_PACKAGES):
        return
    commands = _commands(reader)
    names = {name: reader.text(it.argument(0, "name")) or command_name(name) for name, (_, it) in commands.items()}
    groups: dict[str, list[tuple[str, str, Expr]]] = defaultdict(list)
    """The groups that each command is in, each with the command's name there and the place that says so."""
    for fullname, (_, decorator) in commands.items():
        if decorator.receiver and (group := decorator.receiver.name) and not _is_module(decorator.receiver):
            groups[fullname].append((group, names[fullname], decorator))
    for call in reader.calls("add_command"):
        for given in reader.values(call.argument(0, "cmd")):
            if call.receiver and call.receiver.name and given.name in commands:
                name = reader.text(call.argument(1, "name")) or names[given.name]
                groups[given.name].append((call.receiver.name, name, call))

    def paths(fullname: str, depth: int = 0) -> list[str]:
        """The words that lead to a command."""
        outer = groups.get(fullname, []) if depth < _DEEPEST else []
        found = [f"{path} {name}".strip() for group, name, _ in outer for path in paths(group, depth + 1)]
        return found or [names.get(fullname, "")]

    for fullname, (function, decorator) in commands.items():
        for path in paths(fullname):
            yield from entry_point(fullname, EntryKind.COMMAND, path, decorator, function)
        for group, _, place in groups.get(fullname, ()):
            yield Edge(place.module, outermost(group), fullname, DISPATCH, place.line, is_certain=False)
            if group in commands:
                yield Edge(place.module, fullname, group, EdgeKind.INJECTION, place.line)


def command_name(fullname: str) -> str:
    """The name that a function has as a command, unless it is given another."""
    return last_name(fullname).lower().replace("_", "-")


def _is_module(expr: Expr) -> bool:
    return expr.name in _PACKAGES or expr.name.endswith(".decorators")


def _commands(reader: Reader) -> dict[str, tuple[Definition, Expr]]:
    """The function and the decorator of each command and group, by its full name."""
    candidates = list(reader.decorated("command", "group"))
    groups = {function.fullname for function, decorator in candidates if decorator.word == "group"}

    def is_click(decorator: Expr) -> bool:
        if decorator.package in _PACKAGES or (decorator.receiver and decorator.receiver.name in groups):
            return True
        if reader.is_method_of(decorator, ("typer",)):
            return False
        imports = (each.imported for each in decorator.source.module.code.imports or ())
        is_unknown = reader.is_on_unknown(decorator) and any(name in _PACKAGES for name in imports)
        return is_unknown or reader.is_method_of(decorator, _PACKAGES)

    return {function.fullname: (function, decorator) for function, decorator in candidates if is_click(decorator)}
