"""Generates pairs of types as one module, in which mypy finds an error on the line of each pair that does not fit.

A type is a tree: a text, or a tuple of a template and its parts. A target is most often its value with a small
change, since two types that are drawn apart almost never fit, and say little when they do not.
"""

import random

HEADER = """
import enum
from collections.abc import (
    AsyncIterator, Awaitable, Callable, Collection, Container, Coroutine, Generator, Hashable, Iterable, Iterator,
    Mapping, MutableMapping, MutableSequence, Reversible, Sequence, Set, Sized,
)
from dataclasses import dataclass
from functools import cached_property
from typing import (
    Any, ClassVar, Concatenate, Final, Generic, Literal, NamedTuple, Never, NewType, NotRequired, ParamSpec, Protocol,
    ReadOnly, Self, SupportsAbs, SupportsFloat, SupportsIndex, SupportsInt, TypeGuard, TypeIs, TypeVar, TypeVarTuple,
    Unpack, overload,
)
from typing_extensions import TypedDict

T = TypeVar("T")
B = TypeVar("B", bound="Animal")
S = TypeVar("S", str, bytes)
U = TypeVar("U")
Co = TypeVar("Co", covariant=True)
Contra = TypeVar("Contra", contravariant=True)
P = ParamSpec("P")
Ts = TypeVarTuple("Ts")
class Scope(Generic[T, B, S, P]): ...
class Meta(type): ...
class Animal: ...
class Dog(Animal):
    def __init__(self, age: int) -> None: ...
class Cat(Animal, metaclass=Meta): ...
UserId = NewType("UserId", int)
class Color(enum.Enum):
    RED = 1
    BLUE = 2
class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2
class Point(NamedTuple):
    x: int
    y: int
class Point2(Point): ...
class Entry(NamedTuple, Generic[T]):
    key: str
    value: T
@dataclass
class Record:
    x: int
@dataclass(frozen=True)
class Frozen:
    x: int
class HasX(Protocol):
    x: int
class ShowsX(Protocol):
    @property
    def x(self) -> float: ...
class Box(Generic[T]): ...
class Source(Generic[Co]): ...
class Sink(Generic[Contra]): ...
class SubBox(Box[list[T]], Source[T]): ...
class Task(Generic[P, Co]): ...
class Row(Generic[*Ts]): ...
class Gives[V]:
    def get(self) -> V: ...
class Takes[V]:
    def put(self, item: V) -> None: ...
class Holds[V]:
    item: V
class Hides[V]:
    _item: V
    def copy(self) -> "Hides[V]": ...
class Getter(Protocol[Co]):
    def get(self) -> Co: ...
class Putter(Protocol[Contra]):
    def put(self, item: Contra) -> None: ...
class Holder(Protocol[T]):
    item: T
class Linked(Protocol[Co]):
    def get(self) -> Co: ...
    def rest(self) -> "Linked[Co] | None": ...
class Chain(Generic[T]):
    def get(self) -> T: ...
    def rest(self) -> "Chain[T] | None": ...
class Mappable(Protocol[Co]):
    def get(self) -> Co: ...
    def map(self, f: Callable[[Co], U]) -> "Mappable[U]": ...
class Maybe(Generic[Co]):
    def get(self) -> Co: ...
    def map(self, f: Callable[[Co], T]) -> "Maybe[T]": ...
class Lazy(Generic[T]):
    def __get__(self, owner: object, class_: object = None) -> T: ...
    def __set__(self, owner: object, value: T) -> None: ...
class Keyed(TypedDict, Generic[T]):
    a: T
class Options(TypedDict):
    a: int
    b: NotRequired[str]
type Json = int | str | None | list[Json] | dict[str, Json]
type Tree = int | Sequence[Tree]
type Pair[V] = tuple[V, V]
"""

FAMILIES = [
    ["bool", "int", "float", "complex", "UserId", "Level", "Literal[1]", "Literal[1, 2]", "Literal[True, False]"],
    ["int", "float", "bool", "SupportsInt", "SupportsIndex", "SupportsFloat", "SupportsAbs[float]", "Hashable"],
    ["str", "Literal['a']", "Literal['a', 'b']", "Sequence[str]", "Sized", "Hashable", "S", "Iterable[str]"],
    ["bytes", "bytearray", "Sequence[int]", "Sized", "Hashable", "Literal[b'a']"],
    ["Animal", "Dog", "Cat", "B", "T", "object"],
    ["Color", "Literal[Color.RED]", "Literal[Color.RED, Color.BLUE]", "enum.Enum", "Hashable"],
    ["bool", "Literal[True]", "Literal[True, False]", "Level", "Literal[Level.LOW, Level.HIGH]"],
    ["Point", "Point2", "tuple[int, int]", "tuple[float, ...]", "Sequence[int]", "Entry[int]", "ShowsX", "HasX"],
    ["Record", "Frozen", "HasX", "ShowsX", "Hashable"],
    ["Json", "Tree", "int", "list[int]", "list[Json]", "Sequence[Json]", "None"],
    ["type[Dog]", "type[Animal]", "type[Cat]", "type[B]", "Meta", "type[object]", "Callable[..., Animal]"],
    ["type[Dog]", "Callable[[int], Animal]", "Callable[[int], Cat]", "Hashable", "type[Dog | Cat]"],
    ["type[Color]", "Iterable[Color]", "Sized", "type[enum.Enum]", "enum.EnumMeta"],
    ["Options", "Keyed[int]", "Mapping[str, object]", "Mapping[str, int]", "dict[str, object]", "Iterable[str]"],
]
SIMPLE = ["int", "bool", "float", "str", "Animal", "Dog"]
TEMPLATES = [
    ["list[{}]", "Sequence[{}]", "MutableSequence[{}]", "Iterable[{}]", "Collection[{}]", "Reversible[{}]"],
    ["set[{}]", "frozenset[{}]", "Set[{}]", "Container[{}]", "Iterable[{}]"],
    ["tuple[{}, ...]", "tuple[{}]", "Pair[{}]", "Sequence[{}]", "tuple[int, *tuple[{}, ...]]", "tuple[int, {}]"],
    ["Entry[{}]", "tuple[str, {}]", "tuple[*tuple[str, ...], {}]", "Sequence[str | {}]"],
    ["Iterator[{}]", "Generator[{}, None, None]", "Iterable[{}]"],
    ["Awaitable[{}]", "Coroutine[None, None, {}]"],
    ["Box[{}]", "Source[{}]", "Sink[{}]", "SubBox[{}]", "Box[list[{}]]"],
    ["Gives[{}]", "Getter[{}]", "Linked[{}]", "Chain[{}]", "Mappable[{}]", "Maybe[{}]"],
    ["Takes[{}]", "Putter[{}]"],
    ["Holds[{}]", "Holder[{}]", "Hides[{}]"],
    ["Keyed[{}]"],
    ["Callable[[object], TypeIs[{}]]", "Callable[[object], TypeGuard[{}]]", "Callable[[{}], bool]"],
    ["dict[{}, {}]", "Mapping[{}, {}]", "MutableMapping[{}, {}]"],
    ["tuple[{}, {}]", "tuple[{}, *tuple[{}, ...]]", "Row[{}, {}]", "Row[{}, *tuple[{}, ...]]"],
    ["Callable[[{}], {}]", "Callable[Concatenate[{}, P], {}]", "Callable[Concatenate[{}, ...], {}]"],
    ["Callable[P, {}]", "Callable[Concatenate[int, P], {}]", "Callable[..., {}]", "Callable[[], {}]"],
    ["Task[[{}], {}]", "Task[Concatenate[{}, P], {}]", "Task[[{}, int], {}]"],
    ["{} | {}"],
    ["{} | None"],
]
PARAMETERS = [
    "a: {0}", "b: {0}", "a: {0}, /", "*, a: {0}", "a: {0} = ...", "a: {0}, b: {1}", "a: {0}, b: {1} = ...",
    "a: {0}, *, b: {1} = ...", "a: {0}, /, *, b: {1}", "*args: {0}", "**kwargs: {0}", "*args: {0}, **kwargs: {1}",
    "a: {0}, *args: {1}", "a: {0}, **kwargs: {1}", "b: {1}, a: {0}", "", "**kwargs: Unpack[Options]", "a: U",
    "*, a: int, b: str = ...",
]  # fmt: skip
METHODS = [
    "def {name}(self, {parameters}) -> {result}: ...",
    "async def {name}(self, {parameters}) -> {result}: ...",
    "def {name}(self, {parameters}) -> Awaitable[{result}]: ...",
    "def {name}(self, {parameters}) -> Self: ...",
    "@classmethod\ndef {name}(cls, {parameters}) -> {result}: ...",
    "@staticmethod\ndef {name}({parameters}) -> {result}: ...",
    "@overload\ndef {name}(self, {parameters}) -> {result}: ...\n@overload\ndef {name}(self, a: bytes) -> bytes: ...",
    "@overload\ndef {name}(self, a: bytes) -> bytes: ...\n@overload\ndef {name}(self, {parameters}) -> {result}: ...",
    "{name}: Callable[[{first}], {result}]",
]
ATTRIBUTES = [
    "{name}: {result}",
    "{name}: ClassVar[{result}]",
    "@property\ndef {name}(self) -> {result}: ...",
    "@property\ndef {name}(self) -> {result}: ...\n@{name}.setter\ndef {name}(self, value: {result}) -> None: ...",
    "@property\ndef {name}(self) -> {result}: ...\n@{name}.setter\ndef {name}(self, value: {first}) -> None: ...",
]
ONLY_IN_CLASSES = [
    "{name}: Final[{result}]",
    "{name}: Lazy[{result}]",
    "@cached_property\ndef {name}(self) -> {result}: ...",
    "def __getattr__(self, name: str) -> {result}: ...",
    "def __getattr__(self, name: str) -> {result}: ...\ndef __setattr__(self, name: str, value: object) -> None: ...",
]
KEYS = ["{}", "NotRequired[{}]", "ReadOnly[{}]", "ReadOnly[NotRequired[{}]]"]


def text(tree):
    return tree if isinstance(tree, str) else tree[0].format(*map(text, tree[1:]))


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.definitions = []

    def chance(self, share):
        return self.random.random() < share

    def tree(self, depth):
        if depth == 0 or self.chance(0.2):
            rare = self.random.choice(["Any", "Any", "Never", "None", "object"])
            return rare if self.chance(0.06) else self.random.choice(self.random.choice(FAMILIES))
        template = self.random.choice(self.random.choice(TEMPLATES))
        return (template, *(self.tree(depth - 1) for _ in range(template.count("{}"))))

    def near(self, tree):
        if self.chance(0.05):
            return self.random.choice([self.tree(1), "Hashable", "Sized", "Any"])
        if self.chance(0.08):
            return ("{} | {}", self.near(tree), self.tree(0))
        if isinstance(tree, str):
            return self.random.choice(self.random.choice([f for f in FAMILIES if tree in f] or FAMILIES))
        template, *parts = tree
        if self.chance(0.5):
            template = self.random.choice(self.random.choice([f for f in TEMPLATES if template in f]))
        return (template, *(self.near(part) if self.chance(0.5) else part for part in parts))

    def define(self, head, body):
        name = f"C{len(self.definitions)}"
        self.definitions.append(f"class {name}{head}:\n    " + "\n".join(body or ["pass"]).replace("\n", "\n    "))
        return name

    def member(self, is_method):
        first, second, result = (self.random.choice(SIMPLE) for _ in range(3))
        form = (
            METHODS[0] if is_method and self.chance(0.5) else self.random.choice(METHODS if is_method else ATTRIBUTES)
        )
        return {
            "form": form,
            "list": self.random.choice(PARAMETERS),
            "first": first,
            "second": second,
            "result": result,
        }

    def changed(self, member, forms):
        options = {"form": forms, "list": PARAMETERS, "first": SIMPLE, "second": SIMPLE, "result": SIMPLE}
        return {key: self.random.choice(options[key]) if self.chance(0.27) else old for key, old in member.items()}

    def source(self, name, member):
        parameters = member["list"].format(member["first"], member["second"])
        result = "U" if "U" in parameters.split() and member["result"] == "int" else member["result"]
        is_function = "{parameters}" in member["form"]
        return member["form"].format(
            name=name, parameters=parameters, result=result if is_function else member["result"], first=member["first"]
        )

    def protocol(self):
        name = self.random.choice(["read", "read", "size", "size", "__call__"])
        wanted = self.member(name != "size")
        if name == "__call__":
            forms = [*METHODS[:3], *METHODS[6:8]]
            wanted["form"] = self.random.choice(forms)
        else:
            forms = [*METHODS, ATTRIBUTES[0]] if name == "read" else [*ATTRIBUTES, *ONLY_IN_CLASSES, METHODS[0]]
        offered = self.changed(wanted, forms)
        is_protocol = offered["form"] not in ONLY_IN_CLASSES and self.chance(0.15)
        value = self.define("(Protocol)" if is_protocol else "", [self.source(name, offered)])
        if self.chance(0.2) and not is_protocol:
            value = self.define(f"({value})", [])
        if name == "read" and self.chance(0.1):
            value = f"type[{value}]"
        return value, self.define("(Protocol)", [self.source(name, wanted)])

    def callback(self):
        wanted = self.member(True) | {"form": METHODS[0]}
        offered = self.changed(wanted, [METHODS[0], METHODS[1], METHODS[6]])
        taken = self.random.choice(["[{first}]", "[{first}]", "[{first}, {second}]", "[]", "..."])
        plain = f"Callable[{taken}, {{result}}]"
        way = self.random.choice(["from", "from", "from", "to", "class"])
        if way == "from":
            return self.define("", [self.source("__call__", offered)]), plain.format(**wanted)
        if way == "to":
            return plain.format(**offered), self.define("(Protocol)", [self.source("__call__", wanted)])
        made = self.define("(Animal)", [self.source("__init__", offered | {"form": METHODS[0], "result": "None"})])
        return f"type[{made}]", self.define("(Protocol)", [self.source("__call__", wanted | {"result": "Animal"})])

    def typed_dicts(self):
        keys = {name: (self.random.choice(KEYS), self.random.choice(SIMPLE)) for name in "abc" if self.chance(0.6)}
        others = {
            name: (
                self.random.choice(KEYS) if self.chance(0.25) else form,
                self.random.choice(SIMPLE) if self.chance(0.2) else type_,
            )
            for name, (form, type_) in keys.items()
            if self.chance(0.8)
        }
        if self.chance(0.15):
            others["d"] = (self.random.choice(KEYS[2:]), "int")
        return tuple(
            self.define(
                "(TypedDict, closed=True)" if self.chance(0.2) else "(TypedDict)",
                [f"{name}: {form.format(type_)}" for name, (form, type_) in side.items()],
            )
            for side in (keys, others)
        )

    def pair(self):
        """The kind of the pair, the value's type and the target."""
        kind = self.random.choices(["plain", "nested", "protocol", "callback", "typed_dicts"], [18, 42, 22, 10, 8])[0]
        if kind not in ("plain", "nested"):
            return kind, *getattr(self, kind)()
        value = self.tree(0 if kind == "plain" else self.random.choice([1, 1, 2]))
        target = self.near(value)
        while text(target) == text(value):
            target = self.near(value)
        return kind, text(value), text(target)


def generate(seed, count):
    """The text of the module, and its pairs. The nth pair is `case<n>`, and the cases are the module's last lines."""
    generator = Generator(seed)
    pairs = {}
    while len(pairs) < count:
        pairs[generator.pair()] = None
    cases = [
        f"def case{number}(value: {value}, target: {target}, scope: Scope[T, B, S, P]) -> None: kept: {target} = value"
        for number, (_, value, target) in enumerate(pairs)
    ]
    return "\n".join([HEADER.strip(), *generator.definitions, *cases]), list(pairs)
