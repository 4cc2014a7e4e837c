"""The ways into a codebase from outside its code: entry points, registering decorators, a library's public names."""

from collections.abc import Collection
from typing import Final

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.quality.unused.codebases import Codebase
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


def imported_modules(selection: Selection, codebase: Codebase) -> set[str]:
    """Those that its own code imports, tests apart."""
    set_ids = {module.import_set_id or t.EMPTY_SET for module in codebase.modules.values() if not module.is_test}
    return set(selection.connection.scalars(select(t.import_.c.imported).where(among(t.import_.c.set_id, set_ids))))


def library_packages(selection: Selection, codebase: Codebase, used_elsewhere: Collection[str]) -> set[str]:
    """The top packages whose public names are meant for others.

    They were scanned as installed, or another project uses them, or their outermost module offers names: it has
    `__all__`, or re-exports a definition. An application's `__init__.py` does neither.
    """
    if codebase.snapshot.is_library:
        return codebase.packages
    files = {name: m for name, m in codebase.modules.items() if m.path.endswith((".py", ".pyi")) and not m.is_test}
    outermost = [m for name, m in files.items() if not any(parent in files for parent in parents(name))]
    offering = {module.name for module in outermost if module.has_all}
    c = t.public_path.c
    set_ids = {module.name_set_id for module in outermost if "__init__." in module.path}
    for path, target in selection.rows(select(c.path, c.target).where(among(c.set_id, set_ids))):
        if path != target:
            offering.add(path)
    return {name.partition(".")[0] for name in (*offering, *used_elsewhere)} & codebase.packages


def parents(name: str) -> list[str]:
    """`a` and `a.b`, for `a.b.c`."""
    return [name[:place] for place, character in enumerate(name) if character == "."]
