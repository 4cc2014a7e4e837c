"""Tells a project's uses of another project's package from the uses of its own package of the same name.

Many projects have a package `app`. All the uses under such a name are read once, and sorted out here, so that the cost
does not grow with the square of their number.
"""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from sqlalchemy import ColumnElement

from typeindex.db.sql import among
from typeindex.model.paths import PYTHON_SUFFIXES, is_package, is_within, nearest_module, top_package
from typeindex.quality.unused.codebases import Codebase, OwnModule, inside
from typeindex.query.scope.selection import FEW_MODULES


class PossibleUsers:
    """The codebases that may use the definitions of the judged ones."""

    def __init__(self, codebases: Mapping[int, Codebase], judged_ids: Set[int]) -> None:
        self.codebases = codebases
        self._module_names = {name for codebase in codebases.values() for name in codebase.modules}
        self._module_of: dict[str, str] = {}
        self._are_rivals: dict[tuple[int, int, str], bool] = {}
        judged_names = {name for snapshot_id in judged_ids for name in codebases[snapshot_id].modules}
        # A codebase that has its own module for each judged module's name can use none of the judged ones.
        relevant = [
            codebase
            for snapshot_id, codebase in codebases.items()
            if snapshot_id in judged_ids or not judged_names <= {module.name for module in codebase.walked}
        ]
        self.modules = [module for codebase in relevant for module in codebase.modules.values()]
        """The first-party modules that may name something judged."""
        self._are_all_relevant = len(relevant) == len(codebases)

    def names_inside(
        self, name: ColumnElement[Any], packages: Iterable[str], key: ColumnElement[Any], ids: Iterable[int | None]
    ) -> ColumnElement[bool]:
        """The SQL condition that a row of a possible user has a `name` inside the packages.

        `ids` are the values of the column `key` for `modules`. They spare reading the rows of other projects and of
        history.
        """
        is_relevant = among(key, set(ids) - {None})
        if len(self.modules) <= FEW_MODULES:
            return inside(name.concat(""), packages) & is_relevant  # It keeps the planners off the name's index.
        return inside(name, packages) if self._are_all_relevant else inside(name, packages) & is_relevant

    def means_its_own(self, module: OwnModule, name: str) -> bool:
        """Whether a name that the module writes is in a module that its own project has."""
        if name not in self._module_of:
            self._module_of[name] = nearest_module(name, self._module_names) or ""
        own = self.codebases[module.snapshot_id].modules
        home = own.get(self._module_of[name])
        if self._module_of[name] == name:
            # Its own folder without an `__init__`, or its own definition, can have the name of another's module.
            if home is not None and not home.path.endswith(PYTHON_SUFFIXES):
                return True
            home = home or own.get(name.rpartition(".")[0])
        return home is not None and home.code_set_id is not None

    def are_rivals(self, codebase: Codebase, module: OwnModule, name: str) -> bool:
        """Whether a module's project has another package than the codebase under the first part of a name.

        Two packages cannot be installed together if both have some module, other than an `__init__`.
        """
        key = (codebase.snapshot.snapshot_id, module.snapshot_id, top_package(name))
        if key not in self._are_rivals:
            other = self.codebases[module.snapshot_id]
            self._are_rivals[key] = any(
                other.has_namesake(each) and is_within(each.name, key[2]) and not is_package(each.path)
                for each in codebase.walked
            )
        return self._are_rivals[key]
