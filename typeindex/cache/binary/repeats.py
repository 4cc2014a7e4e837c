"""Readers that recognise bytes which they have read before, and give the same value again without reading them.

No value's bytes begin another's, and a record's close with an end mark. So a known record is recognised by looking up
what lies before one end mark after another. What these readers give is shared, and nobody may change it.
"""

from typing import Final

from typeindex.cache.binary import wire
from typeindex.cache.binary.wire import END, STR_SPANS, Reader, Reading, Value

INSTANCE: Final = 80
FULL_INSTANCE: Final = 82
MOST_BYTES_TO_RECOGNISE: Final = 1000

_BARE_INSTANCE: Final = 81
_COMMON_CLASSES: Final = {
    83: "builtins.str",
    84: "builtins.function",
    85: "builtins.int",
    86: "builtins.bool",
    87: "builtins.object",
}
_ONLY_A_PREFIX: Final = object()


def remembering(read_new: Reader) -> Reader:
    """Wraps a reader, so that it reads each distinct record only once."""

    def read(data: bytes, at: int, depth: int, reading: Reading) -> tuple[Value, int]:
        known = reading.types
        end = data.find(END, at) + 1
        while (value := known.get(data[at:end])) is _ONLY_A_PREFIX:
            end = data.find(END, end) + 1
        if value is not None:
            return value, end
        value, last = read_new(data, at, depth, reading)
        if last - at > MOST_BYTES_TO_RECOGNISE:
            return value, last
        while end < last:
            known[data[at:end]] = _ONLY_A_PREFIX
            end = data.find(END, end) + 1
        known[data[at:last]] = value
        return value, last

    return read


def instance(read_full: Reader) -> Reader:
    """Makes the reader of `Instance` records. A class without arguments has a short form, with no end mark."""
    read_known = remembering(lambda data, at, depth, reading: read_full(data, at + 1, depth, reading))

    def read(data: bytes, at: int, depth: int, reading: Reading) -> tuple[Value, int]:
        form = data[at + 1]
        if form == FULL_INSTANCE:
            return read_known(data, at, depth, reading)
        end = at + 1 + STR_SPANS[data[at + 2]] if form == _BARE_INSTANCE else at + 2
        if (type_ := reading.types.get(data[at:end])) is not None:
            return type_, end
        if form == _BARE_INSTANCE:
            name, end = wire.read_str(data, at + 2)
        elif form in _COMMON_CLASSES:
            name = _COMMON_CLASSES[form]
        else:
            return wire.unknown(data, at + 1, depth, reading)
        type_ = reading.builders["Class"](name)
        if end <= len(data):
            reading.types[data[at:end]] = type_
        return type_, end

    return read


def read_types(data: bytes, at: int, count: int, depth: int, reading: Reading) -> tuple[list[Value], int]:
    """Reads the items of a list of types. Most were read before, and those cost no call."""
    known, find = reading.types, data.find
    values: list[Value] = []
    while count:
        count -= 1
        tag = data[at]
        if tag == INSTANCE and (form := data[at + 1]) != FULL_INSTANCE:
            end = at + 1 + STR_SPANS[data[at + 2]] if form == _BARE_INSTANCE else at + 2
            value = known.get(data[at:end])
        else:
            end = find(END, at) + 1
            while (value := known.get(data[at:end])) is _ONLY_A_PREFIX:
                end = find(END, end) + 1
        if value is None:
            value, end = reading.readers[tag](data, at, depth + 1, reading)
        values.append(value)
        at = end
    return values, at


def callable_(read_callable: Reader) -> Reader:
    """Makes the reader of `CallableType` records.

    A decorator that changes nothing repeats its function's signature right after the function, so that is tried first.
    """
    read_known = remembering(read_callable)

    def read(data: bytes, at: int, depth: int, reading: Reading) -> tuple[Value, int]:
        if (last := reading.last_signature) and data.startswith(last[0], at):
            return last[1], at + len(last[0])
        return read_known(data, at, depth, reading)

    return read
