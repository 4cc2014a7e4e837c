"""The judge against mypy, on generated pairs of types that are read back from a real index."""

import re
import shutil
from collections import Counter

import pytest
from sqlalchemy import select
from support.databases import only_sqlite
from support.mypy_runs import run_mypy, write
from support.type_pairs import generate

from typeindex.analysis.assignability import Fit, Judge, rigid
from typeindex.db import tables as t
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Definitions
from typeindex.query.records import Scope

SEED, COUNT = 1, 2_400


@pytest.fixture(scope="module")
def judged_by_mypy(check, tmp_path_factory):
    """The checked folder, the pairs, and the numbers of those that do not fit."""
    source, pairs = generate(SEED, COUNT)
    folder = write(tmp_path_factory.mktemp("pairs") / "app", {"m.py": source})
    shutil.copytree(check.seed() / ".mypy_cache", folder / ".mypy_cache")
    first_line = source.count("\n") + 2 - COUNT
    errors = [
        (int(n) - first_line, text) for n, text in re.findall(r"m\.py:(\d+): error: (.*)", run_mypy(folder, "m.py"))
    ]
    of_cases = [(number, text) for number, text in errors if number >= 0]
    assert [text for _, text in of_cases if "Incompatible types in assignment" not in text] == []
    return folder, pairs, {number for number, _ in of_cases}


def judge_cases(selection):
    catalog = Catalog(selection)
    definitions = Definitions(catalog, selection.everywhere)
    query = select(t.signature.c.fullname, t.argument.c.name, t.argument.c.type_id)
    query = query.join(t.argument, t.argument.c.signature_id == t.signature.c.id)
    rows = selection.rows(query.where(t.signature.c.fullname.like("m.case%")))
    known = catalog.types.load(row.type_id for row in rows)
    declared = {(fullname, name): rigid(known[type_id]) for fullname, name, type_id in rows}
    return [
        Judge(definitions).fit(declared[f"m.case{n}", "value"], declared[f"m.case{n}", "target"]) for n in range(COUNT)
    ]


@only_sqlite
def test_generated_pairs_agree_with_mypy(index, judged_by_mypy):
    folder, pairs, refused = judged_by_mypy
    index.ingest(folder)
    fits = index._ask(Scope(), judge_cases)

    totals = Counter(kind for kind, _, _ in pairs)
    accepted = Counter(pair[0] for number, pair in enumerate(pairs) if number not in refused)
    assert all(0.2 < accepted[kind] / total < 0.8 for kind, total in totals.items()), (accepted, totals)
    wrong = [
        f"{number}: {value} to {target} is {fit.name}"
        for number, ((_, value, target), fit) in enumerate(zip(pairs, fits, strict=True))
        if fit != Fit.UNKNOWN and (fit == Fit.NO) != (number in refused)
    ]
    assert not wrong, "\n".join(wrong)
    without_any = [fit for pair, fit in zip(pairs, fits, strict=True) if not re.search(r"\bAny\b", " ".join(pair))]
    assert without_any.count(Fit.UNKNOWN) <= 0.03 * len(without_any)
