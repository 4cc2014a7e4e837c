"""The functions and classes that warn of their own deprecation whenever they are called."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Final

from typeindex.model import runtime
from typeindex.model.runtime import RuntimeFact
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.source.bindings import Def
from typeindex.source.names import inner_statements, last_name

SIGNS: Final = re.compile(rb"[Dd]eprecat|FutureWarning|RemovedIn")
"""One of these is in each call that deprecates something."""


def is_warning(call: ast.Call) -> bool:
    return "warn" in last_name(call.func).lower()


def deprecation_facts(body: Sequence[ast.AST], owner: str = "") -> Iterator[RuntimeFact]:
    """The facts on the definitions in a block. A constructor's warning is its class's."""
    for statement in body:
        if not isinstance(statement, Def | ast.ClassDef):
            yield from deprecation_facts(inner_statements(statement), owner)
            continue
        path = owner.removesuffix(".") if statement.name in CONSTRUCTORS else owner + statement.name
        notices = [each for each in statement.decorator_list if last_name(getattr(each, "func", each)) == "deprecated"]
        if isinstance(statement, ast.ClassDef):
            yield from deprecation_facts(statement.body, f"{path}.")
        elif any(last_name(each) in ("overload", "setter", "deleter") for each in statement.decorator_list):
            continue
        else:
            notices += _unconditional_warnings(statement)
        if notices:
            yield RuntimeFact(runtime.DEPRECATED, path, _message(notices[0]))


def _unconditional_warnings(function: Def) -> Iterator[ast.expr]:
    for statement in function.body:
        match statement:
            case ast.Expr(value=ast.Call() as call) if is_warning(call) and SIGNS.search(ast.unparse(call).encode()):
                yield call
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return  # What follows an early return warns only of some calls.


def _message(notice: ast.expr) -> str:
    """The longest text among the arguments. A part of it that is computed shows as an ellipsis."""
    texts = [""]
    for argument in (*notice.args, *(each.value for each in notice.keywords)) if isinstance(notice, ast.Call) else ():
        parts = argument.values if isinstance(argument, ast.JoinedStr) else [argument]
        texts.append("".join(str(part.value) if isinstance(part, ast.Constant) else "…" for part in parts))
    return text if " " in (text := max(texts, key=len)) else ""
