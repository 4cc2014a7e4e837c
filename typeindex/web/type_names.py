"""Finds the full names in type text, a signature or a stub. What is a value there only looks like one."""

import re
from collections.abc import Iterator
from typing import Final

_TOKEN: Final = re.compile(
    r"""(?P<docstring>^[ ]*\"\"\".*)
      | (?P<string>'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")
      | (?P<typed>:[ ]TypeAlias[ ]=|[ ]=[ ](?=(?:TypeVar|ParamSpec|TypeVarTuple)\()\w+\()
      | (?<![\w@.])(?P<name>\w+(?:\.\w[\w@]*)+)
      | (?P<mark>\blambda\b|[][(){},:=\n])""",
    re.MULTILINE | re.VERBOSE,
)


def type_names(text: str) -> Iterator[re.Match[str]]:
    """Gives a match for each full name, which is its group `name`."""
    brackets: list[str] = []
    value_depth = None  # How many brackets were open at the `=` of the value that is being passed.
    open_lambdas = 0  # Their parameters have commas.
    for token in _TOKEN.finditer(text):
        mark, is_at_value = token["mark"], value_depth == len(brackets)
        if token["name"] and value_depth is None:
            yield token
        elif token["typed"] and token["typed"].endswith("("):
            brackets.append("[")  # As in a list of type parameters, what follows `=` in there is a type.
        elif mark == "\n":
            brackets, value_depth, open_lambdas = [], None, 0
        elif mark in ("(", "[", "{"):
            brackets.append(mark)
        elif mark in (")", "]", "}"):
            brackets, value_depth = brackets[:-1], None if is_at_value else value_depth
        elif mark == "=" and value_depth is None and brackets[-1:] != ["["]:
            value_depth = len(brackets)
        elif is_at_value and mark in ("lambda", ":"):
            open_lambdas = max(0, open_lambdas + (1 if mark == "lambda" else -1))
        elif is_at_value and mark == "," and brackets and not open_lambdas:
            value_depth = None
