"""`calls`: where a function or a class is called, and with what."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from sqlalchemy import exists

from typeindex.db import tables as t
from typeindex.model.code import CallArgument
from typeindex.model.secrets import HIDDEN
from typeindex.model.text import counted
from typeindex.query.records import Answer, Call
from typeindex.query.references.callees import CalleeParameter, Callees
from typeindex.query.references.occurrences import (
    RecordedCall,
    calls_where,
    merged,
    note_missing_code,
    note_unresolved,
    occurrences_sql,
)
from typeindex.query.references.passing import Condition, Verdict
from typeindex.query.references.possible import PossiblePlaces
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection

_STARS: Final = {"star": "*", "double_star": "**"}
_QUALIFIER: Final = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\b(?:[^\W\d]\w*\.)+(?=\w)""")
"""The modules before a class's name. A string in a `Literal` is matched whole, so that it can be kept."""


def calls(
    selection: Selection, name: str, with_: Sequence[str], without: Sequence[str], possible: bool = False
) -> Answer[Call]:
    callees = Callees(selection, name)
    recorded, places = callees.calls(), PossiblePlaces(callees.names, callees.written)
    further = calls_where(selection, *(places.conditions if possible else [places.is_through_base]))
    uncertain = [call.within(places.holds_in(call.site)) for call in further] if possible else []
    parameters = callees.parameters() if with_ or without else None
    conditions = [Condition(text, True, parameters, recorded) for text in with_]
    conditions += [Condition(text, False, parameters, recorded) for text in without]
    for condition in conditions:
        condition.check(selection, name)
    found, computed, hidden = [], set(), set()
    candidates = [(call, True) for call in _by_source_names(recorded, parameters or ())]
    candidates += [(call, False) for call in _by_source_names(uncertain, parameters or ())]
    for call, is_meant in candidates:
        site, verdicts = call.site, {condition: condition.verdict(call) for condition in conditions}
        if verdict := min(verdicts.values(), default=Verdict.YES):
            arguments = ", ".join(map(_written, call.arguments))
            is_certain = is_meant and verdict is Verdict.YES
            key = (
                site.position,
                site.occurrence.user_fullname,
                site.named or site.occurrence.name,
                arguments,
                is_certain,
                site.resolution,
            )
            found.append((key, site.snapshots))
        elif all(verdicts[condition] or condition.is_computed(call) for condition in conditions):
            computed.add(site.position)
        elif all(verdicts[each] or each.is_computed(call) or each.is_hidden(call) for each in conditions):
            hidden.add(site.position)
    if computed:
        selection.notes.append(
            f"Not listed: {counted(len(computed), 'call')} where the value is no constant, and so is unknown."
        )
    if hidden:
        selection.notes.append(
            f"Not listed: {counted(len(hidden), 'call')} where the value is hidden as a secret, and so is unknown. "
            f"Ask for the value {HIDDEN} to list those that are hidden whole."
        )
    callees.note_overrides()
    if not possible:
        places.note_bases((call.site for call in further), "call")
        is_called = exists().where(t.call.c.id == t.occurrence.c.id)
        note_unresolved(selection, callees.written.fullnames, callees.written.paths, "call", is_called)
    note_missing_code(selection)
    callees.note_values()

    def sql() -> str:
        both = [condition.verdict_sql(selection) for condition in conditions]
        is_certain = "\n  AND ".join(yes for _, yes in both) or "TRUE"
        columns = "o.user_fullname, coalesce(o.target, written_path) AS called,"
        columns += f"\n  {is_certain} AS is_certain, o.resolution"
        narrowing = (callees.calls_sql(), *(maybe for maybe, _ in both))
        selects = [occurrences_sql(selection, columns, *narrowing, joined="calls")]
        if possible:
            columns = "o.user_fullname, coalesce(o.target, written_path, o.name), FALSE, o.resolution"
            selects.append(occurrences_sql(selection, columns, places.sql(), *narrowing[1:], joined="calls"))
        return view_sql.union(*selects)

    records = [
        Call(str(key[0]), *key[1:-1], selection.projects(snapshots), key[-1] or None)
        for key, snapshots in merged(found, selection.rows_needed)
    ]
    return selection.answer(records, sql)


def _by_source_names(recorded: Iterable[RecordedCall], parameters: Iterable[CalleeParameter]) -> Iterator[RecordedCall]:
    """Splits each call among the snapshots that may name the callee's positional-only parameters differently."""
    naming_groups = {parameter.snapshots for parameter in parameters if parameter.is_nameless and parameter.name}
    for call in recorded:
        parts = [call.site.snapshots]
        for snapshots in naming_groups:
            parts = [side for part in parts for side in (part & snapshots, part - snapshots) if side]
        yield from map(call.within, parts)


def _written(argument: CallArgument) -> str:
    """Writes an argument as in the source, with `<its type>` for what is no constant."""
    type_ = _QUALIFIER.sub(lambda match: match[1] or "", argument.type or "?")
    prefix = f"{argument.keyword}=" if argument.keyword else _STARS.get(argument.kind, "")
    return prefix + (argument.value or f"<{type_}>")
