"""click: commands, and the groups that they are in."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from typeindex.frameworks import flask
from typeindex.frameworks.project import last_name
from typeindex.frameworks.reader import Reader, entry_point
from typeindex.frameworks.syntax import LOCALS, Definition, Expr, outermost
from typeindex.model.entry_points import DISPATCH, Edge, EdgeKind, EntryKind, Finding

_PACKAGES: Final = ("click", "rich_click", "asyncclick", "cloup", "flask")
_GROUP_CLASSES: Final = ("Group", "AppGroup")
_MOST_PATHS: Final = 100
_NEW_IN_8_2: Final = "click.exceptions.NoArgsIsHelpError"
"""Tells the releases of click that drop an ending such as `_command` from a function's name."""


def find(reader: Reader) -> Iterator[Finding]:
    if not reader.project.packages.isdisjoint(_PACKAGES):
        yield from _Tree(reader).findings()


def command_name(fullname: str) -> str:
    """The name that a function has as a command, unless it is given another."""
    return last_name(fullname).lower().replace("_", "-")


class _Membership(NamedTuple):
    """A command's place in a group."""

    group: Expr
    """The expression that names the group."""
    name: str
    """The command's name in that group, if it is not its own."""
    place: Expr


class _Tree:
    """The commands and groups of a project. Each is known by the decorator or the call that makes it."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._functions = _commands(reader)
        self._decorators: dict[str, list[Expr]] = defaultdict(list)
        self._memberships: dict[Expr, list[_Membership]] = defaultdict(list)
        self._paths: dict[Expr, list[str]] = {}
        for decorator, function in self._functions.items():
            self._decorators[function.fullname].append(decorator)
            if decorator.receiver and not _is_module(decorator.receiver):
                self._memberships[decorator].append(_Membership(decorator.receiver, "", decorator))
        for call in reader.calls("add_command"):
            if call.receiver:
                self._add(call.argument(0, "cmd"), call.receiver, reader.text(call.argument(1, "name")), call)
        for group in (*self._functions, *reader.calls(*_GROUP_CLASSES, package="click")):
            listed = group.argument(None, "commands")
            for name, command in reader.entries(listed) or [("", each) for each in reader.items(listed)]:
                self._add(command, group, name, group)
        definitions = reader.project.definitions
        is_older = definitions.class_("click.core.Command") and not definitions.class_(_NEW_IN_8_2)
        self._drops_endings = not is_older

    def _add(self, command: Expr | None, group: Expr, name: str, place: Expr) -> None:
        for each in self._makers(command):
            if each.source.module.is_test or not place.source.module.is_test:
                self._memberships[each].append(_Membership(group, name, place))

    def _makers(self, expr: Expr | None) -> list[Expr]:
        """The decorators and calls that make what an expression names."""
        return [each for value in self._reader.values(expr) for each in self._decorators.get(value.name, [value])]

    def findings(self) -> Iterator[Finding]:
        for decorator, function in self._functions.items():
            fullname = function.fullname
            for path in self._paths_to(decorator):
                yield from entry_point(fullname, EntryKind.COMMAND, path, decorator, function)
            for group, _, place in self._memberships.get(decorator, ()):
                outer = self._function_names(group)
                for holder in filter(None, outer or [group.name]):
                    yield Edge(place.module, outermost(holder), fullname, DISPATCH, place.line, is_certain=False)
                yield from (Edge(place.module, fullname, each, EdgeKind.INJECTION, place.line) for each in outer)
        for function, decorator in self._reader.decorated("result_callback"):
            for name in self._function_names(decorator.receiver):
                yield Edge(decorator.module, name, function.fullname, EdgeKind.INJECTION, decorator.line)

    def _function_names(self, group: Expr | None) -> list[str]:
        """The full names of the functions that a group is made of."""
        return [self._functions[each].fullname for each in self._makers(group) if each in self._functions]

    def _paths_to(self, command: Expr) -> list[str]:
        """The words that lead to a command or a group."""
        if command not in self._paths:
            self._paths[command] = own = [self._name(command)]  # Groups may be put into each other.
            found = (
                f"{path} {name or own[0]}".strip()
                for group, name, _ in self._memberships.get(command, ())
                for outer in self._makers(group)
                for path in self._paths_to(outer)
            )
            self._paths[command] = list(dict.fromkeys(found))[:_MOST_PATHS] or own
        return self._paths[command]

    def _name(self, command: Expr) -> str:
        reader = self._reader
        if command in self._functions:
            name = command_name(self._functions[command].fullname)
            name = re.sub(r"(?<=.)-(command|cmd|group|grp)$", "", name) if self._drops_endings else name
            return reader.text(command.argument(0, "name")) or name
        if command.is_call:
            return reader.text(command.argument(0, "name")) if reader.is_instance(command, _PACKAGES) else ""
        # A parameter that nothing known fills, as in a plugin's hook, stands for words that are unknown.
        return reader.text(command) if LOCALS in command.name else flask.command_group(reader, command)


def _is_module(expr: Expr) -> bool:
    return expr.name in _PACKAGES or expr.name.endswith(".decorators")


def _commands(reader: Reader) -> dict[Expr, Definition]:
    """The function of each command and group, by its decorator."""
    candidates = list(reader.decorated("command", "group"))
    groups = {function.fullname for function, decorator in candidates if decorator.word == "group"}

    def is_click(decorator: Expr) -> bool:
        if decorator.package in _PACKAGES or any(each.name in groups for each in reader.values(decorator.receiver)):
            return True
        if reader.is_method_of(decorator, ("typer",)):
            return False
        imports = (each.imported for each in decorator.source.module.code.imports or ())
        is_unknown = reader.is_on_unknown(decorator) and any(name in _PACKAGES for name in imports)
        return is_unknown or reader.is_method_of(decorator, _PACKAGES)

    return {decorator: function for function, decorator in candidates if is_click(decorator)}
