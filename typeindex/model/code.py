"""What a scan learns from mypy's typed tree of one module. The `occurrences` view and its kin describe each field."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Final, NamedTuple

from typeindex.model.constructs import Construct
from typeindex.model.facts import Import
from typeindex.model.outline import FileFacts, ModuleOutline
from typeindex.model.runtime import RuntimeFact

ROLES: Final = ("call", "read", "write", "delete", "import", "annotation", "base", "decorator", "keyword", "listed")
ARGUMENT_KINDS: Final = ("positional", "keyword", "star", "double_star")

UNTRACKED_MODULES: Final = frozenset({"builtins", "typing", "typing_extensions", "mypy_extensions"})
"""The modules whose definitions nearly all code uses. The view `uses` leaves them out."""


CONTEXTS: Final = ("raise", "except", "with", "await")


class Cause(StrEnum):
    """Why a member has no target: the values of `occurrences.cause`."""

    MISSING_PACKAGE = auto()
    """Its receiver comes from a package that mypy did not find."""
    UNTYPED_LIBRARY = auto()
    """Its receiver comes from a library's definition that declares no class for it."""
    UNANNOTATED = auto()
    """Its receiver is a parameter, a variable or a result of the project's own, which no known value reaches."""
    AMBIGUOUS = auto()
    """Its receiver may have several unrelated classes."""
    DYNAMIC = auto()
    """It, or a member on the way to it, is made at run time: the class is known, and does not define it."""
    UNION = auto()
    """Another row has the target of this place. This one stands for a further part of its receiver's union."""


CAUSES_THAT_NO_ANNOTATION_MENDS: Final = (Cause.MISSING_PACKAGE.value, Cause.DYNAMIC.value, Cause.UNION.value)


class Occurrence(NamedTuple):
    """A place where code names a definition. Other records refer to it by its position in the module's list."""

    line: int
    col: int
    end_col: int
    role: str
    name: str
    target: str | None
    written_path: str | None
    user_fullname: str
    receiver_type: str | None
    is_implicit: bool
    is_guarded: bool
    hidden_by: str | None
    is_inferred: bool = False
    cause: str | None = None
    is_guessed: bool = False
    """Its inferred target rests on a class that only the names of some members suggest."""
    context: str | None = None
    is_use: bool = False
    """It stands for the `Use` of its target by its user. It is set only when the occurrence is stored."""

    @property
    def is_open_member(self) -> bool:
        return self.target is None and self.receiver_type is not None and not self.is_implicit


class CallSite(NamedTuple):
    """An occurrence that is called. For a class, `target` is its `__init__` or `__new__`."""

    occurrence: int
    target: str | None
    overload_index: int | None
    result_type: str | None
    is_inferred: bool = False


class CallArgument(NamedTuple):
    """An argument, with one parameter that it binds to. `*list` and `**dict` give one for each that they may fill."""

    occurrence: int
    position: int
    kind: str
    keyword: str | None
    parameter: str | None
    parameter_position: int | None
    """The parameter's position as `arguments.position` counts it, with `self`."""
    type: str | None
    value: str | None
    is_certain: bool


class Decoration(NamedTuple):
    """A decorator on a function or a class."""

    fullname: str
    definition_line: int
    """The line of the `def` or `class`, which tells overloads and namesakes apart."""
    position: int
    decorator: str | None
    text: str
    line: int
    occurrence: int | None


class Use(NamedTuple):
    """A definition that some code uses, however often."""

    user_fullname: str
    used: str


class Alias(NamedTuple):
    """An assignment of a function, a class or another variable to a variable that other modules may call."""

    variable: str
    target: str | None
    written_path: str | None
    callee: str | None
    """The function that a call of it runs, as in `CallSite.target`."""
    skipped: int | None
    """How many leading parameters the variable's type lacks, such as a bound `self`. None if the types differ more."""
    becomes_method: bool
    """It is a function in a class body, and so takes the instance on which it is called."""
    keywords: tuple[str, ...]
    """The parameters that it takes by name."""


OpenCalls = dict[tuple[int, int], dict[int, tuple[str, str | None]]]
"""The calls without a target in one module, by line and column, each with the kind and keyword of its arguments."""


class InferenceInput(NamedTuple):
    """What inference needs of one module's code."""

    flow: str
    """Its `ModuleFlow`, packed."""
    open_calls: OpenCalls
    has_open_members: bool


@dataclass
class ModuleCode:
    """The code inside a module. Its lists are in the order of the source."""

    occurrences: list[Occurrence] = field(default_factory=list)
    calls: list[CallSite] = field(default_factory=list)
    arguments: list[CallArgument] = field(default_factory=list)
    decorations: list[Decoration] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    imports: list[Import] | None = None
    """The imports in the order of their names, with those that mypy passes over. None if the module was not walked."""
    is_whole: bool = True
    """False for a stub, which is not walked. Its occurrences and uses are then unknown."""
    unknown_nodes: list[str] = field(default_factory=list)
    """The kinds of node that the walker met and does not know, and the statements that it failed on."""
    outline: ModuleOutline | None = None
    """The lines, docstrings and defaults of its definitions. A stub has them too."""
    file: FileFacts | None = None
    """A stub has the lines of the source beside it, and the suppressions of both."""
    runtime: list[RuntimeFact] | None = None
    """The module's run-time facts, which are read here so that they are kept with the rest. None if that failed."""
    flow: str | None = None
    """Its `ModuleFlow`, packed. None if it was not walked, or if it is kept apart as an `InferenceInput`."""
    constructs: list[Construct] = field(default_factory=list)
    is_parsed: bool = True
    """False if its syntax is newer than the Python that runs typeindex. Its constructs are then unknown."""

    @property
    def has_open_members(self) -> bool:
        return any(occurrence.is_open_member for occurrence in self.occurrences)

    def inference_input(self) -> InferenceInput | None:
        if self.flow is None:
            return None
        calls: OpenCalls = {self.occurrences[it.occurrence][:2]: {} for it in self.calls if it.target is None}
        for argument in self.arguments:
            if (place := self.occurrences[argument.occurrence][:2]) in calls:
                calls[place][argument.position] = argument.kind, argument.keyword
        return InferenceInput(self.flow, calls, self.has_open_members)
