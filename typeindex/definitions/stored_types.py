"""Reads stored types back into trees."""

from collections.abc import Callable, Iterable, Mapping

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.variants import HeldModules
from typeindex.model.types import NAMED, Type


class TypeLoader:
    """Loads types by their ids, each once."""

    def __init__(self, held: HeldModules, on_names: Callable[[Iterable[str]], None]) -> None:
        """`on_names` is told the names that newly loaded types mention, which are likely to be looked up next."""
        self._held, self._on_names = held, on_names
        self._known: dict[int, Type] = {}

    def get(self, type_id: int | None) -> Type | None:
        if type_id is None:
            return None
        return self._known.get(type_id) or self.load([type_id])[type_id]

    def load(self, type_ids: Iterable[int | None]) -> Mapping[int, Type]:
        """Gives these types by their ids, among those that were loaded before."""
        nodes: dict[int, tuple[str, str, list[int]]] = {}
        pending = {type_id for type_id in type_ids if type_id is not None and type_id not in self._known}
        while pending:
            query = select(t.type_.c.id, t.type_.c.kind, t.type_.c.name, t.type_arg.c.arg_id)
            query = query.outerjoin(t.type_arg, t.type_arg.c.type_id == t.type_.c.id).order_by(t.type_arg.c.position)
            rows = self._held.rows(query.where(among(t.type_.c.id, pending)))
            for type_id, kind, name, arg_id in rows:
                args = nodes.setdefault(type_id, (kind, name, []))[2]
                if arg_id is not None:
                    args.append(arg_id)
            pending = {row[3] for row in rows if row[3] is not None} - nodes.keys() - self._known.keys()

        def build(type_id: int) -> Type:
            if type_id not in self._known:
                kind, name, args = nodes[type_id]
                self._known[type_id] = Type(kind, name, tuple(map(build, args)))
            return self._known[type_id]

        for type_id in nodes:
            build(type_id)
        self._on_names(name for kind, name, _ in nodes.values() if kind == NAMED)
        return self._known
