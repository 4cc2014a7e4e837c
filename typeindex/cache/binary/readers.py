"""A reader for each record of the binary format, compiled from its layout.

Most of an ingest's time is spent in these. Straight code for each record, made from text as `dataclasses` makes its
methods, takes half the time of a loop over the fields. Nothing from a cache is ever part of that text.
"""

from functools import cache
from itertools import groupby
from typing import Any, Final

from typeindex.cache.binary import repeats, wire
from typeindex.cache.binary.layouts import WireField, WireLayout, layouts
from typeindex.cache.binary.wire import Reader
from typeindex.cache.faults import MAX_NESTING, MAX_RECORDS, Fault, over_limit

_SYMBOL: Final = 61
_CALLABLE: Final = 110
_OVERLOADED: Final = 111
_TYPES: Final = frozenset(range(repeats.FULL_INSTANCE, 150)) - {_OVERLOADED}
"""The tags of the types that are built as they are read.

Most overloaded types are never asked for, so they stay records.
"""

_SHORT_RUN: Final = 6
"""How many bytes are used to look up a run of repeating fields, unless the run closes its record."""

# Code that reads the value at `at` into `{field}`.
_ANY_VALUE: Final = "{field}, at = reading.readers[tag](data, at, depth, reading)"
_INT: Final = """
if span := STR_SPANS[data[at + 1]]: {field} = span - 2; at += 2
else: {field}, at = read_int(data, at + 1)
"""
_STR: Final = """
if span := STR_SPANS[data[at + 1]]: {field} = data[at + 2 : (at := at + span)].decode()
else: {field}, at = read_str(data, at + 1)
"""
_LIST: Final = f"""
if data[at + 1] == 20: {{field}} = []; at += 2
else: {_ANY_VALUE}
"""
_SIZE: Final = """
if size := STR_SPANS[data[at + 1]]: size -= 2; at += 2
else: size, at = read_count(data, at + 1)
reading.values_left -= size
if reading.values_left < 0: raise too_many_values()
"""
_TYPE_LIST: Final = f"""{_SIZE}
{{field}}, at = read_types(data, at, size, depth + 1, reading)
"""
_INT_LIST: Final = """
if (size := STR_SPANS[data[at + 1]]) and 255 not in ({field} := data[at + 2 : at + size].translate(SMALL_INTS)):
 at += size; reading.values_left -= size - 2
else: {field}, at = READERS[tag](data, at, depth, reading)
"""
_NAME_LIST: Final = f"""{_SIZE}
{{field}} = []
while size:
 size -= 1
 if (tag := data[at]) == 4 and (span := STR_SPANS[data[at + 1]]): item = data[at + 2 : (at := at + span)].decode()
 else: item, at = reading.readers[tag](data, at, depth + 1, reading)
 {{field}}.append(item)
"""
_SIGNATURE: Final = f"""
if tag == {_CALLABLE}:
 {{field}}, end = read_callable(data, at, depth, reading)
 reading.last_signature = data[at:end], {{field}}; at = end
else: {_ANY_VALUE}
"""
# By the kind of a field: the tags that it can have, and its code.
_FIELDS: Final = {
    "bool": ("tag < 2", "{field} = tag == 1; at += 1"),
    "int": ("tag == 3", _INT),
    "flags": ("tag == 3", _INT + "{field} = unpacked({field})"),
    "str": ("tag == 4", _STR),
    "list": ("19 < tag < 25", _LIST),
    "types": ("tag == 20", _TYPE_LIST),
    "names": ("tag == 20", _NAME_LIST),
    "ints": ("tag == 21", _INT_LIST),
    "dict": ("tag == 30", _ANY_VALUE),
    "record": ("49 < tag < 255", _ANY_VALUE),
    "signature": ("49 < tag < 255", _SIGNATURE),
    "constant": ("tag < 9 and tag != 2 and tag != 5", _ANY_VALUE),
}


class WrongLayout(Fault):
    """A record is not as this version writes it."""


@cache
def readers(version: int) -> list[Reader]:
    """Gives the reader for each tag. A reader gives a record as the JSON format has it, or a built type."""
    result = list(wire.READERS)
    read_callable = _compiled(_CALLABLE, layouts(version)[_CALLABLE], wire.unknown)
    for tag, layout in layouts(version).items():
        if tag == _CALLABLE:
            result[tag] = repeats.callable_(read_callable)
        elif tag == repeats.FULL_INSTANCE:
            result[repeats.INSTANCE] = repeats.instance(_compiled(tag, layout, read_callable))
        else:
            read = _compiled(tag, layout, read_callable)
            result[tag] = repeats.remembering(read) if tag in _TYPES else read
    return result


def _compiled(tag: int, layout: WireLayout, read_callable: Reader) -> Reader:
    def wrong(what: str) -> WrongLayout:
        return WrongLayout(f"it is damaged or of an unknown layout: a {layout.record} record {what}")

    @cache
    def unpacked(bits: int) -> frozenset[str]:
        # A new bit may be harmless, or may mean that the others have moved. Guessing could mislabel every symbol.
        if bits >> len(layout.flags):
            raise wrong("has unknown flags")
        return frozenset(flag for place, flag in enumerate(layout.flags) if bits >> place & 1)

    scope: dict[str, Any] = {**vars(wire), "wrong": wrong, "unpacked": unpacked, "over_limit": over_limit}
    scope |= {"read_types": repeats.read_types, "read_callable": read_callable}
    exec(compile(_source(tag, layout), f"<reader of {layout.record}>", "exec"), scope)
    read: Reader = scope["read"]
    return read


def _source(tag: int, layout: WireLayout) -> str:
    lines = [
        f"if depth > {MAX_NESTING}: raise too_deep()",
        "reading.records_left -= 1",
        f"if reading.records_left < 0: raise over_limit('{MAX_RECORDS:,} records in one entry')",
        "depth += 1; at += 1",
    ]
    for is_repeating, group in groupby(layout.fields, lambda field: field.repeats):
        run = list(group)
        reads = [line for field in run for line in _field_lines(tag, field)]
        lines += _remembered(layout, run, reads) if is_repeating else reads
    lines.append(f"if data[at] != 255: raise wrong('has more than {len(layout.fields)} fields')")
    values = {field.name: f"its_{field.name}" for field in layout.fields if field.is_used}
    if layout.flags and not layout.is_packed:
        pairs = "".join(f"({flag!r}, its_{flag}), " for flag in layout.flags)
        values["flags"] = f"[flag for flag, on in ({pairs}) if on]"
    items = "".join(f"{name!r}: {value}, " for name, value in values.items())
    if tag in _TYPES:
        lines.append(f"return reading.builders[{layout.record!r}]({{{items}}}), at + 1")
    else:
        lines.append(f"return {{{items}'.class': {layout.record!r}}}, at + 1")
    return "\n".join(["def read(data, at, depth, reading):", *_indented(lines)])


def _field_lines(tag: int, field: WireField) -> list[str]:
    """Gives the lines of code that check a field's tag, and read the field into `its_NAME`."""
    test, code = _FIELDS[field.kind.removesuffix("?")]
    cases = [(test, code)]
    if field.kind.endswith("?"):
        cases.insert(0, ("tag == 2", "{field} = None; at += 1"))
    if tag == _SYMBOL and field.name == "node":  # A cross reference has none.
        cases.insert(0, ("tag == 255", "{field} = None"))
    lines = ["tag = data[at]"]
    for place, (condition, body) in enumerate(cases):
        lines.append(f"{'elif' if place else 'if'} {condition}:")
        lines += _indented(body.format(field=f"its_{field.name}").splitlines())
    return [*lines, f"else: raise wrong(f'has tag {{tag}} as its {field.name}, at byte {{at}}')"]


def _remembered(layout: WireLayout, run: list[WireField], reads: list[str]) -> list[str]:
    """Gives the lines of code that look up a run of fields by the bytes ahead, and do its `reads` only if it is new."""
    end = "data.find(255, at) + 1" if run[-1] is layout.fields[-1] else f"at + {_SHORT_RUN}"
    known = f"reading.runs['{layout.record}.{run[0].name}']"
    values = "".join(f"its_{field.name}, " for field in run if field.is_used)
    return [
        f"if found := {known}.get(ahead := data[at:{end}]):",
        f" {values}size = found; at += size",
        "else:",
        " start = at",
        *_indented(reads),
        f" if at - start <= len(ahead) <= {repeats.MOST_BYTES_TO_RECOGNISE}: {known}[ahead] = {values}at - start",
    ]


def _indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines]
