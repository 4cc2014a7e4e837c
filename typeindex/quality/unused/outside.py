"""The ways into a codebase from outside its code: entry points, decorators, `getattr`, a library's public names."""

import re
from collections.abc import Collection, Mapping, Set
from typing import Final

from sqlalchemy import Subquery, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import runtime
from typeindex.model.paths import PYTHON_SUFFIXES, is_test_module, is_within, parents, top_package
from typeindex.quality.unused.codebases import Codebase, grouped
from typeindex.query.scope.selection import Selection

_WRAPPERS: Final = {
    "abc": "abstractmethod abstractproperty abstractclassmethod abstractstaticmethod",
    "attr": "s attrs define frozen mutable dataclass",
    "attrs": "define frozen mutable",
    "builtins": "property staticmethod classmethod setter getter deleter",
    "contextlib": "contextmanager asynccontextmanager",
    "dataclasses": "dataclass",
    "enum": "unique verify property",
    "functools": "cache lru_cache cached_property wraps total_ordering singledispatch singledispatchmethod",
    "typing": "overload final no_type_check runtime_checkable dataclass_transform type_check_only",
    "typing_extensions": "overload final runtime_checkable dataclass_transform deprecated",
    "warnings": "deprecated",
}
"""The decorators that are known to hand a definition to nobody, by package."""
_BY_NAME: Final = ("builtins.getattr", "builtins.hasattr", "builtins.setattr")
_OWN_MODULE: Final = ("builtins.globals", "builtins.eval", "sys.modules")
"""The means by which a module gets at its own names."""
_OWN_SCOPE: Final = ("builtins.locals", "builtins.vars")
"""These do the same, but only outside a function."""
_CELERY_APP: Final = re.compile(r".+\.celery\w*\.\w+")
"""A name from the module in which a Django site makes its Celery app."""
_SETTINGS_LOADERS: Final = ("from_object", "from_pyfile", "from_envvar", "config_from_object")
"""The methods by which Flask and Celery read settings from a module or a class."""


def _is_wrapper(decorator: str | None, text: str) -> bool:
    if text.endswith((".setter", ".getter", ".deleter")):
        return True
    parts = (decorator or "").split(".")
    return parts[-1] in _WRAPPERS.get(parts[0], "").split()


def registered(selection: Selection, codebase: Codebase) -> set[str]:
    """The definitions under a decorator that is not known to be a plain wrapper."""
    c = t.decorator.c
    rows = selection.rows(select(c.fullname, c.decorator, c.text).where(among(c.set_id, codebase.code_set_ids)))
    return {fullname for fullname, decorator, text in rows if not _is_wrapper(decorator, text)}


def entry_points(selection: Selection, codebase: Codebase) -> set[str]:
    query = select(t.entry_point.c.path).where(t.entry_point.c.snapshot_id == codebase.snapshot.snapshot_id)
    return set(selection.connection.scalars(query))


def imported_modules(selection: Selection, codebase: Codebase, *, by_tests: bool = False) -> set[str]:
    """Finds the modules that a codebase's code imports, or else its tests. An import by a string does not count.

    A package is among them if a module outside it imports one inside it.
    """
    importers = grouped((it.import_set_id, it.name) for it in codebase.modules.values() if it.is_test == by_tests)
    c = t.import_.c
    query = select(c.set_id, c.imported).where(among(c.set_id, importers.keys() - {None}), ~c.is_dynamic)
    found = set()
    for set_id, imported in selection.rows(query):
        if imported in codebase.modules:
            found.add(imported)
            found.update(
                package for package in parents(imported) if not all(is_within(it, package) for it in importers[set_id])
            )
    return found


def star_imports(selection: Selection, codebase: Codebase) -> dict[str, set[str]]:
    """Finds the modules that each module outside the tests imports with a star."""
    c = t.source_runtime.c
    modules = grouped((each.source_set_id, each.name) for each in codebase.modules.values() if not each.is_test)
    query = select(c.set_id, c.name).where(among(c.set_id, modules.keys() - {None}), c.kind == runtime.STAR_IMPORT)
    return grouped((module, name) for set_id, name in selection.rows(query) for module in modules[set_id])


def with_star_imported(modules: Set[str], imports: Mapping[str, Set[str]]) -> dict[str, str]:
    """Adds the modules whose names they take with `import *`. Gives each with the one of `modules` that leads to it."""
    found = {module: module for module in modules}
    waiting = sorted(modules)
    while waiting:
        module = waiting.pop()
        for imported in sorted(imports.get(module, set()) - found.keys()):
            found[imported] = found[module]
            waiting.append(imported)
    return found


def unseen_code(selection: Selection, codebase: Codebase) -> dict[str, str]:
    """Finds, by top package, the path of a stub or of a lost module, whose code may use the rest of the package."""
    c = t.problem.c
    lost = select(c.module, c.path).where(c.snapshot_id == codebase.snapshot.snapshot_id, c.severity == "error")
    found = [(module, path) for module, path in selection.rows(lost) if module]
    found = [(module, path) for module, path in found if selection.scope.tests or not is_test_module(module, path)]
    found += [(module.name, module.path) for module in codebase.modules.values() if module.code_set_id is None]
    return {module.partition(".")[0]: path for module, path in sorted(found, reverse=True)}


def computed_lookups(codebase: Codebase) -> Subquery:
    """The calls of `getattr` whose name is no literal: their `id`, `set_id` and `line`, and the searched `type`."""
    call, first, second = t.call.c, t.call_argument.alias().c, t.call_argument.alias().c
    query = select(call.id, call.set_id, call.line, first.type).where(call.target == "builtins.getattr")
    query = query.where(among(call.set_id, codebase.code_set_ids), first.occurrence_id == call.id, first.position == 0)
    return query.where(second.occurrence_id == call.id, second.position == 1, second.value.is_(None)).subquery()


def searched_modules(selection: Selection, codebase: Codebase) -> set[str]:
    """Finds the modules whose names may be looked up by a computed text.

    Such a module looks into itself, as with `globals`. Or it is named in the line of a `getattr` on a module, or of
    another call that is given a module. The line must suffice, since a module's type does not say which module it is.
    """
    lookups, c = computed_lookups(codebase).c, t.occurrence.c
    query = select(c.target).where(c.set_id == lookups.set_id, c.line == lookups.line)
    query = query.where(lookups.type == "types.ModuleType")
    call, argument = t.call.c, t.call_argument.c
    given = select(c.target).where(among(call.set_id, codebase.code_set_ids_without_tests))
    given = given.where(argument.occurrence_id == call.id, argument.type == "types.ModuleType")
    given = given.where(c.set_id == call.set_id, c.line == call.line, func.coalesce(call.target, "").not_in(_BY_NAME))
    at_top_level = among(c.target, _OWN_SCOPE) & among(c.user_fullname, codebase.modules)
    looking = select(c.set_id).where(among(c.target, _OWN_MODULE) | at_top_level)
    set_ids = set(selection.connection.scalars(looking.where(among(c.set_id, codebase.code_set_ids))))
    callers = {module.name for module in codebase.walked if module.code_set_id in set_ids}
    named = {*selection.connection.scalars(query), *selection.connection.scalars(given)}
    return callers | (codebase.modules.keys() & named)


def modules_loading_settings(selection: Selection, codebase: Codebase) -> set[str]:
    c = t.occurrence.c
    query = select(c.set_id).where(among(c.name, _SETTINGS_LOADERS), among(c.set_id, codebase.code_set_ids))
    set_ids = set(selection.connection.scalars(query))
    return {module.name for module in codebase.walked if module.code_set_id in set_ids}


def library_packages(
    selection: Selection, codebase: Codebase, used_elsewhere: Collection[str], entry_paths: Collection[str]
) -> set[str]:
    """The top packages whose public names are meant for others.

    They were scanned as installed, or another project uses them, or their outermost module offers names: it has
    `__all__`, or re-exports a definition. An application's `__init__.py` does neither, or holds one of the
    entry points, `entry_paths`, and imports names for its sake, or offers only its Celery app, as Celery advises.
    """
    if codebase.snapshot.is_library:
        return codebase.packages
    files = {name: m for name, m in codebase.modules.items() if m.path.endswith(PYTHON_SUFFIXES) and not m.is_test}
    outermost = [m for name, m in files.items() if not any(parent in files for parent in parents(name))]
    offering = {module.name for module in outermost if module.has_all}
    c = t.public_path.c
    programs = {path.rpartition(".")[0] for path in entry_paths}
    set_ids = {m.name_set_id for m in outermost if "__init__." in m.path and m.name not in programs}
    paths = selection.rows(select(c.path, c.target).where(among(c.set_id, set_ids)))
    reexports = grouped((top_package(path), target) for path, target in paths if path != target)
    offering |= reexports.keys()
    offering -= {package for package, targets in reexports.items() if all(map(_CELERY_APP.fullmatch, targets))}
    return {name.partition(".")[0] for name in (*offering, *used_elsewhere)} & codebase.packages
