"""The walker against what is not the walker: Python's own binding, `reveal_type`, plain mypy, and mypy's classes."""

import inspect
import random
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import product
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from mypy import nodes, patterns
from support.mypy_runs import write
from support.walks import walk

from typeindex.scan.extract.walk.findings import FoundOccurrences
from typeindex.scan.extract.walk.statements import Statements

CALLEES = {
    "def f{n}({parameters}): ...": "f{n}",
    "class C{n}:\n    def __init__(self, {parameters}): ...": "C{n}",
    "class C{n}:\n    def m(self, {parameters}) -> None: ...": "C{n}().m",
    "class C{n}:\n    @classmethod\n    def m(cls, {parameters}): ...": "C{n}.m",
    "class C{n}:\n    @staticmethod\n    def m({parameters}): ...": "C{n}().m",
}
OVERLOADS = [
    "x: Literal['a']",
    "x: bool",
    "x: int",
    "x: str, y: int = 0",
    "x: list[T]",
    "x: object, y: str",
    "*, k: int",
]
FIRST = ["'a'", "'b'", "True", "1", "[1]", "[]", "1.5", "flag", "number_or_text", "truth_or_number", "anything"]
ARGUMENTS = [*(first + rest for first, rest in product(FIRST, ["", ", 1", ", y='s'"])), "k=1", "k=''", ""]


def generated_calls():
    """The source of the callees, and calls whose arguments are their own positions."""
    choose = random.Random(12)
    definitions, calls = [], []
    for n in range(100):
        names = iter("abcdefgh")
        only, either, keywords = ([next(names) for _ in range(choose.randint(0, 2))] for _ in range(3))
        required = choose.randint(0, 4)
        parameters = [name if at < required else f"{name}=0" for at, name in enumerate(only + either)]
        if only:
            parameters.insert(len(only), "/")
        parameters += ["*rest"] if choose.random() < 0.4 else ["*"] * bool(keywords)
        parameters += [name + choose.choice(["", "=0"]) for name in keywords] + ["**more"] * (choose.random() < 0.4)
        definition, callee = choose.choice(list(CALLEES.items()))
        definitions.append(definition.format(n=n, parameters=", ".join(parameters)))
        for _ in range(20):
            known = [*only, *either, *keywords, "rest", "z"]
            words = [""] * choose.randint(0, 4) + [f"{word}=" for word in choose.sample(known, choose.randint(0, 2))]
            calls.append((callee.format(n=n), ", ".join(f"{word}{at}" for at, word in enumerate(words))))
    return "\n".join(definitions), calls


DEFINITIONS, CALLS = generated_calls()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    declared = "".join(f"class R{n}: ...\n" for n in range(len(OVERLOADS)))
    declared += "".join(f"@overload\ndef f({each}) -> R{n}: ...\n" for n, each in enumerate(OVERLOADS))
    values = "flag: bool\nnumber_or_text: int | str\ntruth_or_number: bool | int\nanything: Any\n"
    files = {
        "callees.py": DEFINITIONS,
        "callers.py": "from callees import *\n" + "".join(f"{callee}({passed})\n" for callee, passed in CALLS),
        "overloaded.pyi": f"from typing import *\nT = TypeVar('T')\n{declared}{values}",
        "revealed.py": "from overloaded import *\n" + "".join(f"reveal_type(f({each}))\n" for each in ARGUMENTS),
        "sequel.py": "import revealed\ndef first[T](items: list[T]) -> T: return items[0]\nlater = first\n",
    }
    return write(tmp_path_factory.mktemp("oracles"), files)


@pytest.fixture(scope="module")
def runs(folder, check, tmp_path_factory):
    """With the extractor and without it."""
    plain = shutil.copytree(folder, tmp_path_factory.mktemp("plain") / "app")
    seed = check.seed(("--check-untyped-defs",))
    return walk(folder, seed), walk(plain, seed, plugin=False)


def test_arguments_bind_as_python_binds_them(runs):
    code = runs[0].code["callers"]
    ours = {}
    for argument in code.arguments:
        ours.setdefault(code.occurrences[argument.occurrence].line, []).append(argument)
    namespace = {"passed": lambda *arguments, **keywords: (arguments, keywords)}
    exec(DEFINITIONS, namespace)
    fitting = 0
    for line, (callee, passed) in enumerate(CALLS, 2):
        function = eval(callee, namespace)
        arguments, keywords = eval(f"passed({passed})", namespace)
        assert [each.position for each in ours.get(line, [])] == list(range(len(arguments) + len(keywords)))
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError:
            continue
        fitting += 1
        has_self = inspect.isclass(function) or inspect.ismethod(function)
        expected = {}
        for at, (name, parameter) in enumerate(signature.parameters.items(), has_self):
            value = bound.arguments.get(name, ())
            for position in (
                value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [value]
            ):
                expected[position] = (None if parameter.kind is parameter.POSITIONAL_ONLY else name, at)
        found = {each.position: (each.parameter, each.parameter_position) for each in ours.get(line, [])}
        assert found == expected, f"{callee}{signature} with {passed}"
    assert fitting > 300


def test_the_overload_is_the_one_that_reveal_type_shows(runs):
    walked = runs[0]
    said = "\n".join(walked.messages)
    revealed = dict(re.findall(r'^revealed.py:(\d+): note: Revealed type is "(.*)"', said, re.MULTILINE))
    refused = set(re.findall(r"^revealed.py:(\d+): error", said, re.MULTILINE))
    expected = {}
    for line, passed in enumerate(ARGUMENTS, 2):
        single = re.fullmatch(r"overloaded.R(\d)", revealed[str(line)])
        expected[passed] = int(single[1]) if single and str(line) not in refused else None
    code = walked.code["revealed"]
    calls = [call for call in code.calls if call.target == "overloaded.f"]
    assert dict(zip(ARGUMENTS, [call.overload_index for call in calls], strict=True)) == expected
    assert set(expected.values()) == {None, *range(len(OVERLOADS))}


def test_the_cache_and_the_messages_are_those_of_plain_mypy(runs):
    def entries(folder):
        found = {}
        for store in folder.glob(".mypy_cache/*/cache*.db"):
            with closing(sqlite3.connect(store)) as connection:
                # A meta entry holds the times of files.
                found.update(connection.execute("SELECT path, data FROM files2 WHERE path NOT LIKE '%.meta.%'"))
        return found

    walked, plain = runs
    assert walked.messages == plain.messages != []
    assert {"sequel.data.ff", "revealed.meta_ex.ff"} <= entries(plain.folder).keys()
    assert entries(walked.folder) == entries(plain.folder)


@pytest.fixture
def statements():
    walk = Mock(findings=FoundOccurrences("m"), place=SimpleNamespace(), listed=[])
    walk.report_unknown = lambda node: walk.findings.unknown_nodes.append(type(node).__name__)
    return Statements(walk), walk.findings


def test_the_walker_knows_each_kind_of_node(statements):
    walker, _ = statements
    abstract = {"Statement", "Expression", "FakeExpression", "Pattern", "RefExpr", "ImportBase", "TypeVarLikeExpr"}
    # These stand only in the `analyzed` field of a node that keeps its parts as they were written.
    analyzed = {"AssertTypeExpr", "CastExpr", "EnumCallExpr", "NamedTupleExpr", "NewTypeExpr", "ParamSpecExpr"}
    analyzed |= {"PromoteExpr", "RevealExpr", "TypeAliasExpr", "TypeApplication", "TypeFormExpr", "TypeVarExpr"}
    analyzed |= {"TypeVarTupleExpr", "TypedDictExpr"}
    kinds = {
        kind.__name__
        for kind in (*vars(nodes).values(), *vars(patterns).values())
        if inspect.isclass(kind) and issubclass(kind, (nodes.Statement, nodes.Expression, patterns.Pattern))
    }
    handled = {kind.__name__ for part in (walker, walker.expressions, walker.patterns) for kind in part.handlers}
    assert kinds - abstract - analyzed == handled


def test_a_surprise_is_named_and_costs_one_statement(statements):
    walker, findings = statements
    failing = nodes.AssignmentStmt([], nodes.IntExpr(1))
    failing.line = 7
    walker.handlers[nodes.AssignmentStmt] = lambda node: node.lvalues[0]
    walker.visit_module([failing, nodes.ExpressionStmt(nodes.FakeExpression())])
    assert findings.code().unknown_nodes == ["AssignmentStmt at line 7 (IndexError)", "FakeExpression"]
