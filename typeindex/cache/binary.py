"""Binary data entries into the shape of the JSON format, with their types already built."""

from functools import cache
from types import NoneType
from typing import Any, Final

from typeindex.cache import wire
from typeindex.cache.build_types import Record, TypeBuilder
from typeindex.cache.faults import MAX_VALUES, Fault, over_limit
from typeindex.cache.layouts import NEWEST, RELEASES, Layout, layouts

MODULE_TAG: Final = 50
_SYMBOL_TAG: Final = 61
_FIRST_TYPE_TAG: Final = 82
_FIRST_OTHER_TAG: Final = 150
_PLAIN_KINDS: Final = {"str": str, "int": int, "flags": int, "bool": bool, "list": list, "dict": dict}
_MAX_RECORDS: Final = MAX_VALUES // 4
_checked_shapes: dict[int, set[tuple[object, ...]]] = {version: set() for version in RELEASES}
"""The combinations of a tag and its fields' Python types that have passed the check. There are few."""


class WrongLayout(Fault):
    """A record that is well formed, but not as this version writes it."""


def read_module(data: bytes, types: TypeBuilder, version: int | None) -> Record:
    """`version` is the meta's CACHE_VERSION. Without one, each layout is tried, newest first."""
    if version in RELEASES or (version or 0) > NEWEST:
        return _read(data, types, min(version or 0, NEWEST))
    faults = []
    for candidate in sorted(RELEASES, reverse=True):
        try:
            return _read(data, types, candidate)
        except WrongLayout as fault:
            faults.append(fault)
    raise faults[0]


def _read(data: bytes, types: TypeBuilder, version: int) -> Record:
    by_tag = layouts(version)
    checked = _checked_shapes[version]
    records_left = _MAX_RECORDS

    def make_record(tag: int, values: list[Any]) -> Any:
        nonlocal records_left
        records_left -= 1
        if not records_left:
            raise over_limit(f"{_MAX_RECORDS:,} records in one entry")
        layout = by_tag.get(tag)
        if layout is None:
            raise Fault(f"it is damaged or of an unknown format: no record has tag {tag}")
        if tag == _SYMBOL_TAG and len(values) == 6:
            values.append(None)  # A cross reference has no node.
        shape = (tag, *map(type, values))
        if shape not in checked:
            _check_fields(layout, values)
            checked.add(shape)
        record = dict(zip(layout.names, values, strict=False))
        if layout.flags:
            if layout.is_packed:
                record["flags"] = _unpack_flags(record["flags"], tag, version)
            else:
                record["flags"] = [flag for flag in layout.flags if record[flag]]
        if _FIRST_TYPE_TAG <= tag < _FIRST_OTHER_TAG:
            return types.builders[layout.record](record)
        record[".class"] = layout.record
        return record

    (module,), end = wire.read_values(data, 0, 1, make_record)
    wire.expect_end(data, end)
    result: Record = module
    return result


def _check_fields(layout: Layout, values: list[Any]) -> None:
    damaged = f"it is damaged or of an unknown layout: a {layout.record} record"
    if len(values) != len(layout.names):
        raise WrongLayout(f"{damaged} has {len(values)} fields, not {len(layout.names)}")
    for name, kind, value in zip(layout.names, layout.kinds, values, strict=True):
        plain = kind.removesuffix("?")
        if value is None:
            fits = plain != kind
        elif plain in _PLAIN_KINDS:
            fits = type(value) is _PLAIN_KINDS[plain]
        else:
            fits = type(value) not in ((list, bytes) if plain == "constant" else (list, int, bool, NoneType))
        if not fits:
            raise WrongLayout(f"{damaged} has a {type(value).__name__} as its {name}")


@cache
def _unpack_flags(bits: int, tag: int, version: int) -> frozenset[str]:
    layout = layouts(version)[tag]
    # A new bit may be harmless, or may mean that the others have moved. Guessing could mislabel every symbol.
    if bits >> len(layout.flags):
        raise WrongLayout(f"it is damaged or of an unknown layout: a {layout.record} record has unknown flags")
    return frozenset(flag for place, flag in enumerate(layout.flags) if bits >> place & 1)


def module_name(data: bytes) -> str:
    (name,), _ = wire.read_values(data, 1, 1)
    if not isinstance(name, str):
        raise Fault("it is damaged: it does not start with a module's name")
    return name


def find_path(data: bytes) -> tuple[str, int, int]:
    """The source path and its span. Only a flag and a short list follow it, so it is found from the end."""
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
