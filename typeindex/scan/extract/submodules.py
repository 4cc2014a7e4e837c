"""Tells when `package.sub` in an unchanged module may have come to mean something else, which mypy does not notice.

To mypy it means the submodule if the module imports that at any depth, and Any if some import of it has failed.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final

from mypy import build

_WORDS_APART: Final = bytes(byte if byte > 127 or f"_{chr(byte)}".isidentifier() else ord(" ") for byte in range(256))
"""For `bytes.translate`. It turns whatever cannot be part of a name into a space."""


class SubmoduleViews:
    """Digests what each module sees of submodules. Its entry holds only while that stays the same."""

    def __init__(self, graph: build.Graph, manager: build.BuildManager, is_own: Callable[[str], bool]) -> None:
        self._manager, self._is_own = manager, is_own
        self._by_last_name: dict[bytes, list[str]] = defaultdict(list)
        for module in sorted(module for module in graph if "." in module):
            self._by_last_name[_last_name(module)].append(module)

    def failed_imports(self) -> list[str]:
        """The failed imports of submodules that mypy knows of at present."""
        return sorted(name for name in self._manager.missing_modules if "." in name)

    def digest(self, state: build.State, failed: list[str]) -> str:
        """A library's covers all that it imports.

        A project's imports change often, so there it covers only the submodules whose names are words of the file.
        """
        if self._is_own(state.xpath):
            files = self._manager.fscache
            words = set(files.read(state.xpath).translate(_WORDS_APART).split()) if files.isfile(state.xpath) else set()
            imported = sorted(self._imported_among(words, state.id))
            failed = [name for name in failed if _last_name(name) in words]
        else:
            imported = [state.trans_dep_hash.hex()]
        return hashlib.sha256(" ".join([*imported, "-", *failed]).encode(errors="replace")).hexdigest()[:16]

    def _imported_among(self, words: set[bytes], importer: str) -> Iterator[str]:
        cycle_of = self._manager.scc_by_mod_id
        reached = self._reached_cycles[cycle_of[importer].id]
        named = (module for word in words & self._by_last_name.keys() for module in self._by_last_name[word])
        return (module for module in named if reached >> cycle_of[module].id & 1)

    @cached_property
    def _reached_cycles(self) -> dict[int, int]:
        """For each import cycle, a bit for its own id and for that of each cycle which it imports at any depth."""
        reached: dict[int, int] = {}
        for cycle_id in self._manager.top_order:
            reached[cycle_id] = 1 << cycle_id
            for imported in self._manager.scc_by_id[cycle_id].deps:
                reached[cycle_id] |= reached[imported]
        return reached


def _last_name(module: str) -> bytes:
    return module.rpartition(".")[2].encode(errors="replace")
