"""Names the missing package behind a slot's Any. The cache does not, but the outlines and their imports do."""

from collections.abc import Mapping, Sequence
from typing import Final

from typeindex.analysis import slots
from typeindex.analysis.reexports import follow_reexports
from typeindex.ingest.draft import StoredModule
from typeindex.model.outline import ModuleOutline
from typeindex.model.paths import parents

_MOST_DOTS: Final = 50
"""A circle of imports can make a path longer at each step, and so never repeat it."""


class MissingPackages:
    """Follows paths through the import statements of a snapshot's outlines, to the modules that mypy did not find."""

    def __init__(self, modules: Sequence[StoredModule], outlines: Mapping[str, ModuleOutline]) -> None:
        self._modules = {stored.name for stored in modules}
        self._outlines = outlines
        metas = (stored.selected.entry.meta for stored in modules)
        suppressed = {item.imported for meta in metas if meta for item in meta.imports if item.is_suppressed}
        self._lacking = suppressed - self._modules

    def first_behind(self, paths: Sequence[str]) -> str | None:
        """Through the modules that only pass a name on, as a `compat` module does."""
        for path in paths:
            end = follow_reexports(path, self._imported_as, self._missing_part).name
            if missing := self._missing_part(end):
                return slots.missing_package(missing, self._modules)
        return None

    def _imported_as(self, path: str) -> str | None:
        """`app.np.ndarray` is `numpy.ndarray`, if `app` imports that as `np`."""
        owner = next((part for part in reversed(parents(path)) if part in self._modules), "")
        if owner not in self._outlines or path.count(".") > _MOST_DOTS:
            return None
        first, dot, rest = path[len(owner) + 1 :].partition(".")
        target = self._outlines[owner].imports.get(first)
        return target and target + dot + rest

    def _missing_part(self, path: str) -> str | None:
        return next((part for part in (*parents(path), path) if part in self._lacking), None)
