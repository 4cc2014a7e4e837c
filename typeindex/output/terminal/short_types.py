"""Type text as people write it: short names, and no type on `self`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Final, NamedTuple

from typeindex.output.terminal.wrapping import STRING

_NAME: Final = r"[^\W\d][\w@]*(?:\.[\w@]+)*"
_TOKEN: Final = re.compile(rf"{STRING}|(?<![\w.])(?P<name>{_NAME})|[\[\](){{}},=:]")
_VARIABLE: Final = r"(?!(?:Any|None|Never)\b)\*?\w+"
_RECEIVER: Final = re.compile(
    rf"\((?P<parameter>self|cls|mcs|mcls|metacls|_0): (?P<of_class>(?:builtins\.)?type\[)?(?P<name>{_NAME})"
    rf"(?:\[{_VARIABLE}(?:, {_VARIABLE})*\])?(?(of_class)\])(?=[,)])"
)
_SIGNATURE: Final = re.compile(r"\(|\s*(?:async )?def ")
_DECLARATION: Final = re.compile(r"\s*\w+ = (?:TypeVar|ParamSpec|TypeVarTuple)\(")
_LITERAL: Final = re.compile(rf"Literal\[(b?(?:{STRING})|[\w.-]+)\]")
_LITERAL_UNION: Final = re.compile(rf"{STRING}|(?P<union>{_LITERAL.pattern}(?: \| {_LITERAL.pattern})+)")
_BUILTINS: Final = "builtins."
_CLEAR_LEAD: Final = 10
"""The usual meaning of a name is met at least this many times as often as all its others."""


class _Mention(NamedTuple):
    """A name in type text, and where it starts."""

    start: int
    name: str


def without_self_type(text: str, method: str) -> str:
    """Drops the type of `self` or `cls` if it only repeats the class. `self: Box[int]` says more, and stays.

    `method` is the full name of what has this signature.
    """
    match = _RECEIVER.match(text, _parameters_start(text))
    if not match:
        return text
    # A method that a diff calls new has no name to go by, but its text says that it is a method.
    is_new_method = not method and "." in match["name"] and text.startswith(("method ", "classmethod "))
    if not is_new_method and match["name"] not in (method.rpartition(".")[0], "Self"):
        return text
    parameter = match["parameter"]
    if parameter == "_0":  # mypy drops the names of a special method's parameters.
        if not method.endswith("__"):
            return text
        parameter = "cls" if match["of_class"] else "self"
    return text[: match.start("parameter")] + parameter + text[match.end() :]


def _parameters_start(text: str) -> int:
    """Finds the parenthesis that opens the parameters. Type parameters come before, and can have their own."""
    depth = 0
    for match in _TOKEN.finditer(text):
        if match[0] == "(" and not depth:
            return match.start()
        depth += (match[0] == "[") - (match[0] == "]")
    return 0


def without_builtins(name: str) -> str:
    return name.removeprefix(_BUILTINS)


class ShortNames:
    """Shortens each full name in an answer's types to its last part, unless another type there ends the same.

    One stray namesake does not spoil a long answer: the usual meaning is still shortened, and `legend` names it.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._mentions = cache(lambda text: list(_mentions(text)))
        meanings: dict[str, Counter[str]] = defaultdict(Counter)
        for text in texts:
            for _, name in self._mentions(text):
                meanings[name.rpartition(".")[2]][name] += 1
        self._short: dict[str, str] = {}
        self.legend: list[str] = []
        for last, counts in sorted(meanings.items()):
            ((usual, count),) = counts.most_common(1)
            if _BUILTINS + last in counts:
                self._short[_BUILTINS + last] = last
            elif len(counts) == 1:
                self._short[usual] = last
            elif last not in counts and count >= _CLEAR_LEAD * (counts.total() - count):
                self._short[usual] = last
                self.legend.append(f"{last} alone is {usual}.")

    def shorten(self, text: str) -> str:
        pieces, end = [], 0
        for start, name in self._mentions(text):
            pieces += [text[end:start], self._short.get(name, name)]
            end = start + len(name)
        text = "".join(pieces) + text[end:]
        return _LITERAL_UNION.sub(_one_literal, text) if " | Literal[" in text else text


def _one_literal(match: re.Match[str]) -> str:
    return f"Literal[{', '.join(_LITERAL.findall(match[0]))}]" if match["union"] else match[0]


def _mentions(text: str) -> Iterator[_Mention]:
    """Finds the names of types in text. Strings and the defaults of parameters are values, and are passed over."""
    has_defaults = not _DECLARATION.match(text)
    brackets: list[str] = []
    default_depth, open_lambdas = None, 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in "[({":
            brackets.append("Literal" if text.endswith("Literal", 0, match.start()) else token)
        elif token in "])}":
            del brackets[-1:]
            if default_depth and len(brackets) < default_depth:
                default_depth, open_lambdas = None, 0
        elif default_depth:
            if len(brackets) == default_depth:
                open_lambdas += (token == "lambda") - (token == ":")
                default_depth = None if token == "," and not open_lambdas else default_depth
        elif token == "=" and has_defaults and brackets[-1:] == ["("]:
            default_depth = len(brackets)
        elif match["name"] and not token.endswith((".args", ".kwargs")):
            if "." in token and brackets[-1:] == ["Literal"]:
                yield _Mention(match.start(), token.rpartition(".")[0])  # A member keeps the name of its enum.
            # A bare name in capitals is a type variable or a special form, which a short name must not pass for.
            elif "." in token or (token.lstrip("_")[:1].isupper() and not _is_defined(text, match, brackets)):
                yield _Mention(match.start(), token)


def _is_defined(text: str, name: re.Match[str], brackets: list[str]) -> bool:
    """Whether it names a definition or a parameter here, and so is no type."""
    if brackets == ["("] and _SIGNATURE.match(text) and text.endswith(("(", ", ", "*"), 0, name.start()):
        return True
    return text.endswith(("class ", "def "), 0, name.start()) or text.startswith((":", " = "), name.end())
