"""Baselines: the violations that are accepted for now, one line of JSON each.

A violation is known by its rule and its values. Ids, lines and times are left out, since they change at each ingest.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.encodings import read_text
from typeindex.query.records import Violation

_PASSING: Final = re.compile(r"(.+_)?(id|line)|taken_at", re.IGNORECASE)

Key = tuple[str, str]


def read(path: Path) -> Counter[Key]:
    """Counted, so that one more violation with the same values is still new."""
    if not path.exists():
        raise InputError(f"{path}: no such baseline. Write one with `update_baseline=True`.")
    known: Counter[Key] = Counter()
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        match entry:
            case {"rule": str(rule), "row": dict(row)}:
                known[_key(rule, row)] += 1
            case _ if line.strip():
                raise InputError(f'{path}: line {number} is not a baseline entry, like {{"rule": ..., "row": ...}}.')
    return known


def write(path: Path, violations: Iterable[Violation]) -> None:
    if path.exists():
        read(path)  # A file of another kind was named by mistake.
    lines = sorted(json.dumps({"rule": item.rule, "row": _identity(item)}) for item in violations)
    try:
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def sift(violations: Sequence[Violation], known: Counter[Key], rules: Collection[str]) -> tuple[list[Violation], int]:
    """The new violations, and how many entries for these rules no longer occur."""
    left, new = known.copy(), []
    for violation in violations:
        key = _key(violation.rule, _identity(violation))
        if left[key]:
            left[key] -= 1
        else:
            new.append(violation)
    return new, sum(count for (rule, _), count in left.items() if rule in rules)


def _key(rule: str, row: Mapping[str, object]) -> Key:
    """Without the columns' names: each database has its own for a column without AS."""
    return rule, json.dumps(list(row.values()))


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
