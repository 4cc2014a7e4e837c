"""The scanned code of one project, as the frameworks look things up in it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from typeindex.definitions.lookup import Definitions
from typeindex.model.code import CallArgument, ModuleCode, Occurrence
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.outline import OutlinedSymbol
from typeindex.model.paths import nearest_module, top_package
from typeindex.model.secrets import plain_string


@dataclass(frozen=True, eq=False)
class Module:
    """A first-party module whose code was walked."""

    name: str
    path: str
    is_test: bool
    code: ModuleCode
    symbols: Mapping[str, OutlinedSymbol]
    """The lines of its definitions, by their full names. Empty for a source beside a stub."""
    read: Callable[[], bytes]
    """Gives its source, or nothing if that is no longer what was walked."""
    in_templates: Mapping[str, str]
    """The last names of its definitions that a template spells, each with such a template's path."""

    @cached_property
    def calls_a_result(self) -> bool:
        """Whether it may call what a call gives, as in `f(a)(b)`."""
        return b")(" in self.read()

    @cached_property
    def _arguments(self) -> dict[int, list[CallArgument]]:
        by_call = defaultdict(list)
        for argument in self.code.arguments:
            by_call[argument.occurrence].append(argument)
        return by_call

    def arguments(self, occurrence: int | None) -> list[CallArgument]:
        """The arguments of the call at a position in `code.occurrences`."""
        return [] if occurrence is None else self._arguments.get(occurrence, [])

    def argument(self, occurrence: int | None, position: int | None, keyword: str = "") -> CallArgument | None:
        for each in self.arguments(occurrence):
            if each.keyword == keyword or (each.kind == "positional" and each.position == position):
                return each
        return None

    def string(self, occurrence: int | None, position: int | None, keyword: str = "") -> str | None:
        """The string that a call passes at a position or under a keyword, if it is a literal or a constant."""
        argument = self.argument(occurrence, position, keyword)
        return plain_string(argument.value) if argument and argument.value and argument.value[0] in "'\"" else None


class Site(NamedTuple):
    """An occurrence that is called or is a decorator, with its position in the module's list."""

    module: Module
    number: int
    occurrence: Occurrence


def last_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def owner_of(dotted: str) -> str:
    return dotted.rpartition(".")[0]


def meaning(occurrence: Occurrence) -> str:
    """What an occurrence names: its target, or its path as it is written. Empty if it has neither."""
    return occurrence.target or occurrence.written_path or ""


class Project:
    """The modules of a project, and the classes and functions in them."""

    def __init__(
        self,
        modules: Mapping[str, Module],
        kinds: Mapping[str, str],
        definitions: Definitions,
        scripts: Collection[str],
        is_secret_variable: Callable[[str], bool],
        is_secret_string: Callable[[str, str], bool],
    ) -> None:
        self.modules = modules
        self.kinds = kinds
        """The kind of each first-party definition, by its full name."""
        self.definitions = definitions
        self.scripts = scripts
        """The dotted paths that the project declares as scripts or plugins."""
        self.is_secret_variable = is_secret_variable
        """Tells from its full name whether a variable holds a secret."""
        self.is_secret_string = is_secret_string
        """Tells from a module's name and a string in it whether that string is a secret."""
        self._sites: dict[str, list[Site]] = defaultdict(list)
        self._bases: dict[str, list[str]] = defaultdict(list)
        self._lineages: dict[str, list[str]] = {}
        for module in modules.values():
            for number, each in enumerate(module.code.occurrences):
                if each.role in ("call", "decorator"):
                    self._sites[last_name(meaning(each)) or each.name].append(Site(module, number, each))
                elif each.role == "base" and not (each.target in modules and each.target not in kinds):
                    self._bases[each.user_fullname].append(meaning(each))
        foreign = {base for bases in self._bases.values() for base in bases if base not in kinds}
        definitions.catalog.expect_types(foreign)

    @cached_property
    def packages(self) -> set[str]:
        """The top-level packages that the project imports."""
        return {top_package(each.imported) for module in self.modules.values() for each in module.code.imports or ()}

    def sites(self, *names: str, role: str | None = None) -> list[Site]:
        """The calls and decorators of whatever has one of these last names."""
        found = (site for name in names for site in self._sites.get(name, ()))
        return [site for site in found if role in (None, site.occurrence.role)]

    def resolved(self, path: str) -> str:
        """The full name of what a dotted path leads to through imports, or else the path."""
        target = self.definitions.follow(path)
        return target.fullname if target else path

    def module_of(self, fullname: str) -> Module | None:
        return self.modules.get(nearest_module(fullname, self.modules) or "")

    def is_class(self, fullname: str) -> bool:
        return self.kinds.get(fullname) == SymbolKind.CLASS

    def is_function(self, fullname: str) -> bool:
        return self.kinds.get(fullname) in FUNCTION_KINDS

    @property
    def subclasses(self) -> list[str]:
        """The project's classes that have a base."""
        return [name for name in self._bases if self.is_class(name)]

    @cached_property
    def descendants(self) -> dict[str, list[str]]:
        """The project's classes that inherit from each class."""
        found = defaultdict(list)
        for subclass in self.subclasses:
            for ancestor in self.lineage(subclass)[1:]:
                found[ancestor].append(subclass)
        return dict(found)

    def lineage(self, class_name: str) -> list[str]:
        """A class and its ancestors, nearest first. Unlike mypy's MRO, it has the bases from a missing package."""
        if class_name not in self._lineages:
            self._lineages[class_name] = [class_name]  # A circle of bases ends here.
            if class_name in self.kinds:
                further = [each for base in self._bases.get(class_name, ()) if base for each in self.lineage(base)]
            else:
                further = list(self.definitions.ancestors(class_name)[1:])
            # A shared ancestor comes after all its descendants.
            ordered = reversed(dict.fromkeys(reversed(further)))
            self._lineages[class_name] = [class_name, *(each for each in ordered if each != class_name)]
        return self._lineages[class_name]

    def descends_from(self, class_name: str, packages: Collection[str], *names: str) -> bool:
        """Whether a class is or inherits from one of the packages' classes, or from one of them with these names."""
        return any(
            top_package(each) in packages and (not names or last_name(each) in names)
            for each in self.lineage(class_name)
        )

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for fullname in self.kinds:
            members[owner_of(fullname)].append(fullname)
        return members

    def methods(self, class_name: str) -> dict[str, str]:
        """The full name of each method that a class has from the project's own code, by its name."""
        members = (member for owner in reversed(self.lineage(class_name)) for member in self._members.get(owner, ()))
        return {last_name(member): member for member in members if self.is_function(member)}

    def inherited_names(self, class_name: str) -> set[str]:
        """The names of the members that a class's ancestors in libraries define."""
        foreign = (each for each in self.lineage(class_name) if each not in self.kinds)
        return {name for owner in foreign for name in self.definitions.own_members(owner)}

    def functions(self, module: Module) -> Iterator[tuple[str, OutlinedSymbol]]:
        return ((name, symbol) for name, symbol in module.symbols.items() if self.is_function(name))
