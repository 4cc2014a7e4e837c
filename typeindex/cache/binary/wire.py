"""Reads the plain values of mypy's binary format, from 1.19 on. Records differ by version, and are read elsewhere."""

import struct
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from typeindex.cache.faults import MAX_NESTING, MAX_RECORDS, MAX_VALUES, Fault, over_limit

Value = Any
Reader = Callable[[bytes, int, int, "Reading"], tuple[Value, int]]
"""A function that takes the offset of a value's tag and its depth, and gives the value and the offset after it."""

NONE: Final = 2
INT: Final = 3
STR: Final = 4
LIST: Final = 20
DICT: Final = 30
END: Final = 255
STR_SPANS: Final = tuple(0 if byte & 1 or byte < 20 else (byte >> 1) - 8 for byte in range(256))
"""The size of a whole string value, indexed by the byte after its tag; 0 if that byte alone does not tell."""

SMALL_INTS: Final = bytes(span - 2 if span else END for span in STR_SPANS)
"""An integer's value, indexed by its first byte; END if it is negative or has more bytes."""
_FLOAT: Final = struct.Struct("<d")


@dataclass(slots=True)
class Known:
    """The values that have been read, keyed by their bytes. All entries of one cache version share them."""

    types: dict[bytes, Value] = field(default_factory=dict)
    runs: dict[str, dict[bytes, tuple[Value, ...]]] = field(default_factory=lambda: defaultdict(dict))
    """The values and the byte size of each run of repeating fields, keyed by its record and first field."""

    def __len__(self) -> int:
        return len(self.types) + sum(map(len, self.runs.values()))


class Reading:
    """The state of reading one entry."""

    __slots__ = ("builders", "last_signature", "readers", "records_left", "runs", "types", "values_left")

    def __init__(self, readers: Sequence[Reader], builders: Mapping[str, Callable[[Any], Value]], known: Known) -> None:
        self.readers = readers
        """The reader for each tag."""
        self.builders = builders
        self.types, self.runs = known.types, known.runs
        self.last_signature: tuple[bytes, Value] | None = None
        self.values_left = MAX_VALUES
        self.records_left = MAX_RECORDS

    def size(self, data: bytes, at: int) -> tuple[int, int]:
        """Reads the size of the collection whose tag is at `at`, and gives it with the offset of the first item."""
        if size := STR_SPANS[data[at + 1]]:
            size, at = size - 2, at + 2
        else:
            size, at = read_count(data, at + 1)
        self.values_left -= size
        if self.values_left < 0:
            raise too_many_values()
        return size, at


def read_values(data: bytes, at: int, count: int, reading: Reading | None = None) -> tuple[list[Value], int]:
    """Reads `count` tagged values, and gives them with the offset after them."""
    reading = reading or Reading(READERS, {}, Known())
    values = []
    try:
        for _ in range(count):
            value, at = reading.readers[data[at]](data, at, 0, reading)
            values.append(value)
    except IndexError:
        at = len(data) + 1
    if at > len(data):
        raise Fault(f"it is cut short or damaged: it ends in the middle of a value, after {len(data):,} bytes")
    return values, at


def expect_end(data: bytes, at: int) -> None:
    if at != len(data):
        raise Fault(f"it is damaged or of an unknown format: {len(data) - at:,} bytes are left over")


def too_many_values() -> Fault:
    return over_limit(f"{MAX_VALUES:,} values in one entry")


def too_deep() -> Fault:
    return over_limit(f"{MAX_NESTING} levels of nesting")


def read_int(data: bytes, at: int) -> tuple[int, int]:
    """Reads an integer without a tag, and gives it with the offset after it."""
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
    if (span := STR_SPANS[data[at]]) and (end := at + span - 1) <= len(data):
        return data[at + 1 : end], end
    size, at = read_count(data, at)
    return data[at : at + size], at + size


def read_str(data: bytes, at: int) -> tuple[str, int]:
    if span := STR_SPANS[data[at]]:
        end = at + span - 1
        return data[at + 1 : end].decode(), end
    raw, end = read_bytes(data, at)
    return raw.decode(), end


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


def _read_list(data: bytes, at: int, depth: int, reading: Reading) -> tuple[list[Value], int]:
    if depth > MAX_NESTING:
        raise too_deep()
    size, at = reading.size(data, at)
    readers = reading.readers
    values: list[Value] = []
    for _ in range(size):
        tag = data[at]
        if tag == STR and (span := STR_SPANS[data[at + 1]]):
            value = data[at + 2 : at + span].decode()
            at += span
        elif tag == NONE:
            value = None
            at += 1
        else:
            value, at = readers[tag](data, at, depth + 1, reading)
        values.append(value)
    return values, at


def _read_dict(data: bytes, at: int, depth: int, reading: Reading) -> tuple[dict[str, Value], int]:
    if depth > MAX_NESTING:
        raise too_deep()
    size, at = reading.size(data, at)
    readers = reading.readers
    mapping = {}
    for _ in range(size):
        if span := STR_SPANS[data[at]]:
            key = data[at + 1 : (at := at + span - 1)].decode()
        else:
            key, at = read_str(data, at)
        mapping[key], at = readers[data[at]](data, at, depth + 1, reading)
    return mapping, at


def _bare_list(read_item: Callable[[bytes, int], tuple[Value, int]]) -> Reader:
    def read(data: bytes, at: int, depth: int, reading: Reading) -> tuple[list[Value], int]:
        size, at = reading.size(data, at)
        items = []
        for _ in range(size):
            item, at = read_item(data, at)
            items.append(item)
        return items, at

    return read


def _read_ints(data: bytes, at: int, depth: int, reading: Reading) -> tuple[list[int], int]:
    size, at = reading.size(data, at)
    items = data[at : at + size].translate(SMALL_INTS)
    if END not in items:
        return list(items), at + size
    values = []
    for _ in range(size):
        value, at = read_int(data, at)
        values.append(value)
    return values, at


def _scalar(read_bare: Callable[[bytes, int], tuple[Value, int]]) -> Reader:
    return lambda data, at, depth, reading: read_bare(data, at + 1)


def _constant(value: bool | None) -> Reader:
    return lambda data, at, depth, reading: (value, at + 1)


def unknown(data: bytes, at: int, depth: int, reading: Reading) -> tuple[Value, int]:
    raise Fault(f"it is damaged or of an unknown format: tag {data[at]} at byte {at}")


_BY_TAG: Final[dict[int, Reader]] = {
    0: _constant(False),
    1: _constant(True),
    NONE: _constant(None),
    INT: _scalar(read_int),
    STR: _scalar(read_str),
    5: _scalar(read_bytes),
    6: _scalar(_read_float),
    7: _scalar(_read_complex),
    8: _scalar(_read_sentinel),
    LIST: _read_list,
    21: _read_ints,
    22: _bare_list(read_str),
    23: _bare_list(read_bytes),
    24: _read_list,
    DICT: _read_dict,
}
READERS: Final = tuple(_BY_TAG.get(tag, unknown) for tag in range(256))
