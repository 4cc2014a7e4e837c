"""Types as uniform trees, each with its canonical text.

One node shape for every kind keeps traversal, storage and comparison generic. A class, an alias, a
NamedTuple and a TypedDict are all `NAMED`: what a name means is a fact of the snapshot, not of the type.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final

# Kinds are plain strings, not an enum: they are compared and stored millions of times in an ingest.
NAMED: Final = "named"  # name: the full name; args: its type arguments
ANY: Final = "any"  # name: the cause
SPECIAL: Final = "special"  # name: `None`, `Never` or `...`
UNION: Final = "union"
TUPLE: Final = "tuple"  # of fixed shape; `tuple[X, ...]` is NAMED
LITERAL: Final = "literal"  # name: the value as source; args: its class
VARIABLE: Final = "variable"  # name: `T`, `P.args`; args: its bound, if it has one
WRAPPER: Final = "wrapper"  # name: one of WRAPPERS; args: what is in the brackets
STAR: Final = "star"  # `*Ts`, `*tuple[X, ...]`
CALLABLE: Final = "callable"  # args: the parameters (a list, `...`, `P` or a Concatenate) and the result
PARAMETERS: Final = "parameters"  # `[A, B]`
TYPED_DICT: Final = "typed_dict"  # one without a class; args: KEY nodes
KEY: Final = "key"  # name: the key; args: its type

# Parameters that a bare type cannot describe, spelled as in mypy_extensions. name: the parameter's.
PARAMETER_FORMS: Final = frozenset({"Arg", "DefaultArg", "NamedArg", "DefaultNamedArg", "VarArg", "KwArg"})
WRAPPERS: Final = frozenset(
    {"type", "Overload", "Concatenate", "TypeGuard", "TypeIs", "TypeForm", "Unpack", "NotRequired", "ReadOnly"}
)

TUPLE_CLASS: Final = "builtins.tuple"
OBJECT_CLASS: Final = "builtins.object"
MAX_DEPTH: Final = 100


class Type:
    """An immutable type. Equal `text` means the same type to a reader; equal `key` also means the same
    bounds on its variables and the same causes of its Anys."""

    __slots__ = ("any_cause", "args", "depth", "key", "kind", "missing_name", "name", "text")

    def __init__(self, kind: str, name: str = "", args: tuple[Type, ...] = ()) -> None:
        self.kind = kind
        self.name = name
        self.args = args
        self.text: str = name if kind == NAMED and not args else _print(kind, name, args)
        cause = name if kind == ANY else None
        is_plain = kind != ANY and kind != VARIABLE
        depth = 0
        for arg in args:
            if arg.key is not arg.text:
                is_plain = False
                cause = cause or arg.any_cause
            if arg.depth > depth:
                depth = arg.depth
        self.depth: int = depth + 1
        # A variable's bound is not part of its text, so an Any in there is not the type's.
        self.any_cause: str | None = None if kind == VARIABLE else cause
        self.missing_name: str | None = None
        """For an Any from a failed import, the full name that the import bound. It is no part of `key`."""
        self.key: str = self.text if is_plain else f"{kind} {name!r}({','.join([a.key for a in args])})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<Type {self.text}>"

    @property
    def members(self) -> tuple[Type, ...]:
        """The alternatives of a union, or the type itself."""
        return self.args if self.kind == UNION else (self,)

    @property
    def parts(self) -> tuple[Type, ...]:
        """The children that show in the text."""
        return () if self.kind in (VARIABLE, LITERAL) else self.args

    def is_wrapped_in(self, wrapper: str) -> bool:
        return self.kind == WRAPPER and self.name == wrapper

    def walk(self) -> Iterator[Type]:
        """This type and everything below it, bounds included."""
        yield self
        for arg in self.args:
            yield from arg.walk()


def _print(kind: str, name: str, args: Sequence[Type]) -> str:
    if kind in (VARIABLE, SPECIAL):
        return name
    if kind == ANY:
        return "Any"
    if kind == LITERAL:
        return f"Literal[{name}]"
    inside = args[0].text if len(args) == 1 else (" | " if kind == UNION else ", ").join([arg.text for arg in args])
    if kind in (NAMED, WRAPPER):
        return f"{name}[{inside}, ...]" if name == TUPLE_CLASS else f"{name}[{inside}]"
    if kind in PARAMETER_FORMS:
        return f"{kind}({inside}, {name!r})" if name else f"{kind}({inside})"
    if kind == TUPLE:
        return f"{TUPLE_CLASS}[{inside or '()'}]"
    if kind == KEY:
        return f"{name!r}: {inside}"
    if kind == CALLABLE and not args:
        return "Callable"
    before, after = _BRACKETS[kind]
    return before + inside + after


_BRACKETS: Final = {
    UNION: ("", ""),
    CALLABLE: ("Callable[", "]"),
    PARAMETERS: ("[", "]"),
    STAR: ("*", ""),
    TYPED_DICT: ("TypedDict[{", "}]"),
}

NONE: Final = Type(SPECIAL, "None")
NEVER: Final = Type(SPECIAL, "Never")
ELLIPSIS: Final = Type(SPECIAL, "...")
EXPLICIT_ANY: Final = Type(ANY, "explicit")
OTHER_ANY: Final = Type(ANY, "other")


def missing_any(missing_name: str) -> Type:
    """The Any that stands for a name which a failed import bound."""
    type_ = Type(ANY, "missing_import")
    type_.missing_name = missing_name
    return type_


def first_any(type_: Type) -> Type:
    """The Any that gives a type its `any_cause`. The type must have one."""
    while type_.kind != ANY:
        type_ = next(arg for arg in type_.args if arg.any_cause)
    return type_


def named(name: str, *args: Type) -> Type:
    return Type(NAMED, name, args)


def wrapped(wrapper: str, *args: Type) -> Type:
    return Type(WRAPPER, wrapper, args)


def union(items: Iterable[Type]) -> Type:
    """Makes a union that is flattened, without repeats, sorted, and with None last."""
    by_text = {member.text: member for item in items for member in item.members}
    last = [by_text.pop("None")] if "None" in by_text else []
    members = tuple([by_text[text] for text in sorted(by_text)] + last)
    if len(members) > 1:
        return Type(UNION, "", members)
    return members[0] if members else NEVER


def rebuilt(original: Type, args: Sequence[Type]) -> Type:
    """Makes the same kind of node as `original`, over other children."""
    return union(args) if original.kind == UNION else Type(original.kind, original.name, tuple(args))


def substitute(type_: Type, values: Mapping[str, Type]) -> Type:
    """Replace type variables. The value of a `*Ts` is a TUPLE, whose items take its place."""
    if type_.kind == VARIABLE:
        return values.get(type_.name, type_)
    if type_.key is type_.text or not type_.args:
        return type_
    args: list[Type] = []
    for arg in type_.args:
        new = substitute(arg, values)
        if new.kind == STAR and new.args[0].kind == TUPLE:
            args.extend(new.args[0].args)
        else:
            args.append(new)
    return rebuilt(type_, args)
