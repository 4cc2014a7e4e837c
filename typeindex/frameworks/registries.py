"""The ways in which plain Python keeps code for later: in variables, class bodies, registries and behind `getattr`."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Final

from typeindex.frameworks.project import Module, Project, last_name, meaning, owner_of
from typeindex.frameworks.syntax import LOCALS
from typeindex.model.code import Occurrence
from typeindex.model.entry_points import ANY_MEMBER, Edge, EdgeKind, Finding, Span, SpanKind
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import top_package

_STORING: Final = re.compile(
    r"__setitem__|append|extend|update|insert|setdefault|(add|register|connect|subscribe|listen|on|set)([_A-Z].*)?"
)
"""The names of the methods that keep what they are given."""
_PLAIN_PACKAGES: Final = ("builtins", "typing", "typing_extensions", "abc", "contextlib", "dataclasses", "enum")
"""The packages whose decorators and base classes register nothing."""


def find(project: Project, started: Collection[str]) -> Iterator[Finding]:
    """`started` are the entry points, whose decorators are already understood."""
    stores = _stores(project)
    named = {
        each.target
        for module in project.modules.values()
        if not module.is_test
        for each in module.code.occurrences
        if each.role not in ("import", "listed")
    }
    for module in project.modules.values():
        yield from _spans(project, module)
        yield from _stored(project, module, stores)
        yield from _registered(project, module, stores, started)
        if not module.is_test:
            yield from _found_by_library(project, module, named, started)
    yield from _subclass_registries(project, stores)
    yield from _computed_names(project)


def _spans(project: Project, module: Module) -> Iterator[Span]:
    """The variables, classes and decorators in which the module's top level names something."""
    lines = [
        each.line
        for each in module.code.occurrences
        if each.user_fullname == module.name
        and (each.role in ("call", "read", "decorator") or (each.role == "annotation" and each.target in project.kinds))
    ]
    ranges: dict[tuple[str, str, int], int] = {}
    for each in module.code.decorations:
        if LOCALS not in each.fullname:
            ranges.setdefault((each.fullname, SpanKind.DECORATORS, each.definition_line - 1), each.line)
    source = module.read()
    text = source.splitlines() if b"lambda" in source else []
    for fullname, symbol in module.symbols.items():
        if project.is_class(fullname):
            ranges[fullname, SpanKind.CLASS, symbol.end_line] = symbol.line
        elif not symbol.defs:
            has_lambda = any(b"lambda" in line for line in text[symbol.line - 1 : symbol.end_line])
            ranges[fullname, SpanKind.LAMBDA if has_lambda else SpanKind.VARIABLE, symbol.end_line] = symbol.line
    for (owner, kind, last), first in ranges.items():
        if bisect_left(lines, first) < bisect_left(lines, last + 1):
            yield Span(module.name, owner, kind, module.name, first, last)


def _lines(module: Module) -> Iterator[list[Occurrence]]:
    return (list(line) for _, line in groupby(module.code.occurrences, attrgetter("line")))


def _written(project: Project, line: list[Occurrence]) -> str | None:
    """The variable of a module or a class in which a line stores something, or the method that it replaces."""
    for each in line:
        if each.role == "write" and project.is_function(each.target or "") and each.receiver_type:
            return each.target if each.receiver_type.startswith(("type[", "Callable[")) else None
        if project.kinds.get(each.target or "") in (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE):
            is_shared = each.receiver_type is None or each.receiver_type.startswith("type[")
            following = (other.name for other in line if other.col >= each.col and other is not each)
            is_stored = each.role == "write" or any(map(_STORING.fullmatch, following))
            return each.target if is_shared and is_stored else None
    return None


def _stores(project: Project) -> dict[str, set[str]]:
    """The shared variables in which each function stores something."""
    stores = defaultdict(set)
    for module in project.modules.values():
        for line in _lines(module):
            if line[0].user_fullname != module.name and (variable := _written(project, line)):
                stores[line[0].user_fullname].add(variable)
    return stores


def _stored(project: Project, module: Module, stores: Mapping[str, set[str]]) -> Iterator[Edge]:
    """The functions and classes that a statement puts into a variable, itself or through a function that it calls.

    A statement is taken to go on while the lines are indented further.
    """
    holders: set[str] = set()
    start: Occurrence | None = None
    for line in _lines(module):
        first = line[0]
        if not (holders and start and first.col > start.col and first.user_fullname == start.user_fullname):
            variable = _written(project, line) or ""
            is_definition = variable in module.symbols and module.symbols[variable].line == first.line
            holders = {it for each in line if each.role == "call" for it in stores.get(each.target or "", ())}
            holders |= {variable} if variable and not is_definition else set()
            start = first
        for each in line if holders else ():
            name = each.target or ""
            is_kept = project.is_class(name) or (each.role == "read" and project.is_function(name))
            if is_kept and each.role in ("read", "call"):
                yield from (Edge(module.name, it, name, EdgeKind.REFERENCE, each.line, False) for it in sorted(holders))


def _registered(
    project: Project, module: Module, stores: Mapping[str, set[str]], started: Collection[str]
) -> Iterator[Edge]:
    """What a decorator may keep: in its object, as `@hooks.add` does, or in a variable that it fills."""
    occurrences = module.code.occurrences
    for each in module.code.decorations:
        if each.occurrence is None or each.fullname in started or LOCALS in each.fullname:
            continue
        decorator, before = occurrences[each.occurrence], occurrences[each.occurrence - 1]
        holders = set(stores.get(decorator.target or "", ()))
        if (before.line, before.end_col + 1) == (decorator.line, decorator.col) and before.target in project.kinds:
            holders.add(meaning(before))
        for holder in sorted(holders):
            yield Edge(module.name, holder, each.fullname, EdgeKind.REFERENCE, each.line, is_certain=False)


def _subclass_registries(project: Project, stores: Mapping[str, set[str]]) -> Iterator[Edge]:
    """The subclasses that `__subclasses__()` gives, or that `__init_subclass__` stores in a variable."""
    holders = [
        (variable, owner_of(function))
        for function, variables in stores.items()
        if last_name(function) == "__init_subclass__"
        for variable in variables
    ]
    for _, _, call in project.sites("__subclasses__"):
        named = re.findall(r"[\w.]+", call.receiver_type or "")
        base = next((each for each in reversed(named) if project.is_class(each)), owner_of(call.user_fullname))
        holders.append((call.user_fullname, base))
    for holder, base in holders:
        for subclass in project.descendants.get(base, ()):
            if (module := project.module_of(subclass)) and subclass in module.symbols:
                yield Edge(module.name, holder, subclass, EdgeKind.REFERENCE, module.symbols[subclass].line, False)


def _found_by_library(
    project: Project, module: Module, named: Collection[str | None], started: Collection[str]
) -> Iterator[Edge]:
    """The definitions that no code names, and that a library may find by their decorator or their base class."""
    decorated = {
        each.fullname
        for each in module.code.decorations
        if top_package(each.decorator or "") not in _PLAIN_PACKAGES and owner_of(each.fullname) == module.name
    }
    for fullname, symbol in module.symbols.items():
        if fullname not in named and fullname not in started:
            bases = project.lineage(fullname)[1:] if project.is_class(fullname) else []
            if fullname in decorated or any(top_package(base) not in _PLAIN_PACKAGES for base in bases):
                yield Edge(module.name, module.name, fullname, EdgeKind.REFERENCE, symbol.line, is_certain=False)


def _computed_names(project: Project) -> Iterator[Edge]:
    """What `getattr`, `globals` and their like may give: the members of a name, or any of a class or a module."""
    for module, number, call in project.sites("methodcaller", "attrgetter"):
        if (member := last_name(module.string(number, 0) or "")).isidentifier():
            yield Edge(module.name, call.user_fullname, f"{ANY_MEMBER}.{member}", EdgeKind.REFERENCE, call.line, False)
    for module, number, call in project.sites("getattr", "globals"):
        if not meaning(call).startswith("builtins."):
            continue
        subject, name = module.argument(number, 0), module.string(number, 1)
        type_ = ((subject and subject.type) or "").removeprefix("type[").partition("[")[0].rstrip("]")
        if last_name(meaning(call)) == "globals":
            callee = f"{module.name}.{ANY_MEMBER}"
        elif name is not None:
            callee = f"{ANY_MEMBER}.{name}" if name.isidentifier() else ""
        elif type_ == "types.ModuleType":
            following = (each.target for each in module.code.occurrences[number + 1 : number + 4])
            named = [each for each in following if each in project.modules]
            callee = f"{named[-1] if named else module.name}.{ANY_MEMBER}"
        else:
            owner = type_ if "." in type_ else owner_of(call.user_fullname)
            callee = f"{owner}.{ANY_MEMBER}" if project.is_class(owner) else ""
        if callee:
            yield Edge(module.name, call.user_fullname, callee, EdgeKind.REFERENCE, call.line, is_certain=False)
