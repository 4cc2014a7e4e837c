"""The values that inference carries, and the cells between which they flow."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Final, TypeAlias

from typeindex.model.code import Cause

MOST_CLASSES: Final = 40
"""The most classes and functions that one cell takes. With the next limit, it bounds the work on any cycle."""
MOST_OF_ONE_CLASS: Final = 6
"""The most instances of one class that a cell takes, such as lists from different places."""
_MOST_NESTED_WATCHES: Final = 20
"""Watchers add watchers. Those beyond this depth are called later, so that a long chain cannot exhaust the stack."""


@dataclass(frozen=True, slots=True)
class Instance:
    """An instance of a class, or of one of its subclasses."""

    class_name: str
    contents: "tuple[Cell, ...]" = ()
    """What each of the class's type parameters stands for, as far as it is known."""
    items: "tuple[Cell, ...] | None" = None
    """The items of a tuple whose length is known."""


@dataclass(frozen=True, slots=True)
class ClassObject:
    class_name: str


@dataclass(frozen=True, slots=True)
class Module:
    name: str


@dataclass(frozen=True, slots=True)
class Function:
    """A function or a method with a full name. `receiver` is what a bound method gets first."""

    fullname: str
    receiver: Instance | ClassObject | None = None


@dataclass(frozen=True, slots=True)
class Closure:
    """A lambda or a function inside a function, by its position among its module's functions."""

    module: str
    number: int
    receiver: Instance | None = None
    """What it gets first, if a class holds it."""


@dataclass(frozen=True, slots=True)
class Returning:
    """Something to call, of which only the result is known."""

    result: "Cell"


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that cannot be followed. `culprit` is the definition or the package that hides it."""

    cause: Cause
    culprit: str | None = None


Value = Instance | ClassObject | Module | Function | Closure | Returning | Unknown


_Watcher: TypeAlias = "Cell | tuple[Callable[[Value], Cell], Cell] | Callable[[Value], object]"
"""What is told of a cell's values: a cell that takes them, a cell that takes what a function makes of them, or a
function. A large project has some 600,000 watchers, which as closures would take several times the memory.
"""


class Cell:
    """The values that an expression or a variable may have. They only grow, and keep the order in which they came."""

    __slots__ = ("announced", "by_kind", "depth", "is_fixed", "values", "watchers")

    def __init__(self, depth: int = 0) -> None:
        self.values: tuple[Value, ...] = ()
        self.by_kind: dict[object, tuple[Value, ...]] | None = None
        """The values under their `_kind_of`. Most cells never meet a second value, and do without it."""
        self.watchers: list[_Watcher] | None = None
        self.announced = 0
        """How many of the values the watchers have been told of."""
        self.is_fixed = False
        """It stands for a declared type, which many expressions share, and so takes no further value."""
        self.depth = depth
        """How deep it lies inside declared types."""

    @property
    def known(self) -> list[Value]:
        return [value for value in self.values if type(value) is not Unknown]


def _kind_of(value: Value) -> object:
    """Instances of one class are alike, as are unknown values with one cause. Any other value is of its own kind."""
    return value.class_name if type(value) is Instance else value.cause if type(value) is Unknown else value


class Network:
    """Makes cells, and carries values between them in a fixed order."""

    def __init__(self) -> None:
        self._changed: deque[Cell] = deque()
        self._postponed: deque[Callable[[], object]] = deque()
        self._nested_watches = 0
        self._watched: list[Cell] = []
        self._constants: dict[Value, Cell] = {}
        self.nothing = self.fixed(())

    def fixed(self, values: Iterable[Value], depth: int = 0) -> Cell:
        cell = Cell(depth)
        cell.values = tuple(dict.fromkeys(values))
        cell.announced, cell.is_fixed = len(cell.values), True
        return cell

    def constant(self, value: Value) -> Cell:
        return self._constants.get(value) or self._constants.setdefault(value, self.fixed([value]))

    def add(self, cell: Cell, value: Value) -> None:
        if cell.is_fixed:
            return
        if cell.values:
            by_kind = cell.by_kind = cell.by_kind or {_kind_of(cell.values[0]): cell.values}
            if alike := by_kind.get(kind := _kind_of(value), ()):
                if type(value) is not Instance or len(alike) >= MOST_OF_ONE_CLASS or value in alike:
                    return
            elif len(by_kind) >= MOST_CLASSES and type(value) is not Unknown:
                return
            by_kind[kind] = (*alike, value)
        cell.values += (value,)
        if len(cell.values) == cell.announced + 1:
            self._changed.append(cell)

    def watch(self, cell: Cell, watcher: _Watcher) -> None:
        """Tells `watcher` once of each value that the cell has or gets."""
        if cell.watchers:
            cell.watchers.append(watcher)
        elif not cell.is_fixed:
            cell.watchers = [watcher]
            self._watched.append(cell)
        if not (values := cell.values[: cell.announced]):
            return
        if self._nested_watches >= _MOST_NESTED_WATCHES:
            self._postponed.extendleft(partial(self._tell, watcher, value) for value in reversed(values))
            return
        self._nested_watches += 1
        for value in values:
            self._tell(watcher, value)
        self._nested_watches -= 1

    def _tell(self, watcher: _Watcher, value: Value) -> None:
        if isinstance(watcher, Cell):
            self.add(watcher, value)
        elif not isinstance(watcher, tuple):
            watcher(value)
        elif type(value) is Unknown:
            self.add(watcher[1], value)
        else:
            function, result = watcher
            self.pour(function(value), result)

    def pour(self, source: Cell, target: Cell) -> None:
        """Gives `target` all the values that `source` has or gets."""
        if source is not target and not target.is_fixed:
            self.watch(source, target)

    def joined(self, cells: Iterable[Cell], depth: int = 0) -> Cell:
        sources = [cell for cell in dict.fromkeys(cells) if cell is not self.nothing]
        if len(sources) == 1:
            return sources[0]
        if all(source.is_fixed for source in sources):
            return self.fixed((value for source in sources for value in source.values), depth)
        result = Cell(depth)
        for source in sources:
            self.pour(source, result)
        return result

    def mapped(self, source: Cell, function: Callable[[Value], Cell]) -> Cell:
        """A cell with the values of `function` for each value of `source`. What is unknown stays so."""
        result = Cell()
        self.watch(source, (function, result))
        return result

    def postpone(self, action: Callable[[], object]) -> None:
        """Has `action` run once no value is on its way."""
        self._postponed.append(action)

    def settle(self) -> None:
        while self._changed or self._postponed:
            if not self._changed:
                self._postponed.popleft()()
                continue
            cell = self._changed.popleft()
            while cell.announced < len(cell.values):
                value = cell.values[cell.announced]
                cell.announced += 1
                for watcher in tuple(cell.watchers or ()):  # One that is added meanwhile is told at once.
                    self._tell(watcher, value)

    def disconnect(self) -> None:
        """Takes the watchers from all cells."""
        for cell in self._watched:
            cell.watchers = None
