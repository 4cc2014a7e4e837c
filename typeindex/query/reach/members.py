"""How a method runs without being named: through what it overrides, by a fitting name, or as a hook of its class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import top_package
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import BySnapshots, SnapshotSet
from typeindex.query.reach.facts import Ancestry, Defined, Facts, Mention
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
        self._ancestors = {owner: _all_ancestors(self._families[owner]) for owner in {owner for owner, _, _ in parts}}
        later = {owner: self._later_classes(owner) for owner in self._ancestors}
        # The full names that each method would hide, with the projects in which it would.
        behind = {
            method: {f"{class_}.{name}": where for class_, where in later[owner].items() if name not in CONSTRUCTORS}
            for method, (owner, _, name) in zip(methods, parts, strict=True)
        }
        members = facts.defined({name for found in behind.values() for name in found})
        self._overridden = {
            method: [it._replace(projects=it.projects & found[name]) for name in found for it in members.get(name, ())]
            for method, found in behind.items()
        }
        owners = SnapshotSet.union(programs.owners(method.module_id) for method in methods)
        plain_names = (name for _, _, name in parts if name not in CONSTRUCTORS)
        namesakes = facts.namesakes(plain_names, programs.selection.snapshot_ids(owners))
        self._namesakes = {
            name: BySnapshots(found, lambda each: programs.owners(each.module_id)) for name, found in namesakes.items()
        }
        self._others = {method: list(self._other_members(method)) for method in methods}
        members_used = {each[0] for others in self._others.values() for each in others}
        mentions = facts.of_targets(members_used)
        self._mentions = {name: BySnapshots(mentions[name], lambda each: each.file.projects) for name in members_used}
        ancestors = set[str]().union(*self._ancestors.values()) - _PLAIN_BASES
        self._classes = facts.defined(ancestors) if methods else {}

    def relatives(self, method: Defined) -> set[str]:
        """The classes whose instances may have the method: its own, their descendants, and the ancestors of these."""
        return self._ancestors[method.fullname.rpartition(".")[0]]

    def _later_classes(self, owner: str) -> dict[str, SnapshotSet]:
        """The classes that come after a class in its own MRO or in a descendant's, each with the projects."""
        later: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        for each in self._families[owner]:
            projects = self._programs.holding([each.module_id])[each.module_id]
            for ancestor in each.ancestors[each.ancestors.index(owner) + 1 :]:
                later[ancestor] |= projects
        return later

    def _other_members(self, method: Defined) -> Iterator[tuple[str, str, SnapshotSet]]:
        """The members whose uses may run the method, each with how it is related and the projects where it is."""
        programs, owners = self._programs, self._programs.owners(method.module_id)
        seen = {method.fullname}
        for each in self._overridden[method]:
            seen.add(each.fullname)
            if top_package(each.fullname) not in _UBIQUITOUS:
                yield each.fullname, "base" if programs.owners(each.module_id) & owners else "library", each.projects
        namesakes = self._namesakes.get(method.fullname.rpartition(".")[2])
        for fullname, _, is_protocol in namesakes.in_any_of(owners) if namesakes else ():
            if fullname not in seen:
                yield fullname, "protocol" if is_protocol else "namesake", programs.users(owners)

    def dispatches(self, method: Defined) -> Iterator[Dispatch]:
        """The uses of other members that may run the method.

        Those are what it overrides, a protocol's member of its name, and any namesake that inference chose: a value may
        also have classes that inference did not see.
        """
        owner, _, name = method.fullname.rpartition(".")
        relatives = self.relatives(method)
        for member, relation, projects in self._others[method]:
            for mention in self._mentions[member].in_any_of(projects):
                if mention.role in ("import", "annotation", "base", "keyword"):
                    continue
                if relation in ("protocol", "namesake"):
                    if relation == "protocol" or mention.is_inferred:
                        yield Dispatch(mention, member, False, projects)
                    continue
                receivers = _classes_in(mention.receiver_type)
                if receivers and receivers.isdisjoint(relatives):
                    continue
                user_class, _, user_name = mention.user.rpartition(".")
                is_on_class = (mention.receiver_type or "").startswith(("type[", "Callable["))
                # An override that calls what it overrides, as through `super()`, cannot get to itself or a descendant.
                is_super = user_name == name and mention.user != member and (is_on_class or receivers == {user_class})
                if is_super and (is_on_class or user_class in self._own_ancestors(owner)):
                    continue
                is_certain = relation == "base" and not is_super and not is_on_class
                if not is_super or user_class in relatives:
                    yield Dispatch(mention, member, is_certain, projects)

    def _own_ancestors(self, owner: str) -> set[str]:
        return {name for each in self._families[owner] if each.fullname == owner for name in each.ancestors}

    def is_hook(self, method: Defined, mentions: Sequence[Mention]) -> bool:
        """Whether having an instance of the class is reason enough to count the method. `mentions` are its uses."""
        owner, _, name = method.fullname.rpartition(".")
        if _is_special(name) or method.kind == SymbolKind.PROPERTY:
            return True
        owners = self._programs.owners(method.module_id)
        if not owners:
            return False
        # A project may hold a library's base class as a stub, beside the source that the library's own scan has.
        overridden = self._overridden[method]
        own = {each.fullname for each in overridden if self._programs.owners(each.module_id) & owners}
        if name in _DUCK_METHODS or any(each.fullname not in own for each in overridden):
            return True
        if self._has_foreign_base(owner, owners):
            has_unknown_base = any(each.has_unknown_base for each in self._families[owner])
            # The library's base class may find the method by its name. That is likely if only tests name it.
            return has_unknown_base or name.startswith(_HOOK_PREFIXES) or all(each.file.is_test for each in mentions)
        # A library's method that nothing names is part of its interface. An application's is there for some framework.
        return not mentions and not any(each.is_library for each in self._programs.selection.records(owners))

    def _has_foreign_base(self, owner: str, owners: SnapshotSet) -> bool:
        bases = (self._classes.get(name, ()) for name in self._ancestors[owner] - _PLAIN_BASES)
        is_foreign = (not any(self._programs.owners(each.module_id) & owners for each in found) for found in bases)
        return any(is_foreign) or any(each.has_unknown_base for each in self._families[owner])


def _all_ancestors(family: Sequence[Ancestry]) -> set[str]:
    return {name for each in family for name in each.ancestors}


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
