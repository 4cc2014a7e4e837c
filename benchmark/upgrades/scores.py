"""The places that `impact` lists, held against the oracle's."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final, NamedTuple

from benchmark.measure import typeindex
from benchmark.upgrades.oracle import BEHAVIOUR, IMPORT_FAILS, RAISES, Break, Place, Truth

_NO_LINE: Final = 0
"""A row without a line in the dependent matches no statement, and counts as false."""


class Score(NamedTuple):
    """Numbers of statements."""

    real: int
    breaks: int
    real_breaks: int
    listed: int
    """With either verdict."""
    real_listed: int
    raising: int
    """The real ones that are known to fail when they run."""
    raising_listed: int
    of_behaviour: int
    """Those that fail only by a change of behaviour, and do not count as real."""


class Comparison(NamedTuple):
    """What the oracle and `impact` say of each statement of one dependent."""

    truth: Truth
    real: dict[Place, list[Break]]
    listed: dict[Place, list[Mapping[str, Any]]]

    def score(self) -> Score:
        breaks = {place for place, rows in self.listed.items() if any(row["verdict"] == "breaks" for row in rows)}
        codes = {place: {error.code for error in errors} for place, errors in self.real.items()}
        real, listed = {place for place in codes if codes[place] != {BEHAVIOUR}}, set(self.listed)
        raising = {place for place in real if codes[place] & {IMPORT_FAILS, RAISES}}
        counted = (
            real,
            breaks,
            breaks & set(codes),
            listed,
            listed & real,
            raising,
            raising & listed,
            codes.keys() - real,
        )
        return Score(*map(len, counted))

    def missed(self) -> dict[Place, list[Break]]:
        return {place: errors for place, errors in self.real.items() if place not in self.listed}

    def faults(self) -> Iterator[str]:
        """Each false and each missed place, for a person to read."""
        for place in sorted(self.listed.keys() - self.real.keys()):
            yield self._described("false", place, [(row["verdict"], row["reason"]) for row in self.listed[place]])
        for place, errors in self.missed().items():
            yield self._described("missed", place, [(error.code, error.message) for error in errors], errors[0].line)

    def _described(self, fault: str, place: Place, notes: list[tuple[str, str]], line: int | None = None) -> str:
        line = line or place.line
        source = (self.truth.source / place.path).read_text().split("\n")[line - 1] if line else ""
        reasons = (f"    [{kind}] {text}" for kind, text in dict.fromkeys(notes))
        return "\n".join((f"{fault} {place.path}:{line}: {source.strip()}", *reasons))


def impact(target: str, upgrade: str, project: str) -> list[Mapping[str, Any]]:
    command = typeindex(target, "impact", "--to", upgrade, "--project", project, "--format", "json")
    rows: list[Mapping[str, Any]] = json.loads(subprocess.check_output(command))
    return rows


def compare(truth: Truth, rows: Iterable[Mapping[str, Any]]) -> Comparison:
    listed: dict[Place, list[Mapping[str, Any]]] = {}
    for row in rows:
        path, _, line = (row["location"] or "").partition(":")
        copy = _in_source(truth.source, path)
        place = truth.place(copy, int(line)) if copy and line else Place(path or row["dependent"], _NO_LINE)
        listed.setdefault(place, []).append(row)
    return Comparison(truth, truth.places(), listed)


def _in_source(source: Path, path: str) -> str | None:
    """The oracle checks a copy, so a file is known by the longest end of its path that the copy has."""
    parts = path.lstrip("/").split("/")
    ends = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((end for end in ends if (source / end).is_file()), None)


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*scores, strict=True)))
