"""Identifies a module's data entry by name and digest without decoding it, and decodes an entry that is new."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Final

from typeindex.cache import json_text, versions
from typeindex.cache.binary import modules
from typeindex.cache.build.nodes import build_module
from typeindex.cache.build.types import TypeBuilder, checked_name
from typeindex.cache.faults import MAX_BINARY_BYTES, Fault, check_size, errors_as_faults
from typeindex.model.nodes import Module
from typeindex.model.text import storable

_JSON_STRING: Final = rb'("(?:[^"\\]|\\.)*+")'
_JSON_HEAD: Final = re.compile(rb'\{"\.class": ?"MypyFile", ?"_fullname": ?' + _JSON_STRING)
_JSON_TAIL: Final = re.compile(rb'"path": ?' + _JSON_STRING + rb"\}\s*\Z")
# A decoder that has remembered more starts afresh.
_MOST_KNOWN_VALUES: Final = 100_000
_MOST_KNOWN_TEXT: Final = 16 << 20


@dataclass(frozen=True, slots=True)
class Identity:
    """Which module a data entry holds, as far as that can be told without decoding it."""

    module: str
    path: str
    digest: str
    """The digest of the bytes without the path, which is all that differs between two checkouts of one module."""


def is_binary(data: bytes) -> bool:
    return data[:2] == bytes([modules.MODULE_TAG, 4])


def identify(data: bytes) -> Identity:
    with errors_as_faults():
        if is_binary(data):
            check_size(len(data), MAX_BINARY_BYTES)
            name = modules.module_name(data)
            path, start, end = modules.find_path(data)
        elif data[:1] == b"\0" and data[3:4] != data[2:3] != b"\0":  # and so not UTF-16 or UTF-32
            raise versions.experimental("1.18")
        else:
            head = _JSON_HEAD.match(data)
            tail = _JSON_TAIL.match(data, max(0, data.rfind(b'"path":', -8192)))
            if not head or not tail or data.count(b'"MypyFile"') > 1:
                return _identify_by_parsing(data)
            name, path = json.loads(head[1]), json.loads(tail[1])
            start, end = tail.start(), len(data)
        digest = hashlib.sha256(memoryview(data)[:start])
        digest.update(memoryview(data)[end:])
        return Identity(checked_name(name), storable(path), digest.hexdigest())


def _identify_by_parsing(data: bytes) -> Identity:
    record = json_text.read_object(data)
    if "fine_grained_deps" in record:
        raise versions.too_old("0.590 or older")
    if record.get(".class") != "MypyFile":
        raise Fault("it is not a mypy data file: its JSON describes no module")
    path = record.pop("path")
    canonical = json.dumps(record, sort_keys=True, separators=(",", ":"))[:-1] + ","
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    return Identity(checked_name(record["_fullname"]), storable(path or ""), digest)


class Decoder:
    """Decodes entries one after another. A type that they share is built once."""

    def __init__(self) -> None:
        self._forget()

    def decode(self, data: bytes, cache_version: int | None = None) -> Module:
        """Decodes an entry, which must have passed `identify`."""
        if self._text_size > _MOST_KNOWN_TEXT or self._binary.known_count > _MOST_KNOWN_VALUES:
            self._forget()
        self._types.start_module()
        try:
            with errors_as_faults():
                record = self._binary.read(data, cache_version) if is_binary(data) else json_text.read_object(data)
                return build_module(record, self._types)
        finally:
            self._text_size += self._types.text_size

    def _forget(self) -> None:
        self._types = TypeBuilder()
        self._binary = modules.ModuleReader(self._types)
        self._text_size = 0


def decode(data: bytes, cache_version: int | None = None) -> Module:
    """Decodes a single entry. For many, a `Decoder` is quicker."""
    return Decoder().decode(data, cache_version)
