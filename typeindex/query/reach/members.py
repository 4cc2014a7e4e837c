"""How a method runs without being named: through what it overrides, by a fitting name, or as a hook of its class."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Final, NamedTuple

from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import top_package
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import NOWHERE, BySnapshots, SnapshotSet
from typeindex.query.reach.facts import Defined, Facts, Mention
from typeindex.query.reach.programs import Programs

_UBIQUITOUS: Final = ("builtins", "typing", "_typeshed", "_collections_abc")
"""A call through a class of these packages could be on nearly any value. The class that overrides it counts instead."""
_PLAIN_BASES: Final = frozenset({"builtins.object", "abc.ABC"})
_DUCK_METHODS: Final = frozenset({"read", "readline", "write", "flush", "close", "seek", "tell", "keys", "send"})
"""What Python and libraries call on any object that has it."""
_HOOK_PREFIXES: Final = ("visit_", "clean_", "validate_", "do_", "on_", "handle_", "process_")


class Dispatch(NamedTuple):
    """The use of another member, which may run a method."""

    mention: Mention
    member: str
    is_certain: bool
    projects: SnapshotSet


class Methods:
    """Answers for a batch of methods."""

    def __init__(self, programs: Programs, facts: Facts, methods: Sequence[Defined]) -> None:
        self._programs = programs
        parts = [method.fullname.rpartition(".") for method in methods]
        self._families = facts.families(owner for owner, _, _ in parts)
        classes = {owner for owner, _, _ in parts}
        self._relatives = {owner: self._in_mros(owner, only_later=False) for owner in classes}
        later = {owner: self._in_mros(owner, only_later=True) for owner in classes}
        # The full names that each version of a method would hide, with the projects in which it would.
        behind = {
            method: {
                f"{class_}.{name}": where & method.projects
                for class_, where in later[owner].items()
                if name not in CONSTRUCTORS
            }
            for method, (owner, _, name) in zip(methods, parts, strict=True)
        }
        members = facts.defined({name for found in behind.values() for name in found})
        versions = {name: BySnapshots(found, lambda each: each.projects) for name, found in members.items()}
        self._overridden = {
            method: {
                name: [each._replace(projects=each.projects & where) for each in versions[name].in_any_of(where)]
                for name, where in found.items()
                if name in versions
            }
            for method, found in behind.items()
        }
        owners = SnapshotSet.union(programs.owners(method.module_id) for method in methods)
        plain_names = (name for _, _, name in parts if name not in CONSTRUCTORS)
        namesakes = facts.namesakes(plain_names, programs.selection.snapshot_ids(owners))
        self._namesakes = {
            name: BySnapshots(found, lambda each: programs.owners(each.module_id)) for name, found in namesakes.items()
        }
        self._others = {method: list(self._other_members(method)) for method in methods}
        members_used = {member for others in self._others.values() for member, _, _ in others}
        mentions = facts.of_targets(members_used)
        self._mentions = {name: BySnapshots(mentions[name], lambda each: each.file.projects) for name in members_used}
        self._classes = facts.defined(set[str]().union(*self._relatives.values()) - _PLAIN_BASES)
        self._foreign_bases: dict[tuple[str, SnapshotSet], SnapshotSet] = {}

    def relatives(self, method: Defined) -> Mapping[str, SnapshotSet]:
        """The classes whose instances may have the method, each with the projects in which they may.

        They are its own class, the descendants of that, and the ancestors of these.
        """
        return self._relatives[method.fullname.rpartition(".")[0]]

    def _in_mros(self, owner: str, *, only_later: bool) -> dict[str, SnapshotSet]:
        """The classes in the MRO of a class or of a descendant, or only those after the class, with their projects."""
        found: dict[str, SnapshotSet] = {}
        for each in self._families[owner]:
            for ancestor in each.ancestors[each.ancestors.index(owner) + 1 if only_later else 0 :]:
                found[ancestor] = found.get(ancestor, NOWHERE) | each.projects
        return found

    def _other_members(self, method: Defined) -> Iterator[tuple[str, str, SnapshotSet]]:
        """The members whose uses may run the method, each with how it is related and the projects where it is."""
        programs, owners = self._programs, self._programs.owners(method.module_id)
        overridden_in: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        for each in chain.from_iterable(self._overridden[method].values()):
            overridden_in[each.fullname] |= each.projects
            if top_package(each.fullname) not in _UBIQUITOUS:
                yield each.fullname, "base" if programs.owners(each.module_id) & owners else "library", each.projects
        namesakes = self._namesakes.get(method.fullname.rpartition(".")[2])
        for fullname, _, is_protocol in namesakes.in_any_of(owners) if namesakes else ():
            if fullname != method.fullname and (projects := programs.users(owners) - overridden_in[fullname]):
                yield fullname, "protocol" if is_protocol else "namesake", projects

    def dispatches(self, method: Defined) -> Iterator[Dispatch]:
        """The uses of other members that may run the method.

        Those are what it overrides, a protocol's member of its name, and any namesake that inference chose: a value may
        also have classes that inference did not see.
        """
        owner, _, name = method.fullname.rpartition(".")
        relatives = self.relatives(method)
        for member, relation, related_in in self._others[method]:
            for mention in self._mentions[member].in_any_of(related_in):
                if mention.role in ("import", "annotation", "base", "keyword"):
                    continue
                if relation in ("protocol", "namesake"):
                    if relation == "protocol" or mention.is_inferred:
                        yield Dispatch(mention, member, False, related_in)
                    continue
                receivers, projects = _classes_in(mention.receiver_type), related_in
                if receivers:
                    projects &= SnapshotSet.union(relatives.get(each, NOWHERE) for each in receivers)
                user_class, _, user_name = mention.user.rpartition(".")
                is_on_class = (mention.receiver_type or "").startswith(("type[", "Callable["))
                # An override that calls what it overrides, as through `super()`, cannot get to itself or a descendant.
                is_super = user_name == name and mention.user != member and (is_on_class or receivers == {user_class})
                if is_super:
                    projects &= NOWHERE if is_on_class else relatives.get(user_class, NOWHERE)
                    projects -= self._descending(owner, user_class)
                if projects:
                    yield Dispatch(mention, member, relation == "base" and not is_super and not is_on_class, projects)

    def _descending(self, owner: str, ancestor: str) -> SnapshotSet:
        """The projects in which a class has another in its MRO."""
        versions = (each for each in self._families[owner] if each.fullname == owner)
        return SnapshotSet.union(each.projects for each in versions if ancestor in each.ancestors)

    def hooked_in(self, method: Defined, named: SnapshotSet, named_outside_tests: SnapshotSet) -> SnapshotSet:
        """The projects in which having an instance of the class is reason enough to count the method.

        `named` and `named_outside_tests` are the projects in which other code names it.
        """
        owner, _, name = method.fullname.rpartition(".")
        if _is_special(name) or method.kind == SymbolKind.PROPERTY:
            return method.projects
        programs, owners = self._programs, self._programs.owners(method.module_id)
        if not owners or name in _DUCK_METHODS:
            return programs.users(owners)
        overrides_foreign = SnapshotSet.union(
            SnapshotSet.union(each.projects for each in versions) & self._where_foreign(versions, owners)
            for versions in self._overridden[method].values()
        )
        has_unknown_base = SnapshotSet.union(each.projects for each in self._families[owner] if each.has_unknown_base)
        # A library's base class may find the method by its name. That is likely if only tests name it.
        found_by_base = self._where_a_base_is_foreign(owner, owners)
        if not name.startswith(_HOOK_PREFIXES):
            found_by_base -= named_outside_tests
        # A library's method that nothing names is part of its interface. An application's is there for some framework.
        for_a_framework = programs.users(owners - programs.scanned_as_libraries) - named
        return programs.users(owners) & (overrides_foreign | has_unknown_base | found_by_base | for_a_framework)

    def _where_a_base_is_foreign(self, owner: str, owners: SnapshotSet) -> SnapshotSet:
        """The projects in which a class, or a descendant, has a base that the class's `owners` did not write."""
        if (owner, owners) not in self._foreign_bases:
            self._foreign_bases[owner, owners] = SnapshotSet.union(
                projects & self._where_foreign(self._classes.get(name, ()), owners)
                for name, projects in self._relatives[owner].items()
                if name not in _PLAIN_BASES
            )
        return self._foreign_bases[owner, owners]

    def _where_foreign(self, versions: Iterable[Defined], owners: SnapshotSet) -> SnapshotSet:
        """Leaves out the `owners` that wrote a version of a definition, and gives the projects that use the rest.

        A project may hold a library's definition as a stub, beside the source that the library's own scan has.
        """
        writers = SnapshotSet.union(self._programs.owners(each.module_id) for each in versions)
        return self._programs.users(owners - writers)


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


@lru_cache(maxsize=4096)
def _classes_in(type_text: str | None) -> set[str]:
    """The classes that a receiver's type names. Empty unless it is a plain class, or a union of such."""
    names = set()
    for part in (type_text or "").split(" | "):
        name = part.removeprefix("type[").partition("[")[0].rstrip("]")
        if "." not in name and part != "None":
            return set()
        names.add(name)
    return names - {"None"}
