"""Reads binary data entries into the shape of the JSON format, with their types already built."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, Final

from typeindex.cache.binary import wire
from typeindex.cache.binary.layouts import NEWEST, RELEASES
from typeindex.cache.binary.readers import WrongLayout, readers
from typeindex.cache.build.types import Record, TypeBuilder
from typeindex.cache.faults import Fault

MODULE_TAG: Final = 50


class ModuleReader:
    """Reads entries one after another, and remembers the types that it has built."""

    def __init__(self, types: TypeBuilder) -> None:
        self._builders: dict[str, Callable[[Any], wire.Value]] = {**types.builders, "Class": types.type}
        self._known_by_version: dict[int, wire.Known] = defaultdict(wire.Known)

    @property
    def known_count(self) -> int:
        return sum(map(len, self._known_by_version.values()))

    def read(self, data: bytes, version: int | None) -> Record:
        """Reads one entry. `version` is the meta's CACHE_VERSION; without one, each layout is tried, newest first."""
        if version in RELEASES or (version or 0) > NEWEST:
            return self._read(data, min(version or 0, NEWEST))
        faults = []
        for candidate in sorted(RELEASES, reverse=True):
            try:
                return self._read(data, candidate)
            except WrongLayout as fault:
                faults.append(fault)
        raise faults[0]

    def _read(self, data: bytes, version: int) -> Record:
        reading = wire.Reading(readers(version), self._builders, self._known_by_version[version])
        (module,), end = wire.read_values(data, 0, 1, reading)
        wire.expect_end(data, end)
        result: Record = module
        return result


def module_name(data: bytes) -> str:
    (name,), _ = wire.read_values(data, 1, 1)
    if not isinstance(name, str):
        raise Fault("it is damaged: it does not start with a module's name")
    return name


def find_path(data: bytes) -> tuple[str, int, int]:
    """Finds the source path and its span in an entry.

    Only a flag and a short list follow it, so the search starts at the end.
    """
    start = len(data)
    while (start := data.rfind(wire.STR, max(1, len(data) - 8192), start)) > 0:
        if data[start - 1] > 1:
            continue
        try:
            (path,), end = wire.read_values(data, start, 1)
            (is_partial, futures), last = wire.read_values(data, end, 2)
        except (Fault, ValueError):
            continue
        if type(is_partial) is bool and type(futures) is list and data[last:] == bytes([wire.END]):
            return path, start, end
    # Decoding will say what is wrong. If nothing is, the entry is merely not shared with other checkouts.
    return "", 0, 0
