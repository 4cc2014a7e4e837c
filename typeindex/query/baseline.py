"""Baselines: the violations that are accepted for now, one line of JSON each.

A violation is known by its rule and its values. Ids, places and times are left out: they change at each ingest.
"""

import json
import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.errors import InputError
from typeindex.model.encodings import read_text
from typeindex.query.records import Violation

_PASSING: Final = re.compile(r"(.+_)?(id|line)|(end_)?col|taken_at", re.IGNORECASE)


class AcceptedViolation(NamedTuple):
    """One line of a baseline."""

    rule: str
    row: Mapping[str, object]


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
                known.append(AcceptedViolation(rule, row))
            case _ if line.strip():
                raise InputError(f'{path}: line {number} is not a baseline entry, like {{"rule": ..., "row": ...}}.')
    return known


def write(path: Path, violations: Iterable[Violation]) -> None:
    if path.exists():
        read(path)  # A file of another kind was named by mistake.
    lines = sorted(json.dumps({"rule": item.rule, "row": _identity(item)}) for item in violations)
    try:
        _replace(path, "".join(f"{line}\n" for line in lines).encode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _replace(path: Path, content: bytes) -> None:
    """A failure, such as a full disk, leaves the old file whole. A link and the file's permissions stay."""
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
    violations: Sequence[Violation], known: Sequence[AcceptedViolation], rules: Collection[str]
) -> tuple[list[Violation], int]:
    """The new violations, and how many entries for these rules no longer occur."""
    columns = {rule: list(_identity(last)) for rule, last in {item.rule: item for item in violations}.items()}
    # Counted, so that one more violation with the same values is still new.
    left = Counter((rule, json.dumps(_in_order(row, columns.get(rule, ())))) for rule, row in known)
    new = []
    for violation in violations:
        key = violation.rule, json.dumps(list(_identity(violation).values()))
        if left[key]:
            left[key] -= 1
        else:
            new.append(violation)
    return new, sum(count for (rule, _), count in left.items() if rule in rules)


def _in_order(row: Mapping[str, object], columns: Sequence[str]) -> list[object]:
    """An entry's values in the order of the rule's columns.

    They are found by name, and the rest by place: each database has its own name for a column without AS.
    """
    row = {name: value for name, value in row.items() if not _PASSING.fullmatch(name)}  # Older files hold `col`.
    if len(row) != len(columns):
        return list(row.values())
    others = (value for name, value in row.items() if name not in columns)
    return [row[name] if name in row else next(others) for name in columns]


def _identity(violation: Violation) -> dict[str, object]:
    row = {name: _portable(value) for name, value in violation.row.items() if not _PASSING.fullmatch(name)}
    if not row:
        raise InputError(
            f"the rule {violation.rule} selects only ids and lines, which a baseline cannot keep. Select a name too."
        )
    return row


def _portable(value: object) -> object:
    """The same from both databases, which differ in the types of flags, sums and averages."""
    if isinstance(value, float | Decimal):
        number = float(f"{value:.12g}")
        return int(number) if number.is_integer() else number
    if isinstance(value, int):
        return int(value)
    return value if value is None else bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
