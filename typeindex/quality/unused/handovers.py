"""Where a codebase hands its classes and objects to code that may use them in ways that mypy does not see."""

import re
import sys
from collections.abc import Iterable, Set
from itertools import permutations
from typing import Final

from sqlalchemy import func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import top_package
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped
from typeindex.quality.unused.outside import computed_lookups
from typeindex.query.scope.selection import Selection

PLAIN_PACKAGES: Final = ("builtins.", "abc.", "typing.", "typing_extensions.", "collections.", "enum.", "contextlib.")
"""The packages whose classes neither register a subclass nor look its members up by a naming convention."""
PLAIN_MODELS: Final = ("pydantic.",)
"""The packages whose classes read a subclass's attributes, but call no method of it by name."""
_PLAIN_TOOLS: Final = ("_contextvars.", "dataclasses.", "functools.", "logging.Logger.", "queue.", "weakref.")
_PLAIN_CALLEES: Final = PLAIN_PACKAGES + PLAIN_MODELS + _PLAIN_TOOLS
"""The libraries that call no method of an argument, other than dunders and those of a protocol."""
_LISTING_MEMBERS: Final = ("builtins.dir", "builtins.vars")
_MISMATCHES: Final = ("assignment", "arg-type", "return-value", "list-item", "dict-item")
"""mypy's codes for a value whose class is not the one that was expected."""
_NAME: Final = re.compile(r"[\w.]+")

_call, _argument, _occurrence = t.call.c, t.call_argument.c, t.occurrence.c


class Handovers:
    """Finds what becomes of a codebase's own `classes`, which are given by their full names."""

    def __init__(self, selection: Selection, codebase: Codebase, classes: Set[str]) -> None:
        self._selection, self._codebase, self._classes = selection, codebase, classes
        self._in_own_code = among(_occurrence.set_id, codebase.code_set_ids_without_tests)
        self.passed: set[str] = set()
        """The classes that are in the type of any argument."""
        self.receivers = self._read_assignments()
        """For a class, something that gets the class or an instance, and may call its methods by name."""
        self.searched: set[str] = set()
        """The classes that `getattr` searches for a computed name."""
        self.enumerated: set[str] = set()
        """The classes that are asked for their `__subclasses__`."""
        self._read_arguments(self._read_searches(), self._read_enumerations())
        self._meanings = grouped((written, name) for name in classes for written in _spellings(name))
        """The classes that each name in an error of mypy's may stand for."""
        self._named_together = self._read_mismatches()

    def stand_ins(self, class_name: str) -> set[str]:
        """The classes that one of mypy's errors names with a class, since one was given for the other."""
        others = (other for written in _spellings(class_name) for other in self._named_together.get(written, ()))
        return {name for other in others for name in self._meanings[other]}

    def _classes_in(self, type_text: str | None) -> set[str]:
        return {name for name in _NAME.findall(type_text or "") if name in self._classes}

    def _read_searches(self) -> set[str]:
        """Fills `searched`. Gives the functions in which `getattr` searches a value of no known class."""
        lookups = computed_lookups(self._codebase).c
        query = select(lookups.type, _occurrence.user_fullname).where(_occurrence.id == lookups.id)
        return self._sort_by_class(self._selection.rows(query), self.searched)

    def _read_enumerations(self) -> set[str]:
        """Fills `enumerated`. Gives the functions that ask for the subclasses of no known class."""
        query = select(_occurrence.receiver_type, _occurrence.user_fullname)
        query = query.where(
            _occurrence.name == "__subclasses__", among(_occurrence.set_id, self._codebase.code_set_ids)
        )
        return self._sort_by_class(self._selection.rows(query), self.enumerated)

    def _sort_by_class(self, places: Iterable[Iterable[str]], known: set[str]) -> set[str]:
        """Takes pairs of a type and a function. Adds the types' classes to `known`, and gives the other functions."""
        functions = set()
        for type_text, function in places:
            if classes := self._classes_in(type_text):
                known |= classes
            else:
                functions.add(function)
        return functions

    def _read_arguments(self, searching: Set[str], enumerating: Set[str]) -> None:
        callee = func.coalesce(_occurrence.target, _occurrence.written_path, "")
        query = select(_argument.type, callee, _occurrence.name).distinct()
        query = query.where(self._in_own_code, _argument.occurrence_id == _occurrence.id, _argument.type.contains("."))
        packages = self._codebase.packages
        for type_text, callee_name, last_name in sorted(map(tuple, self._selection.rows(query)), reverse=True):
            classes = self._classes_in(type_text)
            self.passed |= classes
            if "Callable[" in type_text:  # A function was passed, and its signature names the classes.
                continue
            if callee_name in searching:
                self.searched |= classes
            if callee_name in enumerating:
                self.enumerated |= classes
            is_foreign = top_package(callee_name) not in packages and not callee_name.startswith(_PLAIN_CALLEES)
            if is_foreign or callee_name in _LISTING_MEMBERS:
                self.receivers |= dict.fromkeys(classes, callee_name or f"an unresolved {last_name}()")

    def _read_assignments(self) -> dict[str, str]:
        """Finds the classes in a line that sets an attribute of a library, as `sys.stdout = Tee()` does."""
        written = t.occurrence.alias().c
        attribute = func.coalesce(written.target, written.written_path, written.name)
        writes = select(written.set_id, written.line, attribute).where(written.role == "write")
        writes = writes.where(among(written.set_id, self._codebase.code_set_ids_without_tests))
        packages = self._codebase.packages
        foreign = {
            (set_id, line): name
            for set_id, line, name in sorted(map(tuple, self._selection.rows(writes)))
            if top_package(name) not in packages
        }
        named = select(_occurrence.target, _occurrence.set_id, _occurrence.line)
        named = named.where(self._in_own_code, among(_occurrence.target, self._classes))
        rows = sorted(map(tuple, self._selection.rows(named)))
        return {name: foreign[set_id, line] for name, set_id, line in rows if (set_id, line) in foreign}

    def _read_mismatches(self) -> dict[str, set[str]]:
        """For a class's name as mypy's errors write it, those of the other classes in the same errors."""
        link, diagnostic = t.snapshot_module.c, t.diagnostic.c
        query = select(diagnostic.message).distinct().where(among(diagnostic.code, _MISMATCHES))
        query = query.where(link.snapshot_id == self._codebase.snapshot.snapshot_id)
        messages = self._selection.connection.scalars(query.where(diagnostic.set_id == link.diagnostic_set_id))
        named = ({name for name in _NAME.findall(message) if name in self._meanings} for message in messages)
        return grouped(pair for names in named for pair in permutations(names, 2))


def _spellings(class_name: str) -> tuple[str, str]:
    """How mypy may write a class: by its last name, or in full if another in the same message has that name too."""
    return class_name, class_name.rpartition(".")[2]


class ValuesWithEffects:
    """Finds the variables that nothing needs to read, since it is making or keeping their value that matters."""

    def __init__(self, selection: Selection, codebase: Codebase) -> None:
        callee = func.coalesce(_occurrence.target, _occurrence.written_path, _occurrence.name)
        query = select(_call.set_id, _call.line, callee, _argument.type, _argument.value)
        query = query.join_from(t.call, t.occurrence, _occurrence.id == _call.id)
        query = query.outerjoin(t.call_argument, _argument.occurrence_id == _call.id)
        query = query.where(among(_call.set_id, codebase.code_set_ids_without_tests), ~_occurrence.is_implicit)
        self._making: dict[tuple[int | None, int], str] = {}
        """What a line calls, if that may make something that lives only while it is kept, such as a task."""
        self._attaching: dict[tuple[int | None, int], str] = {}
        """What a line calls with an object, as `Migrate(app)` is, which the call may change."""
        for set_id, line, name, type_text, value in sorted(selection.rows(query), key=lambda row: row[2]):
            if not name.startswith(_PLAIN_CALLEES):
                self._making[set_id, line] = name
                is_object = type_text and value is None and not _is_standard(type_text)
                if is_object and not _is_standard(name):
                    self._attaching[set_id, line] = name

    def callee(self, candidate: Candidate) -> str | None:
        """The function that makes a variable's value, if it may have such an effect."""
        if candidate.kind not in (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE) or candidate.line is None:
            return None
        calls = self._making if candidate.is_instance_attribute else self._attaching
        lines = range(candidate.line, (candidate.end_line or candidate.line) + 1)
        return next(filter(None, (calls.get((candidate.module.code_set_id, line)) for line in lines)), None)


def _is_standard(text: str) -> bool:
    """Whether a name or a type starts in the standard library."""
    return top_package(text) in sys.stdlib_module_names
