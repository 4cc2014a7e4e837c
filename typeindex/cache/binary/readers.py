"""A reader for each record of the binary format, compiled from its layout.

Most of an ingest's time is spent in these. Straight code for each record, made from text as `dataclasses` makes its
methods, takes half the time of a loop over the fields. Nothing from a cache is ever part of that text.
"""

from functools import cache
from typing import Any, Final

from typeindex.cache.binary import wire
from typeindex.cache.binary.layouts import WireLayout, layouts
from typeindex.cache.binary.wire import Reader, Reading, Value
from typeindex.cache.faults import MAX_NESTING, MAX_RECORDS, Fault, over_limit

_SYMBOL: Final = 61
_INSTANCE: Final = 80
_BARE_INSTANCE: Final = 81
_FULL_INSTANCE: Final = 82
_CALLABLE: Final = 110
_TYPES: Final = range(_FULL_INSTANCE, 150)
_COMMON_CLASSES: Final = {
    83: "builtins.str",
    84: "builtins.function",
    85: "builtins.int",
    86: "builtins.bool",
    87: "builtins.object",
}
_GOES_ON: Final = object()
_MOST_BYTES_TO_RECOGNISE: Final = 1000

# By the kind of a field: the tags that it can have, and code that reads it into `{field}`.
_ANY_VALUE: Final = "{field}, at = readers[tag](data, at, depth, reading)"
_INT: Final = (
    "if span := STR_SPANS[data[at + 1]]: {field} = span - 2; at += 2\n  else: {field}, at = read_int(data, at + 1)"
)
_FIELDS: Final = {
    "bool": ("tag < 2", "{field} = tag == 1; at += 1"),
    "int": ("tag == 3", _INT),
    "flags": ("tag == 3", _INT),
    "str": (
        "tag == 4",
        "if span := STR_SPANS[data[at + 1]]: {field} = data[at + 2 : at + span].decode(); at += span\n"
        "  else: {field}, at = read_str(data, at + 1)",
    ),
    "list": ("19 < tag < 25", "if data[at + 1] == 20: {field} = []; at += 2\n  else: " + _ANY_VALUE),
    "dict": ("tag == 30", _ANY_VALUE),
    "record": ("49 < tag < 255", _ANY_VALUE),
    "constant": ("tag < 9 and tag != 2 and tag != 5", _ANY_VALUE),
}


class WrongLayout(Fault):
    """A record is not as this version writes it."""


@cache
def readers(version: int) -> list[Reader]:
    """By tag. They give a record as the JSON format has it, a type built, and a class without arguments as its name."""
    result = list(wire.READERS)
    for tag, layout in layouts(version).items():
        result[tag] = _compiled(tag, layout)
        # Signatures seldom repeat, and their parameters are changed later.
        if tag in _TYPES and tag != _CALLABLE:
            result[tag] = _remembering(result[tag])
    result[_INSTANCE], result[_FULL_INSTANCE] = _instance(result[_FULL_INSTANCE]), wire.unknown
    return result


def _compiled(tag: int, layout: WireLayout) -> Reader:
    def wrong(what: str) -> WrongLayout:
        return WrongLayout(f"it is damaged or of an unknown layout: a {layout.record} record {what}")

    @cache
    def unpacked(bits: int) -> frozenset[str]:
        # A new bit may be harmless, or may mean that the others have moved. Guessing could mislabel every symbol.
        if bits >> len(layout.flags):
            raise wrong("has unknown flags")
        return frozenset(flag for place, flag in enumerate(layout.flags) if bits >> place & 1)

    scope: dict[str, Any] = {**vars(wire), "wrong": wrong, "unpacked": unpacked, "over_limit": over_limit}
    exec(compile(_source(tag, layout), f"<reader of {layout.record}>", "exec"), scope)
    read: Reader = scope["read"]
    return read


def _source(tag: int, layout: WireLayout) -> str:
    lines = [
        "def read(data, at, depth, reading):",
        f"if depth > {MAX_NESTING}: raise too_deep()",
        "reading.records_left -= 1",
        f"if reading.records_left < 0: raise over_limit('{MAX_RECORDS:,} records in one entry')",
        "readers = reading.readers; depth += 1; at += 1",
    ]
    values = {name: f"its_{name}" for name in layout.names}
    for name, kind in zip(layout.names, layout.kinds, strict=True):
        test, code = _FIELDS[kind.removesuffix("?")]
        cases = [("tag == 2", "{field} = None; at += 1")] if kind.endswith("?") else []
        if tag == _SYMBOL and name == "node":  # A cross reference has none.
            cases = [("tag == 255", "{field} = None"), *cases]
        lines.append("tag = data[at]")
        for place, (condition, body) in enumerate([*cases, (test, code)]):
            lines += [f"{'elif' if place else 'if'} {condition}:", " " + body.format(field=values[name])]
        lines.append(f"else: raise wrong(f'has tag {{tag}} as its {name}, at byte {{at}}')")
    lines.append(f"if data[at] != 255: raise wrong('has more than {len(layout.names)} fields')")
    if layout.flags:
        pairs = "".join(f"({flag!r}, its_{flag}), " for flag in layout.flags)
        values["flags"] = "unpacked(its_flags)" if layout.is_packed else f"[flag for flag, on in ({pairs}) if on]"
    items = "".join(f"{name!r}: {value}, " for name, value in values.items())
    if tag in _TYPES:
        lines.append(f"return reading.builders[{layout.record!r}]({{{items}}}), at + 1")
    else:
        lines.append(f"return {{{items}'.class': {layout.record!r}}}, at + 1")
    return "\n ".join(lines)


def _remembering(read_new: Reader) -> Reader:
    """Types repeat about tenfold, so each distinct run of bytes is built once.

    No value's bytes begin another's, and a record's close with an end mark. So a known type is recognised without
    reading it, by looking up what lies before one end mark after another.
    """

    def read(data: bytes, at: int, depth: int, reading: Reading) -> tuple[Value, int]:
        known = reading.known_types
        end = data.find(wire.END, at) + 1
        while (value := known.get(data[at:end])) is _GOES_ON:
            end = data.find(wire.END, end) + 1
        if value is not None:
            return value, end
        value, last = read_new(data, at, depth, reading)
        if last - at > _MOST_BYTES_TO_RECOGNISE:
            return value, last
        while end < last:
            known[data[at:end]] = _GOES_ON
            end = data.find(wire.END, end) + 1
        known[data[at:last]] = value
        return value, last

    return read


def _instance(read_full: Reader) -> Reader:
    def read(data: bytes, at: int, depth: int, reading: Reading) -> tuple[Value, int]:
        form = data[at + 1]
        if form in _COMMON_CLASSES:
            return _COMMON_CLASSES[form], at + 2
        if form == _BARE_INSTANCE:
            if span := wire.STR_SPANS[data[at + 2]]:
                return data[at + 3 : at + span + 1].decode(), at + span + 1
            return wire.read_str(data, at + 2)
        return (read_full if form == _FULL_INSTANCE else wire.unknown)(data, at + 1, depth, reading)

    return read
