"""Parses type text back into types. It reads all that typeindex prints, and the usual spellings of annotations.

Python's own parser would do for most of it, but not for mypy's invented names (`Name@12`,
`<subclass of "a.A" and "b.B">`), nor for unions of thousands of members.
"""

import ast
import re
import warnings
from collections.abc import Callable
from typing import NoReturn

from typeindex.errors import InputError
from typeindex.model import types
from typeindex.model.text import constant_source
from typeindex.model.types import Type

_STRING = r"""[bB]?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NUMBER = r"-?(?:0x[0-9a-fA-F]+|\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![\w@.-])"
# A hyphen is legal: `my-script` is a module to mypy.
_PART = r"(?:<[^<>]*(?:<[^<>]*>[^<>]*)*+>\d*|(?:[\w@$]|[^\x00-\x7f]|-(?!>))++)"
_TOKEN = re.compile(
    rf"\s*(?:(?P<string>{_STRING})|(?P<number>{_NUMBER})|(?P<mark>\.\.\.|->|[][(){{}},|*:=/])"
    rf"|(?P<name>{_PART}(?:\.{_PART})*+))"
)
_SOURCE_PIECE = re.compile(rf"{_STRING}|->|\S")
_DEF = re.compile(r"\s*(?:async\s+)?def\s+[\w.]+\s*")
_PARAMETER_NAME = re.compile(r"(?=[*\w])(?P<stars>\*{0,2})\s*(?P<name>[^\W\d]\w*)?\s*(?=(?P<next>[:=,)]|->|$))")
_PLAINLY_PARAMETERS = (None, "self", "cls", "args", "kwargs")
_ANY_VALUE = Type(types.VARIABLE, "_")
_QUALIFIERS = ("Final", "ClassVar", "Required", "InitVar")
"""The wrappers that are dropped from a type.

`dataclasses.InitVar` in full is not one: the index holds that as a class of its own.
"""
_ADVICE = {
    "or": "Write a union as int | None",
    "?": "Write an optional type as int | None",
    "{": "Write a dictionary as dict[str, int], and a set as set[int]",
    "(": "Type arguments stand in square brackets, as in list[int]",
    "<": "Type arguments stand in square brackets, as in list[int]",
    "->": "Write a function's type as Callable[[int], str]",
}
"""The advice for an error, keyed by the start of what the parser did not expect."""
_TYPING_PREFIX = re.compile(r"^(?:typing|typing_extensions|collections\.abc|mypy_extensions|builtins)\.")
_SIMPLE = {"None": types.NONE, "Any": types.EXPLICIT_ANY, "Never": types.NEVER, "NoReturn": types.NEVER}
_OLD_SPELLINGS = {
    "List": "builtins.list",
    "Dict": "builtins.dict",
    "Set": "builtins.set",
    "FrozenSet": "builtins.frozenset",
    "Tuple": types.TUPLE_CLASS,
    "Type": "builtins.type",
    "DefaultDict": "collections.defaultdict",
    "Deque": "collections.deque",
}


def parse_type(text: str) -> Type:
    """Parses one type.

    A name without a dot comes back as a type variable; only an index can tell that it is a class.
    """
    parser = _Parser(text)
    result = parser.union()
    parser.expect("")
    return result


def parse_call(text: str) -> tuple[list[Type], Type | None]:
    """Parses `A, B -> C`, or a signature as Python writes it, into arguments and a result. Either may be missing."""
    parser = _CallParser(text)
    given = parser.values()
    result = parser.union() if parser.accept("->") and parser.token else None
    parser.accept(":")
    parser.accept("...")
    parser.expect("")
    return given, result


class _Parser:
    """Reads the text of one type, token by token."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.start = self.position = 0
        """Where the token starts, and where it ends."""
        self.depth = depth
        self.group = self.token = ""
        self.advance()

    def fail(self, cause: str, found: str = "") -> NoReturn:
        shown = self.text if len(self.text) < 200 else self.text[:200] + "..."
        advice = _ADVICE.get("<" if found.startswith("<") else found)
        raise InputError(f"cannot read the type {shown!r}: {cause}." + (f" {advice}." if advice else ""))

    def unexpected(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, found {repr(self.token) if self.token else 'the end'}", self.token)

    def end_of_expression(self, start: int) -> int:
        """Finds where the Python source at `start` meets a comma, an arrow or a bracket that it did not open."""
        depth = 0
        for piece in _SOURCE_PIECE.finditer(self.text, start):
            if depth == 0 and piece[0] in (",", "->", ")", "]", "}"):
                return piece.start()
            depth += (piece[0] in ("(", "[", "{")) - (piece[0] in (")", "]", "}"))
        return len(self.text)

    def resume_at(self, position: int) -> None:
        self.position = position
        self.advance()

    def skip_expression(self) -> None:
        """Pass over the token and the source after it, which need not be a type: a default, or metadata."""
        self.resume_at(self.end_of_expression(self.position))

    def advance(self) -> str:
        passed = self.token
        if match := _TOKEN.match(self.text, self.position):
            self.group = match.lastgroup or ""
            self.token, self.start, self.position = match[self.group], match.start(self.group), match.end()
        elif rest := self.text[self.position :].strip():
            self.fail(f"unexpected {rest[0]!r}", rest[0])
        else:
            self.group = self.token = ""
        return passed

    def accept(self, mark: str) -> bool:
        if self.token != mark:
            return False
        self.advance()
        return True

    def expect(self, mark: str) -> None:
        if not self.accept(mark):
            self.unexpected(repr(mark) if mark else "the end")

    def listed(self, item: Callable[[], Type], closer: str) -> tuple[Type, ...]:
        items = []
        while not self.accept(closer):
            items.append(item())
            if self.token != closer and not self.accept(","):
                self.unexpected(f"',' or {closer!r}")
        return tuple(items)

    def union(self) -> Type:
        items = [self.atom()]
        while self.accept("|"):
            items.append(self.atom())
        return types.union(items)

    def atom(self) -> Type:
        self.depth += 1
        if self.depth > types.MAX_DEPTH:
            self.fail(f"it nests more than {types.MAX_DEPTH} deep")
        if self.accept("..."):
            result = types.ELLIPSIS
        elif self.accept("*"):
            result = Type(types.STAR, "", (self.atom(),))
        elif self.accept("["):
            result = Type(types.PARAMETERS, "", self.listed(self.union, "]"))
        elif self.accept("("):
            result = self.union()
            if self.token == ",":
                self.fail("write a tuple as tuple[int, str], and a function's type as Callable[[int, str], bytes]")
            self.expect(")")
        elif self.group == "string" and self.token[0] not in "bB":
            result = self.quoted()
        elif self.group == "name":
            result = self.named(self.advance())
        else:
            self.unexpected("a type")
        self.depth -= 1
        return result

    def quoted(self) -> Type:
        inner = _Parser(self.string(), self.depth)
        result = inner.union()
        inner.expect("")
        return result

    def named(self, name: str) -> Type:
        short = _TYPING_PREFIX.sub("", name)
        if short in types.PARAMETER_FORMS and self.accept("("):
            return self.parameter(short)
        if self.accept("["):
            return self.subscripted(name, short)
        if short in _SIMPLE:
            return _SIMPLE[short]
        if short == "Callable":
            return Type(types.CALLABLE)
        name = _OLD_SPELLINGS.get(short, name)
        head, _, rest = name.partition(".")
        is_variable = not rest or (rest in ("args", "kwargs") and head.lstrip("_")[:1].isupper())
        return Type(types.VARIABLE if is_variable else types.NAMED, name)

    def subscripted(self, name: str, short: str) -> Type:
        if short == "Literal":
            return types.union(self.listed(self.literal, "]"))
        if short == "TypedDict" and self.accept("{"):
            keys = self.listed(self.key, "}")
            self.expect("]")
            return Type(types.TYPED_DICT, "", tuple(sorted(keys, key=lambda key: key.name)))
        if short in ("tuple", "Tuple"):
            return self.tuple_items()
        if short == "Annotated":
            return self.annotated()
        args = self.listed(self.union, "]")
        if not args:
            self.fail(f"nothing stands in the brackets of {name}")
        if short == "Union":
            return types.union(args)
        if short == "Optional":
            return types.union((*args, types.NONE))
        if short == "Callable":
            if len(args) != 2:
                self.fail("Callable takes a list of parameters and a result, as in Callable[[int], str]")
            return Type(types.CALLABLE, "", args)
        if short in (*_QUALIFIERS, "type", "Type", "TypeGuard", "TypeIs", "TypeForm", "Unpack") and len(args) > 1:
            self.fail(f"{name} takes one type. Write a union as {name}[int | str]")
        if short in _QUALIFIERS:
            return args[0]
        if short in ("type", "Type"):
            return types.union(types.wrapped("type", member) for member in args[0].members)
        if short in types.WRAPPERS:
            return types.wrapped(short, *args)
        return types.named(_OLD_SPELLINGS.get(short, name), *args)

    def annotated(self) -> Type:
        result = self.union()
        while self.token == ",":
            self.skip_expression()
        self.expect("]")
        return result

    def tuple_items(self) -> Type:
        if re.match(r"\s*\)", self.text[self.position : self.position + 20]) and self.accept("("):
            self.expect(")")
            self.expect("]")
            return Type(types.TUPLE)
        items = self.listed(self.union, "]")
        if len(items) == 2 and items[1] == types.ELLIPSIS:
            return types.named(types.TUPLE_CLASS, items[0])
        return Type(types.TUPLE, "", items)

    def parameter(self, form: str) -> Type:
        type_ = self.union()
        name = self.string() if self.accept(",") else ""
        self.expect(")")
        return Type(form, name, (type_,))

    def key(self) -> Type:
        name = self.string()
        self.expect(":")
        return Type(types.KEY, name, (self.union(),))

    def string(self) -> str:
        if self.group != "string" or self.token[0] in "bB":
            self.unexpected("a name in quotes")
        return str(self.constant())

    def constant(self) -> object:
        source = self.advance()
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(source)
        except (ValueError, SyntaxError):
            self.fail(f"{source} is not a valid constant")

    def literal(self) -> Type:
        if self.accept("None"):
            return types.NONE
        if self.group in ("string", "number") or self.token in ("True", "False"):
            value = self.constant()
            return Type(types.LITERAL, constant_source(value), (types.named(f"builtins.{type(value).__name__}"),))
        if self.group != "name" or "." not in self.token:
            self.unexpected("a constant or an enum member")
        member = self.advance()
        return Type(types.LITERAL, member, (types.named(member.rpartition(".")[0]),))


class _CallParser(_Parser):
    """Reads the left side of a search: types, each of which may be written as a parameter."""

    def values(self) -> list[Type]:
        is_def = self.skip_def()
        is_bracketed = self.token == "(" and self.is_whole_side() and self.accept("(")
        ends = (")", "") if is_bracketed else ("->", "")
        found: list[Type] = []
        while self.token not in ends:
            found += self.value(is_def)
            if self.token not in ends:
                self.expect(",")
        if is_bracketed:
            self.expect(")")
        return found

    def skip_def(self) -> bool:
        if match := _DEF.match(self.text):
            has_type_parameters = self.text.startswith("[", match.end())
            self.resume_at(self.after_brackets(match.end()) if has_type_parameters else match.end())
        return bool(match)

    def after_brackets(self, opener: int) -> int:
        end = self.end_of_expression(opener + 1)
        while self.text.startswith((",", "->"), end):
            end = self.end_of_expression(end + 1)
        return end + 1

    def is_whole_side(self) -> bool:
        """Whether the parenthesis at hand encloses all the values, and not only the first, as in `(A | B), C`."""
        return not self.text[self.after_brackets(self.start) :].lstrip().startswith((",", "|"))

    def value(self, is_def: bool) -> list[Type]:
        """Reads one parameter, and gives the types of the values that it stands for.

        `*args` stands for one value, and `**kwargs`, `cls` and the markers `/` and `*` for none.
        """
        if self.accept("/"):
            return []
        match = _PARAMETER_NAME.match(self.text, self.start)
        # Outside a `def`, a word on its own is a type.
        if match and not (is_def or match["next"] in (":", "=") or match["name"] in _PLAINLY_PARAMETERS):
            match = None
        if match:
            self.resume_at(match.end())
        type_ = self.union() if not match or self.accept(":") else _ANY_VALUE
        if self.token == "=":
            self.skip_expression()
        return [] if match and (match["stars"] == "**" or match["name"] in (None, "cls")) else [type_]
