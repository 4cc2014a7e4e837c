"""Tells what other projects say of a package from what they say of their own package of the same name.

Many projects have a package `app`. All that is said under such a name is read once, and sorted out here, so that the
cost does not grow with the square of their number.
"""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from sqlalchemy import ColumnElement

from typeindex.db.sql import among
from typeindex.model.paths import parents
from typeindex.quality.unused.codebases import Codebase, OwnModule, inside
from typeindex.query.scope.selection import FEW_MODULES


class Neighbours:
    """The codebases whose uses count, around those that are judged."""

    def __init__(self, codebases: Mapping[int, Codebase], judged_ids: Set[int]) -> None:
        self.codebases = codebases
        self._module_names = {name for codebase in codebases.values() for name in codebase.modules}
        self._homes: dict[str, str] = {}
        judged_names = {name for snapshot_id in judged_ids for name in codebases[snapshot_id].modules}
        # One that has its own module for each judged name can mean none of them.
        heard = [
            codebase
            for snapshot_id, codebase in codebases.items()
            if snapshot_id in judged_ids or not judged_names <= {module.name for module in codebase.walked}
        ]
        self.modules = [module for codebase in heard for module in codebase.modules.values()]
        """The first-party modules that may name something judged."""
        self._hears_all = len(heard) == len(codebases)

    def is_heard_inside(
        self, name: ColumnElement[Any], packages: Iterable[str], key: ColumnElement[Any], ids: Iterable[int | None]
    ) -> ColumnElement[bool]:
        """The name is inside the packages. `ids` come from `modules`, and spare the rows of others and of history."""
        is_heard = among(key, set(ids) - {None})
        if len(self.modules) <= FEW_MODULES:
            return inside(name.concat(""), packages) & is_heard  # It keeps the planners off the name's index.
        return inside(name, packages) if self._hears_all else inside(name, packages) & is_heard

    def means_its_own(self, module: OwnModule, name: str) -> bool:
        """The name is in a module that this one's project has itself."""
        if name not in self._homes:
            self._homes[name] = next((path for path in (name, *parents(name)[::-1]) if path in self._module_names), "")
        home = self.codebases[module.snapshot_id].modules.get(self._homes[name])
        return home is not None and home.code_set_id is not None
