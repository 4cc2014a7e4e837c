"""Baselines: the violations that are accepted for now, one line of JSON each.

A violation is known by its rule and its values. Ids, places and times are left out: they change at each ingest.
"""

import json
import os
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Final, NamedTuple, TypeVar

from typeindex.errors import IncompleteAnswerError, InputError
from typeindex.model.encodings import read_text
from typeindex.model.text import counted
from typeindex.query.records import Answer, Gap, Violation

R = TypeVar("R")
_UNSTABLE_COLUMN: Final = re.compile(r"(.+_)?(id|line)|(end_)?col|taken_at", re.IGNORECASE)


class AcceptedViolation(NamedTuple):
    """One line of a baseline."""

    rule: str
    row: Mapping[str, object]
    parameters: Mapping[str, object] | None = None
    """The parameters that its rule was run with. An entry without any counts for every run."""


class Outcome(NamedTuple):
    """The violations that a baseline does not accept, and notes on its other entries."""

    new: list[Violation]
    notes: list[str]


class BaselineFile:
    """The baseline of a question that gives records, or none. It is read at once, before the work that finds them."""

    def __init__(self, file: str | os.PathLike[str] | None, update: bool, allow_incomplete: bool) -> None:
        if update and file is None:
            raise InputError("`update_baseline=True` needs `baseline=`.")
        self._file, self._update = None if file is None else Path(file), update
        self._allow_incomplete = allow_incomplete
        self.entries = read(self._file) if self._file and (not update or self._file.exists()) else []

    def new_entries(
        self,
        records: Answer[R],
        entries: Callable[[R], list[Violation]],
        is_judged: Callable[[AcceptedViolation], bool],
        noun: str,
    ) -> tuple[list[tuple[R, list[Violation]]], list[str]]:
        """Gives each record with those of its entries that are not accepted, and the notes on the baseline."""
        pairs, notes = [(record, entries(record)) for record in records], list(records.notes)
        if self._file is None:
            return pairs, notes
        found = [entry for _, own in pairs for entry in own]
        new, on_others = apply(
            self._file,
            found,
            is_judged,
            records.gaps,
            update=self._update,
            allow_incomplete=self._allow_incomplete,
            noun=noun,
        )
        notes += [f"{self._file} accepts {counted(len(found) - len(new), noun)}.", *on_others]
        ids = set(map(id, new))
        return [(record, [entry for entry in own if id(entry) in ids]) for record, own in pairs], notes


def apply(
    path: Path,
    found: Sequence[Violation],
    is_judged: Callable[[AcceptedViolation], bool],
    gaps: Sequence[Gap],
    *,
    update: bool,
    allow_incomplete: bool,
    noun: str,
    parameters: Mapping[str, Mapping[str, object]] | None = None,
) -> Outcome:
    """Sifts what a run found. With `update`, the file first gains all of that, and loses the entries that are gone.

    An entry is gone only if the run would have found it: it `is_judged`, and the answer has no gaps.
    `parameters` has each rule's by its name. The entries of a run with other parameters are left alone.
    """
    if update and gaps and not allow_incomplete:
        advice = "`allow_incomplete=True` adds what was found, and drops no entry."
        lines = [f"{path} was not updated, because not all could be judged.", *(gap.message for gap in gaps), advice]
        raise IncompleteAnswerError("\n".join(lines))
    own: list[AcceptedViolation] = []
    others: list[AcceptedViolation] = []
    # Reading also refuses a file of another kind, which was named by mistake.
    for entry in read(path) if path.exists() or not update else []:
        (own if entry.parameters in (None, (parameters or {}).get(entry.rule)) else others).append(entry)
    new, unmatched = sift(found, own)
    kept = [entry for entry in unmatched if gaps or not is_judged(entry)]
    gone = len(unmatched) - len(kept)
    if update:
        kept += others
        write(path, found, kept, parameters)
        return Outcome([], [f"{path} keeps {counted(len(kept), noun)} that this run did not judge."] if kept else [])
    note = f"{path} has {counted(gone, noun)} no longer found; `update_baseline=True` drops those."
    return Outcome(new, [note] if gone else [])


def read(path: Path) -> list[AcceptedViolation]:
    if not path.exists():
        raise InputError(f"{path}: no such baseline. Write one with `update_baseline=True`.")
    known = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        match entry:
            case {"rule": str(rule), "row": dict(row)}:
                known.append(AcceptedViolation(rule, row, entry.get("parameters")))
            case _ if line.strip():
                raise InputError(f'{path}: line {number} is not a baseline entry, like {{"rule": ..., "row": ...}}.')
    return known


def write(
    path: Path,
    violations: Iterable[Violation],
    kept: Iterable[AcceptedViolation] = (),
    parameters: Mapping[str, Mapping[str, object]] | None = None,
) -> None:
    found = (AcceptedViolation(item.rule, _identity(item), (parameters or {}).get(item.rule)) for item in violations)
    lines = sorted(map(_line, (*kept, *found)))
    try:
        _replace(path, "".join(f"{line}\n" for line in lines).encode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _line(entry: AcceptedViolation) -> str:
    parameters = {"parameters": entry.parameters} if entry.parameters else {}
    return json.dumps({"rule": entry.rule, **parameters, "row": entry.row})


def _replace(path: Path, content: bytes) -> None:
    """Replaces a file's content, so that a failure such as a full disk leaves the old file whole.

    A symbolic link and the file's permissions stay.
    """
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(content)  # A device must not be replaced, and a read-only file must refuse.
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".typeindex-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def sift(
    violations: Sequence[Violation], known: Sequence[AcceptedViolation]
) -> tuple[list[Violation], list[AcceptedViolation]]:
    """Gives the violations that no entry accepts, and the entries that match no violation."""
    columns = {rule: list(_identity(last)) for rule, last in {item.rule: item for item in violations}.items()}
    # Each entry is used once, so that one more violation with the same values is still new.
    unmatched: dict[tuple[str, str], list[AcceptedViolation]] = defaultdict(list)
    for entry in known:
        unmatched[entry.rule, json.dumps(_in_order(entry.row, columns.get(entry.rule, ())))].append(entry)
    new = []
    for violation in violations:
        if entries := unmatched[violation.rule, json.dumps(list(_identity(violation).values()))]:
            entries.pop()
        else:
            new.append(violation)
    return new, [entry for entries in unmatched.values() for entry in entries]


def _in_order(row: Mapping[str, object], columns: Sequence[str]) -> list[object]:
    """An entry's values in the order of the rule's columns.

    They are found by name, and the rest by place: each database has its own name for a column without AS.
    """
    # Older files hold `col`.
    row = {name: value for name, value in row.items() if not _UNSTABLE_COLUMN.fullmatch(name)}
    if len(row) != len(columns):
        return list(row.values())
    others = (value for name, value in row.items() if name not in columns)
    return [row[name] if name in row else next(others) for name in columns]


def _identity(violation: Violation) -> dict[str, object]:
    """Gives the values by which a baseline knows a violation."""
    row = {name: _portable(value) for name, value in violation.row.items() if not _UNSTABLE_COLUMN.fullmatch(name)}
    if not row:
        raise InputError(
            f"the rule {violation.rule} selects only ids and lines, which a baseline cannot keep. Select a name too."
        )
    return row


def _portable(value: object) -> object:
    """Makes a value the same from both databases, which differ in the types of flags, sums and averages."""
    if isinstance(value, float | Decimal):
        number = float(f"{value:.12g}")
        return int(number) if number.is_integer() else number
    if isinstance(value, int):
        return int(value)
    return value if value is None else bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
