"""Compares the tests that `reach` lists for a function with those that really ran it."""

import random
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final, NamedTuple, cast

import typeindex as api

_FUNCTIONS: Final = """
SELECT DISTINCT m.path, m.module, m.is_test, f.fullname
FROM functions f JOIN modules m ON m.project = f.project AND m.module = f.module
WHERE m.project = :project AND m.origin = 'first_party'
"""
_MOST_FUNCTIONS: Final = 100
"""A package's functions that are asked about. They are drawn with a fixed seed."""


class Pairs(NamedTuple):
    """Pairs of a test and a function outside the tests, by their full names. Only tests that ran are in them."""

    ran: set[tuple[str, str]]
    listed: set[tuple[str, str]]
    certain: set[tuple[str, str]]


def score_reach(database: str, project: str, trace: Path) -> Pairs:
    """`trace` is the file that `runtime_tests` wrote."""
    with api.open(database) as index:
        with index.sql(_FUNCTIONS, {"project": project}) as found:
            rows = list(cast(Iterable[Any], found))
        fullnames = {f"{path}::{fullname.removeprefix(f'{module}.')}": fullname for path, module, _, fullname in rows}
        in_tests = {fullname for _, _, is_test, fullname in rows if is_test}
        tests_of: dict[str, set[str]] = defaultdict(set)
        for line in trace.read_text("utf-8").splitlines():
            test, function = line.split("\t")
            if function in fullnames:
                # A test that the index lacks keeps the trace's name, and so counts as missed.
                tests_of[fullnames[function]].add(fullnames.get(test, test))
        tests = set().union(*tests_of.values())
        functions = sorted(tests_of.keys() - in_tests)
        pairs = Pairs(set(), set(), set())
        for function in random.Random(0).sample(functions, min(len(functions), _MOST_FUNCTIONS)):
            pairs.ran.update((test, function) for test in tests_of[function])
            reached = [row for row in index.reach(function, from_=["test"]) if row.fullname in tests]
            pairs.listed.update((row.fullname, function) for row in reached)
            pairs.certain.update((row.fullname, function) for row in reached if row.is_certain)
    return pairs
