"""The records of an answer as a table for people: what each field holds, and what need not be repeated."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Final

from typeindex.output.formats import SHOWN_ITEMS, as_text
from typeindex.output.terminal.screen import Look, Screen, short_path
from typeindex.output.terminal.short_types import ShortNames, without_builtins, without_self_type
from typeindex.output.terminal.tables import Column, Content, are_numbers, table
from typeindex.output.terminal.wrapping import STRING, wrap
from typeindex.query.records import Member

Fields = dict[str, list[Any]]
"""The values of each field, row by row."""

_KEYS: Final = ("name", "fullname", "user_fullname", "dependent", "culprit", "module", "package", "project", "path")
"""The first of these that an answer has says what its rows are about."""
_TYPES: Final = ("signature", "type", "old", "new", "arguments")
_FULL_NAMES: Final = ("fullname", "user_fullname", "called", "used", "target", "culprit")
_CLASSES: Final = ("defined_in", "base")
_CODE: Final = (*_TYPES, "text")
_PROSE: Final = ("reason", "message", "question", "row", "parameters", "projects", "candidates", "rules")
_PLACES: Final = ("location", "defined_at", "example")
_SELF_EXPLAINING: Final = ("signature", "type", "text", "reason", "message", "question", "location")
_TITLES: Final = {"fullname": "name", "user_fullname": "used_in"}
_VERDICT_LOOKS: Final = {
    **dict.fromkeys(("breaking", "breaks", "failed"), Look.BAD),
    **dict.fromkeys(("unknown", "may_break"), Look.DOUBTFUL),
    **dict.fromkeys(("compatible", "added"), Look.GOOD),
}
_NOT_PUBLIC: Final = " *"
_STRING: Final = re.compile(STRING)
_SENTENCE: Final = re.compile(r"\w [a-z]+ \w")


def records_table(screen: Screen, names: Sequence[str], records: Sequence[object]) -> Iterator[str]:
    """Lays records out as a table. `names` are the fields to show."""
    if not records:
        yield screen.paint("No rows.", Look.FAINT)
        return
    fields = {name: [getattr(record, name) for record in records] for name in names}
    if "module" in fields:
        fields.pop("package", None)  # A module's name starts with it.
    fields, legend = _with_short_types(_with_one_name(fields), [_described_name(record) for record in records])
    if "public_name" in names and any(name.endswith(_NOT_PUBLIC) for name in fields["fullname"]):
        legend = ["A * marks what has no public name.", *legend]
    columns = {name: _column(screen, name, values) for name, values in fields.items()}
    columns = {name: column for name, column in columns.items() if any(column.cells)} or columns
    same = [name for name in columns if len(records) > 1 and all(value == fields[name][0] for value in fields[name])]
    said = [columns.pop(name) for name in same] if len(same) < len(columns) else []
    shared = "; ".join(f"{column.title}={column.cells[0]}" for column in said)
    for text in filter(None, (shared and f"In every row: {shared}", screen.text(" ".join(legend)))):
        yield from (screen.paint(line, Look.FAINT) for line in wrap(text, screen.width, hang=2))
    key = columns[_key(list(columns))]
    if key.look is Look.PLAIN and not key.wraps:
        key.look = Look.STRONG
    yield from table(screen, list(columns.values()), key)


def _key(names: Sequence[str]) -> str:
    """The field that says what a row is about. An answer that has its places before its names is about the places."""
    name = next(name for name in (*_KEYS, *names) if name in names)
    return "location" if "location" in names[: names.index(name)] else name


def _with_one_name(fields: Fields) -> Fields:
    """Shows the public name for the full one. Both are shown if they end differently, or two share a public name."""
    if not {"fullname", "public_name"} <= fields.keys():
        return fields
    pairs = list(zip(fields["fullname"], fields["public_name"], strict=True))
    meanings = defaultdict(set)
    for fullname, public_name in pairs:
        meanings[public_name or fullname].add(fullname)

    def is_plain(fullname: str, public_name: str) -> bool:
        return len(meanings[public_name]) == 1 and public_name.rpartition(".")[2] == fullname.rpartition(".")[2]

    def shown(fullname: str, public_name: str | None) -> str:
        if public_name and (public_name == fullname or is_plain(fullname, public_name)):
            return public_name
        if "relation" in fields:  # Whether the code that refers to a name is public is beside the point.
            return fullname
        return f"{public_name} ({fullname})" if public_name else fullname + _NOT_PUBLIC

    result = {name: values for name, values in fields.items() if name != "public_name"}
    result["fullname"] = [shown(*pair) for pair in pairs]
    if "base" in result:
        public_names = {fullname: name for fullname, name in pairs if name and is_plain(fullname, name)}
        result["base"] = [public_names.get(base, base) for base in result["base"]]
    return result


def _described_name(record: object) -> str:
    """The full name of what the record's types belong to."""
    if isinstance(record, Member):
        return f"{record.defined_in}.{record.name}"
    return getattr(record, "fullname", None) or getattr(record, "target", None) or ""


def _with_short_types(fields: Fields, described: Sequence[str]) -> tuple[Fields, list[str]]:
    """Shortens the names in types, and gives the sentences that explain the short names."""
    typed = {
        name: [without_self_type(text or "", method) for text, method in zip(fields[name], described, strict=True)]
        for name in (*_TYPES, *_CLASSES)
        if name in fields
    }
    # A change that could not be judged has a sentence in the place of a type, and the names in that stay whole.
    sentences = {text for name in ("old", "new") for text in typed.get(name, ()) if _is_sentence(text)}
    subclasses = fields["fullname"] if "base" in fields else []
    names = ShortNames(chain(subclasses, *typed.values()))
    short = {
        name: [text if text in sentences else names.shorten(text) for text in texts] for name, texts in typed.items()
    }
    return fields | short, names.legend


def _is_sentence(text: str) -> bool:
    return _SENTENCE.search(_STRING.sub("''", text)) is not None


def _as_words(value: object) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{name}={as_text(item)}" for name, item in value.items() if item is not None)
    return as_text(value, SHOWN_ITEMS)


def _column(screen: Screen, name: str, values: Sequence[object]) -> Column:
    texts = [_as_words(value) for value in values]
    if name in _FULL_NAMES:
        texts = [without_builtins(text) for text in texts]
    if name in (*_PLACES, "path"):
        texts = [short_path(text) for text in texts]
    content = Content.CODE if name in _CODE else Content.PROSE if name in _PROSE else Content.NAME
    return Column(
        _TITLES.get(name, name),
        [screen.text(text) for text in texts],
        Content.NUMBER if are_numbers(values) else content,
        Look.PLACE if name in _PLACES else Look.PLAIN,
        _VERDICT_LOOKS if name in ("severity", "verdict", "status") else {},
        needs_title=name not in _SELF_EXPLAINING,
    )
