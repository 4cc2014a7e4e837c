"""The values of mypy's binary format, from 1.19 on. This knows no version: records go to a callback."""

import struct
from collections.abc import Callable
from typing import Any, Final

from typeindex.cache.faults import MAX_NESTING, MAX_VALUES, Fault, over_limit

Value = Any
MakeRecord = Callable[[int, list[Value]], Value]

STR: Final = 4
LIST: Final = 20
END: Final = 255
_CONSTANTS: Final = (False, True, None)
_COMMON_CLASSES: Final = {
    83: "builtins.str",
    84: "builtins.function",
    85: "builtins.int",
    86: "builtins.bool",
    87: "builtins.object",
}
_INSTANCE: Final = 82
_FLOAT: Final = struct.Struct("<d")


def read_int(data: bytes, at: int) -> tuple[int, int]:
    """An integer without a tag, and the offset after it."""
    first = data[at]
    if not first & 1:
        return (first >> 1) - 10, at + 1
    if not first & 2:
        return ((first | data[at + 1] << 8) >> 2) - 100, at + 2
    if not first & 4:
        return (int.from_bytes(data[at : at + 4], "little") >> 3) - 10_000, at + 4
    if first != 15 or data[at + 1] == 15:
        raise Fault(f"it is damaged: byte {at} starts no integer")
    header, at = read_int(data, at + 1)
    magnitude, at = _take(data, at, header >> 1)
    value = int.from_bytes(magnitude, "little")
    return -value if header & 1 else value, at


def read_count(data: bytes, at: int) -> tuple[int, int]:
    count, end = read_int(data, at)
    if not 0 <= count <= len(data) - end:
        raise Fault(f"it is cut short or damaged: the size at byte {at} passes its end")
    return count, end


def read_bytes(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = read_count(data, at)
    return data[at : at + size], at + size


def read_str(data: bytes, at: int) -> tuple[str, int]:
    size = data[at]
    if size & 1 or size < 20:
        raw, end = read_bytes(data, at)
        return raw.decode(), end
    end = at + (size >> 1) - 9
    return data[at + 1 : end].decode(), end


def _take(data: bytes, at: int, size: int) -> tuple[bytes, int]:
    if not 0 <= size <= len(data) - at:
        raise Fault(f"it is cut short or damaged at byte {at}")
    return data[at : at + size], at + size


def _read_float(data: bytes, at: int) -> tuple[float, int]:
    raw, at = _take(data, at, 8)
    return _FLOAT.unpack(raw)[0], at


def _read_complex(data: bytes, at: int) -> tuple[complex, int]:
    real, at = _read_float(data, at)
    imaginary, at = _read_float(data, at)
    return complex(real, imaginary), at


def _read_sentinel(data: bytes, at: int) -> tuple[dict[str, str], int]:
    fullname, at = read_str(data, at)
    return {"fullname": fullname}, read_str(data, at)[1]


_SCALARS: Final[dict[int, Callable[[bytes, int], tuple[Value, int]]]] = {
    5: read_bytes,
    6: _read_float,
    7: _read_complex,
    8: _read_sentinel,
}
_BARE_LISTS: Final[dict[int, Callable[[bytes, int], tuple[Value, int]]]] = {21: read_int, 22: read_str, 23: read_bytes}


def _no_record(tag: int, fields: list[Value]) -> Value:
    raise Fault(f"it is damaged: a record with tag {tag} stands where none can")


def read_values(data: bytes, at: int, count: int, make_record: MakeRecord = _no_record) -> tuple[list[Value], int]:
    """`count` tagged values, and the offset after them. A class without arguments is its name, as in JSON."""
    # Types repeat about tenfold, so each distinct run of bytes is made into a record once. No value's bytes
    # are a prefix of another's, so one that was seen can be recognised without walking over it.
    known_types: dict[bytes, Value] = {}
    by_prefix: dict[bytes, tuple[bytes, Value]] = {}
    values_left = MAX_VALUES

    # Most of an ingest's time is spent here, so the common cases come first, are written in line, and spell
    # their tags as numbers: 3 int, 4 str, 20 list, 24 tuple, 80 instance, 100-117 other types, 255 end.
    def read(at: int, count: int, depth: int) -> tuple[list[Value], int]:
        if depth > MAX_NESTING:
            raise over_limit(f"{MAX_NESTING} levels of nesting")
        values: list[Value] = []
        value: Value
        while count:
            count -= 1
            tag = data[at]
            at += 1
            if tag < 5:
                if tag < 3:
                    value = _CONSTANTS[tag]
                elif (first := data[at]) & 1 or first < 20:
                    value, at = read_int(data, at) if tag == 3 else read_str(data, at)
                elif tag == 3:
                    value = (first >> 1) - 10
                    at += 1
                else:
                    end = at + (first >> 1) - 9
                    value = data[at + 1 : end].decode()
                    at = end
            elif tag == 255 and count < 0:
                break
            elif tag < 50:
                if tag < 25 and tag > 19 and data[at] == 20:  # a count of zero
                    value = []
                    at += 1
                elif tag == 20 or tag == 24:
                    size, at = read_size(at)
                    value, at = read(at, size, depth + 1)
                else:
                    value, at = read_other(tag, at, depth)
            elif tag < 80 or tag == 110 or tag > 149:
                fields, at = read(at, -1, depth + 1)
                value = make_record(tag, fields)
            elif tag == 80 and (form := data[at]) != 82:
                if form == 81:
                    value, at = read_str(data, at + 1)
                elif form in _COMMON_CLASSES:
                    value = _COMMON_CLASSES[form]
                    at += 1
                else:
                    raise Fault(f"it is damaged or of an unknown format: tag {form} at byte {at}")
            else:
                start = at - 1
                prefix = data[start : start + 44]
                seen = by_prefix.get(prefix)
                if seen is None or not data.startswith(seen[0], start):
                    seen = by_prefix[prefix] = read_type(tag, start, depth)
                value = seen[1]
                at = start + len(seen[0])
            values.append(value)
        return values, at

    def read_size(at: int) -> tuple[int, int]:
        nonlocal values_left
        size, at = read_count(data, at)
        values_left -= size
        if values_left < 0:
            raise over_limit(f"{MAX_VALUES:,} values in one entry")
        return size, at

    def read_type(tag: int, start: int, depth: int) -> tuple[bytes, Value]:
        fields, end = read(start + (2 if tag == 80 else 1), -1, depth + 1)
        encoded = data[start:end]
        if encoded not in known_types:
            known_types[encoded] = make_record(_INSTANCE if tag == 80 else tag, fields)
        return encoded, known_types[encoded]

    def read_other(tag: int, at: int, depth: int) -> tuple[Value, int]:
        if tag in _BARE_LISTS:
            read_item = _BARE_LISTS[tag]
            size, at = read_size(at)
            items = []
            for _ in range(size):
                item, at = read_item(data, at)
                items.append(item)
            return items, at
        if tag == 30:
            size, at = read_size(at)
            mapping = {}
            for _ in range(size):
                key, at = read_str(data, at)
                (mapping[key],), at = read(at, 1, depth + 1)
            return mapping, at
        if tag in _SCALARS:
            return _SCALARS[tag](data, at)
        raise Fault(f"it is damaged or of an unknown format: tag {tag} at byte {at - 1}")

    try:
        values, end = read(at, count, 0)
    except IndexError:
        end = len(data) + 1
    finally:
        # The closures form a cycle, which would hold these until the next collection.
        known_types.clear()
        by_prefix.clear()
    if end > len(data):
        raise Fault(f"it is cut short or damaged: it ends in the middle of a value, after {len(data):,} bytes")
    return values, end


def expect_end(data: bytes, at: int) -> None:
    if at != len(data):
        raise Fault(f"it is damaged or of an unknown format: {len(data) - at:,} bytes are left over")
