"""The examples in the manual are true: of `diff`, of mypy, and of Python."""

import re
import sys
from types import ModuleType

import pytest
from support.databases import only_sqlite

import typeindex.change.diff  # noqa: F401  The rules list themselves as they are defined.
from typeindex.change.rules.registry import PAGES

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:coroutine .* was never awaited")


def files(side):
    found = {}
    for rule, (_, example) in PAGES.items():
        if example[side] is not None:
            found[f"lib_{rule}.py"] = example[side]
        if example.use:
            found[f"_use_{rule}.py"] = f"import lib_{rule} as lib\n{example.use}"
    return found


def raises(library, use):
    if library is None:
        return True
    module = ModuleType("lib")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "lib", module)
        exec(library, vars(module))
        try:
            exec(use, {"lib": module})
        except (AssertionError, AttributeError, TypeError, ValueError):
            return True
    return False


@only_sqlite
def test_each_example_shows_its_rule(index, checked):
    faulted = []
    for side in (0, 1):
        index.ingest(checked(files(side)), project="p", label=str(side), source=True)
        with index.sql("SELECT module FROM diagnostics WHERE severity = 'error'") as rows:
            faulted.append({row[0] for row in rows})
    found = {(c.path.partition(".")[0], c.rule, c.severity) for c in index.diff("p@0", "p@1")}
    for rule, (_, (old, new, use, severity)) in PAGES.items():
        assert (f"lib_{rule}", rule, severity) in found
        if severity != "breaking":
            assert not any(path == f"lib_{rule}" and worst == "breaking" for path, _, worst in found), rule
        if use:
            assert f"_use_{rule}" not in faulted[0], rule
            assert not raises(old, use), rule
            assert (f"_use_{rule}" in faulted[1] or raises(new, use)) == (severity != "compatible"), rule


def test_each_description_is_whole_sentences_that_give_the_severity_of_its_example():
    for rule, (description, example) in PAGES.items():
        assert re.fullmatch(r"[A-Z].{20,}\. [A-Z].+\.", description), rule
        assert example.severity in description, rule
