"""Follows a name to its definition among the stored modules of a snapshot that is not linked yet."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select

from typeindex.analysis.reexports import follow_reexports
from typeindex.db import tables as t


@dataclass
class _Names:
    """One module's, by full name."""

    kinds: dict[str, str]
    targets: dict[str, str | None]
    mros: dict[str, list[str]]
    metaclasses: dict[str, str | None]


class Definitions:
    """Loads a module's names when one of them is first asked for."""

    def __init__(self, connection: Connection, module_ids: Mapping[str, int]) -> None:
        self._connection = connection
        self._module_ids = module_ids
        self._loaded: dict[str, _Names] = {}
        self._resolved: dict[str, str | None] = {}

    def module_of(self, name: str) -> str | None:
        return next(self._modules_above(name), None)

    def kind(self, fullname: str) -> str | None:
        return next((names.kinds[fullname] for names in self._around(fullname) if fullname in names.kinds), None)

    def mro(self, fullname: str) -> list[str]:
        """Empty unless it is a class."""
        return next((names.mros[fullname] for names in self._around(fullname) if fullname in names.mros), [])

    def is_missing_import(self, name: str) -> bool:
        return any(names.targets.get(name, name) is None for names in self._around(name))

    def resolve(self, name: str) -> str | None:
        """The full name of the module or definition, through re-exports and base classes."""
        if name not in self._resolved:
            self._resolved[name] = None  # Ends a circle of re-exports.
            self._resolved[name] = self._bound(name) or self._inherited(name)
        return self._resolved[name]

    def first_in(self, classes: list[str], member: str) -> str | None:
        return next(filter(None, (self._bound(f"{owner}.{member}") for owner in classes)), None)

    def _bound(self, name: str) -> str | None:
        if name in self._module_ids or self.kind(name):
            return name
        end = follow_reexports(name, self._target, self._module_ids.__contains__).name
        return None if end == name else self.resolve(end) or end

    def _target(self, name: str) -> str | None:
        return None if self.kind(name) else next(filter(None, (n.targets.get(name) for n in self._around(name))), None)

    def _inherited(self, name: str) -> str | None:
        owner, _, member = name.rpartition(".")
        metaclass = next(filter(None, (names.metaclasses.get(owner) for names in self._around(owner))), "")
        return self.first_in([*self.mro(owner), *self.mro(metaclass)], member)

    def _modules_above(self, name: str) -> Iterator[str]:
        while name:
            if name in self._module_ids:
                yield name
            name = name.rpartition(".")[0]

    def _around(self, name: str) -> Iterator[_Names]:
        for module in self._modules_above(name.rpartition(".")[0]):
            if module not in self._loaded:
                self._loaded[module] = self._load(self._module_ids[module])
            yield self._loaded[module]

    def _load(self, module_id: int) -> _Names:
        symbol, ref, class_, step = t.symbol.c, t.cross_ref.c, t.class_.c, t.mro.c
        rows = self._connection.execute
        symbols = rows(select(symbol.fullname, symbol.kind).where(symbol.module_id == module_id)).all()
        references = rows(select(ref.fullname, ref.target).where(ref.module_id == module_id)).all()
        names = _Names(
            {row.fullname: row.kind for row in symbols},
            {row.fullname: row.target for row in references},
            defaultdict(list),
            {},
        )
        steps = select(class_.fullname, class_.metaclass, step.ancestor).join(t.mro, step.class_id == class_.id)
        for fullname, metaclass, ancestor in rows(steps.where(class_.module_id == module_id).order_by(step.position)):
            names.mros[fullname].append(ancestor)
            names.metaclasses[fullname] = metaclass
        return names
