"""Turns the errors that mypy finds after an upgrade into rows, each tied to the change that causes it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Final, NamedTuple

from sqlalchemy import select

from typeindex.change.impact.findings import Cause
from typeindex.change.impact.rows import Row
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.references.evidence import links_in_scope
from typeindex.query.references.occurrences import where_public
from typeindex.query.scope.selection import Selection
from typeindex.scan.recipes import NewError

_link = t.snapshot_module.c
_FAULTS: Final = {
    "return-value": "returns a value that no longer fits",
    "assignment": "assigns a value that no longer fits",
    "var-annotated": "needs an annotation now",
    "override": "no longer fits the member that it overrides",
    "abstract": "instantiates a class that is now abstract",
    **dict.fromkeys(("arg-type", "call-overload", "type-var"), "passes a value that no longer fits"),
    **dict.fromkeys(("list-item", "dict-item"), "has an item that no longer fits"),
    **dict.fromkeys(("attr-defined", "union-attr"), "uses a member that the value may lack"),
    **dict.fromkeys(("typeddict-item", "typeddict-unknown-key"), "uses a key that no longer fits"),
    **dict.fromkeys(("operator", "index"), "uses a value in a way that it no longer allows"),
    **dict.fromkeys(("valid-type", "type-arg", "name-defined"), "names a type that is no longer valid"),
    "call-arg": "has arguments that no longer fit",
}
"""What is wrong with a line, by mypy's error code."""
_OF_TYPES: Final = ("parameter_type_changed", "return_type_changed", "type_changed")
"""The rules by which the index compares types. Where mypy has checked a project, it has the last word on them."""
_OF_ARGUMENTS: Final = ("arg-type", "call-arg", "call-overload", "type-var")
_FARTHEST: Final = 20
"""How many changes above an error are looked at for the source of its value."""
_NO_SCOPE: Final = ("variable", "attribute", "enum_member", "alias", "type_variable")
_WORD: Final = re.compile(r"\w+")
_DOTTED: Final = re.compile(r"\w+(?:\.\w+)+")
_QUOTED: Final = re.compile(r'"[^"]*"')


class _Module(NamedTuple):
    """A module with new errors."""

    name: str
    definitions: list[tuple[int, int, str]]
    """The first line, the last line and the full name of each, in order."""
    guarded_lines: set[int]

    def dependent(self, line: int) -> str:
        """The innermost function or class around a line."""
        earlier = range(bisect_right(self.definitions, line, key=lambda each: each[0]) - 1, -1, -1)
        return next((self.definitions[at][2] for at in earlier if self.definitions[at][1] >= line), self.name)


class Tied(NamedTuple):
    """The change behind an error. Unless it `is_sure`, it is only the nearest one."""

    cause: Cause
    is_sure: bool = True


class ProjectErrors:
    """The new errors of one project, beside what the index found there."""

    def __init__(
        self, selection: Selection, snapshot: SnapshotSet, errors: Sequence[NewError], touched: Sequence[Row]
    ) -> None:
        self._selection, self._snapshot = selection, snapshot
        self._modules = _modules(selection, snapshot, {error.module for error in errors}) if errors else {}
        self._errors = [error for error in errors if error.module in self._modules]
        self._by_file: dict[str, list[Row]] = defaultdict(list)
        self._by_name: dict[str, Cause] = {}
        """A change for each name of a changed definition, or of a class in its new type."""
        for row in sorted(touched, key=lambda row: row.line or 0) if errors else ():
            self._by_file[row.path].append(row)
            for name in (row.cause.path, *_DOTTED.findall(row.cause.new or "")):
                if not name.startswith(("builtins.", "typing.")):
                    self._by_name.setdefault(name.rpartition(".")[2], row.cause)

    def merged(
        self, rows: Sequence[Row], changed_class: Callable[[str], Cause | None], unknown: Cause, doubt: str | None
    ) -> list[Row]:
        """The index's `rows` with those of the errors. A statement that both find is told once.

        `changed_class` gives the change of the library's class with a name. An error that leads to no change gets the
        cause `unknown`. With a `doubt`, no error is more than `may_break`.
        """
        by_line: dict[tuple[str, int | None], list[Row]] = defaultdict(list)
        for row in rows:
            by_line[row.path, row.line] += [row] if row.cause.verdict != "deprecated" else []
        confirmed: dict[Row, Row] = {}
        added: dict[tuple[str, int, str], Row] = {}
        for error in self._errors:
            module, lines = self._modules[error.module], range(error.first, error.last + 1)
            is_guarded = not module.guarded_lines.isdisjoint(lines)
            if known := [row for line in lines for row in by_line.get((error.path, line), ())]:
                confirmed |= {row: row for row in known if row not in confirmed}
                if not (is_guarded or doubt or any(confirmed[row].cause.verdict == "breaks" for row in known)):
                    confirmed[known[0]] = known[0]._replace(cause=_confirmed(known[0].cause, error))
                continue
            tied = self._tie(error, module.dependent(error.line), changed_class)
            cause = _explained(error, tied or Tied(unknown))
            cause = cause.doubted(doubt) if doubt else cause.guarded() if is_guarded else cause
            evidence = "overrides" if error.code == "override" else "uses"
            row = Row(self._snapshot, error.path, error.line, module.dependent(error.line), evidence, cause)
            added.setdefault((error.path, error.line, cause.path), row)
        return [*(confirmed.get(row) or _unconfirmed(row) for row in rows), *self._in_scope(list(added.values()))]

    def _tie(self, error: NewError, dependent: str, changed_class: Callable[[str], Cause | None]) -> Tied | None:
        rows = self._by_file[error.path]
        start, end = (bisect_right(rows, line, key=lambda row: row.line or 0) for line in (error.first - 1, error.last))
        words = list(dict.fromkeys(_WORD.findall(" ".join(_QUOTED.findall(error.message)))))
        if own := rows[start:end]:
            return Tied(max(own, key=lambda row: _closeness(row, error, words)).cause)
        earlier = (rows[at] for at in range(start - 1, max(start - _FARTHEST, 0) - 1, -1))
        values = [row for row in earlier if not row.cause.rule.startswith("parameter")]
        nearest = next((row for row in values if row.dependent == dependent and _is_named(row.cause, words)), None)
        if nearest:
            return Tied(nearest.cause)
        if named := next(filter(None, (changed_class(word) or self._by_name.get(word) for word in words)), None):
            return Tied(named)
        return Tied(values[0].cause, is_sure=False) if values else None

    def _in_scope(self, rows: list[Row]) -> list[Row]:
        if not self._selection.scope.public:
            return rows
        public = where_public(self._selection, (row.dependent for row in rows))
        return [row for row in rows if public[row.dependent] & self._snapshot]


def _closeness(row: Row, error: NewError, words: Sequence[str]) -> tuple[bool, ...]:
    """Of several changes in a statement, the likeliest has the type that mypy names, or else the name."""
    is_named = row.cause.path.rpartition(".")[2] in words
    is_of_parameters = row.cause.rule.startswith("parameter")
    fits_kind = is_of_parameters == (error.code in _OF_ARGUMENTS and is_named)
    return fits_kind, _is_named(row.cause, words), is_named, row.line == error.line


def _is_named(cause: Cause, words: Sequence[str]) -> bool:
    """Whether an error's words have a part of the new type that the old one lacks."""
    old, new = (set(_WORD.findall(text or "")) for text in (cause.old, cause.new))
    return not (new - old).isdisjoint(words)


def _explained(error: NewError, tied: Tied) -> Cause:
    fault = _FAULTS.get(error.code, "no longer passes the type check")
    reason = f"{fault}, {'since' if tied.is_sure else 'perhaps since'} {tied.cause.reason.partition('; ')[0]}"
    cause = tied.cause if tied.is_sure else tied.cause._replace(hint=None)
    return cause._replace(verdict="breaks", reason=f"{reason} (mypy: {error.message})", fails="typecheck")


def _confirmed(cause: Cause, error: NewError) -> Cause:
    reason = f"{cause.reason.partition('; ')[0]} (mypy: {error.message})"
    return cause._replace(verdict="breaks", reason=reason, fails="typecheck")


def _unconfirmed(row: Row) -> Row:
    is_of_types = row.cause.verdict == "breaks" and row.cause.rule in _OF_TYPES
    return row._replace(cause=row.cause.doubted("mypy finds no new error there")) if is_of_types else row


def _modules(selection: Selection, snapshot: SnapshotSet, names: set[str]) -> Mapping[str, _Module]:
    """Those of the modules that are in scope."""
    module, source, symbol, occurrence = t.module.c, t.source_symbol.c, t.symbol.c, t.occurrence.c
    links = select(module.name).join(t.snapshot_module, _link.module_id == module.id)
    links = links.where(_link.snapshot_id == selection.first(snapshot).snapshot_id, among(module.name, names))
    rows = selection.rows(links.add_columns(module.id).where(links_in_scope(selection)))
    wanted = selection.wanted_modules
    found = {name: _Module(name, [], set()) for name, id_ in rows if wanted is None or id_ in wanted}
    definitions = links.add_columns(source.line, source.end_line, symbol.fullname).order_by(source.line)
    definitions = definitions.where(
        source.set_id == _link.source_set_id, symbol.id == source.symbol_id, ~module.is_stub
    )
    for name, line, end_line, fullname in selection.rows(definitions.where(~among(symbol.kind, _NO_SCOPE))):
        if name in found:
            found[name].definitions.append((line, end_line or line, fullname))
    guarded = links.add_columns(occurrence.line).where(occurrence.set_id == _link.code_set_id, occurrence.is_guarded)
    for name, line in selection.rows(guarded):
        if name in found:
            found[name].guarded_lines.add(line)
    return found
