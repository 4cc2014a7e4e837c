"""Typer: commands, and the applications that they are in."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.click import command_name
from typeindex.frameworks.reader import Reader, entry_point
from typeindex.frameworks.routers import Mount, Mounts
from typeindex.frameworks.syntax import Expr, outermost
from typeindex.model.entry_points import DISPATCH, Edge, EdgeKind, EntryKind, Finding

_PACKAGES: Final = ("typer",)


def find(reader: Reader) -> Iterator[Finding]:
    if "typer" not in reader.project.packages:
        return
    mounts = Mounts(reader, "add_typer")
    found = [pair for pair in reader.decorated("command", "callback") if reader.is_method_of(pair[1], _PACKAGES)]
    callbacks: dict[Expr, list[str]] = defaultdict(list)
    for function, decorator in found:
        for app in reader.values(decorator.receiver) if decorator.word == "callback" else ():
            callbacks[app].append(function.fullname)
    for app in reader.calls("Typer", package="typer"):
        callbacks[app] += [function.fullname for function in reader.definitions_of(app.argument(None, "callback"))]
    for function, decorator in found:
        fullname, module, line = function.fullname, decorator.module, decorator.line
        is_command = decorator.word == "command"
        name = (reader.text(decorator.argument(0, "name")) or command_name(fullname)) if is_command else ""
        for chain in mounts.chains(decorator.receiver):
            words = " ".join(filter(None, (*(_name(reader, mount) for mount in chain), name)))
            yield from entry_point(fullname, EntryKind.COMMAND, words, decorator, function)
            for callback in (each for mount in chain for each in callbacks.get(mount.router, ()) if each != fullname):
                yield Edge(module, fullname, callback, EdgeKind.INJECTION, line)
            apps = (call.receiver for call in (decorator, *(mount.call for mount in chain)) if call)
            for holder in (app.name for app in apps if app and app.name):
                yield Edge(module, outermost(holder), fullname, DISPATCH, line, is_certain=False)
    for call in reader.calls("run", package="typer"):
        for function in reader.definitions_of(call.argument(0, "function")):
            yield from entry_point(
                function.fullname, EntryKind.COMMAND, command_name(function.fullname), call, function
            )


def _name(reader: Reader, mount: Mount) -> str:
    """The word that selects an application within another."""
    return reader.text(mount.call and (mount.call.argument(None, "name") or mount.router.argument(None, "name")))
