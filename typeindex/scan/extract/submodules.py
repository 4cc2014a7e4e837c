"""Tells when `package.sub` in an unchanged module may have come to mean something else, which mypy does not notice.

To mypy it means the submodule if the module imports that at any depth, and Any if some import of it has failed.
"""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Final

from mypy import build
from mypy.util import DecodeError, decode_python_encoding

_WORDS_APART: Final = bytes(byte if byte > 127 or f"_{chr(byte)}".isidentifier() else ord(" ") for byte in range(256))
"""For `bytes.translate`. It turns whatever cannot be part of a name into a space."""
MissingSubmodules = Mapping[bytes, list[str]]
"""Submodules that could not be imported, by their last names."""


class SubmoduleViews:
    """Digests what each module sees of submodules. Its entry holds only while that stays the same.

    A set of submodules is a number, with a bit for each. As sets of names they would take gigabytes in a large project.
    """

    def __init__(self, graph: build.Graph, manager: build.BuildManager, is_own: Callable[[str], bool]) -> None:
        self._manager, self._is_own = manager, is_own
        self._submodules = sorted(module for module in graph if "." in module)
        """In the order of their bits."""
        self._by_last_name: dict[bytes, int] = defaultdict(int)
        self._reached: dict[int, int] = defaultdict(int)
        """By the id of each import cycle: its own submodules, and those that it imports at any depth."""
        for position, module in enumerate(self._submodules):
            self._by_last_name[_last_name(module)] |= 1 << position
            self._reached[manager.scc_by_mod_id[module].id] |= 1 << position
        for cycle_id in manager.top_order:
            for imported in manager.scc_by_id[cycle_id].deps:
                self._reached[cycle_id] |= self._reached[imported]
        self._digest_of_set = lru_cache(1024)(lambda submodules: _digest(self._names_in(submodules)))

    def missing(self) -> MissingSubmodules:
        """Those among mypy's missing modules, as that set is now."""
        missing = defaultdict(list)
        for name in sorted(name for name in self._manager.missing_modules if "." in name):
            missing[_last_name(name)].append(name)
        return missing

    def digest(self, state: build.State, missing: MissingSubmodules) -> str:
        """A library's digest covers all that it imports.

        A project's imports change often, so the digest of one of its modules covers only the submodules whose names
        are words of the file.
        """
        if not self._is_own(state.xpath):
            return _digest([state.trans_dep_hash.hex(), *(name for names in missing.values() for name in names)])
        files, reached = self._manager.fscache, self._reached[self._manager.scc_by_mod_id[state.id].id]
        words = _words_in(files.read(state.xpath)) if files.isfile(state.xpath) else set()
        imported = (reached & self._by_last_name[word] for word in sorted(words & self._by_last_name.keys()))
        named_and_missing = (name for word in sorted(words & missing.keys()) for name in missing[word])
        return _digest([*map(self._digest_of_set, filter(None, imported)), *named_and_missing])

    def _names_in(self, submodules: int) -> Iterable[str]:
        while submodules:
            highest = submodules.bit_length() - 1
            yield self._submodules[highest]
            submodules ^= 1 << highest


def _words_in(source: bytes) -> set[bytes]:
    """In UTF-8, and normalised as Python does with names."""
    if not source.isascii():
        with suppress(UnicodeError, DecodeError):
            source = unicodedata.normalize("NFKC", decode_python_encoding(source)).encode()
    return set(source.translate(_WORDS_APART).split())


def _last_name(module: str) -> bytes:
    return module.rpartition(".")[2].encode(errors="replace")


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:16]
